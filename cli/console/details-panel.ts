import type { SessionDescription } from '../../api/index.ts';
import { stateOf } from './actor-registry.ts';
import { nameOf, readable, typeOf } from './addresses.ts';
import { button, buttonRow, byId, type Child, element, keyed, rebuild, setText, show, submitter } from './dom.ts';
import { doorControls } from './door-controls.ts';
import { factsOf } from './facts.ts';
import type { Model } from './model.ts';
import { type Described, playerButtons } from './player-controls.ts';
import type { SendForm } from './send-form.ts';

function moveForm(model: Model, at: string, deadLetters: Child): Child {
  const hosts = element('select', { id: 'move-to', ariaLabel: 'Host to move to' });
  hosts.oninput = () => (hosts.dataset.chosen = hosts.value);
  const onsubmit = submitter(() => model.order('mesh', 'sys.move', { container: nameOf(at), host: hosts.value }));
  return element('form', { className: 'buttons', onsubmit }, hosts, element('button', {}, 'Move'), deadLetters);
}

/** A host that was chosen stays chosen, even if it has left: another must never take its place unnoticed. */
function renderWorkers({ status, selection, workloads }: Model, select: HTMLSelectElement): void {
  const container = workloads.find(({ id }) => id === nameOf(selection.address));
  const others = status.hosts
    .filter(({ name, state, roles }) => state === 'Serving' && roles.includes('worker') && name !== container?.host)
    .map(({ name }) => name);
  const { chosen } = select.dataset;
  const names = [...new Set([...others, chosen ?? []].flat())].sort();
  show(select, names, () => names.map((value) => keyed(value, element('option', { value }, value))));
  if (chosen !== undefined && select.value !== chosen) select.value = chosen;
  select.form!.querySelector('button')!.disabled = names.length === 0;
}

/** The entity that the selection stands for, if it is in the world, and its player. */
function subjectOf({ selection: { address: at, description }, actor }: Model): [string | null, string | null] {
  if (!description) return [null, null];
  if (typeOf(at) === 'session') {
    const { state, pawn } = description as SessionDescription;
    return [['Playing', 'Reconnecting'].includes(actor ? stateOf(actor) : state) ? pawn : null, nameOf(at)];
  }
  if (typeOf(at) !== 'entity') return [null, null];
  const { id, host, location, identity } = description as Described;
  return [host !== null && location !== null ? id : null, identity];
}

/** The controls are built apart from the facts, so that what is typed in them lasts while the facts change. */
export function renderDetails(model: Model, sendForm: SendForm): void {
  const { selection, status, actor } = model;
  const { address: at, description, failure } = selection;
  const type = typeOf(at);
  const [id, identity] = subjectOf(model);
  setText(byId('subject'), readable(at));
  rebuild(byId('controls'), [at, failure?.isMissing === true, id, identity], () => {
    if (failure?.isMissing) return [];
    const deadLetters = button('Dead letters', () => sendForm.send(at, 'sys.deadLetters'));
    if (type === 'container') return [moveForm(model, at, deadLetters)];
    if (type === 'portal') return doorControls(model, at);
    return [buttonRow(...playerButtons(model, id, identity), type === 'session' && deadLetters)];
  });
  const select = document.querySelector<HTMLSelectElement>('#move-to');
  if (select) renderWorkers(model, select);
  const container = type === 'container' && model.workloads.find((each) => each.id === nameOf(at));
  // Wrapped, since a list's JSON does not tell a description that is awaited from one that is null.
  const facts = [at, { description }, failure, container, actor?.first.sessionId, actor?.snapshot, status.coordinator];
  show(byId('facts'), facts, () => factsOf(model));
}
