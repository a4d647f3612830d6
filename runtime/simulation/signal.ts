import type { ActorKey } from '../base/actor-key.ts';
import type { Address } from '../base/address.ts';
import type { Outcome } from '../base/error.ts';
import type { Fields } from '../base/value.ts';
import type { CommandOutcome, Input } from '../entity/record.ts';
import type { Ticket } from '../messaging/answers.ts';
import type { Ack, Batch } from '../messaging/batch.ts';
import type { Pointer } from '../messaging/router.ts';
import type { Envelope } from './envelope.ts';

export interface Ask {
  readonly type: 'ask';
  readonly address: Address;
  readonly name: string;
  readonly payload?: unknown;
  readonly ticket: Ticket;
  readonly hop: number;
  readonly replyTo: string;
  readonly id: number;
}

/** An outcome, or for an entity that is not here, where to ask next. */
export type Answer = { readonly outcome: Outcome } | { readonly next: Pointer | 'unknown' };
/** `seenTick` is the moment that the player was being shown. */
export type Command = readonly [number: number, name: string, payload: unknown, seenTick: number];

/** From a session to its pawn's container. Everything in it may be repeated. */
export interface Play {
  readonly type: 'play';
  readonly id: string;
  readonly login: number;
  readonly client: string;
  /** Left out of the frequent ones, which carry an input or a command. A pawn takes no login without them. */
  readonly claims?: Fields;
  readonly presence: 'connected' | 'away' | 'leaving';
  readonly inputs?: readonly Input[];
  readonly commands?: readonly Command[];
  /** The client has had the outcomes of its commands up to this one. */
  readonly confirmed?: number;
  /** It has been sent them up to this one. */
  readonly answered?: number;
  /** It has been told that any up to this one which the pawn lacks were lost. */
  readonly writtenOff?: number;
  /** Entities that the pawn watches, and that have despawned. */
  readonly gone?: readonly string[];
}

/** Identifies a portal link. */
export interface LinkName {
  readonly container: ActorKey;
  readonly portal: string;
  readonly party: string;
}

/** As a link's `portal`, it stands for a teleport into an instance. The `party` is then the instance's scope key. */
export const noPortal = '';

/** From a link to a member's session: get ready for the far side. */
export interface Warm {
  readonly type: 'warm';
  readonly link: LinkName;
  readonly scopeKey: string;
  readonly template: string | null;
}

export interface Warmth {
  readonly type: 'warmth';
  readonly link: LinkName;
  readonly member: string;
  readonly login: number;
  readonly ready: boolean;
  readonly error?: string;
}

/**
 * What a watcher wants of a container, each more than the one before. `keep` holds it loaded. In endless land, `see` has
 * it populated too, and `run` keeps it from freezing.
 */
export const interests = ['passive', 'keep', 'see', 'run'] as const;
export type Interest = (typeof interests)[number];

/** From a host to a container, for its stream. `none` ends the watch. */
export interface Watch {
  readonly type: 'watch';
  readonly host: string;
  readonly interest: Interest | 'none';
  readonly needsSnapshot: boolean;
}

/** From the coordinator to a session, again and again until that answers or its journal is gone. */
export interface EraseOrder {
  /** In mesh time. A later order replaces it. */
  readonly at: number;
  /**
   * With `asked`: it is only for this pawn, and so a late repeat spares a player who has started afresh.
   * Until the session has named it, the order does nothing else.
   */
  readonly pawn?: string;
  /** `expired` leaves it to the session to check that. */
  readonly reason: 'asked' | 'expired';
  /** With `expired`: it is not for a guest whose token outlasts this run time. */
  readonly runTime?: number;
  readonly force?: true;
}

/** What actors send each other on the bus. Unlike the envelopes inside a batch, any of these may be lost. */
export type Signal =
  | Batch<Envelope>
  | Ack
  | Ask
  | Play
  | Warm
  | Warmth
  | Watch
  /** An entity that may soon be handed to this container is looking into these. */
  | { readonly type: 'fetch'; readonly keys: readonly ActorKey[] }
  /** A sibling asks for those of these entities that are here. */
  | { readonly type: 'summons'; readonly ids: readonly string[]; readonly to: ActorKey }
  | { readonly type: 'done'; readonly client: string; readonly outcomes: readonly CommandOutcome[] }
  /** These commands were answered, but the store has gone back to before them. */
  | { readonly type: 'lost'; readonly client: string; readonly first: number; readonly last: number }
  | { readonly type: 'erase'; readonly order: EraseOrder }
  /** The session is done with the order of that time. */
  | { readonly type: 'identified'; readonly key: ActorKey; readonly at: number; readonly pawn: string }
  | { readonly type: 'erased'; readonly key: ActorKey; readonly at: number; readonly outcome: Outcome }
  /** A newer activation, or login, has the session. */
  | { readonly type: 'claimed'; readonly generation: number; readonly byLogin: boolean }
  | { readonly type: 'superseded'; readonly login: number }
  /** The next owner of a container is ready for it, and the last has let go. */
  | { readonly type: 'yield' | 'yielded'; readonly epoch: number };
