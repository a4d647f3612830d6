import { grown } from '../base/grown.ts';
import { beatOf } from '../replication/beat.ts';
import type { ReplicaStore } from '../replication/replica-store.ts';
import type { FrameSink } from './delta-writer.ts';
import { StateOps } from './state-ops.ts';

const clientsPerRow = 32;
const newsLength = 3;

/** Bit sets for 32 clients: an integer for each slot of the replica store, with one bit for each client. */
export class Row {
  /** The client holds the entity, or is about to. */
  held = new Int32Array(0);
  /** The client has a baseline for it, which each frame compares anyway, so changes are not fanned out to it. */
  behind = new Int32Array(0);

  fit(slotCount: number): void {
    if (slotCount <= this.held.length) return;
    this.held = grown(this.held, slotCount);
    this.behind = grown(this.behind, slotCount);
  }
}

export interface Member {
  /** For a client that took no frame: it holds the entity, which has changed. */
  miss(slot: number): void;
}

/**
 * Which of a gateway's clients hold which entities. A frame starts from the entities that changed and finds their
 * holders, so an entity that keeps to its track costs nothing.
 */
export class ObserverIndex {
  readonly stateOps = new StateOps((op) => this.sink.encode(op));
  /** For each changed entity: its slot, the number of its shared track or -1, and the beat of its last track. */
  news = new Int32Array(0);
  /** For each client, a linked list of its changed entities. A link is an index in `news`, then the next link or -1. */
  links = new Int32Array(0);
  #heads = new Int32Array(0);
  readonly #rows: Row[] = [];
  readonly #members: (Member | undefined)[] = [];

  constructor(
    readonly replicas: ReplicaStore,
    readonly sink: FrameSink,
  ) {}

  join(member: Member): { readonly number: number; readonly row: Row; readonly bit: number } {
    const free = this.#members.indexOf(undefined);
    const number = free < 0 ? this.#members.length : free;
    const row = (this.#rows[Math.floor(number / clientsPerRow)] ??= new Row());
    row.fit(this.replicas.bySlot.length);
    this.#members[number] = member;
    this.#heads = grown(this.#heads, number + 1);
    this.#heads[number] = -1;
    this.replicas.changes.isKept = true;
    return { number, row, bit: 1 << (number % clientsPerRow) };
  }

  /** The member must have cleared its bits. */
  leave(number: number): void {
    const members = this.#members;
    members[number] = undefined;
    this.#heads[number] = -1;
    while (members.length > 0 && !members.at(-1)) members.pop();
    this.#rows.length = Math.ceil(members.length / clientsPerRow);
    this.replicas.changes.isKept = members.length > 0;
  }

  /** The head of a client's list of changes. A second call in the same frame gets -1. */
  take(number: number): number {
    const head = this.#heads[number];
    this.#heads[number] = -1;
    return head;
  }

  beginFrame(tick: number): void {
    const { replicas } = this;
    replicas.beginFrame(tick);
    this.#gather(tick);
    let links = 0;
    for (let index = 0; index < this.#rows.length; index++) {
      this.#rows[index].fit(replicas.bySlot.length);
      links = this.#fanOut(this.#rows[index], index * clientsPerRow, links);
    }
  }

  endFrame(tick: number): void {
    for (let number = 0; number < this.#members.length; number++) {
      for (let link = this.take(number); link >= 0; link = this.links[link + 1])
        this.#members[number]!.miss(this.news[this.links[link]]);
    }
    this.replicas.changes.clear(beatOf(tick));
    this.stateOps.clear();
    this.replicas.endFrame();
  }

  #gather(tick: number): void {
    const { changes } = this.replicas;
    changes.sort();
    const news = (this.news = grown(this.news, newsLength * changes.count));
    for (let index = 0, shared = 0; index < changes.count; index++) {
      const slot = changes.slots[index];
      const { replica, track, isMajor } = changes.of(slot)!;
      if (!isMajor) this.sink.share(shared, tick, track, replica!.track);
      news[newsLength * index] = slot;
      news[newsLength * index + 1] = isMajor ? -1 : shared++;
      news[newsLength * index + 2] = replica!.steeredAt;
    }
  }

  #fanOut({ held, behind }: Row, first: number, lengthBefore: number): number {
    const { news } = this;
    const heads = this.#heads;
    let length = lengthBefore;
    // Backwards, so that each list is in ascending order of slot, which a frame writes in the fewest bytes.
    for (let at = newsLength * (this.replicas.changes.count - 1); at >= 0; at -= newsLength) {
      if (length + 2 * clientsPerRow > this.links.length) this.links = grown(this.links, length + 2 * clientsPerRow);
      const { links } = this;
      for (let bits = held[news[at]] & ~behind[news[at]]; bits !== 0; bits &= bits - 1) {
        const number = first + 31 - Math.clz32(bits & -bits);
        links[length] = at;
        links[length + 1] = heads[number];
        heads[number] = length;
        length += 2;
      }
    }
    return length;
  }
}
