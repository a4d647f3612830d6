import type { Emitted } from '../replication/packet.ts';
import type { Scene } from '../replication/scene.ts';
import type { Sighting } from '../replication/sighting.ts';
import { copyTrack, type Track } from '../replication/track.ts';
import { grown } from '../space/grown.ts';
import { type Fields, noFields } from '../state/value.ts';
import type { Audience, Member, Row } from './audience.ts';
import { longAgo } from './beat.ts';

/** What a client was last sent of an entity, for as long as that may differ from what the scene has. */
export class Debt {
  readonly slot: number;
  readonly birth: number;
  /** Nothing until the client has been told of the entity. */
  sighting: Sighting | undefined = undefined;
  state: Fields = noFields;
  track: Track | undefined = undefined;
  /** The beat on which a track was last sent. */
  steeredAt = longAgo;
  divisor = 1;
  /** Frames in a row that the byte budget has held it back. */
  starved = 0;
  /** Its place in the queue for the byte budget, the lowest first. */
  rank = 0;
  /** Events from the frames that it was held back in. */
  postponed: { readonly events: Emitted[]; bytes: number } | undefined = undefined;
  /** Nothing but a turn is owed, and that waits for the next window. */
  isPatient = false;
  #kept: Track | undefined = undefined;

  constructor(slot: number, birth: number) {
    this.slot = slot;
    this.birth = birth;
  }

  /** The scene changes its tracks in place, so a debt that outlasts a frame needs its own. */
  keep(): void {
    if (this.track && this.track !== this.#kept) this.track = this.#kept = copyTrack(this.track, this.#kept);
  }
}

/**
 * The entities that one client holds. Of most it has just what the last frame showed, and those cost a bit each. The
 * rest have debts.
 */
export class Holdings implements Member {
  readonly number: number;
  readonly row: Row;
  readonly bit: number;
  slots = new Int32Array(0);
  length = 0;
  /** Those that each frame looks at. */
  readonly debts: Debt[] = [];
  /** Those that get no motion. They are looked at when they change, and in surveys. */
  readonly halted = new Map<number, Debt>();
  readonly #audience: Audience;
  readonly #scene: Scene;

  constructor(audience: Audience) {
    this.#audience = audience;
    this.#scene = audience.scene;
    ({ number: this.number, row: this.row, bit: this.bit } = audience.join(this));
  }

  has(slot: number): boolean {
    return (this.row.held[slot] & this.bit) !== 0;
  }

  isOwed(slot: number): boolean {
    return (this.row.owed[slot] & this.bit) !== 0;
  }

  add(slot: number): void {
    if (this.length === this.slots.length) this.slots = grown(this.slots, this.length + 1);
    this.slots[this.length++] = slot;
    this.row.held[slot] |= this.bit;
    this.#open(new Debt(slot, this.#scene.births[slot]));
  }

  /** The last of `slots` takes its place. */
  removeAt(index: number): void {
    const slot = this.slots[index];
    this.slots[index] = this.slots[--this.length];
    this.row.held[slot] &= ~this.bit;
    if (this.halted.size > 0) this.halted.delete(slot);
  }

  remove(slot: number): void {
    if (this.has(slot)) this.removeAt(this.slots.indexOf(slot));
  }

  owe(slot: number): void {
    if (this.isOwed(slot)) return;
    const halted = this.halted.size > 0 ? this.halted.get(slot) : undefined;
    if (halted) return this.#open(halted);
    const scene = this.#scene;
    const change = scene.changes.of(slot);
    const sighting = change ? change.sighting! : scene.bySlot[slot]!;
    const debt = new Debt(slot, scene.births[slot]);
    debt.sighting = sighting;
    debt.state = change ? change.state : sighting.state;
    debt.track = change ? change.track : sighting.track;
    debt.steeredAt = sighting.steeredAt;
    this.#open(debt);
  }

  /** For a frame that the client did not take. */
  miss(slot: number): void {
    this.owe(slot);
    this.debts.at(-1)!.keep();
  }

  /** The caller takes it out of `debts`. */
  close({ slot }: Debt): void {
    this.row.owed[slot] &= ~this.bit;
  }

  leave(): void {
    for (const debt of this.debts.splice(0)) this.close(debt);
    while (this.length > 0) this.removeAt(this.length - 1);
    this.#audience.leave(this.number);
  }

  #open(debt: Debt): void {
    this.row.owed[debt.slot] |= this.bit;
    this.debts.push(debt);
  }
}
