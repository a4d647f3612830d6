import { linkAddress, nameOf, readable, splitLink, typeOf } from './addresses.ts';
import { button, buttonRow, byId, type Child, element, show, submitter } from './dom.ts';
import { factsOf } from './facts.ts';
import type { Model } from './model.ts';
import type { SendForm } from './send-form.ts';

const form = (submit: () => void, ...children: Child[]): HTMLElement =>
  element('form', { className: 'buttons', onsubmit: submitter(submit) }, ...children);

function containerControls(model: Model, at: string, workers: readonly string[], deadLetters: Child): Child[] {
  const options = workers.map((value) => element('option', { value }, value));
  const hosts = element('select', { ariaLabel: 'Host to move to' }, ...options);
  const move = (): void => model.order('mesh', 'sys.move', { container: nameOf(at), host: hosts.value });
  return [form(move, hosts, element('button', { disabled: workers.length === 0 }, 'Move'), deadLetters)];
}

function portalControls(model: Model, at: string): Child[] {
  const { target, party } = splitLink(at);
  if (party !== undefined) {
    const order = (label: string, name: string): HTMLElement =>
      button(label, () => model.order(target, name, { party }));
    return [buttonRow(order('Open', 'sys.open'), order('Close', 'sys.close'))];
  }
  const input = element('input', { ariaLabel: 'Party', placeholder: 'Party', required: true });
  const open = (): void => {
    model.order(target, 'sys.open', { party: input.value });
    model.select(linkAddress(target, input.value));
  };
  return [form(open, input, element('button', { className: 'primary' }, 'Open'))];
}

/** The controls are built apart from the facts, so that what is typed in them lasts while the facts change. */
export function renderDetails(model: Model, sendForm: SendForm): void {
  const { selection, status, description, actor } = model;
  const at = selection.address;
  const type = typeOf(at);
  const container = type === 'container' ? model.workloads.find(({ id }) => id === nameOf(at)) : undefined;
  const workers = status.hosts
    .filter(({ name, state, roles }) => state === 'Serving' && roles.includes('worker') && name !== container?.host)
    .map(({ name }) => name);
  byId('subject').textContent = readable(at);
  show(byId('controls'), [at, type === 'container' && workers], () => {
    const deadLetters = button('Dead letters', () => sendForm.send(at, 'sys.deadLetters'));
    if (type === 'container') return containerControls(model, at, workers, deadLetters);
    if (type === 'session') return [buttonRow(deadLetters)];
    return type === 'portal' ? portalControls(model, at) : [];
  });
  // Wrapped, since a list's JSON does not tell a description that is awaited from one that is null.
  const facts = [at, { description }, container, actor?.first.sessionId, actor?.snapshot, status.coordinator];
  show(byId('facts'), facts, () => factsOf(model));
}
