import { totalWeight, weightOf } from '../messaging/weight.ts';
import { lastMessageAt, type Pending } from './pending.ts';

/** An item put in at an index, or with null, the first taken out. */
export type PendingEdit = readonly [index: number, item: Pending] | null;

/** Tick times are doubles near 2e12, so a sum that should equal one can miss it by a rounding. */
export const slackMs = 0.01;
/** A list that weighs more than this is journaled by its edits. */
const longListBytes = 512;
const taken: Pending = { due: 0, name: '', payload: undefined, isTimer: true };

/** One entity's timers and waiting messages, in the order that they are due. */
export class PendingList {
  /** Their weight. */
  bytes: number;
  /** How a long list differs from the journal's. With none, the next commit that holds any of it holds all. */
  edits: PendingEdit[] | undefined = undefined;
  /** When the latest message is due. A handover can leave that in the future, and the next must not pass it. */
  lastMessageAt: number;
  #items: Pending[];
  /** The items before this index have been taken. To remove each at once would move all the others. */
  #head = 0;

  constructor(items: readonly Pending[] = []) {
    this.#items = [...items];
    this.bytes = totalWeight(items);
    this.lastMessageAt = lastMessageAt(items);
  }

  get length(): number {
    return this.#items.length - this.#head;
  }

  get first(): Pending | undefined {
    return this.length > 0 ? this.#items[this.#head] : undefined;
  }

  get nextAt(): number {
    return this.length > 0 ? this.#items[this.#head].due : Infinity;
  }

  /** Valid until the next change. */
  get items(): readonly Pending[] {
    if (this.#head > 0) this.#compact();
    return this.#items;
  }

  set items(items: readonly Pending[]) {
    this.#items = [...items];
    this.#head = 0;
    this.bytes = totalWeight(items);
    this.lastMessageAt = lastMessageAt(items);
    this.edits = undefined;
  }

  /** Puts it behind those that are due at the same time. */
  insert(item: Pending): void {
    const items = this.#items;
    const latest = item.due + slackMs;
    let high = items.length;
    if (this.length === 0 || items[high - 1].due <= latest) {
      items.push(item);
    } else {
      for (let low = this.#head; low < high; ) {
        const middle = (low + high) >> 1;
        if (items[middle].due <= latest) low = middle + 1;
        else high = middle;
      }
      items.splice(high, 0, item);
    }
    this.bytes += weightOf(item);
    if (!item.isTimer && item.due > this.lastMessageAt) this.lastMessageAt = item.due;
    if (this.edits) this.#recordEdit([high - this.#head, item]);
  }

  shift(): Pending {
    const isLast = this.#items.length === 1;
    const item = isLast ? this.#items.pop()! : this.#items[this.#head++];
    this.bytes -= weightOf(item);
    // A payload may be large, so one that has been taken is not held on to.
    if (!isLast) this.#items[this.#head - 1] = taken;
    if (this.#head > 0 && this.#head >= this.length) this.#compact();
    if (this.edits) this.#recordEdit(null);
    return item;
  }

  /** Call it when a commit has taken the list or its edits. */
  noteWritten(): void {
    this.edits = this.bytes > longListBytes ? [] : undefined;
  }

  #recordEdit(edit: PendingEdit): void {
    if (this.edits!.push(edit) > this.length) this.edits = undefined;
  }

  #compact(): void {
    this.#items = this.#items.slice(this.#head);
    this.#head = 0;
  }
}
