import type { ActorKey } from '../base/actor-key.ts';
import type { Named } from '../schema/payload.ts';
import { isLoanMail, type LoanMail } from './loan.ts';

/** Mail that is addressed to an entity, and follows it. */
export interface Addressed {
  readonly to: string;
  /** The highest entity epoch that it has been forwarded by, which keeps it from going round in circles. */
  readonly hop?: number;
  /** The epoch by which the entity's home last forwarded it. */
  readonly tried?: number;
  /** The entity's home has left it to an heir, or does not exist. */
  readonly isOrphan?: true;
}

export interface Message extends Named, Addressed {
  readonly type: 'message';
  /** The version of the kind that the payload is for. It is 1 if left out. */
  readonly version?: number;
  /** How often the chain of messages that led to it has doubled. */
  readonly doublings?: number;
  /** It was sent in frozen land, so if it arrives in frozen land it waits for the thaw. */
  readonly isFromFrozen?: true;
  /** The entity that it returns to if it cannot be delivered. */
  readonly from?: string;
}

/** A message on its way. One from an entity is the first of a run, unless journal formats 1 to 3 stored it. */
export interface Run extends Message {
  /** The actor that sent it, which is the first place to look for its sender. */
  readonly origin?: ActorKey;
  readonly rest?: readonly Message[];
}

/** Tells a sender that its run has reached `receiver`, or has bounced. */
export interface Delivered extends Addressed {
  readonly type: 'delivered';
  readonly receiver: string;
}

export type EntityMail = Run | Delivered | LoanMail;

export const isEntityMail = (mail: { readonly type: string }): mail is EntityMail =>
  mail.type === 'message' || mail.type === 'delivered' || isLoanMail(mail);

/** To an entity's home. With no `at`, the entity has despawned. */
export interface LocationUpdate {
  readonly type: 'whereabouts';
  readonly id: string;
  readonly epoch: number;
  readonly at?: ActorKey;
}

/** From the container of a discarded instance to its heir, for an entity that was born there and lives on. */
export interface Adoption {
  readonly type: 'adopt';
  readonly id: string;
  readonly epoch: number;
  readonly at: ActorKey;
}

/** The entities born in `home` before this mesh time report to its heir. */
export interface Disowned {
  readonly type: 'disowned';
  readonly home: ActorKey;
  readonly before: number;
}

/** `buried` tells a pawn's session of dead letters from it or to it. `purge` has them deleted when it is erased. */
export interface DeadLetterNews<Type = 'buried' | 'purge'> {
  readonly type: Type;
  readonly id: string;
  /** The pawn was erased before they were buried. What others have sent it since is theirs, and stays. */
  readonly isLate?: true;
}

export type DirectoryMail = LocationUpdate | Adoption | Disowned | DeadLetterNews<'buried'> | DeadLetterNews<'purge'>;

export const isDirectoryMail = (mail: { readonly type: string }): mail is DirectoryMail =>
  ['whereabouts', 'adopt', 'disowned', 'buried', 'purge'].includes(mail.type);

/** Nobody waits for a location update, so it rides on the regular commits. */
export const isHurried = ({ type }: { readonly type: string }): boolean => type !== 'whereabouts';
