/**
 * About how many bytes a value takes, with a character as 1 and a number as 4. Encoded, it takes at most three times
 * as many. A queue weighs each item several times, and this need not read the text.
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
