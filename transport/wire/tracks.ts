// A run of tracks, each as its differences from what the reader expects. docs/protocol.md has the format.

import type { TrackSink, TrackSource } from '../../runtime/replication/packet.ts';
import { expectAfter, noTrack, Track } from '../../runtime/replication/track.ts';
import { ByteReader, ByteWriter } from './bytes.ts';

// The bits of a track's mask, with the usual ones in its first byte.
const dx = 1;
const dz = 2;
const yaw = 4;
const turn = 8;
const x = 16;
const z = 32;
const age = 64;
const dy = 128;
const y = 256;
const tilt = 512;
const spin = 1024;
const exact = 2048;
/** It is written against no track, whatever the reader holds. */
const afresh = 4096;
const maxTrackBytes = 160;

export class TrackWriter implements TrackSink {
  readonly out = new ByteWriter();
  #tick = 0;
  /** The last that was named, which the next is written as a step from. */
  slot = 0;

  begin(tick: number): this {
    this.out.length = this.slot = 0;
    this.#tick = tick;
    return this;
  }

  track(slot: number, from: Track, to: Track): void {
    this.name(slot);
    writeTrack(this.out, this.#tick, from, to);
  }

  /** Starts a track, and makes room for it. */
  name(slot: number): void {
    this.out.reserve(maxTrackBytes);
    this.out.signed(slot - this.slot);
    this.slot = slot;
  }
}

const scratch = new Track();

/** What faces the way that it goes has one rate for both. */
const expectedSpin = (from: Track, newTurn: number): number => (from.spin === from.turn ? newTurn : from.spin);

export function writeTrack(out: ByteWriter, tick: number, from: Track, to: Track): void {
  const guess = expectAfter(from, to.tick, to.turn, to.spin, scratch);
  const offSpin = to.spin - expectedSpin(from, to.turn);
  const offX = to.x - guess.x - to.dx;
  const offY = to.y - guess.y - to.dy;
  const offZ = to.z - guess.z - to.dz;
  let mask = (to.dx === guess.dx ? 0 : dx) | (to.dy === guess.dy ? 0 : dy) | (to.dz === guess.dz ? 0 : dz);
  mask |= (to.tick === tick ? 0 : age) | (from === noTrack ? afresh : 0);
  mask |= (to.turn === from.turn ? 0 : turn) | (offSpin ? spin : 0);
  if (to.exact) {
    mask |= exact;
  } else {
    mask |= (offX ? x : 0) | (offY ? y : 0) | (offZ ? z : 0);
    mask |= to.ry === guess.ry && to.rw === guess.rw ? 0 : yaw;
    mask |= to.rx === guess.rx && to.rz === guess.rz ? 0 : tilt;
  }
  out.unsigned(mask);
  if (mask & age) out.signed(tick - to.tick);
  if (mask & turn) out.signed(to.turn - from.turn);
  if (mask & spin) out.signed(offSpin);
  if (mask & dx) out.signed(to.dx - guess.dx);
  if (mask & dy) out.signed(to.dy - guess.dy);
  if (mask & dz) out.signed(to.dz - guess.dz);
  if (mask & x) out.signed(offX);
  if (mask & y) out.signed(offY);
  if (mask & z) out.signed(offZ);
  if (mask & yaw) {
    out.signed(to.ry - guess.ry);
    out.signed(to.rw - guess.rw);
  }
  if (mask & tilt) {
    out.signed(to.rx - guess.rx);
    out.signed(to.rz - guess.rz);
  }
  if (!to.exact) return;
  for (const part of to.exact.position) out.float64(part);
  for (const part of to.exact.rotation) out.float32(part);
}

function readTrack(input: ByteReader, tick: number, held: Track): Track {
  const mask = input.unsigned();
  const from = mask & afresh ? noTrack : held;
  const start = mask & age ? tick - input.signed() : tick;
  const newTurn = from.turn + (mask & turn ? input.signed() : 0);
  const newSpin = expectedSpin(from, newTurn) + (mask & spin ? input.signed() : 0);
  const to = expectAfter(from, start, newTurn, newSpin, new Track());
  if (mask & dx) to.dx += input.signed();
  if (mask & dy) to.dy += input.signed();
  if (mask & dz) to.dz += input.signed();
  if (mask & exact) {
    const position = [input.float64(), input.float64(), input.float64()] as const;
    return to.pin(position, [input.float32(), input.float32(), input.float32(), input.float32()]);
  }
  to.x += to.dx + (mask & x ? input.signed() : 0);
  to.y += to.dy + (mask & y ? input.signed() : 0);
  to.z += to.dz + (mask & z ? input.signed() : 0);
  if (mask & yaw) {
    to.ry += input.signed();
    to.rw += input.signed();
  }
  if (mask & tilt) {
    to.rx += input.signed();
    to.rz += input.signed();
  }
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
