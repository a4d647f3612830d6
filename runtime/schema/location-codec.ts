// location := string scopeKey, string containerId, f32 x 3 position, f32 x 4 rotation
// string   := u16 byte count plus one (0 is null, read as ""), then UTF-8
// Every number is little-endian.
import { SeamlineError } from '../base/error.ts';
import { type Location, makeLocation, readSavedLocation } from './location.ts';

const maxStringBytes = 65_534;
const prefixBytes = 2;
const poseBytes = 7 * 4;

const encoder = new TextEncoder();
// Keys are compared exactly, so a leading byte order mark is part of the key and bad bytes are not papered over.
const decoder = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

const badLocation = (message: string): SeamlineError => new SeamlineError('BadLocation', message);

/**
 * The wire form. Throws `BadLocation` for what `readSavedLocation` refuses, for a string of more than 65,534 bytes,
 * and for one that UTF-8 cannot hold.
 */
export function encodeLocation(given: Location): Uint8Array {
  const location = readSavedLocation(given);
  const scopeKey = encodeText('scopeKey', location.scopeKey);
  const containerId = encodeText('containerId', location.containerId);
  const bytes = new Uint8Array(2 * prefixBytes + scopeKey.length + containerId.length + poseBytes);
  const view = new DataView(bytes.buffer);
  let offset = 0;
  for (const text of [scopeKey, containerId]) {
    view.setUint16(offset, text.length + 1, true);
    bytes.set(text, offset + prefixBytes);
    offset += prefixBytes + text.length;
  }
  for (const value of [...location.localPosition, ...location.localRotation]) {
    view.setFloat32(offset, value, true);
    offset += 4;
  }
  return bytes;
}

/** Reads the location at the start of `bytes`, which may go on past it. Throws `BadLocation` if it is cut off. */
export function decodeLocation(bytes: Uint8Array): Location {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  let offset = 0;

  const take = (field: string, count: number): number => {
    if (offset + count > bytes.length) {
      throw badLocation(
        `This location is cut off in its ${field}: it needs at least ${offset + count} bytes and has ${bytes.length}. ` +
          'Pass all the bytes that encodeLocation gave.',
      );
    }
    offset += count;
    return offset - count;
  };
  const text = (field: string): string => {
    const count = Math.max(0, view.getUint16(take(field, prefixBytes), true) - 1);
    const start = take(field, count);
    return decodeText(field, bytes.subarray(start, start + count));
  };
  const float = (): number => view.getFloat32(take('pose', 4), true);

  return makeLocation(
    text('scopeKey'),
    text('containerId'),
    [float(), float(), float()],
    [float(), float(), float(), float()],
  );
}

function encodeText(field: string, text: string): Uint8Array {
  if (/\p{Surrogate}/u.test(text)) {
    throw badLocation(
      `A location's ${field} holds half of a surrogate pair, which UTF-8 cannot carry. Cut text between characters.`,
    );
  }
  const bytes = encoder.encode(text);
  if (bytes.length > maxStringBytes) {
    throw badLocation(
      `A location's ${field} is ${bytes.length} bytes of UTF-8, and the wire form holds ${maxStringBytes}. Shorten it.`,
    );
  }
  return bytes;
}

function decodeText(field: string, bytes: Uint8Array): string {
  try {
    return decoder.decode(bytes);
  } catch {
    throw badLocation(
      `This location's ${field} is not UTF-8. The bytes are damaged, or did not come from encodeLocation.`,
    );
  }
}
