import type { SeamlineError } from '../runtime/base/error.ts';
import type { NearbyPortal, PortalWindow } from '../runtime/interest/windows.ts';
import type { Frame } from '../runtime/math/frame.ts';
import type { Quat, Vec3 } from '../runtime/math/vector.ts';
import type {
  Contract,
  Id,
  In,
  KindName,
  Names,
  Other,
  Out,
  PawnName,
  PayloadArgument,
  PayloadOf,
  Placed,
  ReplyOf,
} from '../runtime/schema/contract.ts';
import type { Cell } from '../runtime/schema/land.ts';
import type { ContainerInfo, Location } from '../runtime/schema/location.ts';
import type { PieceSpec } from '../runtime/schema/physics-spec.ts';
import type { Crossing } from '../runtime/schema/portal-link.ts';
import type { ContentRequest } from '../transport/wire/play-protocol.ts';
import type { Closure } from './client-connection.ts';
import type { Off } from './listeners.ts';

export interface ConnectOptions {
  /** A gateway, such as `'/play'` in a page that a host serves. Given several, the client moves on when one fails. */
  readonly url: string | readonly string[];
  /** For the game's `authenticate`, or a guest's `client.token`. A function is called for each login. */
  readonly token?: string | (() => string | Promise<string>);
  /** Gets ready for the far side of a portal that the player is a member of. The link waits for it. */
  readonly loadContent?: (scope: ContentRequest) => unknown;
  /** How far behind the newest frame replicas are drawn. 100 ms, or two ticks, if left out. */
  readonly interpolationMs?: number;
  /** Whether the player's own pawn, or the carrier that it drives, runs ahead of the server by its `move`. True if left out. */
  readonly predict?: boolean;
  /** Until the pawn is first in view, but for time in the queue. If left out, a page never gives up, and Node does after 10. */
  readonly timeoutSeconds?: number;
  /** Reloads the page if it closes as `Incompatible`, as after a patch that it does not fit. At most three times in a row. */
  readonly reload?: boolean;
  /** While the world is full: the player's place in the queue, whenever it changes. 1 is next. */
  readonly onQueue?: (position: number) => void;
  /** Closes the client. If `connect` has not resolved yet, it rejects with the signal's reason. */
  readonly signal?: AbortSignal;
}

export type ClientStatus = 'playing' | 'reconnecting' | 'closed';

type State<W extends Contract, K extends KindName<W>> = Out<W['kinds'][K]['state']>;
type Pawn<W extends Contract> = W['kinds'][PawnName<W>];

/** An entity in view. `position` and `rotation` are interpolated: read them each time that you draw. */
export interface Replica<W extends Contract, K extends KindName<W>> extends Other<W, K> {
  /** Of the frame that `position` is in. It can differ from the player's for an entity that is watched or seen through a portal. */
  readonly scopeKey: string;
  /** As of the newest frame, not interpolated. So is `location`. */
  readonly latestPosition: Vec3;
  readonly location: Location;
  readonly epoch: number;
  /** The id of what it rides in. */
  readonly carrier: Id<Placed<W>> | null;
  /** As its `self.solid`. `onChange` tells when a static body is switched. */
  readonly solid: boolean;
  on<E extends Names<W['kinds'][K]['events']>>(
    name: E,
    callback: (payload: Out<W['kinds'][K]['events'][E]>) => void,
  ): Off;
  /** Calls back now, and on each change. */
  watch<F extends keyof State<W, K>>(
    field: F,
    callback: (value: State<W, K>[F], before: State<W, K>[F] | undefined) => void,
  ): Off;
}

/** Its `position`, `rotation`, `velocity` and `scopeKey` are predicted. `latestPosition` and `location` never are. */
export interface OwnReplica<W extends Contract> extends Replica<W, PawnName<W>> {
  /** Whether its input goes to its carrier. */
  readonly driving: boolean;
  readonly ownerState: Out<Pawn<W>['ownerState']>;
  watchOwner<F extends keyof Out<Pawn<W>['ownerState']>>(
    field: F,
    callback: (value: Out<Pawn<W>['ownerState']>[F]) => void,
  ): Off;
}

/** A keyed entity that the pawn watches. It has no position. */
export type KeyedReplica<W extends Contract, K extends KindName<W>> = Pick<
  Replica<W, K>,
  'id' | 'kind' | 'state' | 'on' | 'watch'
>;

export type Held<W extends Contract, K extends KindName<W>> = K extends Placed<W> ? Replica<W, K> : KeyedReplica<W, K>;

export type AnyReplica<W extends Contract> = { [K in Placed<W>]: Replica<W, K> }[Placed<W>];

/** A cell of endless land that is near enough to draw. */
export interface DrawnCell extends Cell {
  readonly scopeKey: string;
  /** What `endless.geometry` gave for it, in the scope's frame. */
  readonly geometry: readonly PieceSpec[];
}

export interface Client<W extends Contract> {
  readonly me: OwnReplica<W>;
  readonly identity: string;
  /** A guest's proof of identity. A page keeps it by itself, in the browser's storage. */
  readonly token: string | undefined;
  readonly status: ClientStatus;
  /** 1, or less while a host is overloaded and the player's part of the world runs slow. */
  readonly speed: number;
  /** Resolves, with the reason, when the client has stopped for good. */
  readonly closed: Promise<Closure>;
  /** Of the newest frame. */
  readonly tick: number;
  /** Mesh time in seconds, as `self.now` on the server just now. It runs smoothly, and never goes back. */
  readonly now: number;
  /** The portals that the player can see through now. */
  readonly windows: readonly PortalWindow[];
  /** The portals' faces within view of the pawn, in its scope, open or not. */
  readonly portals: readonly NearbyPortal[];

  /** Sets what the player holds down: a value, or a function that is sampled each tick. Only changes are sent. */
  input(input: In<Pawn<W>['input']> | (() => In<Pawn<W>['input']>)): void;
  /** Applied once and in order, through any reconnection. Resolves with the reply once it is committed. */
  command<C extends Names<Pawn<W>['commands']>>(
    name: C,
    ...payload: PayloadArgument<In<PayloadOf<Pawn<W>['commands'][C]>>>
  ): Promise<Out<ReplyOf<Pawn<W>['commands'][C]>>>;

  all<K extends KindName<W>>(kind: K): Held<W, K>[];
  get<K extends KindName<W>>(id: Id<K>): Held<W, K> | undefined;
  /** Also for those in view already. A function that it returns is called when that entity leaves. */
  onEnter<K extends KindName<W>>(kind: K, callback: (entity: Held<W, K>) => unknown): Off;
  /** When an entity's `state` changes. */
  onChange<K extends KindName<W>>(kind: K, callback: (entity: Held<W, K>, before: State<W, K>) => void): Off;
  onLeave<K extends KindName<W>>(kind: K, callback: (entity: Held<W, K>) => void): Off;
  /**
   * For each cell of endless land that comes near enough to be seen, nearest first, and a few in each tick. A function
   * that it returns is called when that cell is left behind, or when you stop listening. `radius` is the world's
   * `interest.viewRadius` if left out. With `windows`, the land that is seen through portals comes too.
   */
  onCell(
    callback: (cell: DrawnCell) => unknown,
    options?: { readonly radius?: number; readonly windows?: boolean },
  ): Off;
  /** For an entity that is in view on both sides. Turn your camera's heading by `turn` when it is `me`. */
  onCrossed(callback: (entity: AnyReplica<W>, crossing: Crossing & { readonly turn: Quat }) => void): Off;
  onWindows(callback: (windows: readonly PortalWindow[]) => void): Off;
  /** When `portals` changes. */
  onPortals(callback: (portals: readonly NearbyPortal[]) => void): Off;
  /** An announcement. */
  on<E extends Names<W['events']>>(name: E, callback: (payload: Out<W['events'][E]>) => void): Off;
  onFrame(callback: (tick: number) => void): Off;
  onStatus(callback: (status: ClientStatus) => void): Off;
  /** When `speed` changes. */
  onSpeed(callback: (speed: number) => void): Off;
  /** Each time that the server has put the predicted pawn somewhere else, with by how much. It is smoothed over. */
  onCorrection(callback: (metres: number) => void): Off;
  /** Refused input, failed commands that nobody awaits, and answered ones that the store has lost. Else to the console. */
  onError(callback: (error: SeamlineError) => void): Off;

  /** Where a visible scope's frame lies in the player's own. */
  scopePose(scopeKey: string): Frame | undefined;
  /** The container that a location names, unless the client does not know it or it is in another scope. */
  resolve(location: Location): ContainerInfo | undefined;
  /** Takes the pawn out of the world now, once earlier commands are answered. */
  logout(): Promise<void>;
  /** Disconnects. The pawn stays for the world's `reconnectSeconds`. */
  close(): void;
}
