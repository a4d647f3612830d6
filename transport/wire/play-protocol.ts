// What a gateway and a client say to each other. docs/protocol.md describes it, and must change with it.

import type { CommandOutcome } from '../../runtime/entity/record.ts';
import type { PageTerms } from '../../runtime/schema/page-contract.ts';
import type { LinkName } from '../../runtime/simulation/signal.ts';

/** Changes whenever a host and a client of two releases cannot work together. */
export const protocolVersion = 2;

export const maxClientMessageBytes = 64 * 1024;

/** A page hears nothing of a message until all of it has come, so a longer one goes in parts of this size. */
export const partBytes = 16 * 1024;

/** A frame's lag when nothing is known of where its pawn really is. */
export const unknownLag = 127;

export interface Hello {
  readonly protocol: number;
  /** Random, and the same on every socket of one `connect`. */
  readonly client: string;
  readonly token?: string;
  /** It has been welcomed before, and must not take the session back from a newer login. */
  readonly resume: boolean;
  /** From that welcome. */
  readonly began?: number;
  /** Orders the logins of one page, however long each takes to arrive. */
  readonly turn?: readonly [page: string, count: number];
  /** From a gateway at which it was in the queue. */
  readonly ticket?: string;
  /** The client has had the outcomes of its commands up to this one. */
  readonly confirmed?: number;
  /** The digest of its page contract, if it wants to be told of another. */
  readonly contract?: string;
}

export type ClientMessage =
  | readonly [type: 'hello', hello: Hello]
  | readonly [type: 'input', tick: number, value: unknown]
  | readonly [type: 'command', number: number, confirmed: number, seenTick: number, name: string, payload?: unknown]
  | readonly [type: 'ping', sentAt: number]
  | readonly [type: 'warm', request: number, error?: string]
  | readonly [type: 'logout'];

/** On the wire a message's type is its index here. A hello is JSON, so that any two releases can tell that they differ. */
export const messageTypes = ['input', 'command', 'ping', 'warm', 'logout'] as const;

/** Why a gateway ended a connection. A client tries again after the first three, and gives up after the rest. */
export const retriedReasons = ['Moved', 'Busy', 'TooSlow'] as const;
export type CloseReason =
  | (typeof retriedReasons)[number]
  | 'LoggedOut'
  | 'Replaced'
  | 'Kicked'
  | 'Erased'
  | 'Unauthorized'
  | 'Incompatible'
  | 'BadMessage'
  | 'RateLimited'
  | 'ServerError';

export interface ContentRequest {
  readonly scopeKey: string;
  /** Null for a scope that is not an instance. */
  readonly template: string | null;
}

export type Notice =
  | {
      readonly type: 'welcome';
      readonly identity: string;
      readonly pawn: string;
      readonly tickRate: number;
      readonly token?: string;
      /** When this client began to log in, in mesh time. */
      readonly began: number;
    }
  /** The store has gone back to before these commands, which were answered. */
  | { readonly type: 'lost'; readonly first: number; readonly last: number }
  | { readonly type: 'waiting' }
  /** Before the welcome, to a page with another contract, which judges whether it still fits. */
  | { readonly type: 'contract'; readonly terms: PageTerms }
  /** Now and then while a login waits for room. With the latest `ticket`, it keeps its place at any gateway. */
  | { readonly type: 'queued'; readonly position: number; readonly ticket?: string; readonly token?: string }
  /** The share of its speed at which the pawn's part of the world runs. It is 1 after a welcome. */
  | { readonly type: 'speed'; readonly speed: number }
  | { readonly type: 'part'; readonly bytes: Uint8Array; readonly offset: number; readonly total: number }
  | { readonly type: 'done'; readonly outcomes: readonly CommandOutcome[] }
  | { readonly type: 'announce'; readonly name: string; readonly payload: unknown }
  | ({ readonly type: 'warm'; readonly request: number } & ContentRequest)
  /** `time` is mesh time, in milliseconds. */
  | { readonly type: 'pong'; readonly sentAt: number; readonly time: number }
  | { readonly type: 'badInput'; readonly message: string }
  | { readonly type: 'bye'; readonly reason: CloseReason; readonly message: string };

export const linkKey = ({ container, portal, party }: LinkName): string => JSON.stringify([container, portal, party]);
