import { firstBatch } from '../../runtime/mail/batch.ts';
import type { Command, CommandOutcome } from '../../runtime/mail/signal.ts';
import { maxClientMessageBytes } from '../../transport/wire/play-protocol.ts';

/** One client's commands that the pawn's container has not answered, and how far the answers have got. */
export class CommandQueue {
  bytes = 0;
  /** These three are as in `Play`. */
  confirmed: number;
  answered: number;
  writtenOff = 0;
  readonly #waiting: { readonly command: Command; readonly bytes: number }[] = [];

  constructor(confirmed: number) {
    this.confirmed = this.answered = confirmed;
  }

  get length(): number {
    return this.#waiting.length;
  }

  /** Those to send again. They are applied in order, so it is the oldest that hold up the rest. */
  get oldest(): Command[] {
    return firstBatch(this.#waiting, maxClientMessageBytes, ({ bytes }) => bytes).map(({ command }) => command);
  }

  add(command: Command, bytes: number, confirmed: number): void {
    this.#waiting.push({ command, bytes });
    this.bytes += bytes;
    this.confirmed = Math.max(this.confirmed, confirmed);
    this.answered = Math.max(this.answered, confirmed);
  }

  /** Returns the outcomes that are news. */
  settle(outcomes: readonly CommandOutcome[]): CommandOutcome[] {
    return outcomes.filter(([number]) => {
      const index = this.#waiting.findIndex(({ command }) => command[0] === number);
      if (index < 0) return false;
      this.bytes -= this.#waiting.splice(index, 1)[0].bytes;
      this.answered = Math.max(this.answered, number);
      return true;
    });
  }

  /** Has the pawn go on without the commands up to `last`. Returns whether that is news. */
  writeOff(last: number): boolean {
    if (last <= this.writtenOff) return false;
    this.writtenOff = last;
    return true;
  }
}
