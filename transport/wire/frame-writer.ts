import { grown } from '../../runtime/base/grown.ts';
import type { FrameSink } from '../../runtime/interest/delta-writer.ts';
import type { FrameOp } from '../../runtime/interest/frame-op.ts';
import type { Track } from '../../runtime/replication/track.ts';
import { ByteWriter } from './bytes.ts';
import { pack, packBriefly } from './pack.ts';
import { type Notice, partBytes } from './play-protocol.ts';
import { maxTrackBytes, TrackWriter, writeTrack } from './tracks.ts';

export const encodeNotice = (notice: Notice): Uint8Array => Buffer.concat([Uint8Array.of(0), pack(notice)]);

export function* encodeParts(message: Uint8Array): Generator<Uint8Array> {
  const total = message.length;
  for (let offset = 0; offset < total; offset += partBytes)
    yield encodeNotice({ type: 'part', bytes: message.subarray(offset, offset + partBytes), offset, total });
}

/** How MessagePack starts an array: with its length in the low four bits, or in the next four bytes. */
const shortArray = 0x90;
const longArray = 0xdd;

/** Writes the frames of play-protocol.ts, one after another. */
export class FrameWriter extends TrackWriter implements FrameSink {
  /** Each is packed as it comes, so that the frame's size is known while there is still a choice. */
  #ops = new Uint8Array(0);
  #opBytes = 0;
  #opCount = 0;
  readonly #head = new ByteWriter();
  readonly #shared = new ByteWriter();
  #starts = new Int32Array(0);

  get length(): number {
    return this.out.length + this.#opBytes;
  }

  /** Encodes a track that many frames of this tick will have. Numbers start from 0 in each tick, and rise by one. */
  share(number: number, tick: number, from: Track, to: Track): void {
    const shared = this.#shared;
    if (number === 0) shared.length = 0;
    this.#starts = grown(this.#starts, number + 2);
    shared.reserve(maxTrackBytes);
    writeTrack(shared, tick, from, to);
    this.#starts[number + 1] = shared.length;
  }

  override begin(tick: number): this {
    this.#opBytes = this.#opCount = 0;
    return super.begin(tick);
  }

  sharedTrack(slot: number, number: number): void {
    this.name(slot);
    this.out.appendFrom(this.#shared, this.#starts[number], this.#starts[number + 1]);
  }

  note(op: FrameOp): void {
    this.encodedOp(packBriefly(op));
  }

  encode(op: FrameOp): Uint8Array {
    return pack(op);
  }

  encodedOp(packed: Uint8Array): void {
    this.#ops = grown(this.#ops, this.#opBytes + packed.length);
    this.#ops.set(packed, this.#opBytes);
    this.#opBytes += packed.length;
    this.#opCount++;
  }

  finish(tick: number, lag: number): Uint8Array {
    const head = this.#head;
    const count = this.#opCount;
    head.length = 0;
    head.unsigned(tick);
    head.unsigned(lag);
    head.unsigned(this.out.length);
    const frame = Buffer.allocUnsafe(head.length + this.length + (count === 0 ? 0 : count < 16 ? 1 : 5));
    const end = this.out.copyTo(frame, head.copyTo(frame, 0));
    if (count === 0) return frame;
    frame[end] = count < 16 ? shortArray + count : longArray;
    if (count >= 16) frame.writeUInt32BE(count, end + 1);
    frame.set(this.#ops.subarray(0, this.#opBytes), frame.length - this.#opBytes);
    return frame;
  }
}
