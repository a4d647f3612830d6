import type { Problem } from '../base/error.ts';
import { limits } from '../base/limits.ts';
import type { Ledger, Table } from '../durable/ledger.ts';
import type { DeadLetter, Returned } from '../schema/protocol.ts';
import type { DeadLetterNews } from './message.ts';
import { weightOf } from './weight.ts';

/** The log names each message once in this long. */
const quietMs = 60_000;

/** The latest messages that nobody took, for a person to look at. */
export class DeadLetters {
  readonly #table: Table<number, DeadLetter>;
  readonly #quietUntil = new Map<string, number>();
  readonly #announced = new Set<string>();
  /** Rows are numbered in turn, from `#oldest` to before `#next`. */
  #oldest = Infinity;
  #next = 1;
  #bytes = 0;

  constructor(
    private readonly ledger: Ledger,
    private readonly report: (problem: Problem) => void,
  ) {
    this.#table = ledger.table('dead');
    for (const [number, envelope] of this.#table.rows) {
      this.#oldest = Math.min(this.#oldest, number);
      this.#next = Math.max(this.#next, number + 1);
      this.#bytes += weightOf(envelope);
    }
    this.#oldest = Math.min(this.#oldest, this.#next);
  }

  get all(): DeadLetter[] {
    return [...this.#table.rows].sort(([a], [b]) => a - b).map(([, letter]) => letter);
  }

  purge({ id, isLate }: DeadLetterNews): void {
    this.#announced.delete(id);
    for (const [number, letter] of this.#table.rows) {
      if (letter.from !== id && (isLate || letter.to !== id)) continue;
      this.#bytes -= weightOf(letter);
      this.#table.delete(number);
      this.ledger.noteResidue();
    }
  }

  /** Whether a pawn's session has yet to be told that letters of the pawn's are kept here. It is then taken as told. */
  isNews(id: string): boolean {
    if (this.#announced.size >= 2 * limits.deadLetters) this.#announced.clear();
    return this.#announced.size < this.#announced.add(id).size;
  }

  add({ message, to, payload, reason }: Returned, from: string | undefined, time: number): void {
    const table = this.#table;
    const envelope = { message, to, payload, reason, from, time };
    table.set(this.#next++, envelope);
    this.#bytes += weightOf(envelope);
    while (table.rows.size > limits.deadLetters || this.#bytes > limits.deadLetterBytes) {
      const oldest = table.get(this.#oldest);
      if (oldest) this.#bytes -= weightOf(oldest);
      table.delete(this.#oldest++);
    }
    if (time < (this.#quietUntil.get(message) ?? -Infinity)) return;
    this.#quietUntil.set(message, time + quietMs);
    this.report({
      level: 'warn',
      address: `entity/${to}`,
      message:
        `${message} is a dead letter: ${reason}, and no sender's undeliverable hook took it back. ` +
        'For a minute, more of this message are listed only by sys.deadLetters.',
    });
  }
}
