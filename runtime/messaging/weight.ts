import { limits } from '../base/limits.ts';

/**
 * About how many bytes a value takes, with a character as 1 and a number as 4. Encoded, it takes at most three times
 * as many. A queue weighs each item several times, so unlike `encodedBytes` this reads no text.
 */
export function sizeOf(value: unknown): number {
  if (typeof value === 'string') return value.length + 2;
  if (typeof value !== 'object' || value === null) return 4;
  let bytes = 4;
  if (Array.isArray(value)) for (let index = 0; index < value.length; index++) bytes += sizeOf(value[index]);
  else for (const key in value) bytes += key.length + sizeOf((value as Record<string, unknown>)[key]);
  return bytes;
}

/** A name, a time and an address or two. */
const envelopeBytes = 64;

/** What a timer, a message or a task takes up in a queue. */
export const weightOf = ({ payload, given }: { readonly payload?: unknown; readonly given?: unknown }): number =>
  payload === undefined && given === undefined ? envelopeBytes : envelopeBytes + sizeOf(payload) + sizeOf(given);

export const totalWeight = (items: readonly Parameters<typeof weightOf>[0][] = []): number =>
  items.reduce((bytes, item) => bytes + weightOf(item), 0);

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

/** Undelivered mail for one receiver. */
export interface Backlog {
  readonly count: number;
  readonly bytes: number;
}

/** A receiver that cannot be reached fills its own share of `bytesInAll`, and mail to others goes on. */
export const isOverLimit = (count: number, bytes: number, bytesInAll: number): boolean =>
  count >= limits.outboxLetters ||
  bytes >= (bytesInAll >= limits.outboxBytesInAll ? limits.reservedBytes : limits.outboxBytes);
