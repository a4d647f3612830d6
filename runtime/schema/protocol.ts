import type { Frame } from '../math/frame.ts';
import type { Vec3 } from '../math/vector.ts';
import type {
  ContainerId,
  Contract,
  Id,
  In,
  Init,
  InstancePart,
  KindName,
  Other,
  Out,
  PawnName,
  PayloadOf,
  Placed,
  PortalAddress,
  ReplyOf,
  RuntimePortalId,
} from './contract.ts';
import type { ContainerInfo, Location } from './location.ts';
import type { PortalLink, Readiness } from './portal-link.ts';
import type { Priority } from './relevance.ts';
import type { FixedFarSide, PortalSpec } from './spec.ts';
import type { HostStatus, MeshStatus, ScopeStatus } from './status.ts';

// What a script can ask each address, and what it gets back.

export interface AskOptions {
  /** Makes a retry safe: for ten minutes, the same key gets the first ask's answer and has no other effect. */
  readonly key?: string;
  /** 10 if left out. */
  readonly timeoutSeconds?: number;
}

export interface EntityDescription<W extends Contract, K extends KindName<W>> extends Other<W, K> {
  readonly location: K extends Placed<W> ? Location : null;
  readonly ownerState: Out<W['kinds'][K]['ownerState']>;
  readonly serverState: Out<W['kinds'][K]['serverState']>;
  readonly epoch: number;
  /** Null while it is offline with its player, or is keyed and has had no message. */
  readonly host: string | null;
  readonly identity: string | null;
  readonly party: string | null;
  readonly priority: Priority;
  readonly carrier: string | null;
  readonly asleep: boolean;
  /** The entity whose handler has borrowed it. Its state is then as it was before that loan. */
  readonly lentTo: string | null;
}

export interface ContainerDescription extends ContainerInfo {
  readonly host: string;
  readonly entities: number;
  readonly awake: number;
  /** It is in endless land, and no player is near. */
  readonly frozen: boolean;
  readonly players: number;
  /** Envelopes that their receivers have not yet committed. */
  readonly outbox: number;
  readonly portals: readonly string[];
  readonly ignoredPortals: readonly string[];
  /** The names of its pieces, while it is split. The counts take them in. */
  readonly pieces: readonly string[];
}

export interface SessionDescription {
  readonly state: 'Joining' | 'Playing' | 'Reconnecting' | 'Leaving' | 'Offline' | 'Erasing' | 'Closing';
  readonly pawn: string | null;
  readonly host: string;
}

interface Call<Payload, Reply> {
  readonly payload: Payload;
  readonly reply: Reply;
}

type EntityProtocol<W extends Contract, K extends KindName<W>> = {
  'sys.describe': Call<undefined, EntityDescription<W, K>>;
  'sys.despawn': Call<undefined, undefined>;
  'sys.teleport': Call<
    { location: Location } | { container?: ContainerId<W>; position: Vec3 } | (InstancePart<W> & { position: Vec3 }),
    undefined
  >;
  'sys.kick': Call<{ reason: string }, undefined>;
} & {
  [M in keyof W['kinds'][K]['messages']]: Call<
    In<PayloadOf<W['kinds'][K]['messages'][M]>>,
    Out<ReplyOf<W['kinds'][K]['messages'][M]>>
  >;
};

interface ContainerProtocol<W extends Contract> {
  'sys.describe': Call<undefined, ContainerDescription>;
  'sys.entities': Call<undefined, { [K in KindName<W>]: EntityDescription<W, K> }[KindName<W>][]>;
  'sys.deadLetters': Call<undefined, DeadLetter[]>;
  'sys.addPortal': Call<PortalSpec<W['template'], RuntimePortalId<W>>, { address: PortalAddress<W> }>;
  'sys.removePortal': Call<{ id: RuntimePortalId<W> }, undefined>;
  /** A right call takes `ask`'s first overload. This is here for a wrong one, whose error comes from the last. */
  'sys.spawn': Call<{ [K in Placed<W>]: { kind: K } & Init<W['kinds'][K]> }[Placed<W>], { id: Id<Placed<W>> }>;
}

type PortalProtocol<W extends Contract> = {
  'sys.describe': Call<{ party: string }, LinkDescription>;
  'sys.open': Call<{ party: string; members?: readonly Id<PawnName<W>>[] }, LinkDescription>;
  'sys.close': Call<{ party: string }, boolean>;
  'sys.validate': Call<undefined, string[]>;
  'sys.setFixedFarSide': Call<FixedFarSide, undefined>;
} & Record<`sys.${'add' | 'remove'}${'Member' | 'Observer'}`, Call<{ party: string; pawn: Id<PawnName<W>> }, boolean>>;

interface SessionProtocol {
  'sys.describe': Call<undefined, SessionDescription>;
  'sys.deadLetters': Call<undefined, DeadLetter[]>;
  /** `force` leaves out the game's `erase` hook. */
  'sys.erase': Call<{ force?: boolean } | undefined, undefined>;
}

interface MeshProtocol {
  /** Tokens that earlier keys signed are honoured for `honourDays`, or 365. With 0 they are revoked at once. */
  'sys.rotateKey': Call<{ honourDays?: number } | undefined, undefined>;
  'sys.describe': Call<undefined, MeshStatus>;
  'sys.createContainer': Call<{ name: string; center: Vec3; size: Vec3; scopeKey?: string }, { id: `rt_${string}` }>;
  'sys.removeContainer': Call<{ container: string }, undefined>;
  'sys.move': Call<{ container: string; host: string }, undefined>;
  'sys.release': Call<{ container: string }, boolean>;
  'sys.split': Call<{ container: string }, string[]>;
  'sys.merge': Call<{ container: string }, boolean>;
  'sys.allowSplit': Call<{ container: string; allow: boolean | null }, undefined>;
}

export type AddressIn<W extends Contract> =
  'mesh' | `entity/${Id<KindName<W>>}` | PortalAddress<W> | `${'container' | 'scope' | 'session' | 'host'}/${string}`;

export type Protocol<W extends Contract, A> = A extends `entity/${infer K extends KindName<W>}:${string}`
  ? EntityProtocol<W, K>
  : A extends `container/${string}`
    ? ContainerProtocol<W>
    : A extends `portal/${string}`
      ? PortalProtocol<W>
      : A extends `scope/${string}`
        ? Record<'sys.describe' | 'sys.activate' | 'sys.discard', Call<undefined, ScopeStatus>>
        : A extends `session/${string}`
          ? SessionProtocol
          : A extends `host/${string}`
            ? Record<'sys.describe' | 'sys.drain', Call<undefined, HostStatus>>
            : MeshProtocol;

type Part<C, P extends 'payload' | 'reply'> = C extends Record<P, infer T> ? T : never;
type Arguments<T> = undefined extends T ? [payload?: T, options?: AskOptions] : [payload: T, options?: AskOptions];

/** Sends a message to any actor. The answer comes once what the message did is committed. */
export interface Asking<W extends Contract> {
  ask<K extends Placed<W>>(
    to: `container/${string}`,
    name: 'sys.spawn',
    payload: { kind: K } & Init<W['kinds'][NoInfer<K>]>,
    options?: AskOptions,
  ): Promise<{ id: Id<K> }>;
  ask(to: PortalAddress<W>, name: 'sys.describe'): Promise<PortalDescription>;
  ask<A extends AddressIn<W>, M extends Extract<keyof Protocol<W, A>, string>>(
    to: A,
    name: M,
    ...rest: Arguments<Part<Protocol<W, A>[M], 'payload'>>
  ): Promise<Part<Protocol<W, A>[M], 'reply'>>;
}

/** What the `undeliverable` hook is given. */
export interface Returned {
  /** `<kind>.<name>` */
  readonly message: string;
  readonly to: string;
  readonly payload?: unknown;
  readonly reason: string;
}

export interface DeadLetter extends Returned {
  readonly from?: string;
  /** Mesh time, in milliseconds. */
  readonly time: number;
}

export interface LinkDescription extends Readiness, Pick<PortalLink, 'party' | 'state' | 'members' | 'observers'> {
  /** Of the far side; null if the party has never opened the portal. */
  readonly scopeKey: string | null;
  /** Members whose clients are not ready yet. */
  readonly warming: readonly string[];
  /** While it is Closing: the entities in the doorway that it waits for. */
  readonly occupants: readonly string[];
}

export interface PortalDescription {
  readonly id: string;
  /** In decimal, since JSON has no 64-bit integers. */
  readonly portalId: string;
  readonly nearFace: Frame;
  readonly links: readonly LinkDescription[];
  /** In the portal's own container. */
  readonly proxyCount: number;
  readonly proxiesDropped: number;
}
