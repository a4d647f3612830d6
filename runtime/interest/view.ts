import { beatOf, isSameWindow } from '../replication/beat.ts';
import { ReplicaStore } from '../replication/replica-store.ts';
import type { Replica } from '../replication/replica.ts';
import { haltedAt, sameTrack, type Track } from '../replication/track.ts';
import { DeltaWriter } from './delta-writer.ts';
import { type Baseline, KnownSet } from './known-set.ts';
import type { ObserverIndex } from './observer-index.ts';
import { RelevanceSet } from './relevance-set.ts';

/** Past this many new entities in a frame, a survey is cheaper than looking each one up. */
const maxArrivals = 32;
/** A generous guess, for telling whether all motion fits without ranking it. What is charged is the real size. */
const trackBytes = 10;
/** Changes of state up to this size go unranked, for as long as they leave half of the frame to the rest. */
const smallChangeBytes = 128;
/** How much further away an entity counts as, when the budget is short, by the index of its priority. */
const remoteness = [1, 0.25, 2, 4];

const byRank = (a: Baseline, b: Baseline): number => a.rank - b.rank;

/**
 * One client's share of the replica store. Spawns, updates and despawns all come from comparing what it should hold with
 * what it was sent, so a frame can be skipped at any time and the next one makes up for it.
 */
export class View {
  readonly relevance: RelevanceSet;
  /** For how many frames the client has been waiting to be told of some entity in view. */
  backlog = 0;
  readonly #observers: ObserverIndex;
  readonly #replicas: ReplicaStore;
  readonly #held: KnownSet;
  readonly #writer: DeltaWriter;
  readonly #left = (slot: number): void => this.#writer.leave(slot);
  /** The baselines that compete for what is left of this frame. */
  #queue: Baseline[] | undefined;
  #mustSurvey = false;
  #beat = 0;
  #allowanceBytes = 0;

  constructor(observers: ObserverIndex, maySee: (replica: Replica) => boolean) {
    this.#observers = observers;
    this.#replicas = observers.replicas;
    this.#held = new KnownSet(observers);
    this.#writer = new DeltaWriter(observers.sink, observers.stateNotes);
    this.relevance = new RelevanceSet(observers.replicas, this.#held, maySee);
  }

  /** How many entities the client holds. */
  get size(): number {
    return this.#writer.count;
  }

  /** Its place in the audience. */
  get number(): number {
    return this.#held.number;
  }

  /**
   * Writes the frame for `tick`. A survey works out anew who is in view, which is needed a few times a second, and
   * after a frame that was skipped.
   */
  write(tick: number, wantsSurvey: boolean, allowanceBytes: number): void {
    const { arrivals } = this.#replicas;
    const { baselines } = this.#held;
    const isSurvey = wantsSurvey || this.#mustSurvey || arrivals.length > maxArrivals;
    this.#mustSurvey = false;
    this.#beat = beatOf(tick);
    this.#allowanceBytes = allowanceBytes;
    if (isSurvey) this.relevance.survey(tick, this.#left);
    else for (let index = 0; index < arrivals.length; index++) this.relevance.consider(arrivals[index], tick);

    const first = this.#observers.take(this.#held.number);
    const isAmple = this.#mostBytes(first) <= allowanceBytes;
    this.#passOn(first, tick, isSurvey, isAmple);
    this.backlog = 0;
    if (baselines.length === 0) return;
    for (let index = 0; index < baselines.length; index++) {
      if (!this.#serve(baselines[index], tick, isSurvey, isAmple)) this.#held.close(baselines[index]);
    }
    if (this.#queue) this.#ration(this.#queue, tick);
    let kept = 0;
    for (let index = 0; index < baselines.length; index++) {
      if (this.#held.isOwed(baselines[index].slot)) baselines[kept++] = baselines[index];
    }
    // Setting the length gives back the room that a login or a teleport needed, and popping keeps it.
    if (baselines.length > kept + 128) baselines.length = kept;
    while (baselines.length > kept) baselines.pop();
    // Slots that rise take the fewest bytes.
    if (isSurvey && kept > 1) baselines.sort((a, b) => a.slot - b.slot);
  }

  /** In place of `write`, when nothing can be sent. Unlike a frame that is just skipped, it loses no events. */
  hold(tick: number): void {
    const { links, news } = this.#observers;
    const held = this.#held;
    if (this.relevance.pawnSlot >= 0) this.relevance.consider(this.relevance.pawnSlot, tick);
    for (let link = this.#observers.take(held.number); link >= 0; link = links[link + 1]) held.owe(news[links[link]]);
    for (const baseline of held.baselines) this.#withhold(baseline, tick);
  }

  close(): void {
    this.#held.leave();
  }

  #mostBytes(first: number): number {
    const { links } = this.#observers;
    let bytes = trackBytes * this.#held.baselines.length;
    for (let link = first; link >= 0; link = links[link + 1]) bytes += trackBytes;
    return bytes;
  }

  /** Sends the plain turns of entities that the client is up to date with, which are most of any frame. */
  #passOn(first: number, tick: number, isSurvey: boolean, isAmple: boolean): void {
    const held = this.#held;
    const { links, news, sink } = this.#observers;
    const hasHalted = held.halted.size > 0;
    for (let link = first; link >= 0; link = links[link + 1]) {
      const at = links[link];
      const slot = news[at];
      if (isSurvey && (!held.has(slot) || held.isOwed(slot))) continue;
      const divisor = isAmple && news[at + 1] >= 0 ? this.relevance.divisorOf(slot, tick) : 0;
      const isOpen = divisor === 1 || (divisor > 1 && !isSameWindow(news[at + 2], this.#beat, slot, divisor));
      if (isOpen && !(hasHalted && held.halted.has(slot))) sink.sharedTrack(slot, news[at + 1]);
      else held.owe(slot);
    }
  }

  /** Sends what is due, or queues it. Returns whether the next frame must look at the baseline again. */
  #serve(baseline: Baseline, tick: number, isSurvey: boolean, isAmple: boolean): boolean {
    const { slot } = baseline;
    const replicas = this.#replicas;
    if (baseline.birth !== replicas.births[slot]) {
      // The slot may be another's by now, which must wait, since a frame never gives a slot two meanings.
      this.#mustSurvey = true;
      return this.#drop(baseline);
    }
    if (!this.#held.has(slot)) return this.#drop(baseline);
    if (!isSurvey && this.#mayWait(baseline)) return true;
    const replica = replicas.bySlot[slot]!;
    // Checked before a byte is written: this is what keeps a portal's far side, and a hidden entity, unseen.
    const isNews = replica !== baseline.replica || replica.state !== baseline.state;
    if (isNews && !this.relevance.admits(slot, tick, replicas.world.interest.exitMargin)) return this.#drop(baseline);
    baseline.divisor = this.relevance.divisorOf(slot, tick);
    const hasEvents = replica.events !== undefined || baseline.postponed !== undefined;
    const mustQueue =
      hasEvents ||
      (isAmple
        ? isNews && !this.#isSmall(baseline, replica)
        : isNews || this.#trackFor(baseline, replica.track, tick) !== undefined);
    if (!mustQueue || slot === this.relevance.pawnSlot) return this.#pay(baseline, replica, tick);
    (this.#queue ??= []).push(baseline);
    return true;
  }

  #isSmall(baseline: Baseline, replica: Replica): boolean {
    const { sink, stateNotes } = this.#observers;
    if (replica !== baseline.replica || 2 * sink.length > this.#allowanceBytes) return false;
    return stateNotes.of(baseline.slot, baseline.state, replica.state).length <= smallChangeBytes;
  }

  #pay(baseline: Baseline, replica: Replica, tick: number): boolean {
    baseline.starved = 0;
    if (replica !== baseline.replica) this.#writer.introduce(baseline, replica);
    const track = this.#trackFor(baseline, replica.track, tick);
    if (track) {
      this.#writer.steer(baseline, track);
      baseline.steeredAt = this.#beat;
    }
    this.#writer.update(baseline, replica, baseline.slot === this.relevance.pawnSlot);
    return replica.gone ? this.#drop(baseline) : this.#settle(baseline);
  }

  #mayWait({ isPatient, steeredAt, slot, divisor }: Baseline): boolean {
    return isPatient && isSameWindow(steeredAt, this.#beat, slot, divisor) && !this.#replicas.changes.of(slot)?.isMajor;
  }

  /** The track to send in this frame, if any. */
  #trackFor({ divisor, track: sent, steeredAt, slot }: Baseline, latest: Track, tick: number): Track | undefined {
    const isUrgent = divisor === 1 || latest.isResting;
    if (sent && !isUrgent && divisor > 0 && isSameWindow(steeredAt, this.#beat, slot, divisor)) return undefined;
    const track = divisor === 0 && !isUrgent ? haltedAt(sent ?? latest, tick) : latest;
    return sent && sameTrack(sent, track) ? undefined : track;
  }

  /** For a baseline that has had all that it may: it lasts to the end of its window, or for as long as it is halted. */
  #settle(baseline: Baseline): boolean {
    const { slot, divisor } = baseline;
    const { halted } = this.#held;
    baseline.isPatient = divisor > 1 && isSameWindow(baseline.steeredAt, this.#beat, slot, divisor);
    if (divisor === 0) halted.set(slot, baseline);
    else if (halted.size > 0) halted.delete(slot);
    if (baseline.isPatient || divisor === 0) baseline.keep();
    return baseline.isPatient;
  }

  /** Pays until the frame is full, the most relevant first. Waiting makes an entity more relevant, so none starves. */
  #ration(queue: Baseline[], tick: number): void {
    const allowanceBytes = this.#allowanceBytes;
    const { classes, bySlot } = this.#replicas;
    const { sink } = this.#observers;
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
      else if (!this.#pay(baseline, bySlot[baseline.slot]!, tick)) this.#held.close(baseline);
    }
  }

  #withhold(baseline: Baseline, tick: number): void {
    const { slot } = baseline;
    const { bySlot, births, world } = this.#replicas;
    const events = baseline.birth === births[slot] ? bySlot[slot]!.events : undefined;
    const isOwn = slot === this.relevance.pawnSlot;
    if (events && (isOwn || baseline.replica) && this.relevance.admits(slot, tick, world.interest.exitMargin))
      this.#writer.postpone(baseline, events, isOwn);
    baseline.starved++;
    baseline.isPatient = false;
    baseline.keep();
    if (!baseline.replica) this.backlog = Math.max(this.backlog, baseline.starved);
  }

  #drop(baseline: Baseline): false {
    const { slot, replica } = baseline;
    if (baseline.postponed) this.#writer.catchUp(baseline);
    if (replica) this.#writer.leave(slot);
    this.#held.remove(slot);
    return false;
  }
}
