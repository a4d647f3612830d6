import { limits } from '../base/limits.ts';
import type { Ledger, Table } from '../durable/ledger.ts';
import type { Message } from './message.ts';
import { type Backlog, isOverLimit, weightOf } from './weight.ts';

/** A run is half of what may wait for an entity, so that one which is keeping up has room for it. */
const runMessages = limits.pendingPerEntity / 2;
const runBytes = limits.pendingBytesPerEntity / 2;

/** A sender and a receiver, between which a run of messages is in flight. */
interface Pair {
  readonly from: string;
  readonly to: string;
}

/** A pair, or a message that waits behind its pair's run. */
export type OutgoingRow = Pair | Message;

/** The numbers of a pair's row, and of its messages' rows. */
interface Lane {
  readonly row: number;
  readonly held: number[];
}

/**
 * What senders have in flight, and the messages that wait behind it. A pair with nothing in flight has no entry.
 * Each message is a row of its own, so a commit holds only what is new.
 */
export class Outgoing {
  readonly #table: Table<number, OutgoingRow>;
  /** By sender, and then by receiver. */
  readonly #lanes = new Map<string, Map<string, Lane>>();
  /** What waits for each receiver, from all senders here. */
  readonly #backlogs = new Map<string, Backlog>();
  #next = 0;
  #bytes = 0;

  constructor(ledger: Ledger) {
    this.#table = ledger.table('outgoing');
    for (const [number, row] of [...this.#table.rows].sort(([a], [b]) => a - b)) {
      this.#index(number, row);
      this.#next = number + 1;
    }
  }

  get isEmpty(): boolean {
    return this.#table.rows.size === 0;
  }

  /** Whether the sender has a run in flight: to `to`, or with none, to anybody. */
  has(from: string, to?: string): boolean {
    const lanes = this.#lanes.size > 0 ? this.#lanes.get(from) : undefined;
    return lanes !== undefined && (to === undefined || lanes.has(to));
  }

  backlogOf(to: string): Backlog | undefined {
    return this.#backlogs.get(to);
  }

  isFull(to: string): boolean {
    const backlog = this.#backlogs.get(to);
    return backlog !== undefined && isOverLimit(backlog.count, backlog.bytes, this.#bytes);
  }

  /** A pair comes before its messages. */
  add(row: OutgoingRow): void {
    this.#table.set(this.#next, row);
    this.#index(this.#next++, row);
  }

  /** Takes the pair's next run. If nothing waits, the pair is forgotten. */
  takeRun(from: string, to: string): Message[] {
    const lane = this.#lane(from, to);
    const run: Message[] = [];
    let bytes = 0;
    for (const number of lane.held) {
      const message = this.#table.get(number) as Message;
      if (!fitsRun(run.length, bytes, message)) break;
      run.push(message);
      bytes += weightOf(message);
    }
    for (const number of lane.held.splice(0, run.length)) this.#drop(number);
    if (run.length === 0) this.#close(from, to);
    return run;
  }

  /** What goes with the sender in a handover. */
  rowsOf(from: string): OutgoingRow[] | undefined {
    const lanes = this.#lanes.get(from);
    return lanes && [...lanes.values()].flatMap(({ row, held }) => [row, ...held].map((at) => this.#table.get(at)!));
  }

  remove(from: string): void {
    for (const to of this.#lanes.get(from)?.keys() ?? []) this.#close(from, to);
  }

  #lane(from: string, to: string): Lane {
    return this.#lanes.get(from)!.get(to)!;
  }

  #index(number: number, row: OutgoingRow): void {
    if ('type' in row) {
      this.#lane(row.from!, row.to).held.push(number);
      return this.#count(row, 1);
    }
    const lanes = this.#lanes.get(row.from) ?? new Map<string, Lane>();
    this.#lanes.set(row.from, lanes.set(row.to, { row: number, held: [] }));
  }

  #drop(number: number): void {
    this.#count(this.#table.get(number) as Message, -1);
    this.#table.delete(number);
  }

  #count(message: Message, sign: 1 | -1): void {
    const { count, bytes } = this.#backlogs.get(message.to) ?? { count: 0, bytes: 0 };
    const change = sign * weightOf(message);
    this.#bytes += change;
    if (count + sign === 0) this.#backlogs.delete(message.to);
    else this.#backlogs.set(message.to, { count: count + sign, bytes: bytes + change });
  }

  #close(from: string, to: string): void {
    const lanes = this.#lanes.get(from)!;
    const { row, held } = lanes.get(to)!;
    for (const number of held) this.#drop(number);
    this.#table.delete(row);
    lanes.delete(to);
    if (lanes.size === 0) this.#lanes.delete(from);
  }
}

/** Whether a run of this many messages, of this weight, has room for one more. */
export const fitsRun = (count: number, bytes: number, message: Message): boolean =>
  count === 0 || (count < runMessages && bytes + weightOf(message) <= runBytes);
