import type { Sighting } from '../replication/sighting.ts';
import type { Track } from '../replication/track.ts';
import { grown } from '../space/grown.ts';
import type { Fields } from '../state/value.ts';

/** What one client should hold and what it was last sent, by the handle that it knows each entity under. */
export class Holdings {
  /** One past the highest handle ever used. */
  length = 0;
  /** How many entities the client has been sent and still holds. */
  count = 0;
  /** The scene's slot, or -1 for a handle that is free. */
  slots = new Int32Array(0);
  births = new Uint32Array(0);
  /** The scene's version of the entity when the client was last fully up to date with it. */
  versions = new Uint32Array(0);
  divisors = new Uint8Array(0);
  /** The low bits of the tick on which a track was last sent. */
  steeredAt = new Int32Array(0);
  /** Frames in a row that the byte budget has held it back. */
  starved = new Uint8Array(0);
  /** Nothing until the client has been told of the entity. */
  readonly sightings: (Sighting | undefined)[] = [];
  readonly tracks: (Track | undefined)[] = [];
  readonly states: (Fields | undefined)[] = [];
  readonly #free: number[] = [];
  /** A frame never gives a handle two meanings. */
  readonly #cooling: number[] = [];

  has(slot: number, birth: number): boolean {
    for (let handle = 0; handle < this.length; handle++) {
      if (this.slots[handle] === slot && this.births[handle] === birth) return true;
    }
    return false;
  }

  add(slot: number, birth: number, version: number): number {
    const handle = this.#free.pop() ?? this.#grow();
    this.slots[handle] = slot;
    this.births[handle] = birth;
    this.versions[handle] = version - 1;
    this.starved[handle] = 0;
    return handle;
  }

  remove(handle: number): void {
    if (this.sightings[handle]) this.count--;
    this.slots[handle] = -1;
    this.sightings[handle] = this.tracks[handle] = this.states[handle] = undefined;
    this.#cooling.push(handle);
  }

  endFrame(): void {
    while (this.#cooling.length > 0) this.#free.push(this.#cooling.pop()!);
  }

  #grow(): number {
    const length = ++this.length;
    this.slots = grown(this.slots, length);
    this.births = grown(this.births, length);
    this.versions = grown(this.versions, length);
    this.divisors = grown(this.divisors, length);
    this.steeredAt = grown(this.steeredAt, length);
    this.starved = grown(this.starved, length);
    for (const list of [this.sightings, this.tracks, this.states]) list.push(undefined);
    return length - 1;
  }
}
