import type { Quat, Vec3 } from '../math/vector.ts';
import type {
  ContainerId,
  Contract,
  Field,
  Id,
  Identity,
  In,
  Init,
  KindName,
  Names,
  Other,
  Out,
  PawnName,
  PayloadOf,
  Placed,
  ReplyOf,
} from './contract.ts';
import type { Crossing, PortalLink, PortalRefusal } from './portal-link.ts';
import type { Query } from './search.ts';
import type { ContainerSelf, Self } from './self.ts';

// Handlers return `undefined` rather than `void`, which would let an async function compile.

type Handlers<W extends Contract, K extends KindName<W>, Calls> = {
  [N in keyof Calls]: (self: Self<W, K>, payload: Out<PayloadOf<Calls[N]>>) => In<ReplyOf<Calls[N]>>;
};

/** A message that has come back. Test `message` to narrow `payload`. */
export type Returned<W extends Contract> = {
  [K in KindName<W>]: {
    [M in Names<W['kinds'][K]['messages']>]: {
      readonly message: `${K}.${M}`;
      readonly to: Id<K>;
      readonly payload: Out<PayloadOf<W['kinds'][K]['messages'][M]>>;
      readonly reason: string;
    };
  }[Names<W['kinds'][K]['messages']>];
}[KindName<W>];

export interface Viewer<W extends Contract> extends Other<W, PawnName<W>> {
  readonly identity: string;
  readonly ownerState: Out<W['kinds'][PawnName<W>]['ownerState']>;
}

/** What an earlier version stored. A task, or a message that is apart from its entity, comes with empty sections. */
export type StoredSections = Readonly<
  Record<'state' | 'ownerState' | 'serverState', Readonly<Record<string, unknown>>> &
    Record<'pending' | 'tasks', readonly { readonly name: string; readonly payload?: unknown }[]>
>;

/** Why a walk has ended short of its goal. docs/land.md describes each. */
export type WalkFailure = 'unreachable' | 'noGround' | 'blocked' | 'tooFar' | 'interrupted' | 'error';

export type Behaviour<W extends Contract, K extends KindName<W>> = {
  /** Once in its life. */
  spawned?: (self: Self<W, K>) => undefined;
  /** Each tick, before it moves, unless it sleeps. `dt` is in seconds. */
  tick?: (self: Self<W, K>, dt: number) => undefined;
  /** When a pawn enters the world, and just before it leaves. A reconnection is neither. */
  login?: (self: Self<W, K>) => undefined;
  logout?: (self: Self<W, K>) => undefined;
  /** A pawn's last handler, as its player is erased. It ends with its companions when this returns. */
  erase?: (self: Self<W, K>, erasure: { readonly reason: 'asked' | 'expired' }) => undefined;
  /** A message that it sent could not be delivered, or its handler threw. */
  undeliverable?: (self: Self<W, K>, mail: Returned<W>) => undefined;
  /** Its teleport into an instance is called off, and it stays where it is. */
  teleportFailed?: (self: Self<W, K>, failure: W['instancePart'] & { readonly reason: string }) => undefined;
  /** Its walk has reached the `position` that `walkTo` was given, or the floor nearest to that. */
  arrived?: (self: Self<W, K>, walk: { readonly position: Vec3 }) => undefined;
  /** Its walk has ended short of `position`. If that is unreachable, it has first gone as near as it could. */
  walkFailed?: (self: Self<W, K>, walk: { readonly position: Vec3; readonly reason: WalkFailure }) => undefined;
  /** Its body has begun or ceased to touch another, or for a trigger, to hold one. `other` is null for geometry. */
  touched?: (self: Self<W, K>, contact: { readonly other: Id<Placed<W>> | null; readonly began: boolean }) => undefined;
  /** Whether a player in range may hold it. Runs on gateways, several times a second for each such pair. */
  visibleTo?: (entity: Other<W, K>, viewer: Viewer<W>) => boolean;
  /** Migration n takes stored state from version n - 1 to version n, and returns the sections that it changed. */
  migrations?: Readonly<Record<number, (stored: StoredSections) => Partial<StoredSections>>>;
} & Field<'commands', Handlers<W, K, W['kinds'][K]['commands']>> &
  Field<'messages', Handlers<W, K, W['kinds'][K]['messages']>>;

/** Any entity that has a position. Test `kind` to narrow it. */
export type AnySelf<W extends Contract> = { [K in Placed<W>]: Self<W, K> }[Placed<W>];

/** What is known of a pawn as it becomes a link's member. It may be anywhere, or offline. */
export interface Member<W extends Contract> {
  /** All of it, to read, if it is in the portal's container. */
  readonly entity: Self<W, PawnName<W>> | undefined;
  /** What others see of it, if it is in sight of that container. */
  readonly seen: Other<W, PawnName<W>> | undefined;
}

/** A portal's policies, which may only look, and its events, which are handlers. A policy that throws has said no. */
export interface PortalRules<W extends Contract> {
  partyOf?: (entity: AnySelf<W>) => string | null;
  canEnter?: (entity: AnySelf<W>, link: PortalLink) => boolean;
  canLeave?: (entity: AnySelf<W>, link: PortalLink) => boolean;
  /** Asked when the pawn becomes a member. If that is a no while it is elsewhere, once more when it comes. */
  canObserve?: (pawn: Id<PawnName<W>>, link: PortalLink, member: Member<W>) => boolean;
  /** Replaces the entity's own `companions`. */
  resolveCompanions?: (entity: AnySelf<W>) => readonly Id<Placed<W>>[];
  /** Runs on the far side, as the entity arrives. */
  crossed?: (self: AnySelf<W>, crossing: Crossing & { readonly turn: Quat }) => undefined;
  /** The entity has been stopped at the face already. */
  refused?: (
    self: AnySelf<W>,
    refusal: { readonly portal: string; readonly link: PortalLink | null; readonly reason: PortalRefusal },
  ) => undefined;
  companionLeftBehind?: (
    self: AnySelf<W>,
    left: { readonly portal: string; readonly companion: Id<Placed<W>>; readonly reason: PortalRefusal },
  ) => undefined;
  linkChanged?: (container: ContainerSelf<W>, link: PortalLink) => undefined;
}

type NeedsHandlers<W extends Contract> = {
  [K in KindName<W>]: [keyof W['kinds'][K]['messages'] | keyof W['kinds'][K]['commands']] extends [never] ? never : K;
}[KindName<W>];

type Behaviours<W extends Contract> = { [K in NeedsHandlers<W>]: Behaviour<W, K> } & {
  [K in Exclude<KindName<W>, NeedsHandlers<W>>]?: Behaviour<W, K>;
};

type Tasks<W extends Contract> = {
  [T in keyof W['tasks']]: (
    payload: Out<PayloadOf<W['tasks'][T]>>,
    /** `key` is the same on every attempt. */
    run: { readonly key: string; readonly attempt: number; readonly query: Query },
  ) => Promise<[ReplyOf<W['tasks'][T]>] extends [undefined] ? unknown : In<ReplyOf<W['tasks'][T]>>>;
};

type Joining<W extends Contract> = [W['pawn']] extends [never]
  ? unknown
  : {
      /** A new player's pawn. Its place is also where a pawn goes whose saved location is gone. */
      firstJoin: (
        identity: string,
        claims: Out<W['claims']>,
      ) => { container: ContainerId<W> } & Init<W['kinds'][PawnName<W>]>;
    };

export type Rules<W extends Contract> = {
  /** Names the player behind a token, or gives null. Without it, players are guests. */
  authenticate?: (token: string) => Promise<Identity<W> | null> | Identity<W> | null;
  /** Once in the life of a container, not on each restart. */
  populate?: (container: ContainerSelf<W>) => undefined;
  /** Runs on each host before it starts a scope other than the public world. Links wait for it. */
  loadContent?: (scope: { readonly scopeKey: string; readonly template: W['template'] | null }) => unknown;
  /** By the portal's id. */
  portals?: { [P in W['portal']]?: PortalRules<W> };
} & Field<'entities', Behaviours<W>> &
  Field<'tasks', Tasks<W>> &
  Joining<W>;
