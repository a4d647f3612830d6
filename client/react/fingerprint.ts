import { LiveReplica } from '../replica.ts';

const isPlain = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' &&
  value !== null &&
  (Array.isArray(value) || [Object.prototype, null].includes(Object.getPrototypeOf(value)));

/** What a value holds now, to compare later. A replica changes in place, so its state stands in for it. */
export function fingerprint(value: unknown): unknown {
  if (value instanceof LiveReplica) return [value, value.state, value.ownerState, value.carrier, value.solid];
  if (value instanceof Map || value instanceof Set || Array.isArray(value)) return Array.from(value, fingerprint);
  if (!isPlain(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, fingerprint(field)]));
}

/** Arrays and plain objects are compared by what they hold, and everything else by identity. */
export function isSame(a: unknown, b: unknown): boolean {
  if (Object.is(a, b)) return true;
  if (!isPlain(a) || !isPlain(b) || Array.isArray(a) !== Array.isArray(b)) return false;
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => Object.hasOwn(b, key) && isSame(a[key], b[key]));
}
