import { linkAddress, nameOf, readable, splitLink, typeOf } from './addresses.ts';
import { button, byId, type Child, element, show } from './dom.ts';
import { factsOf } from './facts.ts';
import type { Model } from './model.ts';
import type { SendForm } from './send-form.ts';

function form(submit: () => void, ...children: Child[]): HTMLElement {
  const made = element('form', { className: 'buttons' }, ...children);
  made.onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return made;
}

function containerControls(model: Model, sendForm: SendForm, at: string, workers: readonly string[]): Child[] {
  const hosts = element(
    'select',
    { ariaLabel: 'Host to move to' },
    ...workers.map((value) => element('option', { value }, value)),
  );
  const move = (): void => model.order('mesh', 'sys.move', { container: nameOf(at), host: hosts.value });
  return [
    form(
      move,
      hosts,
      element('button', { disabled: workers.length === 0 }, 'Move'),
      button('Dead letters', () => sendForm.send(at, 'sys.deadLetters')),
    ),
  ];
}

function portalControls(model: Model, at: string): Child[] {
  const { target, party } = splitLink(at);
  if (party !== undefined) {
    const order = (label: string, name: string): HTMLElement =>
      button(label, () => model.order(target, name, { party }));
    return [element('p', { className: 'buttons' }, order('Open', 'sys.open'), order('Close', 'sys.close'))];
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
  const container = type === 'container' ? status.containers.find(({ id }) => id === nameOf(at)) : undefined;
  const workers = status.hosts
    .filter(({ name, state, roles }) => state === 'Serving' && roles.includes('worker') && name !== container?.host)
    .map(({ name }) => name);
  byId('subject').textContent = readable(at);
  show(byId('controls'), [at, type === 'container' && workers], () => {
    if (type === 'container') return containerControls(model, sendForm, at, workers);
    if (type === 'session')
      return [
        element(
          'p',
          { className: 'buttons' },
          button('Dead letters', () => sendForm.send(at, 'sys.deadLetters')),
        ),
      ];
    return type === 'portal' ? portalControls(model, at) : [];
  });
  const facts = [
    at,
    description === undefined,
    description,
    container,
    actor?.first.sessionId,
    actor?.snapshot,
    status.coordinator,
  ];
  show(byId('facts'), facts, () => factsOf(model));
}
