import { Scene } from '../replication/scene.ts';
import type { Sighting } from '../replication/sighting.ts';
import { haltedAt, sameTrack, type Track } from '../replication/track.ts';
import type { Audience } from './audience.ts';
import { beatOf, isSameWindow } from './beat.ts';
import { type Debt, Holdings } from './holdings.ts';
import { Narrator } from './narrator.ts';
import { Outlook } from './outlook.ts';

/** Past this many new entities in a frame, a survey is cheaper than looking each one up. */
const maxArrivals = 32;
/** A generous guess, for telling whether all motion fits without ranking it. What is charged is the real size. */
const trackBytes = 10;
/** Changes of state up to this size go unranked, for as long as they leave half of the frame to the rest. */
const smallChangeBytes = 128;
/** How much further away an entity counts as, when the budget is short, by the index of its priority. */
const remoteness = [1, 0.25, 2, 4];

const byRank = (a: Debt, b: Debt): number => a.rank - b.rank;

/**
 * One client's share of the scene. Spawns, updates and despawns all come from comparing what it should hold with
 * what it was sent, so a frame can be skipped at any time and the next one makes up for it.
 */
export class View {
  readonly outlook: Outlook;
  /** For how many frames the client has been waiting to be told of some entity in view. */
  backlog = 0;
  readonly #audience: Audience;
  readonly #scene: Scene;
  readonly #held: Holdings;
  readonly #narrator: Narrator;
  readonly #left = (slot: number): void => this.#narrator.leave(slot);
  /** The debts that compete for what is left of this frame. */
  #queue: Debt[] | undefined;
  #mustSurvey = false;
  #beat = 0;
  #allowanceBytes = 0;

  constructor(audience: Audience, maySee: (sighting: Sighting) => boolean) {
    this.#audience = audience;
    this.#scene = audience.scene;
    this.#held = new Holdings(audience);
    this.#narrator = new Narrator(audience.sink, audience.stateNotes);
    this.outlook = new Outlook(audience.scene, this.#held, maySee);
  }

  /** How many entities the client holds. */
  get size(): number {
    return this.#narrator.count;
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
    const { arrivals } = this.#scene;
    const { debts } = this.#held;
    const isSurvey = wantsSurvey || this.#mustSurvey || arrivals.length > maxArrivals;
    this.#mustSurvey = false;
    this.#beat = beatOf(tick);
    this.#allowanceBytes = allowanceBytes;
    if (isSurvey) this.outlook.survey(tick, this.#left);
    else for (let index = 0; index < arrivals.length; index++) this.outlook.consider(arrivals[index], tick);

    const first = this.#audience.take(this.#held.number);
    const isAmple = this.#mostBytes(first) <= allowanceBytes;
    this.#passOn(first, tick, isSurvey, isAmple);
    this.backlog = 0;
    if (debts.length === 0) return;
    for (let index = 0; index < debts.length; index++) {
      if (!this.#serve(debts[index], tick, isSurvey, isAmple)) this.#held.close(debts[index]);
    }
    if (this.#queue) this.#ration(this.#queue, tick);
    let kept = 0;
    for (let index = 0; index < debts.length; index++) {
      if (this.#held.isOwed(debts[index].slot)) debts[kept++] = debts[index];
    }
    // Setting the length gives back the room that a login or a teleport needed, and popping keeps it.
    if (debts.length > kept + 128) debts.length = kept;
    while (debts.length > kept) debts.pop();
    // Slots that rise take the fewest bytes.
    if (isSurvey && kept > 1) debts.sort((a, b) => a.slot - b.slot);
  }

  /** In place of `write`, when nothing can be sent. Unlike a frame that is just skipped, it loses no events. */
  hold(tick: number): void {
    const { links, news } = this.#audience;
    const held = this.#held;
    if (this.outlook.pawnSlot >= 0) this.outlook.consider(this.outlook.pawnSlot, tick);
    for (let link = this.#audience.take(held.number); link >= 0; link = links[link + 1]) held.owe(news[links[link]]);
    for (const debt of held.debts) this.#withhold(debt, tick);
  }

  close(): void {
    this.#held.leave();
  }

  #mostBytes(first: number): number {
    const { links } = this.#audience;
    let bytes = trackBytes * this.#held.debts.length;
    for (let link = first; link >= 0; link = links[link + 1]) bytes += trackBytes;
    return bytes;
  }

  /** Sends the plain turns of entities that the client is up to date with, which are most of any frame. */
  #passOn(first: number, tick: number, isSurvey: boolean, isAmple: boolean): void {
    const held = this.#held;
    const { links, news, sink } = this.#audience;
    const hasHalted = held.halted.size > 0;
    for (let link = first; link >= 0; link = links[link + 1]) {
      const at = links[link];
      const slot = news[at];
      if (isSurvey && (!held.has(slot) || held.isOwed(slot))) continue;
      const divisor = isAmple && news[at + 1] >= 0 ? this.outlook.divisorOf(slot, tick) : 0;
      const isOpen = divisor === 1 || (divisor > 1 && !isSameWindow(news[at + 2], this.#beat, slot, divisor));
      if (isOpen && !(hasHalted && held.halted.has(slot))) sink.sharedTrack(slot, news[at + 1]);
      else held.owe(slot);
    }
  }

  /** Sends what is due, or queues it. Returns whether the next frame must look at the debt again. */
  #serve(debt: Debt, tick: number, isSurvey: boolean, isAmple: boolean): boolean {
    const { slot } = debt;
    const scene = this.#scene;
    if (debt.birth !== scene.births[slot]) {
      // The slot may be another's by now, which must wait, since a frame never gives a slot two meanings.
      this.#mustSurvey = true;
      return this.#drop(debt);
    }
    if (!this.#held.has(slot)) return this.#drop(debt);
    if (!isSurvey && this.#mayWait(debt)) return true;
    const sighting = scene.bySlot[slot]!;
    // Checked before a byte is written: this is what keeps a portal's far side, and a hidden entity, unseen.
    const isNews = sighting !== debt.sighting || sighting.state !== debt.state;
    if (isNews && !this.outlook.admits(slot, tick, scene.world.interest.exitMargin)) return this.#drop(debt);
    debt.divisor = this.outlook.divisorOf(slot, tick);
    const hasEvents = sighting.events !== undefined || debt.postponed !== undefined;
    const mustQueue =
      hasEvents ||
      (isAmple
        ? isNews && !this.#isSmall(debt, sighting)
        : isNews || this.#trackFor(debt, sighting.track, tick) !== undefined);
    if (!mustQueue || slot === this.outlook.pawnSlot) return this.#pay(debt, sighting, tick);
    (this.#queue ??= []).push(debt);
    return true;
  }

  #isSmall(debt: Debt, sighting: Sighting): boolean {
    const { sink, stateNotes } = this.#audience;
    if (sighting !== debt.sighting || 2 * sink.length > this.#allowanceBytes) return false;
    return stateNotes.of(debt.slot, debt.state, sighting.state).length <= smallChangeBytes;
  }

  #pay(debt: Debt, sighting: Sighting, tick: number): boolean {
    debt.starved = 0;
    if (sighting !== debt.sighting) this.#narrator.introduce(debt, sighting);
    const track = this.#trackFor(debt, sighting.track, tick);
    if (track) {
      this.#narrator.steer(debt, track);
      debt.steeredAt = this.#beat;
    }
    this.#narrator.update(debt, sighting, debt.slot === this.outlook.pawnSlot);
    return sighting.gone ? this.#drop(debt) : this.#settle(debt);
  }

  #mayWait({ isPatient, steeredAt, slot, divisor }: Debt): boolean {
    return isPatient && isSameWindow(steeredAt, this.#beat, slot, divisor) && !this.#scene.changes.of(slot)?.isMajor;
  }

  /** The track to send in this frame, if any. */
  #trackFor({ divisor, track: sent, steeredAt, slot }: Debt, latest: Track, tick: number): Track | undefined {
    const isUrgent = divisor === 1 || latest.isResting;
    if (sent && !isUrgent && divisor > 0 && isSameWindow(steeredAt, this.#beat, slot, divisor)) return undefined;
    const track = divisor === 0 && !isUrgent ? haltedAt(sent ?? latest, tick) : latest;
    return sent && sameTrack(sent, track) ? undefined : track;
  }

  /** For a debt that has had all that it may: it lasts to the end of its window, or for as long as it is halted. */
  #settle(debt: Debt): boolean {
    const { slot, divisor } = debt;
    const { halted } = this.#held;
    debt.isPatient = divisor > 1 && isSameWindow(debt.steeredAt, this.#beat, slot, divisor);
    if (divisor === 0) halted.set(slot, debt);
    else if (halted.size > 0) halted.delete(slot);
    if (debt.isPatient || divisor === 0) debt.keep();
    return debt.isPatient;
  }

  /** Pays until the frame is full, the most relevant first. Waiting makes an entity more relevant, so none starves. */
  #ration(queue: Debt[], tick: number): void {
    const allowanceBytes = this.#allowanceBytes;
    const { classes, bySlot } = this.#scene;
    const { sink } = this.#audience;
    this.#queue = undefined;
    if (queue.length > 1 && sink.length < allowanceBytes) {
      for (const debt of queue) {
        const away = Math.min(1e9, this.outlook.distanceTo(debt.slot, tick));
        debt.rank = ((1 + away) * remoteness[classes[debt.slot] % Scene.special]) / (1 + debt.starved);
      }
      queue.sort(byRank);
    }
    for (const debt of queue) {
      if (sink.length >= allowanceBytes) this.#withhold(debt, tick);
      else if (!this.#pay(debt, bySlot[debt.slot]!, tick)) this.#held.close(debt);
    }
  }

  #withhold(debt: Debt, tick: number): void {
    const { slot } = debt;
    const { bySlot, births, world } = this.#scene;
    const events = debt.birth === births[slot] ? bySlot[slot]!.events : undefined;
    const isOwn = slot === this.outlook.pawnSlot;
    if (events && (isOwn || debt.sighting) && this.outlook.admits(slot, tick, world.interest.exitMargin))
      this.#narrator.postpone(debt, events, isOwn);
    debt.starved++;
    debt.isPatient = false;
    debt.keep();
    if (!debt.sighting) this.backlog = Math.max(this.backlog, debt.starved);
  }

  #drop(debt: Debt): false {
    const { slot, sighting } = debt;
    if (debt.postponed) this.#narrator.catchUp(debt);
    if (sighting) this.#narrator.leave(slot);
    this.#held.remove(slot);
    return false;
  }
}
