import { limits } from '../limits.ts';
import type { Message } from '../mail/letter.ts';
import type { Checked, Named } from '../mail/payload.ts';

/** A timer, or a message that waits for its turn. `due` is mesh time in milliseconds. */
export interface Pending extends Named {
  readonly due: number;
  readonly from?: string;
  readonly isTimer?: true;
  /** For a timer that repeats: its period, and what rounding has left out of `due`. */
  readonly every?: readonly [periodMs: number, restMs: number];
  /** The version of the kind that the payload is for, where that may not be its entity's own. */
  readonly version?: number;
}

/** A repeating timer makes up turns that are at most this late. */
const maxLateMs = 1000;

/** `origin` is true for a timer, or else the message's sender. Few shapes of object keep the agenda's code fast. */
export function pendingOf(
  due: number,
  name: string,
  { payload, given }: Checked,
  origin: true | string | undefined,
): Pending {
  if (origin === true)
    return given ? { due, name, payload, isTimer: true, given } : { due, name, payload, isTimer: true };
  return given ? { due, name, payload, from: origin, given } : { due, name, payload, from: origin };
}

export const waiting = (due: number, message: Omit<Message, 'type'>): Pending => ({
  ...pendingOf(due, message.name, message, message.from),
  version: message.version ?? 1,
});

export const shiftPending = (pending: readonly Pending[] | undefined, byMs: number): Pending[] | undefined =>
  pending?.map((item) => ({ ...item, due: item.due + byMs }));

/** A repeating timer's next turn, on its first beat. After a long gap, the turn that runs now stands for all missed. */
export function nextTurn(item: Pending, now: number): Pending {
  const [periodMs, restMs] = item.every!;
  const lateMs = now - item.due;
  const stepMs = periodMs * (lateMs - periodMs > maxLateMs ? Math.floor(lateMs / periodMs) + 1 : 1) + restMs;
  const due = item.due + stepMs;
  return { ...item, due, every: [periodMs, stepMs - (due - item.due)] };
}

/**
 * Why an entity may not have this many timers and messages, of this weight, if it may not. What comes back to its
 * sender has nowhere else to go, so it has room for all that a handler can send besides.
 */
export function overflowOf(count: number, bytes: number, isBounce = false): string | undefined {
  if (count > limits.pendingPerEntity * (isBounce ? 2 : 1))
    return `${limits.pendingPerEntity} messages and timers already wait for the entity`;
  if (bytes > limits.pendingBytesPerEntity + (isBounce ? limits.effectBytesPerHandler : 0))
    return `the entity's waiting messages and timers would pass ${limits.pendingBytesPerEntity} bytes`;
  return undefined;
}
