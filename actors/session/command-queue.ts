import { firstBatch } from '../../runtime/base/first-batch.ts';
import type { CommandOutcome } from '../../runtime/entity/record.ts';
import type { Command } from '../../runtime/simulation/signal.ts';
import { maxClientMessageBytes } from '../../transport/wire/play-protocol.ts';

/** One client's commands that the pawn's container has not answered, and how far the answers have got. */
export class CommandQueue {
  bytes = 0;
  /** These two are as in `Play`. */
  confirmed: number;
  writtenOff = 0;
  #highest: number;
  readonly #waiting: { readonly command: Command; readonly bytes: number }[] = [];

  constructor(confirmed: number) {
    this.confirmed = this.#highest = confirmed;
  }

  /** As in `Play`. An answer that was meant for the last socket can skip a command that this one still waits for. */
  get answered(): number {
    return Math.min(this.#highest, (this.#waiting[0]?.command[0] ?? Infinity) - 1);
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
    this.#highest = Math.max(this.#highest, confirmed);
  }

  /** Returns the outcomes that are news. */
  settle(outcomes: readonly CommandOutcome[]): CommandOutcome[] {
    return outcomes.filter(([number]) => {
      const index = this.#waiting.findIndex(({ command }) => command[0] === number);
      if (index < 0) return false;
      this.bytes -= this.#waiting.splice(index, 1)[0].bytes;
      this.#highest = Math.max(this.#highest, number);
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
