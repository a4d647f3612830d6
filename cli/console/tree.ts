import type { ContainerStatus } from '../../api/index.ts';
import { type KnownActor, stateOf } from './actor-registry.ts';
import { addressTypes, nameOf, readable, splitLink, typeOf } from './addresses.ts';
import { byId, dim, element, keyed, show, stateLabel } from './dom.ts';
import type { Model } from './model.ts';

const maxChildren = 100;
const collator = new Intl.Collator('en', { numeric: true });

const inOrder = ({ first: a }: KnownActor, { first: b }: KnownActor): number =>
  addressTypes.indexOf(typeOf(a.address)) - addressTypes.indexOf(typeOf(b.address)) ||
  collator.compare(a.address, b.address);

/** A link goes by its portal and party under its container, and a container of an instance by its part and scope. */
function labelOf(address: string, isNested: boolean, containers: ReadonlyMap<string, ContainerStatus>): string {
  const { target, party } = splitLink(address);
  if (party !== undefined && isNested) return `${readable(target.split('/')[2])} · ${party}`;
  const container = typeOf(address) === 'container' ? containers.get(nameOf(address)) : undefined;
  if (container?.part) return `${container.part} in ${container.scopeKey}`;
  return container?.id === '' ? `${address} (outside)` : readable(address);
}

/** Shows the actors that have `text` in their addresses. */
export function renderTree(model: Model, text: string): void {
  const wanted = readable(text).toLowerCase();
  const all = new Map(
    [...model.actors.all].filter(([, { first }]) => readable(first.address).toLowerCase().includes(wanted)),
  );
  const chosen = model.actor;
  const containers = new Map(model.status.containers.map((container) => [container.id, container]));
  const parentOf = ({ first }: KnownActor): string => (all.has(first.parentId ?? '') ? first.parentId! : '');
  const branch = (families: Map<string, KnownActor[]>, parent: string): HTMLElement | undefined => {
    const children = families.get(parent)?.sort(inOrder);
    if (!children) return undefined;
    const rows = children.slice(0, maxChildren).map((actor) => {
      const { address, sessionId, host } = actor.first;
      const row = element(
        'button',
        { type: 'button', title: readable(address), ariaCurrent: String(actor === chosen) },
        element('span', { className: 'address' }, labelOf(address, parent !== '', containers)),
        stateLabel(stateOf(actor)),
      );
      row.onclick = () => model.select(address, sessionId);
      row.dataset.host = host;
      if (parent === '') row.style.setProperty('--colour', model.colourOf(host));
      return keyed(sessionId, element('li', {}, row, branch(families, sessionId)));
    });
    const more = children.length - rows.length;
    return element('ul', {}, ...rows, more > 0 && element('li', {}, dim(`${more} more. Filter to find one.`)));
  };
  const facts = [chosen?.first.sessionId, containers.size, ...[...all].map(([id, actor]) => id + stateOf(actor))];
  show(byId('tree'), facts, () => [branch(Map.groupBy(all.values(), parentOf), '') ?? dim('No live actor matches.')]);
}
