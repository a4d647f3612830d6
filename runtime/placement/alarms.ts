import type { ActorKey } from '../base/actor-key.ts';
import { addTo, removeFrom } from '../base/sets.ts';

const slotMs = 200;

/** When to wake each unloaded container that has a timer. Finding those that are due does not look at the others. */
export class Alarms {
  readonly #slotOf = new Map<ActorKey, number>();
  readonly #slots = new Map<number, Set<ActorKey>>();
  readonly #due = new Set<ActorKey>();
  #reached = -Infinity;

  keys(): Iterable<ActorKey> {
    return this.#slotOf.keys();
  }

  /** With no time, it has no alarm. */
  set(key: ActorKey, time: number | undefined): void {
    const before = this.#slotOf.get(key);
    if (before !== undefined) {
      removeFrom(this.#slots, before, key);
      this.#due.delete(key);
      this.#slotOf.delete(key);
    }
    if (time === undefined) return;
    const slot = Math.floor(time / slotMs);
    this.#slotOf.set(key, slot);
    if (slot <= this.#reached) this.#due.add(key);
    else addTo(this.#slots, slot, key);
  }

  /** Those that are due by `time`, or just after. They stay due until they are set again. */
  dueBy(time: number): ActorKey[] {
    const last = Math.floor(time / slotMs);
    const passed = last - this.#reached;
    const slots =
      passed > this.#slots.size
        ? [...this.#slots.keys()].filter((slot) => slot <= last)
        : Array.from({ length: passed }, (_, back) => last - back);
    for (const slot of slots) {
      for (const key of this.#slots.get(slot) ?? []) this.#due.add(key);
      this.#slots.delete(slot);
    }
    this.#reached = Math.max(this.#reached, last);
    return [...this.#due];
  }
}
