import type { Frame, Passage } from '../math/frame.ts';
import type { PortalModel } from './model.ts';
import type { FixedFarSide } from './spec.ts';

export type PortalState = 'Preparing' | 'Open' | 'Closing' | 'Closed';

export type PortalWait =
  | 'FarScopeActivating'
  | 'FarWorkerHandshake'
  | 'FarWorkerContent'
  | 'FarEntitiesRestoring'
  | 'ClientWarming'
  | 'BandOccupied'
  | 'CloseHold'
  | 'FarScopeRetired'
  | 'NearContainerMoving';

export type PortalRefusal =
  'LinkNotOpen' | 'NotAdmitted' | 'AmbiguousParty' | 'NoDestination' | 'NotSimulated' | 'Pinned' | 'OtherScope';

export interface FarSide extends Frame {
  readonly scopeKey: string;
}

/** What holds a link back. */
export interface Readiness {
  readonly wait: PortalWait | null;
  /** From 0 to 1. */
  readonly progress: number;
  /** A content loader that failed, or has not ended in time. */
  readonly error: string | null;
}

/** One party's link at one portal. Members and observers are pawn ids. */
export interface PortalLink extends Readiness {
  /** The portal's id, which portals in other containers may share. */
  readonly portal: string;
  /** The portal's address, which no other has. */
  readonly address: string;
  readonly party: string;
  readonly state: PortalState;
  readonly far: FarSide;
  readonly members: readonly string[];
  readonly observers: readonly string[];
  /** Members whom `canObserve` refused while they were elsewhere. It is asked again when they come. */
  readonly undecided: readonly string[];
  /** The login with which each warm member's client said that it was ready. */
  readonly warm: Readonly<Record<string, number>>;
  /** Who was in the band when the link began to close, and may still go in. */
  readonly finishing: readonly string[];
}

/** A portal's links, by party. */
export type Links = ReadonlyMap<string, PortalLink>;

export type PortalOrder =
  | { readonly action: 'open'; readonly party: string; readonly members: readonly string[] }
  | { readonly action: 'close'; readonly party: string }
  | {
      readonly action: 'addMember' | 'removeMember' | 'addObserver' | 'removeObserver';
      readonly party: string;
      readonly pawn: string;
    }
  | { readonly action: 'setFixedFarSide'; readonly far: Required<FixedFarSide> };

/** What game code can have a portal's container do. */
export type PortalRequest =
  PortalOrder | { readonly action: 'add'; readonly spec: PortalModel } | { readonly action: 'remove' };

export interface Crossing {
  /** The portal's address. */
  readonly portal: string;
  readonly party: string;
  /** Scope keys. */
  readonly from: string;
  readonly to: string;
  readonly passage: Passage;
}

export const isLive = (link: PortalLink | undefined): link is PortalLink =>
  link !== undefined && link.state !== 'Closed';
