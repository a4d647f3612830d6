// How many bytes plain data takes in MessagePack, worked out without encoding it.

function textBytes(text: string): number {
  let bytes = text.length;
  for (let index = 0; index < text.length; index++) {
    const unit = text.charCodeAt(index);
    // Each half of a surrogate pair takes two.
    if (unit > 0x7f) bytes += unit > 0x7ff && (unit & 0xf800) !== 0xd800 ? 2 : 1;
  }
  return bytes + (bytes < 32 ? 1 : bytes < 0x100 ? 2 : bytes < 0x10000 ? 3 : 5);
}

function numberBytes(value: number): number {
  if (value >>> 0 === value) return value < 0x80 ? 1 : value < 0x100 ? 2 : value < 0x10000 ? 3 : 5;
  if (value >> 0 === value) return value >= -0x20 ? 1 : value >= -0x80 ? 2 : value >= -0x8000 ? 3 : 5;
  return 9;
}

/** Of a key, or of any value but a list or an object. */
export function scalarBytes(value: unknown): number {
  if (typeof value === 'string') return textBytes(value);
  return typeof value === 'number' ? numberBytes(value) : value === undefined ? 3 : 1;
}

/** Of what comes before the items of a list, or the fields of an object. */
export const headerBytes = (count: number): number => (count < 16 ? 1 : count < 0x10000 ? 3 : 5);

/** A section is measured at each write that makes it grow, and its large fields are mostly the same as last time. */
const measured = new WeakMap<object, number>();
const worthRememberingBytes = 1024;

/** For an object that stands for a value of that size. */
export const rememberBytes = (holder: object, bytes: number): void => void measured.set(holder, bytes);

/** `value` must be sealed, so that its size cannot change. */
export function encodedBytes(value: unknown): number {
  if (typeof value !== 'object' || value === null) return scalarBytes(value);
  let bytes = measured.get(value);
  if (bytes !== undefined) return bytes;
  if (Array.isArray(value)) {
    bytes = headerBytes(value.length);
    for (let index = 0; index < value.length; index++) bytes += encodedBytes(value[index]);
  } else {
    const keys = Object.keys(value);
    bytes = headerBytes(keys.length);
    for (const key of keys) bytes += textBytes(key) + encodedBytes((value as Record<string, unknown>)[key]);
  }
  if (bytes > worthRememberingBytes) measured.set(value, bytes);
  return bytes;
}
