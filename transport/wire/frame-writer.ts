import { grown } from '../../runtime/base/grown.ts';
import type { FrameSink } from '../../runtime/interest/delta-writer.ts';
import type { FrameOp } from '../../runtime/interest/frame-op.ts';
import type { Track } from '../../runtime/replication/track.ts';
import { ByteWriter } from './bytes.ts';
import { pack, packBriefly } from './pack.ts';
import { type Notice, partBytes } from './play-protocol.ts';
import { TrackWriter, writeTrack } from './tracks.ts';

export const encodeNotice = (notice: Notice): Uint8Array => Buffer.concat([Uint8Array.of(0), pack(notice)]);

export function* encodeParts(message: Uint8Array): Generator<Uint8Array> {
  const total = message.length;
  for (let offset = 0; offset < total; offset += partBytes)
    yield encodeNotice({ type: 'part', bytes: message.subarray(offset, offset + partBytes), offset, total });
}

/** How MessagePack starts an array: with its length in the low four bits, or in the next four bytes. */
const shortArray = 0x90;
const longArray = 0xdd;

/** Writes frames, one after another. */
export class FrameWriter extends TrackWriter implements FrameSink {
  /** Each is packed as it comes, so that the frame's size is known while there is still a choice. */
  readonly #ops = new ByteWriter();
  #opCount = 0;
  readonly #head = new ByteWriter();
  readonly #sharedTracks = new TrackWriter();
  readonly #sharedOps = new ByteWriter();
  /** Three numbers for each shared change, and for their end: how many tracks, ops and bytes of ops come before it. */
  #before = new Int32Array(0);
  #changeCount = 0;
  /** Three for each shared track: its slot, and where its bytes start and end, less the step to that slot. */
  #spans = new Int32Array(0);

  get length(): number {
    return this.out.length + this.#ops.length;
  }

  share(index: number): void {
    if (index === 0) this.#sharedOps.length = this.#sharedTracks.out.length = 0;
    this.#changeCount = index + 1;
    if (this.#before.length < 3 * index + 6) this.#before = grown(this.#before, 3 * index + 6);
    for (let at = 3 * index; at < 3 * index + 3; at++) this.#before[at + 3] = this.#before[at];
  }

  shareTrack(slot: number, tick: number, from: Track, to: Track): void {
    const shared = this.#sharedTracks;
    const at = 3 * this.#before[3 * this.#changeCount]++;
    if (this.#spans.length < at + 3) this.#spans = grown(this.#spans, at + 3);
    shared.name(slot);
    this.#spans[at] = slot;
    this.#spans[at + 1] = shared.out.length;
    writeTrack(shared.out, tick, from, to);
    this.#spans[at + 2] = shared.out.length;
  }

  shareOp(packed: Uint8Array): void {
    this.#sharedOps.append(packed);
    this.#before[3 * this.#changeCount + 1]++;
    this.#before[3 * this.#changeCount + 2] = this.#sharedOps.length;
  }

  copyShared(first: number, end: number): void {
    if (first === end) return;
    const before = this.#before;
    const spans = this.#spans;
    const firstSpan = 3 * before[3 * first];
    const lastSpan = 3 * before[3 * end] - 3;
    if (firstSpan <= lastSpan) {
      this.name(spans[firstSpan]);
      this.out.appendFrom(this.#sharedTracks.out, spans[firstSpan + 1], spans[lastSpan + 2]);
      this.slot = spans[lastSpan];
    }
    const opCount = before[3 * end + 1] - before[3 * first + 1];
    if (opCount > 0) this.#ops.appendFrom(this.#sharedOps, before[3 * first + 2], before[3 * end + 2]);
    this.#opCount += opCount;
  }

  override begin(tick: number): this {
    this.#ops.length = this.#opCount = 0;
    return super.begin(tick);
  }

  note(op: FrameOp): void {
    this.encodedOp(packBriefly(op));
  }

  encode(op: FrameOp): Uint8Array {
    return pack(op);
  }

  encodedOp(packed: Uint8Array): void {
    this.#ops.append(packed);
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
    this.#ops.copyTo(frame, frame.length - this.#ops.length);
    return frame;
  }
}
