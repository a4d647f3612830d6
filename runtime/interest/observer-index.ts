import { lowestBit, transpose } from '../base/bits.ts';
import { grown } from '../base/grown.ts';
import { beatOf } from '../replication/beat.ts';
import type { ReplicaStore } from '../replication/replica-store.ts';
import type { FrameSink } from './delta-writer.ts';
import { SharedNews } from './shared-news.ts';
import { StateOps } from './state-ops.ts';

const clientsPerRow = 32;

const square = new Int32Array(32);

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
  readonly news: SharedNews;
  /** For each client, `news.words` integers, with a bit for each of the frame's changes that it must be told of. */
  pending = new Int32Array(0);
  /** Of the frame that is being written. */
  beat = 0;
  /** By client: 1 from the start of a frame until its changes are taken. */
  #isDue = new Uint8Array(0);
  readonly #rows: Row[] = [];
  readonly #members: (Member | undefined)[] = [];

  constructor(
    readonly replicas: ReplicaStore,
    readonly sink: FrameSink,
  ) {
    this.news = new SharedNews(replicas, sink, this.stateOps);
  }

  join(member: Member): { readonly number: number; readonly row: Row; readonly bit: number } {
    const free = this.#members.indexOf(undefined);
    const number = free < 0 ? this.#members.length : free;
    const row = (this.#rows[Math.floor(number / clientsPerRow)] ??= new Row());
    row.fit(this.replicas.bySlot.length);
    this.#members[number] = member;
    this.#isDue = grown(this.#isDue, number + 1);
    this.#isDue[number] = 0;
    this.replicas.changes.isKept = true;
    return { number, row, bit: 1 << (number % clientsPerRow) };
  }

  /** The member must have cleared its bits. */
  leave(number: number): void {
    const members = this.#members;
    members[number] = undefined;
    this.#isDue[number] = 0;
    while (members.length > 0 && !members.at(-1)) members.pop();
    this.#rows.length = Math.ceil(members.length / clientsPerRow);
    this.replicas.changes.isKept = members.length > 0;
  }

  /** Where a client's changes start in `pending`. A second call in the same frame gets -1. */
  take(number: number): number {
    const isDue = this.#isDue[number] === 1;
    this.#isDue[number] = 0;
    return isDue ? number * this.news.words : -1;
  }

  /** Takes a client's changes, and gives the slot of each. */
  takeEach(number: number, visit: (slot: number) => void): void {
    const { slots, words } = this.news;
    const first = this.take(number);
    for (let word = 0; first >= 0 && word < words; word++)
      for (let bits = this.pending[first + word]; bits !== 0; bits &= bits - 1)
        visit(slots[32 * word + lowestBit(bits)]);
  }

  /** For an entity that the client has ceased to hold, or has fallen behind on, since the frame began. */
  withdraw(number: number, slot: number): void {
    const index = this.#isDue[number] === 1 ? this.news.indexOf(slot) : -1;
    if (index >= 0) this.pending[number * this.news.words + (index >> 5)] &= ~(1 << index);
  }

  beginFrame(tick: number): void {
    const { replicas, news } = this;
    this.beat = beatOf(tick);
    replicas.beginFrame(tick);
    news.gather();
    this.pending = grown(this.pending, this.#rows.length * clientsPerRow * news.words);
    for (const row of this.#rows) row.fit(replicas.bySlot.length);
    for (let word = 0; word < news.words; word++) news.encode(word, this.#fanOut(word), tick);
    if (news.words > 0) this.#isDue.fill(1, 0, this.#members.length);
  }

  endFrame(): void {
    this.#members.forEach((member, number) => {
      if (member && this.#isDue[number] === 1) this.takeEach(number, (slot) => member.miss(slot));
    });
    this.#isDue.fill(0);
    this.replicas.changes.clear(this.beat);
    this.stateOps.clear();
    this.replicas.endFrame();
  }

  /** Finds the holders of 32 changes, and returns the changes that have any. */
  #fanOut(word: number): number {
    const { pending } = this;
    const { slots, words, count } = this.news;
    const length = Math.min(32, count - 32 * word);
    let wanted = 0;
    for (let number = 0; number < this.#rows.length; number++) {
      const { held, behind } = this.#rows[number];
      let any = 0;
      for (let index = 0; index < 32; index++) {
        const slot = index < length ? slots[32 * word + index] : -1;
        any |= square[index] = slot < 0 ? 0 : held[slot] & ~behind[slot];
      }
      if (any !== 0) transpose(square);
      for (let client = 0; client < clientsPerRow; client++)
        wanted |= pending[(number * clientsPerRow + client) * words + word] = square[client];
    }
    return wanted;
  }
}
