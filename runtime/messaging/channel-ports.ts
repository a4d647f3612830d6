import type { ActorKey } from '../base/actor-key.ts';
import type { Ack, Batch } from './batch.ts';

/** `gone` is for a container that does not exist, and whose heir may know of entities that were born in it. */
export type Existence = boolean | 'gone';

export interface ChannelPorts<Envelope> {
  readonly now: () => number;
  readonly tick: () => number;
  readonly send: (to: ActorKey, signal: Batch<Envelope> | Ack) => void;
  /** Asks for an actor that may be unloaded or offline to be brought up. */
  readonly activate: (key: ActorKey) => void;
  /** Whether the actor exists; nothing while that is being found out. A no was true at some time after `since`. */
  readonly exists: (key: ActorKey, since: number) => Existence | undefined;
}

export interface Recipient<Envelope> {
  open(envelope: Envelope, from: ActorKey): void;
  /** Takes back an envelope for an actor that does not exist. */
  returned(envelope: Envelope, to: ActorKey, hasHeir: boolean): void;
  /** Whether anybody waits for it. The rest ride on the regular commits. */
  isHurried(envelope: Envelope): boolean;
  /** The envelope has left the outbox. */
  settled?(envelope: Envelope): void;
  /** May write an envelope that has to come first. */
  beforeWrite?(to: ActorKey): void;
}
