import type { StateValue } from 'xstate';
import type { Quat, Vec3 } from '../../runtime/math/vector.ts';
import type { MeshEvent } from '../../runtime/schema/mesh-event.ts';
import type { PortalLink } from '../../runtime/schema/portal-link.ts';
import type { AskOptions } from '../../runtime/schema/protocol.ts';
import type { QueryRequest, QueryResult } from '../../runtime/schema/search.ts';

// The messages that exist for operators, besides those of runtime/schema/protocol.ts.

export type MeshEventType = MeshEvent['type'];
export type EventType = MeshEventType | 'inspection';

export const eventTypes: readonly EventType[] = ['handover', 'crossed', 'refused', 'loan', 'link', 'inspection'];

export interface Interest {
  readonly types: readonly EventType[];
  /** For `inspection`: only the actors whose addresses start with this. */
  readonly address?: string;
}

export interface SubscribedHost {
  readonly name: string;
  /** New each time that it starts. */
  readonly id: string;
  /** Of its latest inspection event; null if it did not confirm in time. */
  readonly number: number | null;
}

export interface Subscribed {
  /** How long the events will flow, unless they are asked for again. */
  readonly seconds: number;
  readonly hosts: readonly SubscribedHost[];
}

export interface About {
  readonly tickRate: number;
  readonly pawn: string | null;
  /** The names of each kind's messages. */
  readonly kinds: Readonly<Record<string, readonly string[]>>;
  /** Whether it has `sys.addHost` and `sys.kill`. */
  readonly dev: boolean;
}

export interface MapPortal {
  readonly address: string;
  readonly position: Vec3;
  readonly rotation: Quat;
  readonly halfWidth: number;
  readonly links: readonly Pick<PortalLink, 'party' | 'state' | 'wait'>[];
}

/** Positions are in the scope's frame, to the centimetre. */
export type MapEntity = readonly [id: string, x: number, z: number, velocityX: number, velocityZ: number];

export interface MapContainer {
  readonly id: string;
  readonly entities: number;
  readonly players: number;
  readonly deadLetters: number;
  /** It is in endless land, and no player is near. */
  readonly frozen: boolean;
  /** The first few links here that a content loader holds back, on a host or on a member's page. */
  readonly linkErrors: readonly Pick<PortalLink, 'address' | 'party' | 'error'>[];
}

export interface ScopeMap {
  /** The running containers of every scope. */
  readonly containers: readonly MapContainer[];
  readonly entities: readonly MapEntity[];
  /** Entities that were over a host's limit. */
  readonly omitted: number;
  readonly portals: readonly MapPortal[];
}

/** Problems that differ only in their ids and numbers. The message and the stack are the latest's. */
export interface ProblemGroup {
  /** The same for as long as the group is kept. */
  readonly key: string;
  readonly level: 'warn' | 'error';
  readonly message: string;
  readonly stack: string | null;
  readonly count: number;
  /** In milliseconds since 1970. */
  readonly firstAt: number;
  readonly lastAt: number;
  /** The latest few. */
  readonly places: readonly { readonly address: string; readonly host: string }[];
}

export interface Problems {
  /** The latest first. */
  readonly problems: readonly ProblemGroup[];
  /** The hosts that did not answer in time. */
  readonly silent: readonly string[];
}

/** Summed over the hosts. */
export interface HandlerCost {
  /** `(container)` for a hook such as `populate`. */
  readonly kind: string;
  readonly handler: string;
  readonly callsPerSecond: number;
  readonly msPerSecond: number;
}

export interface Match {
  readonly id: string;
  /** If it is a pawn. */
  readonly identity: string | null;
  /** Where the text was found: `identity`, `party`, `id`, `key` or a field of its state. */
  readonly field: string;
  readonly value: string;
  /** False if it was found only in what is stored. */
  readonly loaded: boolean;
}

export interface Found {
  readonly matches: readonly Match[];
  /** The kinds that have `search`, whose entities are found by their state even if they are not loaded. */
  readonly searched: readonly string[];
  /** Why there may be others. */
  readonly error: string | null;
}

export interface InspectedState {
  readonly status: string;
  readonly value?: StateValue;
  readonly context?: Readonly<Record<string, unknown>>;
}

interface Inspected {
  /** Unique in the mesh: the host's id, and the actor's in that process. */
  readonly sessionId: string;
  readonly rootId: string;
  readonly id: string;
  readonly createdAt: string;
  readonly _version: string;
  // The rest are ours. Stately's page ignores them.
  readonly host: string;
  readonly address: string;
  /** Counts a host's inspection events, so that a gap shows. */
  readonly number: number;
}

export interface ActorEvent extends Inspected {
  readonly type: '@xstate.actor';
  readonly name: string;
  readonly parentId: string | undefined;
  /** The machine's configuration, as JSON. */
  readonly definition: string;
  readonly snapshot: InspectedState;
}

type Happening = { readonly type: string } & Readonly<Record<string, unknown>>;

/** In the protocol of `@statelyai/inspect`. */
export type InspectionEvent =
  | ActorEvent
  | (Inspected & { readonly type: '@xstate.event'; readonly event: Happening; readonly sourceId: string | undefined })
  | (Inspected & { readonly type: '@xstate.snapshot'; readonly event: Happening; readonly snapshot: InspectedState });

export interface ActorList {
  /** Of the last inspection event that the list takes in. */
  readonly number: number;
  readonly actors: readonly ActorEvent[];
  readonly omitted: number;
}

export interface AdminAsking {
  ask(to: 'mesh', name: 'sys.about', payload?: undefined, options?: AskOptions): Promise<About>;
  ask(to: 'mesh', name: 'sys.map', payload?: { scopeKey?: string }, options?: AskOptions): Promise<ScopeMap>;
  /** What `sys.describe` would give, committed or not, without loading anything. Null if it is not loaded. */
  ask(to: 'mesh', name: 'sys.peek', payload: { address: string }, options?: AskOptions): Promise<unknown>;
  ask(to: 'mesh', name: 'sys.find', payload: { text: string }, options?: AskOptions): Promise<Found>;
  ask(to: 'mesh', name: 'sys.problems', payload?: undefined, options?: AskOptions): Promise<Problems>;
  ask(to: 'mesh', name: 'sys.clearProblems', payload?: undefined, options?: AskOptions): Promise<undefined>;
  /** Times every host's handlers for that long, 1 s by default, and then answers with the costliest first. */
  ask(to: 'mesh', name: 'sys.profile', payload?: { seconds?: number }, options?: AskOptions): Promise<HandlerCost[]>;
  ask(to: 'mesh', name: 'sys.query', payload: QueryRequest, options?: AskOptions): Promise<QueryResult>;
  /** Answers once the search tables have begun to be rebuilt. Queries then wait for them. */
  ask(to: 'mesh', name: 'sys.reindex', payload?: undefined, options?: AskOptions): Promise<undefined>;
  ask(to: 'mesh', name: 'sys.subscribe', payload: Interest, options?: AskOptions): Promise<Subscribed>;
  ask(
    to: `host/${string}`,
    name: 'sys.actors',
    payload?: { address?: string },
    options?: AskOptions,
  ): Promise<ActorList>;
  /** Only on the admin port of `seamline host --hosts`. Gives the new hosts' names, once the old ones have stopped. */
  ask(to: 'mesh', name: 'sys.restart', payload?: undefined, options?: AskOptions): Promise<{ hosts: string[] }>;
  /** Only under `seamline dev`. */
  ask(to: 'mesh', name: 'sys.addHost', payload?: undefined, options?: AskOptions): Promise<{ name: string }>;
  /** Only under `seamline dev`. */
  ask(to: `host/${string}`, name: 'sys.kill', payload?: undefined, options?: AskOptions): Promise<undefined>;
}
