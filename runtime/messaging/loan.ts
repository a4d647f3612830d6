import type { ActorKey } from '../base/actor-key.ts';
import type { Fields } from '../base/value.ts';
import type { Addressed } from './message.ts';

/** One handler's wish to have one entity's state. */
export interface Claim {
  /** Names the loan in all its mail. */
  readonly loan: string;
  readonly borrower: string;
  /** The borrower's container. */
  readonly from: ActorKey;
  /** When the handler first had to wait. It keeps this through every retry, so in the end it is the oldest. */
  readonly since: number;
}

/** An entity's three sections of state, and the version of its kind that they are in. */
export interface LentState extends Readonly<Record<'state' | 'ownerState' | 'serverState', Fields>> {
  readonly version: number;
}

export interface LoanRequest extends Addressed {
  readonly type: 'borrow';
  readonly claim: Claim;
  /** The borrower's own `spawned` hook is asking, so it cannot be made to wait for the lender's. */
  readonly isNewborn?: boolean;
}

/** It is in the same commit as the borrower's own changes, which makes that commit the one point of decision. */
export interface LoanReturn extends Addressed {
  readonly type: 'return';
  readonly loan: string;
  /** Left out if nothing has changed. */
  readonly lent?: LentState;
}

/** To a lender. It follows the entity. */
export type LoanMail = LoanRequest | LoanReturn;

/** To a borrower's container. */
export type LoanAnswer = { readonly loan: string; readonly id: string } & (
  | { readonly type: 'lent'; readonly lent: LentState }
  /** An older handler wants it. */
  | { readonly type: 'recall' }
  /** `busy` means to ask again later. */
  | { readonly type: 'unlent'; readonly why: 'gone' | 'busy' | { readonly error: string } }
);

export const isLoanMail = (mail: { readonly type: string }): mail is LoanMail =>
  mail.type === 'borrow' || mail.type === 'return';

export const isLoanAnswer = (mail: { readonly type: string }): mail is LoanAnswer =>
  mail.type === 'lent' || mail.type === 'recall' || mail.type === 'unlent';

/** Kept with an entity while its state is lent. */
export interface Lien {
  readonly holder: Claim;
  readonly lentAt: number;
  readonly isRecalled?: boolean;
  /** A keyed entity that came to life for this loan, and need not be kept if it comes back unchanged. */
  readonly isFresh?: boolean;
  /** Oldest first. */
  readonly queue: readonly (Claim & { readonly askedAt: number })[];
}
