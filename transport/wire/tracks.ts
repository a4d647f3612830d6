// A run of tracks. Each is:
//   signed    its slot or handle, less the one before
//   unsigned  a mask of the fields that follow, with the usual ones in its first byte
//   signed    how many ticks before the message's tick it starts
//   signed    each changed step, position and rotation field, as a difference from what the reader expects
//   or, if exact, its position as three f64 and its rotation as four f32, after the steps

import type { TrackSink, TrackSource } from '../../runtime/replication/packet.ts';
import { expected, noTrack, Track } from '../../runtime/replication/track.ts';
import { ByteReader, ByteWriter } from './bytes.ts';

const dx = 1;
const dz = 2;
const ry = 4;
const rw = 8;
const x = 16;
const z = 32;
const age = 64;
const dy = 128;
const y = 256;
const rx = 512;
const rz = 1024;
const exact = 2048;
/** It is written against no track, whatever the reader holds. */
const afresh = 4096;
export const maxTrackBytes = 128;

export class TrackWriter implements TrackSink {
  readonly out = new ByteWriter();
  #tick = 0;
  #slot = 0;

  begin(tick: number): this {
    this.out.length = this.#slot = 0;
    this.#tick = tick;
    return this;
  }

  track(slot: number, from: Track, to: Track): void {
    this.name(slot);
    writeTrack(this.out, this.#tick, from, to);
  }

  /** Starts a track, and makes room for it. */
  protected name(slot: number): void {
    this.out.reserve(maxTrackBytes);
    this.out.signed(slot - this.#slot);
    this.#slot = slot;
  }
}

export function writeTrack(out: ByteWriter, tick: number, from: Track, to: Track): void {
  const ticks = from === noTrack ? 0 : to.tick - from.tick;
  const offX = to.x - expected(from.x, from.dx, to.dx, ticks);
  const offY = to.y - expected(from.y, from.dy, to.dy, ticks);
  const offZ = to.z - expected(from.z, from.dz, to.dz, ticks);
  let mask = (to.dx === from.dx ? 0 : dx) | (to.dy === from.dy ? 0 : dy) | (to.dz === from.dz ? 0 : dz);
  mask |= (to.tick === tick ? 0 : age) | (from === noTrack ? afresh : 0);
  if (to.exact) {
    mask |= exact;
  } else {
    mask |= (offX ? x : 0) | (offY ? y : 0) | (offZ ? z : 0);
    mask |= (to.rx === from.rx ? 0 : rx) | (to.ry === from.ry ? 0 : ry);
    mask |= (to.rz === from.rz ? 0 : rz) | (to.rw === from.rw ? 0 : rw);
  }
  out.unsigned(mask);
  if (mask & age) out.signed(tick - to.tick);
  if (mask & dx) out.signed(to.dx - from.dx);
  if (mask & dy) out.signed(to.dy - from.dy);
  if (mask & dz) out.signed(to.dz - from.dz);
  if (mask & x) out.signed(offX);
  if (mask & y) out.signed(offY);
  if (mask & z) out.signed(offZ);
  if (mask & rx) out.signed(to.rx - from.rx);
  if (mask & ry) out.signed(to.ry - from.ry);
  if (mask & rz) out.signed(to.rz - from.rz);
  if (mask & rw) out.signed(to.rw - from.rw);
  if (!to.exact) return;
  for (const part of to.exact.position) out.float64(part);
  for (const part of to.exact.rotation) out.float32(part);
}

function readTrack(input: ByteReader, tick: number, held: Track): Track {
  const mask = input.unsigned();
  const from = mask & afresh ? noTrack : held;
  const to = new Track();
  to.tick = mask & age ? tick - input.signed() : tick;
  to.dx = from.dx + (mask & dx ? input.signed() : 0);
  to.dy = from.dy + (mask & dy ? input.signed() : 0);
  to.dz = from.dz + (mask & dz ? input.signed() : 0);
  if (mask & exact) {
    const position = [input.float64(), input.float64(), input.float64()] as const;
    return to.pin(position, [input.float32(), input.float32(), input.float32(), input.float32()]);
  }
  const ticks = from === noTrack ? 0 : to.tick - from.tick;
  to.x = expected(from.x, from.dx, to.dx, ticks) + (mask & x ? input.signed() : 0);
  to.y = expected(from.y, from.dy, to.dy, ticks) + (mask & y ? input.signed() : 0);
  to.z = expected(from.z, from.dz, to.dz, ticks) + (mask & z ? input.signed() : 0);
  to.rx = from.rx + (mask & rx ? input.signed() : 0);
  to.ry = from.ry + (mask & ry ? input.signed() : 0);
  to.rz = from.rz + (mask & rz ? input.signed() : 0);
  to.rw = from.rw + (mask & rw ? input.signed() : 0);
  return to;
}

/** Takes a length and that many bytes of tracks from `input`. */
export class TrackReader implements TrackSource {
  readonly #input: ByteReader;
  readonly #tick: number;
  #slot = 0;

  constructor(input: ByteReader, tick: number) {
    this.#input = input.part(input.unsigned());
    this.#tick = tick;
  }

  next(): number {
    if (this.#input.remaining === 0) return -1;
    this.#slot += this.#input.signed();
    return this.#slot;
  }

  read(held: Track): Track {
    return readTrack(this.#input, this.#tick, held);
  }
}
