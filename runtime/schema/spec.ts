import type { Quat, Vec3 } from '../math/vector.ts';
import type { ContainerInfo } from './location.ts';
import type { PieceSpec } from './physics-spec.ts';
import type { RelevanceSettings } from './relevance.ts';

/** A far side that exists anyway. `scope` is "" for the public world; `origin` and `rotation` are in its frame. */
export interface FixedFarSide {
  readonly scope: string;
  readonly origin: Vec3;
  readonly rotation?: Quat;
}

export interface PortalSpec<Template extends string = string, Id extends string = string> {
  /** Unique within its container. */
  readonly id: Id;
  /** Local to its container. */
  readonly position: Vec3;
  /** +z is the way in. */
  readonly rotation?: Quat;
  /** 1 by 2 m if left out. */
  readonly aperture?: { readonly halfWidth: number; readonly halfHeight: number };
  readonly far: { readonly template: Template } | FixedFarSide;
  /** Whether a template is built in the face's axes (the default) or in those of the near scope. */
  readonly turnWithFace?: boolean;
  readonly bandMargin?: number;
  readonly windowMargin?: number;
  readonly windowDepth?: number;
  readonly closeHoldSeconds?: number;
  readonly maxProxiesPerPortal?: number;
  readonly observeAnyone?: boolean;
  readonly observationOnly?: boolean;
}

/** A box in its scope's frame. Where boxes overlap, the smallest owns the point, which is how containers nest. */
export interface ContainerSpec<Template extends string = string> {
  readonly id: string;
  readonly center: Vec3;
  /** The full extent. */
  readonly size: Vec3;
  readonly portals?: readonly PortalSpec<Template>[];
}

export interface InterestSettings extends RelevanceSettings {
  readonly viewRadius: number;
  /** How far past the view radius an entity must be before a client loses it. */
  readonly exitMargin: number;
  /** What one client may be sent. Past it, the least relevant updates wait. */
  readonly bytesPerSecond: number;
}

/** What the world's `split` is asked about. `template` and `part` are null outside an instance. */
export interface SplitCandidate extends ContainerInfo {
  readonly template: string | null;
  readonly part: string | null;
}

export interface WorldSettings {
  /** From 10 to 120; 30 if left out. */
  readonly tickRate?: number;
  readonly interest?: Partial<InterestSettings>;
  /** How much to fetch ahead of what entities look at. It changes no result. 4 m if left out. */
  readonly ghostMargin?: number;
  /** How long a pawn stays in the world without its player. 30 s if left out. */
  readonly reconnectSeconds?: number;
  /** How long a container stays loaded while unwatched and motionless. 30 s if left out. */
  readonly unloadSeconds?: number;
  /** Whether a container that is too costly for one host may be split. True if left out. */
  readonly split?: boolean | ((container: SplitCandidate) => boolean);
  /** Of the public world. Scopes and templates have their own. */
  readonly geometry?: readonly PieceSpec[];
  /** Downwards; 9.81 if left out. */
  readonly gravity?: number;
  /** How far back a query may look. 0.5 s if left out. */
  readonly rewindSeconds?: number;
}
