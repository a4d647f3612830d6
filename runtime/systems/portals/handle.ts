import { portalId } from '../../base/ids.ts';
import type { Frame } from '../../math/frame.ts';
import { identity, type Quat } from '../../math/vector.ts';
import { type ContainerInfo, infoOf } from '../../schema/location.ts';
import type { PortalModel } from '../../schema/model.ts';
import type { PortalHandle } from '../../schema/portal-handle.ts';
import { isLive, type PortalLink, type PortalOrder, type PortalState } from '../../schema/portal-link.ts';
import type { FixedFarSide } from '../../schema/spec.ts';
import type { Setting } from '../../simulation/parts.ts';
import type { Portal } from '../../topology/face.ts';
import { closeOrder, farSideOrder, hasEffect, openOrder, pawnOrder } from './orders.ts';
import type { PortalLinks } from './portal-links.ts';
import { blockersOf, type Solids } from './readiness.ts';

/** What a handle and a script's asks work with. */
export type HandleDeps = Pick<Setting, 'world'> & { readonly portals: PortalLinks; readonly solids: Solids };

export class Handle implements PortalHandle {
  readonly #deps: HandleDeps;
  readonly #portal: Portal;
  readonly #submit: (order: PortalOrder) => void;

  constructor(deps: HandleDeps, portal: Portal, submit: (order: PortalOrder) => void) {
    this.#deps = deps;
    this.#portal = portal;
    this.#submit = submit;
  }

  get id(): string {
    return this.#portal.id;
  }

  get address(): string {
    return this.#portal.address;
  }

  get portalId(): bigint {
    return portalId(this.#portal.place.id, this.id);
  }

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

  get poseRotation(): Quat {
    return this.#portal.spec.turnWithFace ? this.nearFace.rotation : identity;
  }

  get hasFixedFarSide(): boolean {
    return this.#deps.portals.fixedFarSideOf(this.#portal) !== undefined;
  }

  get fixedFarScopeKey(): string {
    return this.#deps.portals.fixedFarSideOf(this.#portal)?.scopeKey ?? '';
  }

  get links(): readonly PortalLink[] {
    return [...this.#deps.portals.currentLinksOf(this.#portal).values()];
  }

  get linkCount(): number {
    return this.#deps.portals.currentLinksOf(this.#portal).size;
  }

  get proxyCount(): number {
    return this.#deps.solids.countsOf(this.#portal).proxyCount;
  }

  validate(): string[] {
    return blockersOf(this.#deps.solids, this.#portal, this.links.filter(isLive));
  }

  link(party: string): PortalLink | undefined {
    return this.#deps.portals.currentLinksOf(this.#portal).get(party);
  }

  stateOf(party: string): PortalState {
    return this.link(party)?.state ?? 'Closed';
  }

  open(party: string, members: readonly string[] = []): PortalLink {
    this.#submit(openOrder(this.#deps.world, party, members));
    return this.#deps.portals.opened(this.#portal, party, members);
  }

  close(party: string): boolean {
    return this.#order(closeOrder(party), party);
  }

  addMember(party: string, pawn: string): boolean {
    return this.#order(pawnOrder(this.#deps.world, 'addMember', party, pawn), party);
  }

  removeMember(party: string, pawn: string): boolean {
    return this.#order(pawnOrder(this.#deps.world, 'removeMember', party, pawn), party);
  }

  addObserver(party: string, pawn: string): boolean {
    return this.#order(pawnOrder(this.#deps.world, 'addObserver', party, pawn), party);
  }

  removeObserver(party: string, pawn: string): boolean {
    return this.#order(pawnOrder(this.#deps.world, 'removeObserver', party, pawn), party);
  }

  setFixedFarSide(far: FixedFarSide): undefined {
    this.#submit(farSideOrder(this.#deps.world, far));
  }

  #order(order: PortalOrder, party: string): boolean {
    this.#submit(order);
    return hasEffect(order, this.link(party));
  }
}
