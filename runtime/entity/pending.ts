import type { Message } from '../messaging/message.ts';
import type { Checked, Named } from '../schema/payload.ts';

/** A timer, or a message that waits to be handled. `due` is mesh time in milliseconds. */
export interface Pending extends Named {
  readonly due: number;
  readonly from?: string;
  readonly isTimer?: true;
  /** For a timer that repeats: its period, and what rounding has left out of `due`. */
  readonly every?: readonly [periodMs: number, restMs: number];
  /** The version of the kind that the payload is for, where that may not be its entity's own. */
  readonly version?: number;
}

/** A repeating timer makes up firings that are at most this late. */
const maxLateMs = 1000;

/** `origin` is true for a timer, or else the message's sender. Few shapes of object keep the timer queue's code fast. */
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

export const lastMessageAt = (pending: readonly Pending[]): number =>
  pending.findLast(({ isTimer }) => !isTimer)?.due ?? -Infinity;

export const shiftPending = (pending: readonly Pending[] | undefined, byMs: number): Pending[] | undefined =>
  pending?.map((item) => ({ ...item, due: item.due + byMs }));

/** A repeating timer's next firing, in step with its first. After a long gap, one firing stands for all that it missed. */
export function nextFiring(item: Pending, now: number): Pending {
  const [periodMs, restMs] = item.every!;
  const lateMs = now - item.due;
  const stepMs = periodMs * (lateMs - periodMs > maxLateMs ? Math.floor(lateMs / periodMs) + 1 : 1) + restMs;
  const due = item.due + stepMs;
  return { ...item, due, every: [periodMs, stepMs - (due - item.due)] };
}
