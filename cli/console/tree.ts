import { type KnownActor, stateOf } from './actor-book.ts';
import { readable, splitLink, typeOf } from './addresses.ts';
import { byId, dim, element, show, stateLabel } from './dom.ts';
import type { Model } from './model.ts';

const maxChildren = 100;
const order = ['host', 'mesh', 'scope', 'container', 'portal', 'session'];
const collator = new Intl.Collator('en', { numeric: true });

const inOrder = ({ first: a }: KnownActor, { first: b }: KnownActor): number =>
  order.indexOf(typeOf(a.address)) - order.indexOf(typeOf(b.address)) || collator.compare(a.address, b.address);

/** Under its container, a link goes by its portal and party alone. */
function labelOf(address: string, isNested: boolean): string {
  const { target, party } = splitLink(address);
  return party === undefined || !isNested ? readable(address) : `${readable(target.split('/')[2])} · ${party}`;
}

export function renderTree(model: Model): void {
  const { all } = model.actors;
  const chosen = model.actor;
  const parentOf = ({ first }: KnownActor): string => (all.has(first.parentId ?? '') ? first.parentId! : '');
  const branch = (families: Map<string, KnownActor[]>, parent: string): HTMLElement | undefined => {
    const children = families.get(parent)?.sort(inOrder);
    if (!children) return undefined;
    const rows = children.slice(0, maxChildren).map((actor) => {
      const { address, sessionId, host } = actor.first;
      const row = element(
        'button',
        { type: 'button', title: readable(address), ariaCurrent: String(actor === chosen) },
        element('span', { className: 'address' }, labelOf(address, parent !== '')),
        stateLabel(stateOf(actor)),
      );
      row.onclick = () => model.select(address, sessionId);
      row.dataset.host = host;
      if (parent === '') row.style.setProperty('--colour', model.colourOf(host));
      return element('li', {}, row, branch(families, sessionId));
    });
    const more = children.length - rows.length;
    return element('ul', {}, ...rows, more > 0 && element('li', {}, dim(`${more} more. Filter to find one.`)));
  };
  const facts = [chosen?.first.sessionId, ...[...all].map(([id, actor]) => id + stateOf(actor))];
  show(byId('tree'), facts, () => [branch(Map.groupBy(all.values(), parentOf), '') ?? dim('No actor matches.')]);
}
