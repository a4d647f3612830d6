import type { ProblemGroup } from '../../api/host.ts';
import { address } from '../../api/index.ts';
import { linkAddress, nameOf, readable, typeOf } from './addresses.ts';
import {
  ago,
  button,
  byId,
  type Child,
  clockTime,
  count,
  dim,
  element,
  keyed,
  setText,
  show,
  stateLabel,
} from './dom.ts';
import { entityLink, linkTo } from './links.ts';
import type { Model } from './model.ts';
import type { SendForm } from './send-form.ts';

/** A problem that has not come again for this long is shown as past. */
const quietMs = 60_000;

const card = (key: string, className: string, ...children: Child[]): HTMLElement =>
  keyed(key, element('article', { className: `problem ${className}` }, ...children));

function groupCard(model: Model, group: ProblemGroup): HTMLElement {
  const { key, level, message, stack, firstAt, lastAt, places } = group;
  const [what] = message.split(': ', 1);
  const why = message.slice(what.length + 2);
  const where = places.map(({ address: at, host }) => {
    const link = typeOf(at) === 'entity' ? entityLink(model, nameOf(at)) : linkTo(model, at, readable(at));
    return element('li', {}, link, dim(` on ${host}`));
  });
  const since = group.count > 1 ? `, first at ${clockTime(firstAt)}` : '';
  return card(
    key,
    `${level} ${Date.now() - lastAt > quietMs ? 'past' : ''}`,
    element('span', { className: 'times' }, `×${group.count.toLocaleString('en')}`),
    element('p', { className: 'what' }, what),
    why && element('p', { className: 'reason' }, why),
    element('ul', { className: 'places' }, ...where),
    element(
      stack ? 'details' : 'p',
      {},
      element(stack ? 'summary' : 'span', { className: 'dim' }, `${ago(lastAt)}${since}`),
      stack && element('pre', {}, stack),
    ),
  );
}

/** What is wrong now, as against what has gone wrong. */
function standingCards(model: Model, sendForm: SendForm): HTMLElement[] {
  const name = (id: string): HTMLElement => linkTo(model, address('container', id), id || '(outside)');
  const quarantines = model.workloads
    .filter(({ state }) => state === 'Quarantined')
    .map(({ id, problem }) => {
      const release = button('Release', () => model.order('mesh', 'sys.release', { container: id }), 'link');
      const title = element('p', {}, name(id), ' ', stateLabel('Quarantined'), ' ', release);
      return card(`quarantine ${id}`, 'error', title, element('p', { className: 'reason' }, problem));
    });
  const others = model.map.containers.flatMap(({ id, deadLetters, linkErrors }) => {
    const list = (): void => sendForm.send(address('container', id), 'sys.deadLetters');
    const links = linkErrors.map(({ address: portal, party, error }) => {
      const at = linkAddress(portal, party);
      const title = element('p', {}, linkTo(model, at, `${nameOf(portal)} · ${party}`), ' is held up');
      return card(at, 'warn', title, element('p', { className: 'reason' }, error));
    });
    if (deadLetters === 0) return links;
    const letters = button(count(deadLetters, 'dead letter'), list, 'link');
    return [...links, card(`letters ${id}`, 'warn', element('p', {}, name(id), ' has ', letters))];
  });
  return [...quarantines, ...others];
}

export function renderProblems(model: Model, sendForm: SendForm): void {
  const { problems, silent } = model.problems;
  const isKnown = model.knowsProblems && !model.isStale;
  const containers = model.map.containers.map(({ deadLetters, linkErrors }) => [deadLetters, linkErrors]);
  byId('clear-problems').hidden = problems.length === 0;
  // The second is there for "how long ago".
  show(byId('problems'), [model.problems, containers, isKnown, Math.floor(Date.now() / 1000)], () => {
    // In the order in which they began, so that two that keep happening do not keep changing places.
    const groups = problems.toSorted((a, b) => b.firstAt - a.firstAt).map((group) => groupCard(model, group));
    const cards = [...standingCards(model, sendForm), ...groups];
    setText(byId('problem-count'), cards.length > 0 ? String(cards.length) : '');
    return [
      !isKnown && dim('Not known until the mesh answers.'),
      isKnown && silent.length > 0 && element('p', { className: 'why' }, `No answer from ${silent.join(', ')}.`),
      isKnown && silent.length + cards.length === 0 && dim('No errors, quarantines or dead letters.'),
      ...cards,
    ];
  });
}
