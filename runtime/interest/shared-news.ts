import { grown } from '../base/grown.ts';
import { ReplicaStore } from '../replication/replica-store.ts';
import type { FrameSink } from './delta-writer.ts';
import { fullRatePriorities } from './relevance-set.ts';
import type { StateOps } from './state-ops.ts';

/** A change of state up to this size skips the ranking, until half of the frame's budget is used. */
export const smallChangeBytes = 128;

/**
 * A frame's changes, in ascending order of slot, which takes the fewest bytes. A new track and a small change of state
 * are the same bytes for every client that is up to date, so those are encoded once, and copied in runs.
 */
export class SharedNews {
  count = 0;
  /** How many integers a set of them takes, at a bit for each. */
  words = 0;
  slots = new Int32Array(0);
  /** By change: the beat of the entity's last track before this. */
  steeredAt = new Int32Array(0);
  /** Sets of changes: those that are encoded, those of them that distance may hold back, and those with state. */
  shared = new Int32Array(0);
  rationed = new Int32Array(0);
  restated = new Int32Array(0);
  /** The largest change of state that is encoded. */
  stateBytes = 0;
  /** By slot. It is stale for an entity that has not changed. */
  #indexes = new Int32Array(0);
  readonly #fullRate: number;

  constructor(
    private readonly replicas: ReplicaStore,
    private readonly sink: FrameSink,
    private readonly stateOps: StateOps,
  ) {
    this.#fullRate = fullRatePriorities(replicas.world.interest);
  }

  indexOf(slot: number): number {
    const index = slot < this.#indexes.length ? this.#indexes[slot] : this.count;
    return index < this.count && this.slots[index] === slot ? index : -1;
  }

  gather(): void {
    const { changes, bySlot } = this.replicas;
    changes.sort();
    this.count = changes.count;
    this.words = (this.count + 31) >> 5;
    this.slots = changes.slots;
    this.stateBytes = 0;
    this.steeredAt = grown(this.steeredAt, this.count);
    this.shared = grown(this.shared, this.words);
    this.rationed = grown(this.rationed, this.words);
    this.restated = grown(this.restated, this.words);
    this.#indexes = grown(this.#indexes, bySlot.length);
  }

  /** Encodes those of 32 changes that some client wants. Call it for each word in turn. */
  encode(word: number, wanted: number, tick: number): void {
    const { changes, classes } = this.replicas;
    this.shared[word] = this.rationed[word] = this.restated[word] = 0;
    for (let index = 32 * word; index < Math.min(this.count, 32 * word + 32); index++) {
      const slot = this.slots[index];
      const bit = 1 << index;
      this.#indexes[slot] = index;
      this.sink.share(index);
      if (!(wanted & bit)) continue;
      const { replica, state, track, isMajor, isSteered } = changes.of(slot)!;
      if (isMajor) continue;
      if (state !== replica!.state) {
        // Its new state may hide it from some.
        if (classes[slot] >= ReplicaStore.special) continue;
        const op = this.stateOps.of(slot, state, replica!.state);
        if (op.length > smallChangeBytes) continue;
        if (op.length > 0) this.sink.shareOp(op);
        this.stateBytes = Math.max(this.stateBytes, op.length);
        this.restated[word] |= bit;
      }
      this.shared[word] |= bit;
      if (!isSteered) continue;
      this.sink.shareTrack(slot, tick, track, replica!.track);
      this.steeredAt[index] = replica!.steeredAt;
      if (!((this.#fullRate >> (classes[slot] % ReplicaStore.special)) & 1)) this.rationed[word] |= bit;
    }
  }
}
