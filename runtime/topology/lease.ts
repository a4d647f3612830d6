import { assert } from '../base/assert.ts';
import type { LeaseRow, QuarantineRow } from './rows.ts';

/** What has gone wrong since the container last ran for a while. */
type Failures = Pick<LeaseRow, 'strikes' | 'victims' | 'setbacks' | 'failedOn'>;

/** A field of another state reads as undefined, so `lease.from` needs no narrowing first. */
type Variant<Fields> = Readonly<Fields & { epoch: number }> &
  Failures & { readonly [Field in Exclude<'from' | 'wakeAt' | 'quarantine', keyof Fields>]?: undefined };

export type Unloaded = Variant<{ state: 'Unloaded'; host: null; wakeAt?: number }>;
export type Owned = Variant<{ state: 'Owned'; host: string }>;
/** A planned move: `from` still runs the container while `host` gets ready. */
export type Moving = Variant<{ state: 'Moving'; host: string; from: string }>;
export type Quarantined = Variant<{ state: 'Quarantined'; host: null; quarantine: QuarantineRow }>;

/** Which host may run a container. The epoch rises with each change of owner, and fences out the owner before. */
export type Lease = Unloaded | Owned | Moving | Quarantined;

export type LeaseEvent =
  | { readonly type: 'grant'; readonly host: string }
  | { readonly type: 'release'; readonly wakeAt?: number }
  | { readonly type: 'outrank'; readonly by: number }
  | { readonly type: 'crash'; readonly strikes: number; readonly victims?: readonly string[] }
  | { readonly type: 'stall'; readonly failedOn: readonly string[] }
  | { readonly type: 'quarantine'; readonly quarantine: QuarantineRow }
  | { readonly type: 'reschedule'; readonly change: Partial<QuarantineRow> }
  | { readonly type: 'retry'; readonly host: string; readonly strikes: number }
  | { readonly type: 'wake' | 'arrive' | 'revert' | 'passProbation' | 'lift' | 'unquarantine' };

export const neverLeased: Unloaded = { state: 'Unloaded', host: null, epoch: 0 };

/** The one place where a lease changes. `epoch` is above that of every lease so far, for the changes that take one. */
export function transition(lease: Lease, event: LeaseEvent, epoch: number): Lease {
  assert(epoch > lease.epoch, "a lease's epoch never falls");
  const next = successor(lease, event, epoch);
  assert(next, `a lease that is ${lease.state} has no transition for "${event.type}"`);
  return next;
}

function successor(lease: Lease, event: LeaseEvent, epoch: number): Lease | undefined {
  const { strikes, victims, setbacks, failedOn } = lease;
  const failures = { strikes, victims, setbacks, failedOn };
  /** With a `wakeAt` of 0, the coordinator finds it a host at once. */
  const waiting = { state: 'Unloaded', host: null, epoch, wakeAt: 0 } as const;

  if (lease.state === 'Unloaded') {
    if (event.type === 'wake') return waiting;
    return event.type === 'grant' ? { state: 'Owned', host: event.host, epoch, ...failures } : undefined;
  }

  if (lease.state === 'Quarantined') {
    if (event.type === 'reschedule') return { ...lease, quarantine: { ...lease.quarantine, ...event.change } };
    if (event.type === 'lift') return { ...waiting, setbacks, failedOn };
    if (event.type === 'unquarantine') return waiting;
    if (event.type !== 'retry') return undefined;
    return { state: 'Owned', host: event.host, epoch, strikes: event.strikes, setbacks: setbacks ?? 1 };
  }

  const { host, from } = lease;
  const setBack = { setbacks: (setbacks ?? 0) + 1, failedOn };
  switch (event.type) {
    case 'grant':
      return event.host === (from ?? host)
        ? { state: 'Owned', host: event.host, epoch, ...failures }
        : { state: 'Moving', host: event.host, from: from ?? host, epoch, ...failures };
    // The new owner of a planned move runs the container, or has failed to.
    case 'arrive':
      return from === undefined ? undefined : { state: 'Owned', host, epoch: lease.epoch, ...failures };
    case 'revert':
      return from === undefined ? undefined : { state: 'Owned', host: from, epoch };
    case 'passProbation':
      return { state: 'Owned', host, epoch: lease.epoch };
    // The container's journal has seen a higher epoch than its lease.
    case 'outrank':
      return { state: 'Owned', host, epoch: Math.max(epoch, event.by + 1) };
    case 'release':
      return { ...waiting, wakeAt: event.wakeAt };
    case 'crash':
      return { ...waiting, ...failures, strikes: event.strikes, victims: event.victims };
    // Its content did not load in time.
    case 'stall':
      return { ...waiting, ...setBack, failedOn: event.failedOn };
    case 'quarantine':
      return { state: 'Quarantined', host: null, epoch, quarantine: event.quarantine, ...setBack };
    default:
      return undefined;
  }
}

/** A row does not name its state, which follows from the fields that it has. */
export function leaseFromRow(row: LeaseRow): Lease {
  const held = row.from === undefined ? 'Owned' : 'Moving';
  return { ...row, state: row.quarantine ? 'Quarantined' : row.host === null ? 'Unloaded' : held } as Lease;
}

export const leaseToRow = ({ state: _, ...row }: Lease): LeaseRow => row;
