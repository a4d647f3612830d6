import type { Note } from '../../runtime/interest/note.ts';
import type { FrameSink } from '../../runtime/interest/narrator.ts';
import { ByteWriter } from './bytes.ts';
import { pack } from './pack.ts';
import type { Notice } from './play-protocol.ts';
import { TrackWriter } from './tracks.ts';

export const encodeNotice = (notice: Notice): Uint8Array => Buffer.concat([Uint8Array.of(0), pack(notice)]);

/** Writes the frames of play-protocol.ts, one after another. */
export class FrameWriter extends TrackWriter implements FrameSink {
  readonly #notes: Note[] = [];
  readonly #frame = new ByteWriter();

  note(note: Note): void {
    this.#notes.push(note);
  }

  finish(tick: number, lag: number): Uint8Array {
    const frame = this.#frame;
    frame.length = 0;
    frame.reserve(24);
    frame.unsigned(tick);
    frame.unsigned(lag);
    frame.unsigned(this.out.length);
    frame.bytes(this.out.written);
    if (this.#notes.length > 0) frame.bytes(pack(this.#notes));
    this.#notes.length = 0;
    return Buffer.from(frame.written);
  }
}
