import type { Note } from '../../runtime/interest/note.ts';
import type { FrameSink } from '../../runtime/interest/narrator.ts';
import type { Track } from '../../runtime/replication/track.ts';
import { grown } from '../../runtime/space/grown.ts';
import { assemble } from './assemble.ts';
import { ByteWriter } from './bytes.ts';
import { pack } from './pack.ts';
import type { Notice } from './play-protocol.ts';
import { maxTrackBytes, TrackWriter, writeTrack } from './tracks.ts';

export const encodeNotice = (notice: Notice): Uint8Array => Buffer.concat([Uint8Array.of(0), pack(notice)]);

/** Writes the frames of play-protocol.ts, one after another. */
export class FrameWriter extends TrackWriter implements FrameSink {
  #notes: Note[] | undefined;
  readonly #head = new ByteWriter();
  readonly #shared = new ByteWriter();
  #starts = new Int32Array(0);

  /** Encodes a track that many frames of this tick will have. Numbers start from 0 in each tick, and rise by one. */
  share(number: number, tick: number, from: Track, to: Track): void {
    const shared = this.#shared;
    if (number === 0) shared.length = 0;
    this.#starts = grown(this.#starts, number + 2);
    shared.reserve(maxTrackBytes);
    writeTrack(shared, tick, from, to);
    this.#starts[number + 1] = shared.length;
  }

  /** Also drops what is left of a frame that threw. */
  override begin(tick: number): this {
    this.#notes = undefined;
    return super.begin(tick);
  }

  sharedTrack(slot: number, number: number): void {
    this.name(slot);
    this.out.appendFrom(this.#shared, this.#starts[number], this.#starts[number + 1]);
  }

  note(note: Note): void {
    (this.#notes ??= []).push(note);
  }

  finish(tick: number, lag: number): Uint8Array {
    const head = this.#head;
    const notes = this.#notes;
    head.length = 0;
    head.unsigned(tick);
    head.unsigned(lag);
    return assemble(head, this.out, notes);
  }
}
