import { grown } from '../base/grown.ts';
import { type Fields, noFields } from '../base/value.ts';
import type { Replica } from './replica.ts';
import { copyTrack, Track } from './track.ts';

const keptEntries = 4096;

/** An entity as the last frame showed it, kept from its first change after that frame until the next has gone. */
export class Change {
  replica: Replica | undefined = undefined;
  state: Fields = noFields;
  readonly track = new Track();
  /** More has changed than its track and its state, or it has come to rest. */
  isMajor = false;
  isSteered = false;
}

/** What has changed in a replica store since its last frame. Entries are reused, so a new track allocates nothing. */
export class ChangeLog {
  /** False while no client looks at the replica store. */
  isKept = false;
  count = 0;
  slots = new Int32Array(0);
  readonly #changes: Change[] = [];
  /** By slot: one more than the index of its change. */
  #numbers = new Int32Array(0);

  of(slot: number): Change | undefined {
    return slot < this.#numbers.length && this.#numbers[slot] > 0 ? this.#changes[this.#numbers[slot] - 1] : undefined;
  }

  /** Call it before the replica changes. */
  record(replica: Replica, isMajor: boolean, isSteered = false): void {
    if (!this.isKept || replica.slot < 0) return;
    const change = this.of(replica.slot) ?? this.#add(replica);
    change.isMajor ||= isMajor;
    change.isSteered ||= isSteered;
  }

  sort(): void {
    this.slots.subarray(0, this.count).sort();
  }

  /** `beat` is that of the frame that has gone. */
  clear(beat: number): void {
    for (let index = 0; index < this.count; index++) {
      const change = this.#changes[index];
      if (change.isSteered) change.replica!.steeredAt = beat;
      change.replica = undefined;
      change.state = noFields;
      this.#numbers[this.slots[index]] = 0;
    }
    // A region that unloads changes all of its entities at once, and the entries for that would be kept for ever.
    if (this.#changes.length > keptEntries + 4 * this.count) this.#changes.length >>= 1;
    this.count = 0;
  }

  #add(replica: Replica): Change {
    const { slot } = replica;
    if (this.count === this.#changes.length) {
      this.#changes.push(new Change());
      this.slots = grown(this.slots, this.count + 1);
    }
    this.#numbers = grown(this.#numbers, slot + 1);
    const change = this.#changes[this.count];
    this.slots[this.count] = slot;
    this.#numbers[slot] = ++this.count;
    change.replica = replica;
    change.state = replica.state;
    copyTrack(replica.track, change.track);
    change.isMajor = change.isSteered = false;
    return change;
  }
}
