import { countBits, lowestBit } from '../base/bits.ts';
import { isSameWindow } from '../replication/beat.ts';
import type { Emitted } from '../replication/packet.ts';
import { ReplicaStore } from '../replication/replica-store.ts';
import type { Replica } from '../replication/replica.ts';
import { haltedAt, sameTrack, type Track } from '../replication/track.ts';
import { DeltaWriter } from './delta-writer.ts';
import { type Baseline, KnownSet } from './known-set.ts';
import type { ObserverIndex } from './observer-index.ts';
import { RelevanceSet } from './relevance-set.ts';
import { smallChangeBytes } from './shared-news.ts';

/** Past this many new entities in a frame, a survey is cheaper than looking each one up. */
const maxArrivals = 32;
/** A high estimate of a track's size, to tell whether all motion fits the budget. The budget is charged real sizes. */
const trackBytes = 10;
/** By the index of its priority: what an entity's distance is multiplied by when it is ranked. */
const remoteness = [1, 0.25, 2, 4];

const byRank = (a: Baseline, b: Baseline): number => a.rank - b.rank;

/**
 * Writes one client's frames. Spawns, updates and despawns all come from one comparison: what the client should hold
 * (its RelevanceSet) against what it was sent (its KnownSet). So a skipped frame is made up for by the next.
 */
export class View {
  readonly relevance: RelevanceSet;
  /** For how many frames the client has been waiting to be told of some entity in view. */
  backlog = 0;
  readonly #replicas: ReplicaStore;
  readonly #known: KnownSet;
  readonly #writer: DeltaWriter;
  readonly #left = (slot: number): void => this.#writer.leave(slot);
  /** The baselines that compete for what is left of this frame. */
  #queue: Baseline[] | undefined;
  #mustSurvey = false;
  #beat = 0;
  #allowanceBytes = 0;

  constructor(
    private readonly observers: ObserverIndex,
    maySee: (replica: Replica) => boolean,
  ) {
    this.#replicas = observers.replicas;
    this.#known = new KnownSet(observers);
    this.#writer = new DeltaWriter(observers.sink, observers.stateOps);
    this.relevance = new RelevanceSet(observers.replicas, this.#known, maySee);
  }

  /** How many entities the client holds. */
  get size(): number {
    return this.#writer.count;
  }

  /** Its number in the observer index. */
  get number(): number {
    return this.#known.number;
  }

  /**
   * Writes the frame for `tick`. A survey searches the grid for the entities in view. The caller asks for one a few
   * times a second, and after a skipped frame. Between surveys, only entities that have just arrived are considered.
   */
  write(tick: number, wantsSurvey: boolean, allowanceBytes: number): void {
    const { arrivals } = this.#replicas;
    const { baselines } = this.#known;
    const isSurvey = wantsSurvey || this.#mustSurvey || arrivals.length > maxArrivals;
    this.#mustSurvey = false;
    this.#beat = this.observers.beat;
    this.#allowanceBytes = allowanceBytes;
    if (isSurvey) this.relevance.survey(tick, this.#left);
    else for (let index = 0; index < arrivals.length; index++) this.relevance.consider(arrivals[index], tick);

    const first = this.observers.take(this.#known.number);
    const motionBytes = trackBytes * (baselines.length + this.#countChanges(first));
    const fitsBudget = motionBytes <= allowanceBytes;
    if (first >= 0) this.#sendShared(first, tick, motionBytes);
    this.backlog = 0;
    if (baselines.length === 0) return;
    for (let index = 0; index < baselines.length; index++) {
      if (!this.#compare(baselines[index], tick, isSurvey, fitsBudget)) this.#known.close(baselines[index]);
    }
    if (this.#queue) this.#sendByRank(this.#queue, tick);
    let kept = 0;
    for (let index = 0; index < baselines.length; index++) {
      if (this.#known.isBehind(baselines[index].slot)) baselines[kept++] = baselines[index];
    }
    // Setting the length frees the array's storage, which pays only after a login or a teleport. Popping keeps it.
    if (baselines.length > kept + 128) baselines.length = kept;
    while (baselines.length > kept) baselines.pop();
    // A frame encodes each slot as the step from the last, so ascending order takes the fewest bytes.
    if (isSurvey && kept > 1) baselines.sort((a, b) => a.slot - b.slot);
  }

  /** In place of `write`, when nothing can be sent. Unlike a frame that is just skipped, it loses no events. */
  hold(tick: number): void {
    const known = this.#known;
    if (this.relevance.pawnSlot >= 0) this.relevance.consider(this.relevance.pawnSlot, tick);
    this.observers.takeEach(known.number, (slot) => known.markBehind(slot));
    for (const baseline of known.baselines) this.#withhold(baseline, tick);
  }

  close(): void {
    this.#known.leave();
  }

  #countChanges(first: number, among?: Int32Array): number {
    const { pending, news } = this.observers;
    let count = 0;
    for (let word = 0; first >= 0 && word < news.words; word++)
      count += countBits(pending[first + word] & (among ? among[word] : -1));
    return count;
  }

  /**
   * The fast path, and most of any frame: a client that is up to date on an entity gets the bytes that were encoded once
   * for all clients. A change that is not shared, or not due, gives the entity a baseline, for `#compare`.
   */
  #sendShared(first: number, tick: number, motionBytes: number): void {
    const known = this.#known;
    const { pending, news, sink } = this.observers;
    const { words, slots, shared, rationed, restated, stateBytes } = news;
    const fitsBudget = motionBytes <= this.#allowanceBytes;
    // State leaves half of the budget to the entities that are waiting, if any are.
    const stateRoom = this.#allowanceBytes / (known.baselines.length > 0 ? 2 : 1) - motionBytes;
    // Through a window, an entity's state is sent only after a check that it is still within that.
    const takesState =
      stateBytes > 0 &&
      this.relevance.viewpoints.length === 1 &&
      stateBytes * this.#countChanges(first, restated) <= stateRoom;
    const hasHalted = known.halted.size > 0;
    let runStart = 0;
    let runEnd = 0;
    for (let word = 0; word < words; word++) {
      const changes = pending[first + word];
      if (changes === 0) continue;
      const usable = fitsBudget ? shared[word] & (takesState ? -1 : ~restated[word]) : 0;
      let ready = hasHalted ? 0 : changes & usable & ~rationed[word];
      for (let rest = changes & ~ready; rest !== 0; rest &= rest - 1) {
        const bit = rest & -rest;
        const index = 32 * word + lowestBit(rest);
        const isHalted = hasHalted && known.halted.has(slots[index]);
        if (usable & bit && !isHalted && (!(rationed[word] & bit) || this.#isDue(index, tick))) ready |= bit;
        else known.markBehind(slots[index]);
      }
      while (ready !== 0) {
        // Adding its lowest bit clears a run of bits, and sets the one after it.
        const past = (ready + (ready & -ready)) | 0;
        const start = 32 * word + lowestBit(ready);
        if (start !== runEnd) {
          sink.copyShared(runStart, runEnd);
          runStart = start;
        }
        runEnd = 32 * word + lowestBit(past);
        ready &= past;
      }
    }
    sink.copyShared(runStart, runEnd);
  }

  /** Whether the entity's distance lets a shared track through. */
  #isDue(index: number, tick: number): boolean {
    const { slots, steeredAt } = this.observers.news;
    const divisor = this.relevance.divisorOf(slots[index], tick);
    return divisor === 1 || (divisor > 1 && !isSameWindow(steeredAt[index], this.#beat, slots[index], divisor));
  }

  /** Sends the difference from the baseline, or queues it for ranking. Returns whether the baseline is still needed. */
  #compare(baseline: Baseline, tick: number, isSurvey: boolean, fitsBudget: boolean): boolean {
    const { slot } = baseline;
    const replicas = this.#replicas;
    if (baseline.birth !== replicas.births[slot]) {
      // The entity is gone. A new one in its slot must wait for the next frame, so that no slot names two in a frame.
      this.#mustSurvey = true;
      return this.#drop(baseline);
    }
    if (!this.#known.has(slot)) return this.#drop(baseline);
    if (!isSurvey && this.#mayWait(baseline)) return true;
    const replica = replicas.bySlot[slot]!;
    // Checked before a byte is written: this is what keeps a portal's far side, and a hidden entity, unseen.
    const hasChanged = replica !== baseline.replica || replica.state !== baseline.state;
    if (hasChanged && !this.relevance.admits(slot, tick, replicas.world.interest.exitMargin))
      return this.#drop(baseline);
    baseline.divisor = this.relevance.divisorOf(slot, tick);
    const hasEvents = replica.events !== undefined || baseline.postponed !== undefined;
    const mustQueue =
      hasEvents ||
      (fitsBudget
        ? hasChanged && !this.#isSmall(baseline, replica)
        : hasChanged || this.#trackFor(baseline, replica.track, tick) !== undefined);
    if (!mustQueue || this.relevance.isOwn(slot)) return this.#send(baseline, replica, tick);
    (this.#queue ??= []).push(baseline);
    return true;
  }

  #isSmall(baseline: Baseline, replica: Replica): boolean {
    const { sink, stateOps } = this.observers;
    if (replica !== baseline.replica || 2 * sink.length > this.#allowanceBytes) return false;
    return stateOps.of(baseline.slot, baseline.state, replica.state).length <= smallChangeBytes;
  }

  #send(baseline: Baseline, replica: Replica, tick: number): boolean {
    baseline.starved = 0;
    if (replica !== baseline.replica) this.#writer.introduce(baseline, replica);
    const track = this.#trackFor(baseline, replica.track, tick);
    if (track) {
      this.#writer.steer(baseline, track);
      baseline.steeredAt = this.#beat;
    }
    const { slot } = baseline;
    const events = replica.events && this.#audible(replica.events, slot, tick);
    this.#writer.update(baseline, replica, slot === this.relevance.pawnSlot, events);
    return replica.gone ? this.#drop(baseline) : this.#keepIfBehind(baseline);
  }

  #audible(events: readonly Emitted[], slot: number, tick: number): readonly Emitted[] {
    const { relevance } = this;
    if (slot === relevance.pawnSlot) return events;
    return events.filter(
      ([, , ownerOnly, radius]) => !ownerOnly && (radius === undefined || relevance.isWithin(slot, tick, radius)),
    );
  }

  #mayWait({ awaitsWindow, steeredAt, slot, divisor }: Baseline): boolean {
    if (!awaitsWindow || !isSameWindow(steeredAt, this.#beat, slot, divisor)) return false;
    const change = this.#replicas.changes.of(slot);
    return !change || (!change.isMajor && change.state === change.replica!.state);
  }

  /** The track to send in this frame, if any. */
  #trackFor({ divisor, track: sent, steeredAt, slot }: Baseline, latest: Track, tick: number): Track | undefined {
    const isUrgent = divisor === 1 || latest.isResting;
    if (sent && !isUrgent && divisor > 0 && isSameWindow(steeredAt, this.#beat, slot, divisor)) return undefined;
    const track = divisor === 0 && !isUrgent ? haltedAt(sent ?? latest, tick) : latest;
    return sent && sameTrack(sent, track) ? undefined : track;
  }

  /** A rate-limited entity keeps its baseline until its window ends, and a halted one until it restarts. */
  #keepIfBehind(baseline: Baseline): boolean {
    const { slot, divisor } = baseline;
    const { halted } = this.#known;
    baseline.awaitsWindow = divisor > 1 && isSameWindow(baseline.steeredAt, this.#beat, slot, divisor);
    if (divisor === 0) halted.set(slot, baseline);
    else if (halted.size > 0) halted.delete(slot);
    if (baseline.awaitsWindow || divisor === 0) baseline.keep();
    return baseline.awaitsWindow;
  }

  /** Sends until the budget is used, nearest first. Waiting improves an entity's rank, so none starves. */
  #sendByRank(queue: Baseline[], tick: number): void {
    const allowanceBytes = this.#allowanceBytes;
    const { classes, bySlot } = this.#replicas;
    const { sink } = this.observers;
    this.#queue = undefined;
    if (queue.length > 1 && sink.length < allowanceBytes) {
      for (const baseline of queue) {
        const away = Math.min(1e9, this.relevance.distanceTo(baseline.slot, tick));
        baseline.rank =
          ((1 + away) * remoteness[classes[baseline.slot] % ReplicaStore.special]) / (1 + baseline.starved);
      }
      queue.sort(byRank);
    }
    for (const baseline of queue) {
      if (sink.length >= allowanceBytes) this.#withhold(baseline, tick);
      else if (!this.#send(baseline, bySlot[baseline.slot]!, tick)) this.#known.close(baseline);
    }
  }

  #withhold(baseline: Baseline, tick: number): void {
    const { slot } = baseline;
    const { bySlot, births, world } = this.#replicas;
    const events = baseline.birth === births[slot] ? bySlot[slot]!.events : undefined;
    const isOwn = slot === this.relevance.pawnSlot;
    if (events && (isOwn || baseline.replica) && this.relevance.admits(slot, tick, world.interest.exitMargin))
      this.#writer.postpone(baseline, this.#audible(events, slot, tick));
    baseline.starved++;
    baseline.awaitsWindow = false;
    baseline.keep();
    if (!baseline.replica) this.backlog = Math.max(this.backlog, baseline.starved);
  }

  #drop(baseline: Baseline): false {
    const { slot, replica } = baseline;
    if (baseline.postponed) this.#writer.catchUp(baseline);
    if (replica) this.#writer.leave(slot);
    this.#known.remove(slot);
    return false;
  }
}
