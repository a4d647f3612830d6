import type { Quat, Vec3 } from '../math/vector.ts';
import type {
  Assignable,
  ContainerId,
  Contract,
  Id,
  In,
  Init,
  InstanceKey,
  InstancePart,
  KeyedName,
  KeyedOther,
  KindIn,
  KindName,
  Names,
  Other,
  Out,
  PawnName,
  PayloadArgument,
  PayloadOf,
  Placed,
  PortalAddress,
  ReplyOf,
  RuntimePortalId,
} from './contract.ts';
import type { ContainerInfo, Location } from './location.ts';
import type { PortalHandle } from './portal-handle.ts';
import type { Priority } from './relevance.ts';
import type { PortalSpec } from './spec.ts';

type Messages<W extends Contract, K extends KindName<W>> = W['kinds'][K]['messages'];
/** Where the recipient may be of several kinds, the payload must suit them all. */
type Sendable<C> = (C extends unknown ? (payload: In<PayloadOf<C>>) => void : never) extends (payload: infer P) => void
  ? P
  : never;
/** Puts the error for an unknown name on that name, where a constraint would blame the number of arguments. */
type Among<M, Known> = M extends Known ? M : Known;
/** The names of the messages that take a T. */
type Taking<M, T> = { [N in Names<M>]: [T] extends [In<PayloadOf<M[N]>>] ? N : never }[Names<M>];
type InitArgument<T> = Record<never, never> extends T ? [init?: T] : [init: T];
/** An address, or an id alone for the nearest portal with that id that has a face in this scope. */
type PortalName<W extends Contract> = PortalAddress<W> | W['portal'] | RuntimePortalId<W>;

export interface QueryOptions {
  /** In the scope's frame; the entity's position if left out. */
  readonly from?: Vec3;
  /** In a command, true looks at the world as its player saw it. A number looks that many seconds back. */
  readonly rewind?: boolean | number;
}

/** What a query found, as it was at the moment asked about. Its pose is in the frame of `scopeKey`. */
export type Found<W extends Contract, K extends KindName<W>> = K extends unknown
  ? Other<W, K> & { readonly scopeKey: string; readonly distance: number }
  : never;

/** Another entity's state, which the handler that borrowed it may change as it changes its own. */
export type Borrowed<W extends Contract, K extends KindName<W>> = K extends unknown
  ? Pick<BaseSelf<W, K>, 'id' | 'kind' | 'state' | 'ownerState' | 'serverState'>
  : never;

/** What any handler can do. Nothing takes effect unless the handler returns. */
export interface Acting<W extends Contract> {
  /** Mesh time at this tick, in seconds. Use it, never `Date.now()`. */
  readonly now: number;
  /** The name of the host that runs it just now. For display: no rule should depend on it. */
  readonly host: string;
  /** From 0 up to 1. Seeded, so a test mesh repeats itself. */
  random(): number;
  /** It is applied once, on a later tick, or comes back to the `undeliverable` hook. */
  send<I extends Id<KindName<W>>, M extends string>(
    to: I,
    name: Among<M, Names<Messages<W, KindIn<W, I>>>>,
    ...payload: M extends Names<Messages<W, KindIn<W, I>>>
      ? PayloadArgument<Sendable<Messages<W, KindIn<W, I>>[M]>>
      : [payload?: unknown]
  ): undefined;
  /** To every connected client. */
  announce<E extends Names<W['events']>>(name: E, payload: In<W['events'][E]>): undefined;
  /** The container that a location names, unless it is unknown or in another scope. */
  resolve(location: Location): ContainerInfo | undefined;
  /** Gives its id, which follows from its scope and name. It exists a moment later, and asking again makes no second. */
  createContainer(spec: { name: string; center: Vec3; size: Vec3; scopeKey?: string }): `rt_${string}`;
  /** Removes one that `createContainer` made. Its entities pass to whichever container is there. */
  removeContainer(id: `rt_${string}`): undefined;
  /** Starts an instance, or brings a retired one back. A portal with a template does this by itself. */
  activate(scopeKey: InstanceKey<W>): undefined;
  /** Despawns all that is in an instance, for good. Players in it go to where `firstJoin` says. */
  discard(scopeKey: InstanceKey<W>): undefined;
  portal(name: PortalName<W>): PortalHandle;
  /** Closes an added portal's links, and then takes it away. Those in an instance behind it can still walk out. */
  removePortal(name: PortalName<W>): undefined;
  open(portal: PortalName<W>, link: { party: string; members?: readonly Id<PawnName<W>>[] }): undefined;
  close(portal: PortalName<W>, link: { party: string }): undefined;
}

export interface Spawning<W extends Contract> {
  /** `position` is as for `spawn`. The handle can be used at once. A second portal with an id is ignored. */
  addPortal(spec: PortalSpec<W['template'], RuntimePortalId<W>>): PortalHandle;
  spawn<K extends Placed<W>>(kind: K, ...init: InitArgument<Init<W['kinds'][K]>>): Id<K>;
}

/** What `populate` and `linkChanged` are given. Positions for its `spawn` are local to its centre. */
export interface ContainerSelf<W extends Contract> extends ContainerInfo, Acting<W>, Spawning<W> {
  /** Null unless it is part of an instance. */
  readonly template: W['template'] | null;
  /** Its id in the template. */
  readonly part: string | null;
  /** Null unless it is a cell of endless land. */
  readonly cell: { readonly column: number; readonly row: number } | null;
}

/** What every entity has, keyed ones included. */
export interface BaseSelf<W extends Contract, K extends KindName<W>> extends Acting<W> {
  readonly id: Id<K>;
  readonly kind: K;
  /** Goes to everyone who sees the entity. Assign a field to change it; `edit` changes a list or a map. */
  readonly state: Assignable<Out<W['kinds'][K]['state']>>;
  /** Goes to its player alone. */
  readonly ownerState: Assignable<Out<W['kinds'][K]['ownerState']>>;
  /** Goes to no client. */
  readonly serverState: Assignable<Out<W['kinds'][K]['serverState']>>;
  /** Sends itself a message later. The timer goes with it through handovers and restarts. */
  after<M extends Names<Messages<W, K>>>(
    seconds: number,
    name: M,
    ...payload: PayloadArgument<Sendable<Messages<W, K>[M]>>
  ): undefined;
  /**
   * Sends itself a message at this period, with no drift, until `cancel`. It has one such timer for each name: a second
   * call replaces the first, and keeps its beat if the period is the same.
   */
  every: BaseSelf<W, K>['after'];
  /** Ends its timers for that message, repeating or not. */
  cancel(name: Names<Messages<W, K>>): undefined;
  /** Runs a task after the commit, at least once. Its result comes back as the message `then`. */
  run<T extends Names<W['tasks']>>(
    task: T,
    payload: In<PayloadOf<W['tasks'][T]>>,
    then?: Taking<Messages<W, K>, Out<ReplyOf<W['tasks'][T]>>>,
  ): undefined;
  /** Borrows several entities, in one round trip for all. Each result has the kind of its own id. */
  borrow<const L extends readonly Id<KindName<W>>[]>(
    ids: L,
  ): { -readonly [At in keyof L]: Borrowed<W, KindIn<W, L[At]>> | undefined };
  /**
   * Any entity's state, writable, wherever it is: on another host, keyed, or logged out. It is undefined if there is no such
   * entity. All the handler's changes happen, or none.
   */
  borrow<N extends KindName<W>>(id: Id<N>): Borrowed<W, N> | undefined;
  /** Tells the clients that hold it of something that happened. Events are not journaled, and a slow client may miss one. */
  emit<E extends Names<W['kinds'][K]['events']>>(name: E, payload: In<W['kinds'][K]['events'][E]>): undefined;
  /** Read-only. One that nothing has written to has its default state, and is not created by being seen. */
  see<N extends KeyedName<W>>(id: Id<N>): KeyedOther<W, N>;
  /** Stops its `tick` handler until a message, a timer or a command comes. */
  sleep(): undefined;
  despawn(): undefined;
}

/** An entity that has a position. Positions for its `spawn` are in the scope's frame, and its own if left out. */
export interface PlacedSelf<W extends Contract, K extends KindName<W>> extends BaseSelf<W, K>, Spawning<W> {
  /** In the scope's frame, so it never jumps at a seam. */
  readonly position: Vec3;
  /** For a character, the velocity that it wants. For a rider, this and `rotation` are in its carrier's frame. */
  velocity: Vec3;
  rotation: Quat;
  /** A dynamic body's angular velocity, in radians a second about each axis. */
  spin: Vec3;
  /** Whether a static body blocks anything. Set it to false to open a door. */
  solid: boolean;
  /** For a character: whether it stands on something, and a leap upwards at this speed if it does. */
  readonly grounded: boolean;
  jump(speed: number): undefined;
  /**
   * Finds a path around geometry and static bodies, and follows it at `speed` metres a second, in place of any earlier
   * walk. It ends in the `arrived` or the `walkFailed` hook.
   */
  walkTo(position: Vec3, speed: number): undefined;
  /** Ends its walk where it is, with no hook. So does setting `velocity`, unless its kind has `move`. */
  stopWalking(): undefined;
  /** The goal of its walk, or null if it is not walking. */
  readonly walkingTo: Vec3 | null;
  readonly carrier: Id<Placed<W>> | null;
  /** Those that ride in it directly. */
  readonly riders: readonly Id<Placed<W>>[];
  /** Boards a carrier that it can see, at `seat` in the carrier's frame or else the nearest spot; with null, leaves. */
  ride(carrier: Id<Placed<W>> | null, seat?: Vec3): undefined;
  /** Boards as `ride` does, and gives this pawn's input to the carrier's `move`, unless another drives it already. */
  drive(carrier: Id<Placed<W>>, seat?: Vec3): undefined;
  /** The pawn that drives it. */
  readonly driver: Id<PawnName<W>> | null;
  /** The first body of these kinds along a ray, unless geometry, a static body or a shut door comes first. */
  raycast<N extends Placed<W>>(
    kinds: N | readonly N[],
    direction: Vec3,
    range: number,
    options?: QueryOptions,
  ): Found<W, N> | undefined;
  /** The same for a moving sphere. */
  sweep<N extends Placed<W>>(
    kinds: N | readonly N[],
    radius: number,
    direction: Vec3,
    range: number,
    options?: QueryOptions,
  ): Found<W, N> | undefined;
  /** The bodies that a sphere touches, nearest first. */
  overlap<N extends Placed<W>>(kinds: N | readonly N[], radius: number, options?: QueryOptions): readonly Found<W, N>[];
  /** The bodies that a new entity would overlap if it were spawned so, nearest first. None means that the spot is free. */
  obstacles<N extends Placed<W>>(
    kind: N,
    init: Partial<Init<W['kinds'][N]>>,
  ): readonly { [Other in Placed<W>]: Found<W, Other> }[Placed<W>][];
  /** How far a ray gets before geometry, a static body or a shut door, up to `range`. */
  clearance(direction: Vec3, range: number, options?: Pick<QueryOptions, 'from'>): number;
  readonly scopeKey: string;
  readonly location: Location;
  /** Rises by one with each handover: a seam, a portal, a teleport to another container, a login or a logout. */
  readonly epoch: number;
  /** Whose link it takes at a portal. For a pawn with none, that is its identity's. */
  party: string | null;
  /** They cross portals, teleport and log out with it. Within 8 m of it, they stay in its container for that. */
  companions: readonly Id<Placed<W>>[];
  /** A pinned entity never leaves its container. */
  pinned: boolean;
  /** Endless land runs, and is made, around it as around a player. */
  keepsLandAwake: boolean;
  priority: Priority;
  /** Its motion is sent at most once in this many ticks. */
  updateInterval: number;
  /** Its player's, if it is a pawn with one. */
  readonly identity: string | null;
  /** To all who hold it, to its own player, or to those who hold it and see from within `radius` metres. */
  emit<E extends Names<W['kinds'][K]['events']>>(
    name: E,
    payload: In<W['kinds'][K]['events'][E]>,
    to?: 'owner' | 'observers' | { readonly radius: number },
  ): undefined;
  /** Nearest first, whatever borders lie between. */
  near<N extends Placed<W>>(kind: N, radius: number): readonly Other<W, N>[];
  see<N extends KeyedName<W>>(id: Id<N>): KeyedOther<W, N>;
  /** At any distance in its scope. */
  see<N extends Placed<W>>(id: Id<N>): Other<W, N> | undefined;
  /** To a saved location, or to a position in this scope's frame. It happens as soon as the destination is running. */
  teleport(to: Location | Vec3): undefined;
  /** To a position local to a container, or to one part of an instance, which is started if need be. */
  teleport(container: ContainerId<W> | InstancePart<W>, position: Vec3): undefined;
}

export interface PawnSelf<W extends Contract, K extends KindName<W>> extends PlacedSelf<W, K> {
  /** The player's latest; nothing while they are away. */
  readonly input: Out<W['kinds'][K]['input']> | undefined;
  /** From its player's latest login or reconnection, and never sent to a client. With no player, it has none. */
  readonly claims: Partial<Out<W['claims']>>;
  /** Disconnects the player, who is told the reason, and logs the pawn out. */
  kick(reason: string): undefined;
  /** Its client holds that entity at any distance and in any scope, whatever `visibleTo` says, until `unwatch`. */
  watch(id: Id<KindName<W>>): undefined;
  unwatch(id: Id<KindName<W>>): undefined;
  readonly watching: readonly Id<KindName<W>>[];
  /** Its client sees from that entity or point, and no longer from the pawn. With null, from the pawn again. */
  spectate(from: Id<Placed<W>> | Vec3 | { readonly scopeKey: string; readonly position: Vec3 } | null): undefined;
}

export type Self<W extends Contract, K extends KindName<W>> = K extends W['pawn']
  ? PawnSelf<W, K>
  : K extends Placed<W>
    ? PlacedSelf<W, K>
    : BaseSelf<W, K>;
