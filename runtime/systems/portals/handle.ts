import { portalId } from '../../base/ids.ts';
import type { Frame } from '../../math/frame.ts';
import { identity, type Quat } from '../../math/vector.ts';
import { type ContainerInfo, infoOf } from '../../schema/location.ts';
import type { PortalModel } from '../../schema/model.ts';
import { isLive, type PortalLink, type PortalOrder, type PortalState } from '../../schema/portal-link.ts';
import type { FixedFarSide } from '../../schema/spec.ts';
import type { Simulation } from '../../simulation/simulation.ts';
import type { Portal } from '../../topology/face.ts';
import { closeOrder, farSideOrder, hasEffect, openOrder, pawnOrder } from './orders.ts';
import { blockersOf } from './readiness.ts';

/**
 * A portal, as game code sees and drives it. Orders take effect when the handler returns, or by mail if the portal
 * is in another container. What they return, like `links`, is as of this container's latest news of the portal.
 */
export class PortalHandle {
  readonly #sim: Simulation;
  readonly #portal: Portal;
  readonly #submit: (order: PortalOrder) => void;

  /** @internal */
  constructor(sim: Simulation, portal: Portal, submit: (order: PortalOrder) => void) {
    this.#sim = sim;
    this.#portal = portal;
    this.#submit = submit;
  }

  /** As authored. */
  get id(): string {
    return this.#portal.id;
  }

  get address(): string {
    return this.#portal.address;
  }

  get portalId(): bigint {
    return portalId(this.#portal.place.id, this.id);
  }

  /** Its fields as authored, with their defaults. */
  get settings(): PortalModel {
    return structuredClone(this.#portal.spec);
  }

  get nearContainer(): ContainerInfo {
    return structuredClone(infoOf(this.#portal.place));
  }

  get nearScope(): string {
    return this.#portal.place.scopeKey;
  }

  get nearFace(): Frame {
    return structuredClone(this.#portal.near);
  }

  /** How a template's far scope is turned in the near one. */
  get poseRotation(): Quat {
    return this.#portal.spec.turnWithFace ? this.nearFace.rotation : identity;
  }

  get hasFixedFarSide(): boolean {
    return this.#sim.portals.fixedFarSideOf(this.#portal) !== undefined;
  }

  /** Empty for a template. */
  get fixedFarScopeKey(): string {
    return this.#sim.portals.fixedFarSideOf(this.#portal)?.scopeKey ?? '';
  }

  /** One for each party that has opened it, in whatever state. */
  get links(): readonly PortalLink[] {
    return [...this.#sim.portals.linksOf(this.#portal).values()];
  }

  get linkCount(): number {
    return this.#sim.portals.linksOf(this.#portal).size;
  }

  /** The proxies that stand in this container for bodies on the portal's other side, over all its links. */
  get proxyCount(): number {
    return this.#sim.bodies?.remoteBodies.countsOf(this.#portal).proxyCount ?? 0;
  }

  /** The ids of the pieces of geometry that stand in the way, on this side and on that of each live link. */
  validate(): string[] {
    return blockersOf(this.#sim, this.#portal, this.links.filter(isLive));
  }

  link(party: string): PortalLink | undefined {
    return this.#sim.portals.linksOf(this.#portal).get(party);
  }

  stateOf(party: string): PortalState {
    return this.link(party)?.state ?? 'Closed';
  }

  /** Opening a live link adds the members, and one that is closing opens again. Gives the link as the order leaves it. */
  open(party: string, members: readonly string[] = []): PortalLink {
    this.#submit(openOrder(this.#sim.world, party, members));
    return this.#sim.portals.opened(this.#portal, party, members);
  }

  /** False if the party has no live link. */
  close(party: string): boolean {
    return this.#order(closeOrder(party), party);
  }

  addMember(party: string, pawn: string): boolean {
    return this.#order(pawnOrder(this.#sim.world, 'addMember', party, pawn), party);
  }

  removeMember(party: string, pawn: string): boolean {
    return this.#order(pawnOrder(this.#sim.world, 'removeMember', party, pawn), party);
  }

  addObserver(party: string, pawn: string): boolean {
    return this.#order(pawnOrder(this.#sim.world, 'addObserver', party, pawn), party);
  }

  removeObserver(party: string, pawn: string): boolean {
    return this.#order(pawnOrder(this.#sim.world, 'removeObserver', party, pawn), party);
  }

  /** For links opened from now on. */
  setFixedFarSide(far: FixedFarSide): undefined {
    this.#submit(farSideOrder(this.#sim.world, far));
  }

  #order(order: PortalOrder, party: string): boolean {
    this.#submit(order);
    return hasEffect(order, this.link(party));
  }
}
