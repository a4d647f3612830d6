import type { Fields } from '../base/value.ts';
import type { Quat, Vec3 } from '../math/vector.ts';
import type { LandModel } from './land.ts';
import type { ContainerInfo } from './location.ts';
import type { BodyModel, InteriorSpec, PhysicsModel } from './physics-spec.ts';
import type { Priority } from './relevance.ts';
import type { FixedFarSide, InterestSettings, PortalSpec, SplitCandidate } from './spec.ts';
import type { Schema } from './validate.ts';

// A world and its rules after checking: defaults filled in, and the game's own types erased.

export interface Call {
  readonly payload?: Schema;
  readonly reply?: Schema;
  /** Only for a message: it is not kept for a pawn or a companion that is logged out. */
  readonly offline?: 'drop';
}

export interface Body {
  readonly scopeKey: string;
  readonly position: Vec3;
  velocity: Vec3;
  rotation: Quat;
  /** For a character: whether it stands on something, and a leap upwards at this speed if it does. */
  readonly grounded: boolean;
  jump(speed: number): undefined;
}

export interface KindModel {
  readonly name: string;
  /** Its place among the kinds, sorted by name. */
  readonly index: number;
  readonly version: number;
  readonly state?: Schema;
  readonly ownerState?: Schema;
  readonly serverState?: Schema;
  readonly input?: Schema;
  readonly move?: (body: Body, input: unknown, state: Fields, dt: number) => unknown;
  readonly commands: ReadonlyMap<string, Call>;
  readonly messages: ReadonlyMap<string, Call>;
  readonly events: ReadonlyMap<string, Schema>;
  readonly body?: BodyModel;
  readonly interior?: Required<InteriorSpec>;
  readonly keyed: boolean;
  /** Only if it is mirrored into SQL. */
  readonly search?: { readonly index: readonly string[] };
  readonly priority: Priority;
  readonly updateInterval: number;
  readonly alwaysRelevant: boolean;
  /** Only if it has its own. */
  readonly viewRadius?: number;
}

export interface PortalModel extends Required<Omit<PortalSpec, 'far'>> {
  readonly template?: string;
  readonly fixed?: Required<FixedFarSide>;
}

export interface ContainerModel extends ContainerInfo {
  readonly portals: readonly PortalModel[];
  /** Portals that lost their id to an earlier one. */
  readonly ignoredPortals: readonly string[];
}

export interface WorldModel {
  readonly tickRate: number;
  readonly claims?: Schema;
  readonly kinds: ReadonlyMap<string, KindModel>;
  readonly hasKeyedKinds: boolean;
  readonly pawn?: KindModel;
  /** The static containers of every scope. */
  readonly containers: ReadonlyMap<string, ContainerModel>;
  readonly templates: ReadonlyMap<string, ReadonlyMap<string, ContainerModel>>;
  /** Endless land: by scope key, and for a template by its name and a slash. */
  readonly lands: ReadonlyMap<string, LandModel>;
  /** The names of the portals that may be added at run time. */
  readonly runtimePortals: ReadonlySet<string>;
  readonly events: ReadonlyMap<string, Schema>;
  readonly tasks: ReadonlyMap<string, Call>;
  /** Only if some kind has a body. */
  readonly physics?: PhysicsModel;
  readonly interest: InterestSettings;
  readonly ghostMargin: number;
  readonly reconnectSeconds: number;
  readonly unloadSeconds: number;
  readonly split: (container: SplitCandidate) => boolean;
}

export type Handler = (subject: unknown, ...details: unknown[]) => unknown;

export const hookNames = [
  'spawned',
  'tick',
  'login',
  'logout',
  'erase',
  'undeliverable',
  'visibleTo',
  'touched',
  'teleportFailed',
  'arrived',
  'walkFailed',
] as const;

export type BehaviourModel = { readonly [H in (typeof hookNames)[number]]?: Handler } & {
  readonly commands: ReadonlyMap<string, Handler>;
  readonly messages: ReadonlyMap<string, Handler>;
  readonly migrations?: Readonly<Record<number, Handler>>;
};

export const portalHookNames = [
  'partyOf',
  'canEnter',
  'canLeave',
  'canObserve',
  'resolveCompanions',
  'crossed',
  'refused',
  'companionLeftBehind',
  'linkChanged',
] as const;

export type PortalHooks = { readonly [H in (typeof portalHookNames)[number]]?: Handler };

export interface GameModel {
  readonly world: WorldModel;
  /** By the kind's index. */
  readonly behaviours: readonly BehaviourModel[];
  readonly portals: ReadonlyMap<string, PortalHooks>;
  readonly tasks: ReadonlyMap<string, Handler>;
  readonly authenticate?: Handler;
  readonly firstJoin?: Handler;
  readonly populate?: Handler;
  readonly loadContent?: Handler;
}
