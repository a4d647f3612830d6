import type { Frame } from '../math/frame.ts';
import type { Quat } from '../math/vector.ts';
import type { ContainerInfo } from './location.ts';
import type { PortalModel } from './model.ts';
import type { PortalLink, PortalState } from './portal-link.ts';
import type { FixedFarSide } from './spec.ts';

/**
 * A portal, as game code sees and drives it. Orders take effect when the handler returns, or by mail if the portal
 * is in another container. What they return, like `links`, is as of this container's latest news of the portal.
 */
export interface PortalHandle {
  /** As authored. */
  readonly id: string;
  readonly address: string;
  readonly portalId: bigint;
  /** Its fields as authored, with their defaults. */
  readonly settings: PortalModel;
  readonly nearContainer: ContainerInfo;
  readonly nearScope: string;
  readonly nearFace: Frame;
  /** How a template's far scope is turned in the near one. */
  readonly poseRotation: Quat;
  readonly hasFixedFarSide: boolean;
  /** Empty for a template. */
  readonly fixedFarScopeKey: string;
  /** One for each party that has opened it, in whatever state. */
  readonly links: readonly PortalLink[];
  readonly linkCount: number;
  /** The proxies that stand in this container for bodies on the portal's other side, over all its links. */
  readonly proxyCount: number;
  /** The ids of the pieces of geometry that stand in the way, on this side and on that of each live link. */
  validate(): string[];
  link(party: string): PortalLink | undefined;
  stateOf(party: string): PortalState;
  /** Opening a live link adds the members, and one that is closing opens again. Gives the link as the order leaves it. */
  open(party: string, members?: readonly string[]): PortalLink;
  /** False if the party has no live link. */
  close(party: string): boolean;
  addMember(party: string, pawn: string): boolean;
  removeMember(party: string, pawn: string): boolean;
  addObserver(party: string, pawn: string): boolean;
  removeObserver(party: string, pawn: string): boolean;
  /** For links opened from now on. */
  setFixedFarSide(far: FixedFarSide): undefined;
}
