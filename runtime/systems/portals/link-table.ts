import { address } from '../../base/address.ts';
import { SeamlineError } from '../../base/error.ts';
import { limits } from '../../base/limits.ts';
import { diff } from '../../base/patch.ts';
import { freeze } from '../../base/value.ts';
import type { Table } from '../../durable/ledger.ts';
import type { Links, PortalLink } from '../../schema/portal-link.ts';
import type { Uses } from '../../simulation/parts.ts';
import { nobody } from '../../topology/face.ts';

export const noLinks: Links = new Map();
export const linkKey = (portal: string, party: string): string => JSON.stringify([portal, party]);

/** The fields whose changes `linkChanged` is told of. */
const announced = (link: PortalLink | undefined): unknown =>
  link && [link.state, link.wait, link.error, link.members, link.observers];

/** The links of a container's portals, closed ones included. Each change goes to the journal and to the stream. */
export class LinkTable {
  /** The changes that `linkChanged` has yet to be told of. Whoever reads them empties the list. */
  readonly announcements: PortalLink[] = [];
  readonly #rows: Table<string, PortalLink>;
  readonly #byPortal = new Map<string, Map<string, PortalLink>>();

  constructor(private readonly deps: Uses<'ledger' | 'publisher'>) {
    this.#rows = deps.ledger.table('links');
    // Links that release 0.4.0 stored lack some fields.
    for (const link of this.#rows.rows.values())
      this.#index(freeze({ ...nobody, ...link, address: address('portal', deps.place.id, link.portal) }));
  }

  get all(): PortalLink[] {
    return [...this.#byPortal.values()].flatMap((links) => [...links.values()]);
  }

  /** Once the portal has a link, the result follows later changes. */
  of(portal: string): Links {
    return this.#byPortal.get(portal) ?? noLinks;
  }

  put(link: PortalLink): void {
    const { publisher, ports } = this.deps;
    const before = this.of(link.portal).get(link.party);
    if (!diff(before, link)) return;
    this.#index(freeze(link));
    this.#rows.set(linkKey(link.portal, link.party), link);
    publisher.link(link);
    if (!diff(announced(before), announced(link))) return;
    this.announcements.push(link);
    ports.observe({ type: 'link', portal: link.address, link });
  }

  /** A portal that has its limit of links drops the oldest closed one. Throws if all are live. */
  makeRoom(portal: string): void {
    const links = this.of(portal);
    if (links.size < limits.linksPerPortal) return;
    const oldest = [...links.values()].find((link) => link.state === 'Closed');
    if (!oldest) throw new SeamlineError('LimitReached', `A portal may have ${limits.linksPerPortal} live links.`);
    this.#drop(oldest);
  }

  dropAll(portal: string): void {
    for (const link of this.of(portal).values()) this.#drop(link);
    this.#byPortal.delete(portal);
  }

  #drop(link: PortalLink): void {
    this.#byPortal.get(link.portal)!.delete(link.party);
    this.#rows.delete(linkKey(link.portal, link.party));
    this.deps.publisher.forgetLink(link);
  }

  #index(link: PortalLink): void {
    if (!this.#byPortal.has(link.portal)) this.#byPortal.set(link.portal, new Map());
    this.#byPortal.get(link.portal)!.set(link.party, link);
  }
}
