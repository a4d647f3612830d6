import type { ByteWriter } from './bytes.ts';
import { packBriefly } from './pack.ts';

/** A packet: its head, the length of its tracks, those, and then the rest in MessagePack if it has any. */
export function assemble(head: ByteWriter, tracks: ByteWriter, rest: unknown): Uint8Array {
  head.unsigned(tracks.length);
  const packed = rest === undefined ? undefined : packBriefly(rest);
  const bytes = Buffer.allocUnsafe(head.length + tracks.length + (packed ? packed.length : 0));
  const end = tracks.copyTo(bytes, head.copyTo(bytes, 0));
  if (packed) bytes.set(packed, end);
  return bytes;
}
