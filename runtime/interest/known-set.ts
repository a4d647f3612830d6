import { grown } from '../base/grown.ts';
import { type Fields, noFields } from '../base/value.ts';
import { longAgo } from '../replication/beat.ts';
import type { Emitted } from '../replication/packet.ts';
import type { ReplicaStore } from '../replication/replica-store.ts';
import type { Replica } from '../replication/replica.ts';
import { copyTrack, type Track } from '../replication/track.ts';
import type { Member, ObserverIndex, Row } from './observer-index.ts';

/** What a client was last sent of an entity, for as long as that may differ from what the replica store has. */
export class Baseline {
  /** Nothing until the client has been told of the entity. */
  replica: Replica | undefined = undefined;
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
  /** Only its track may be out of date, and the rate limit holds that back until the next window. */
  awaitsWindow = false;
  #kept: Track | undefined = undefined;

  constructor(
    readonly slot: number,
    readonly birth: number,
  ) {}

  /** The replica store changes its tracks in place, so a baseline that outlasts a frame needs its own. */
  keep(): void {
    if (this.track && this.track !== this.#kept) this.track = this.#kept = copyTrack(this.track, this.#kept);
  }
}

/**
 * The entities that one client holds. For most, it is up to date as of the last frame, and one bit records that.
 * Only an entity on which the client is behind has a Baseline.
 */
export class KnownSet implements Member {
  readonly number: number;
  readonly row: Row;
  readonly bit: number;
  slots = new Int32Array(0);
  length = 0;
  /** Each frame compares these with the replica store. */
  readonly baselines: Baseline[] = [];
  /** Entities too far away to get position updates (divisor 0). They are compared when they change, and in surveys. */
  readonly halted = new Map<number, Baseline>();
  readonly #replicas: ReplicaStore;

  constructor(private readonly observers: ObserverIndex) {
    this.#replicas = observers.replicas;
    ({ number: this.number, row: this.row, bit: this.bit } = observers.join(this));
  }

  has(slot: number): boolean {
    return (this.row.held[slot] & this.bit) !== 0;
  }

  isBehind(slot: number): boolean {
    return (this.row.behind[slot] & this.bit) !== 0;
  }

  add(slot: number): void {
    if (this.length === this.slots.length) this.slots = grown(this.slots, this.length + 1);
    this.slots[this.length++] = slot;
    this.row.held[slot] |= this.bit;
    this.#open(new Baseline(slot, this.#replicas.births[slot]));
  }

  /** The last of `slots` takes its place. */
  removeAt(index: number): void {
    const slot = this.slots[index];
    this.slots[index] = this.slots[--this.length];
    this.row.held[slot] &= ~this.bit;
    this.observers.withdraw(this.number, slot);
    if (this.halted.size > 0) this.halted.delete(slot);
  }

  remove(slot: number): void {
    if (this.has(slot)) this.removeAt(this.slots.indexOf(slot));
  }

  /** Gives the entity a baseline, which is what the last frame showed of it. */
  markBehind(slot: number): void {
    if (this.isBehind(slot)) return;
    const halted = this.halted.size > 0 ? this.halted.get(slot) : undefined;
    if (halted) return this.#open(halted);
    const replicas = this.#replicas;
    const change = replicas.changes.of(slot);
    const replica = change ? change.replica! : replicas.bySlot[slot]!;
    const baseline = new Baseline(slot, replicas.births[slot]);
    baseline.replica = replica;
    baseline.state = change ? change.state : replica.state;
    baseline.track = change ? change.track : replica.track;
    baseline.steeredAt = replica.steeredAt;
    this.#open(baseline);
  }

  /** The entity changed in a frame that this client skipped. */
  miss(slot: number): void {
    this.markBehind(slot);
    this.baselines.at(-1)!.keep();
  }

  /** The caller takes it out of `baselines`. */
  close({ slot }: Baseline): void {
    this.row.behind[slot] &= ~this.bit;
  }

  leave(): void {
    for (const baseline of this.baselines.splice(0)) this.close(baseline);
    while (this.length > 0) this.removeAt(this.length - 1);
    this.observers.leave(this.number);
  }

  #open(baseline: Baseline): void {
    this.row.behind[baseline.slot] |= this.bit;
    this.observers.withdraw(this.number, baseline.slot);
    this.baselines.push(baseline);
  }
}
