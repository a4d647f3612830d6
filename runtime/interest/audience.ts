import type { Scene } from '../replication/scene.ts';
import { grown } from '../space/grown.ts';
import { beatOf } from './beat.ts';

const seatsPerRow = 32;

/** A word for each slot of the scene, with a bit for each of 32 clients. */
export class Row {
  /** The client holds the entity, or is about to. */
  held = new Int32Array(0);
  /** It has a debt that each frame looks at, and so needs no word of changes. */
  owed = new Int32Array(0);

  fit(slotCount: number): void {
    if (slotCount <= this.held.length) return;
    this.held = grown(this.held, slotCount);
    this.owed = grown(this.owed, slotCount);
  }
}

export interface Member {
  /** For a client that took no frame: it holds the entity, which has changed. */
  miss(slot: number): void;
}

export interface Membership {
  readonly number: number;
  readonly row: Row;
  readonly bit: number;
}

/**
 * Which of a gateway's clients hold which entities. A frame starts from the entities that changed and finds their
 * holders, so an entity that goes straight costs its holders nothing.
 */
export class Audience {
  readonly scene: Scene;
  /** The changed slots of each member, as linked lists. `take` gives a list's first link, and -1 ends it. */
  slots = new Int32Array(0);
  next = new Int32Array(0);
  #heads = new Int32Array(0);
  readonly #rows: Row[] = [];
  readonly #members: (Member | undefined)[] = [];

  constructor(scene: Scene) {
    this.scene = scene;
  }

  join(member: Member): Membership {
    const free = this.#members.indexOf(undefined);
    const number = free < 0 ? this.#members.length : free;
    const row = (this.#rows[Math.floor(number / seatsPerRow)] ??= new Row());
    row.fit(this.scene.bySlot.length);
    this.#members[number] = member;
    this.#heads = grown(this.#heads, number + 1);
    this.#heads[number] = -1;
    this.scene.changes.isKept = true;
    return { number, row, bit: 1 << (number % seatsPerRow) };
  }

  /** The member must have cleared its bits. */
  leave({ number }: Membership): void {
    const members = this.#members;
    members[number] = undefined;
    this.#heads[number] = -1;
    while (members.length > 0 && !members.at(-1)) members.pop();
    this.#rows.length = Math.ceil(members.length / seatsPerRow);
    this.scene.changes.isKept = members.length > 0;
  }

  take(number: number): number {
    const head = this.#heads[number];
    this.#heads[number] = -1;
    return head;
  }

  beginFrame(tick: number): void {
    const { scene } = this;
    scene.beginFrame(tick);
    scene.changes.sort();
    let links = 0;
    for (let index = 0; index < this.#rows.length; index++) {
      this.#rows[index].fit(scene.bySlot.length);
      links = this.#fanOut(this.#rows[index], index * seatsPerRow, links);
    }
  }

  endFrame(tick: number): void {
    for (let number = 0; number < this.#members.length; number++) {
      for (let link = this.take(number); link >= 0; link = this.next[link])
        this.#members[number]!.miss(this.slots[link]);
    }
    this.scene.changes.clear(beatOf(tick));
    this.scene.endFrame();
  }

  #fanOut({ held, owed }: Row, first: number, linksBefore: number): number {
    const { changes } = this.scene;
    const heads = this.#heads;
    let links = linksBefore;
    // Backwards, so that each list rises, which a frame writes in the fewest bytes.
    for (let index = changes.count - 1; index >= 0; index--) {
      const slot = changes.slots[index];
      if (links + seatsPerRow > this.next.length) {
        this.next = grown(this.next, links + seatsPerRow);
        this.slots = grown(this.slots, links + seatsPerRow);
      }
      for (let bits = held[slot] & ~owed[slot]; bits !== 0; bits &= bits - 1) {
        const number = first + 31 - Math.clz32(bits & -bits);
        this.slots[links] = slot;
        this.next[links] = heads[number];
        heads[number] = links++;
      }
    }
    return links;
  }
}
