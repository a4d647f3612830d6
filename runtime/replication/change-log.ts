import { grown } from '../space/grown.ts';
import { type Fields, noFields } from '../state/value.ts';
import type { Sighting } from './sighting.ts';
import { copyTrack, Track } from './track.ts';

const keptEntries = 4096;

/** An entity as the last frame showed it, kept from its first change after that frame until the next has gone. */
export class Change {
  sighting: Sighting | undefined = undefined;
  state: Fields = noFields;
  readonly track = new Track();
  /** More has happened than a turn, so no client may be kept waiting for it. */
  isMajor = false;
  isSteered = false;
}

/** What has changed in a scene since its last frame. Its entries are used again, so that a turn allocates nothing. */
export class ChangeLog {
  /** False while no client looks at the scene. */
  isKept = false;
  count = 0;
  slots = new Int32Array(0);
  readonly #changes: Change[] = [];
  /** By slot: one more than the index of its change. */
  #numbers = new Int32Array(0);

  of(slot: number): Change | undefined {
    return slot < this.#numbers.length && this.#numbers[slot] > 0 ? this.#changes[this.#numbers[slot] - 1] : undefined;
  }

  /** Call it before the sighting changes. */
  note(sighting: Sighting, isMajor: boolean, isSteered = false): void {
    if (!this.isKept || sighting.slot < 0) return;
    const change = this.of(sighting.slot) ?? this.#add(sighting);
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
      if (change.isSteered) change.sighting!.steeredAt = beat;
      change.sighting = undefined;
      change.state = noFields;
      this.#numbers[this.slots[index]] = 0;
    }
    // A region that unloads changes all of its entities at once, and the entries for that would be kept for ever.
    if (this.#changes.length > keptEntries + 4 * this.count) this.#changes.length >>= 1;
    this.count = 0;
  }

  #add(sighting: Sighting): Change {
    const { slot } = sighting;
    if (this.count === this.#changes.length) {
      this.#changes.push(new Change());
      this.slots = grown(this.slots, this.count + 1);
    }
    this.#numbers = grown(this.#numbers, slot + 1);
    const change = this.#changes[this.count];
    this.slots[this.count] = slot;
    this.#numbers[slot] = ++this.count;
    change.sighting = sighting;
    change.state = sighting.state;
    copyTrack(sighting.track, change.track);
    change.isMajor = change.isSteered = false;
    return change;
  }
}
