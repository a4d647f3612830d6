import { coordinatorKey } from '../../base/actor-key.ts';
import { attempt, choose, quote, SeamlineError } from '../../base/error.ts';
import { freeze } from '../../base/value.ts';
import { bandDepth } from '../../schema/portal-constants.ts';
import type { PortalHandle } from '../../schema/portal-handle.ts';
import {
  type FarSide,
  isLive,
  type Links,
  type PortalLink,
  type PortalOrder,
  type PortalRequest,
  type PortalState,
  type Readiness,
} from '../../schema/portal-link.ts';
import { portalHooksOf } from '../../schema/runtime-portals.ts';
import type { Envelope } from '../../simulation/envelope.ts';
import type { Uses } from '../../simulation/parts.ts';
import type { Wanted } from '../../simulation/ports.ts';
import type { Warmth } from '../../simulation/signal.ts';
import type { Portals, System } from '../../simulation/system.ts';
import type { AddedRows } from '../../topology/added-portals.ts';
import { farSideOf, fixedFarSide, nobody, type Portal } from '../../topology/face.ts';
import { activation, checkRoom } from '../../topology/orders.ts';
import { Additions } from './additions.ts';
import type { Admission } from './admission.ts';
import { FarSides, isToInstance, usesExits } from './far-sides.ts';
import { Handle, type HandleDeps } from './handle.ts';
import { linkKey, LinkTable, noLinks } from './link-table.ts';
import { type LinkSetup, LiveLink, type StartLink } from './live-link.ts';
import { Membership, withObserver, withoutMember, withoutObserver } from './membership.ts';
import { portalMessages } from './messages.ts';
import { hasEffect } from './orders.ts';
import { blockersOf, type Solids, waitingFor } from './readiness.ts';

type Deps = Uses<
  'ledger' | 'entities' | 'publisher' | 'channel' | 'dispatcher' | 'neighbourhood' | 'proximity' | 'waits' | 'land'
> & {
  readonly admission: Admission;
  readonly solids: Solids;
  readonly startLink: StartLink;
};

/** How long a link in frozen land is worked on after an order. */
const orderedMs = 15_000;

/** Keeps the links of the portals that stand in a container, and carries out the orders for them. */
export class PortalLinks implements System, Portals {
  readonly #handleDeps: HandleDeps;
  readonly #table: LinkTable;
  readonly #farSides: FarSides;
  readonly #additions: Additions;
  readonly #membership: Membership;
  readonly #live = new Map<string, LiveLink>();
  /** Live links that are not simply open. */
  readonly #changing = new Set<LiveLink>();
  #orderedAt = -Infinity;
  #wasResting = false;

  constructor(private readonly deps: Deps) {
    this.#handleDeps = { world: deps.world, portals: this, solids: deps.solids };
    this.#table = new LinkTable(deps);
    this.#additions = new Additions(deps);
    this.#membership = new Membership(deps);
    this.#farSides = new FarSides({
      world: deps.world,
      additions: this.#additions,
      container: deps.place.key,
      placement: deps.placement,
      table: deps.ledger.table('farSides'),
      linksOf: (portal) => this.linksOf(portal),
      write: (door) => deps.channel.write(coordinatorKey, { type: 'door', door }),
    });
  }

  get isInUse(): boolean {
    return this.#live.size > 0 && !this.#isResting;
  }

  get hasChores(): boolean {
    return this.isInUse;
  }

  get isBusy(): boolean {
    return (this.#changing.size > 0 && !this.#isResting) || this.#table.announcements.length > 0;
  }

  get addedRows(): AddedRows {
    return this.#additions.rows;
  }

  /** Links in frozen land stay as they are and keep nothing loaded, or an open door in every cell would fill the mesh. */
  get #isResting(): boolean {
    const { land, clock } = this.deps;
    if (!land.isFrozen) return false;
    const isOrdered = clock.now - this.#orderedAt < orderedMs;
    for (const { link } of this.#changing) if (isOrdered || link.state === 'Closing') return false;
    return true;
  }

  get all(): PortalLink[] {
    return this.#table.all;
  }

  /** A portal's links: the truth if it stands here, and otherwise what its container's stream has said. */
  linksOf({ place, id }: Portal): Links {
    if (place.key === this.deps.place.key) return this.#table.of(id);
    return this.deps.replicas.streams.get(place.key)?.linksOf(id) ?? noLinks;
  }

  /** The same for game code, which waits unless that stream is current. */
  currentLinksOf(portal: Portal): Links {
    if (portal.place.key !== this.deps.place.key) this.deps.neighbourhood.require([portal.place]);
    return this.linksOf(portal);
  }

  occupantsOf(portal: Portal, party: string): string[] {
    const live = this.#live.get(linkKey(portal.id, party));
    return live?.link.state === 'Closing' ? live.occupants() : [];
  }

  fixedFarSideOf(portal: Portal): FarSide | undefined {
    return this.#farSides.fixedOf(portal);
  }

  /** The party's link as `open` leaves it, but for the observers that `canObserve` has yet to allow. */
  opened(portal: Portal, party: string, members: readonly string[]): PortalLink {
    const known = this.linksOf(portal).get(party);
    const link = isLive(known) ? known : this.#blank(portal, party);
    const reopened = link.state === 'Closing' && { state: 'Preparing' as const, ...waitingFor('FarScopeActivating') };
    return freeze({ ...link, ...reopened, members: [...new Set([...link.members, ...members])] });
  }

  /** After a crash, a link that was open comes back through Preparing. After a planned move it is open throughout. */
  start(wasReleased: boolean): void {
    this.#additions.start();
    for (const link of this.all) {
      const portal = this.#portal(link.portal);
      if (link.state === 'Closed') continue;
      if (!portal) this.#table.put({ ...link, state: 'Closed' });
      else this.#start(portal, link.party, link.state === 'Open' && !wasReleased ? 'Preparing' : link.state);
    }
    for (const portal of this.deps.place.portals) this.#farSides.restore(portal);
    for (const id of this.#additions.going) this.#closeAll(id);
  }

  handleOf(portal: Portal, submit: (order: PortalOrder) => void): PortalHandle {
    return new Handle(this.#handleDeps, portal, submit);
  }

  answererOf(portal: Portal, name: string): (payload: unknown) => unknown {
    const message = choose(portalMessages, name, 'a message of a portal');
    return (payload) => message(this.#handleDeps, portal, payload);
  }

  open(envelope: Envelope): void {
    if (envelope.type === 'portal') this.#obeyMail(envelope.portal, envelope.order);
    else if (envelope.type === 'exit') this.#additions.hearOfExit(envelope.key, envelope.row);
  }

  submit(portal: Portal, order: PortalRequest): void {
    if (portal.place.key === this.deps.place.key) this.#obeyMail(portal.id, order);
    else this.deps.channel.write(portal.place.key, { type: 'portal', portal: portal.id, order });
  }

  /** For an order whose sender is not waiting for the result. */
  #obeyMail(id: string, order: PortalRequest): void {
    const error = attempt(() => this.#carryOut(id, order)).error?.message;
    if (error === undefined) return;
    const message = `${order.action} on the portal ${quote(id)} was refused: ${error}`;
    this.deps.ports.report({ level: 'error', address: this.deps.address, message });
  }

  #carryOut(id: string, order: PortalRequest): void {
    const portal = this.#portal(id);
    if (order.action === 'add') {
      if (this.deps.place.removed) throw new SeamlineError('NotFound', 'its container has been removed.');
      if (this.#additions.going.has(id)) this.#forget(id);
      this.#additions.add(order.spec);
    } else if (order.action === 'remove') {
      if (!portal?.added) return;
      this.#additions.remove(id);
      this.#closeAll(id);
    } else if (portal) this.obey(portal, order);
    else throw new SeamlineError('NotFound', 'the portal is no longer in the world.');
  }

  /** Returns whether the order changed anything. */
  obey(portal: Portal, order: PortalOrder): boolean {
    if (order.action !== 'close' && this.#additions.going.has(portal.id))
      throw new SeamlineError('NotFound', 'The portal is being removed.');
    this.#orderedAt = this.deps.clock.now;
    if (order.action === 'setFixedFarSide') {
      this.#farSides.set(portal, fixedFarSide(order.far));
      return true;
    }
    const link = this.linksOf(portal).get(order.party);
    if (!hasEffect(order, link)) return false;
    const live = this.#live.get(linkKey(portal.id, order.party))!;
    if (order.action === 'open') this.#open(portal, order.party, order.members);
    else if (order.action === 'close') this.#close(live);
    else if (order.action === 'addMember') this.#table.put(this.#membership.withMembers(portal, link!, [order.pawn]));
    else if (order.action === 'addObserver') this.#table.put(withObserver(link!, order.pawn));
    else if (order.action === 'removeObserver') this.#table.put(withoutObserver(link!, order.pawn));
    else {
      live.warmup.forget(order.pawn);
      this.#table.put(withoutMember(link!, order.pawn));
    }
    this.#live.get(linkKey(portal.id, order.party))?.check();
    this.deps.neighbourhood.refresh(false);
    return true;
  }

  hear(warmth: Warmth): void {
    const live = this.#live.get(linkKey(warmth.link.portal, warmth.link.party));
    if (!live) return;
    this.#table.put({ ...live.link, warm: live.hear(warmth) });
    live.check();
  }

  recheck(): void {
    if (this.#changing.size === 0 || this.#isResting) return;
    for (const live of this.#changing) live.check();
    this.deps.neighbourhood.refresh(false);
  }

  endStep(isChoreTime: boolean): void {
    if (this.isInUse) {
      for (const live of isChoreTime ? this.#live.values() : this.#changing) {
        this.#table.put(this.#membership.withArrivals(live.portal, live.link));
        live.check();
      }
    }
    for (const id of this.#additions.going) if (this.#liveAt(id).length === 0) this.#forget(id);
    if (this.#table.announcements.length === 0) return;
    const { game, dispatcher } = this.deps;
    for (const link of this.#table.announcements.splice(0)) {
      const hook = portalHooksOf(game, link.portal)?.linkChanged;
      if (hook) dispatcher.asContainer('linkChanged', hook, link);
    }
  }

  wantsChanged(): boolean {
    const was = this.#wasResting;
    this.#wasResting = this.#live.size > 0 && this.#isResting;
    return was !== this.#wasResting;
  }

  addWanted(wanted: Wanted): void {
    if (this.#isResting) return;
    for (const live of this.#live.values()) live.addWanted(wanted);
  }

  wipe(): void {
    for (const live of this.#live.values()) this.#close(live);
    for (const id of this.addedRows.keys()) this.#forget(id);
  }

  stop(): void {
    this.#additions.stop();
    for (const live of this.#live.values()) live.actor?.stop();
  }

  #open(portal: Portal, party: string, members: readonly string[]): void {
    const deps = this.deps;
    const known = this.linksOf(portal).get(party);
    const base = isLive(known) ? known : this.#blank(portal, party);
    const { far } = base;
    const activates = isToInstance(portal, base) && !this.fixedFarSideOf(portal);
    const { placement } = deps;
    if (activates && !placement.instances.has(far.scopeKey)) checkRoom(placement);
    const link = this.#membership.withMembers(portal, base, members);
    if (!known) this.#table.makeRoom(portal.id);
    this.#table.put(link);

    if (activates && (!isLive(known) || placement.isDiscarded(far.scopeKey))) {
      deps.channel.write(coordinatorKey, activation(deps.world, far.scopeKey));
    }
    if (isLive(known)) return this.#live.get(linkKey(portal.id, party))!.actor?.send({ type: 'open' });
    this.#farSides.publish(portal, far);
    this.#start(portal, party, 'Preparing');
  }

  #blank(portal: Portal, party: string): PortalLink {
    const far = this.fixedFarSideOf(portal) ?? farSideOf(portal, party);
    const empty = { ...nobody, ...waitingFor('FarScopeActivating') };
    return { portal: portal.id, address: portal.address, party, state: 'Preparing', far, ...empty };
  }

  #close(live: LiveLink): void {
    const { link } = live;
    if (link.state === 'Open') {
      const finishing = live.straddlers().filter((id) => this.deps.admission.mayUse(id, live.portal, link));
      this.#table.put({ ...link, finishing });
    }
    live.actor?.send({ type: 'close' });
  }

  #liveAt(id: string): LiveLink[] {
    return [...this.#live.values()].filter(({ portal }) => portal.id === id);
  }

  #closeAll(id: string): void {
    for (const live of this.#liveAt(id)) this.#close(live);
    if (this.#liveAt(id).length === 0) this.#forget(id);
  }

  /** Drops all that is kept of an added portal. Its door rows stay with their instances, as ways out. */
  #forget(id: string): void {
    for (const live of this.#liveAt(id)) {
      live.actor?.stop();
      this.#show(live, 'Closed', { wait: null, progress: 0, error: null });
    }
    const portal = this.#portal(id);
    const fixed = portal && this.fixedFarSideOf(portal);
    if (fixed && usesExits(this.deps.world, portal, fixed)) this.#additions.tellOfExit(portal, fixed, false);
    this.#table.dropAll(id);
    this.#additions.forget(id);
  }

  #start(portal: Portal, party: string, initial: LinkSetup['initial']): void {
    const live: LiveLink = new LiveLink(this.deps, portal, party, this.linksOf(portal), () =>
      this.#farSides.publish(portal, live.link.far),
    );
    this.#live.set(linkKey(portal.id, party), live);
    live.actor = this.deps.startLink({
      address: portal.address,
      party,
      closeHoldSeconds: portal.spec.closeHoldSeconds,
      initial,
      show: (state, readiness) => this.#show(live, state, readiness),
    });
    if (initial === 'Preparing') this.#validate(portal, live.link);
    if (!this.#isResting) live.check();
  }

  #validate(portal: Portal, link: PortalLink): void {
    const blockers = blockersOf(this.deps.solids, portal, [link]);
    if (blockers.length === 0) return;
    const message = `${blockers.map(quote).join(', ')} stands within ${bandDepth} m behind the aperture, where it will push bodies out of the doorway. Move it, or cut an opening.`;
    this.deps.ports.report({ level: 'warn', address: portal.address, message });
  }

  /** The machine is the record of a link's state. This copies it to where the journal and the stream can have it. */
  #show(live: LiveLink, state: PortalState, { wait, progress, error }: Readiness): void {
    const link = { ...live.link, state, wait, progress, error };
    if (state === 'Preparing' || state === 'Closing') this.#changing.add(live);
    else this.#changing.delete(live);
    if (state !== 'Closed') return this.#table.put(state === 'Closing' ? link : { ...link, finishing: [] });
    this.#table.put({ ...link, ...nobody });
    this.#live.delete(linkKey(link.portal, link.party));
    if (!isToInstance(live.portal, link)) this.#farSides.publish(live.portal, link.far);
    this.deps.neighbourhood.change();
  }

  #portal(id: string): Portal | undefined {
    return this.deps.placement.added.portalOf(this.deps.place, id);
  }
}
