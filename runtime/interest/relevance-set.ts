import { grown } from '../base/grown.ts';
import { distanceToBox, touches } from '../math/box.ts';
import { ReplicaStore } from '../replication/replica-store.ts';
import type { Replica } from '../replication/replica.ts';
import type { WorldModel } from '../schema/model.ts';
import { divisorAt, priorities, type Tiers, tiersOf } from '../schema/relevance.ts';
import type { KnownSet } from './known-set.ts';
import type { Reach } from './reach.ts';
import { rangeOf, type Viewpoint } from './viewpoint.ts';

const divisorsOf = ({ nearDivisor, midDivisor, farDivisor }: Tiers): number[] => [nearDivisor, midDivisor, farDivisor];
const maskOf = (tiers: readonly Tiers[], test: (divisors: number[]) => boolean): number =>
  tiers.reduce((mask, row, index) => mask | (Number(test(divisorsOf(row))) << index), 0);

/** A bit for each priority that gets every update at any distance. */
export const fullRatePriorities = (interest: WorldModel['interest']): number =>
  maskOf(
    priorities.map((priority) => tiersOf(priority, interest)),
    (divisors) => divisors.every((divisor) => divisor === 1),
  );

// By slot, the mark of the last survey that found it in range. Surveys run one at a time, so all clients share this.
let surveyed = new Uint8Array(0);
let surveyMark = 0;

/** Which entities one client should hold, and how often it should hear of their motion. */
export class RelevanceSet {
  viewpoints: readonly Viewpoint[] = [];
  pawnSlot = -1;
  /** What the pawn rides in. Its client predicts from it, so it comes as promptly as the pawn. */
  carrierSlot = -1;
  /** The ids of the entities that the client holds wherever they are, whatever their kind's rule says. */
  watched: ReadonlySet<string> = new Set();
  /** Where a predicted pawn may soon be. The client holds the static bodies in it, however short its view. */
  reach: Reach | undefined;
  readonly #tiers: readonly Tiers[];
  readonly #fullRate: number;
  /** A bit for each priority whose divisor is never 0. */
  readonly #neverHalted: number;

  constructor(
    private readonly replicas: ReplicaStore,
    private readonly known: KnownSet,
    private readonly maySee: (replica: Replica) => boolean,
  ) {
    this.#tiers = priorities.map((priority) => tiersOf(priority, replicas.world.interest));
    this.#fullRate = fullRatePriorities(replicas.world.interest);
    this.#neverHalted = maskOf(this.#tiers, (divisors) => !divisors.includes(0));
  }

  /** Finds the entities in view. Calls `left` for each that left, unless it has a baseline, which the View drops. */
  survey(tick: number, left: (slot: number) => void): void {
    const replicas = this.replicas;
    const before = this.known.length;
    replicas.index(tick);
    surveyed = grown(surveyed, replicas.bySlot.length);
    surveyMark = (surveyMark % 255) + 1;
    if (surveyMark === 1) surveyed.fill(0);
    // Newcomers first, so that none can both leave and enter in one frame.
    for (const viewpoint of this.viewpoints) this.#search(viewpoint, tick);
    if (replicas.farSeen.size > 0) for (const { slot } of replicas.farSeen) this.consider(slot, tick);
    for (const id of this.watched) {
      const replica = replicas.find(id);
      if (replica) this.consider(replica.slot, tick);
    }
    const { reach } = this;
    for (const { id } of reach ? replicas.statics.in(reach.scopeKey).within(reach.box) : [])
      this.consider(replicas.find(id)!.slot, tick);
    if (this.carrierSlot >= 0) this.consider(this.carrierSlot, tick);
    if (this.pawnSlot >= 0) this.consider(this.pawnSlot, tick);
    this.#review(before, tick, left);
  }

  consider(slot: number, tick: number): void {
    if (!this.known.has(slot) && this.admits(slot, tick, 0)) this.known.add(slot);
  }

  /** Whether the client may hold the entity: by the view radius, or what overrides it. */
  admits(slot: number, tick: number, margin: number): boolean {
    if (slot === this.pawnSlot || this.#isWatched(slot)) return true;
    const { replicas, viewpoints } = this;
    if (slot === this.carrierSlot) return this.maySee(replicas.bySlot[slot]!);
    if (replicas.classes[slot] < ReplicaStore.special)
      return rangeOf(replicas, viewpoints, slot, tick, margin) < Infinity || this.#gapTo(slot) < Infinity;
    const replica = replicas.bySlot[slot];
    if (!replica) return false;
    const { alwaysRelevant, viewRadius } = replica.kind;
    const isInRange =
      viewRadius === undefined
        ? rangeOf(replicas, viewpoints, slot, tick, margin) < Infinity
        : this.isWithin(slot, tick, viewRadius + margin);
    const isAlwaysRelevant = alwaysRelevant && viewpoints[0]?.layer === replicas.layers[slot];
    return (isInRange || isAlwaysRelevant || this.#gapTo(slot) < Infinity) && this.maySee(replica);
  }

  isOwn(slot: number): boolean {
    return slot === this.pawnSlot || slot === this.carrierSlot;
  }

  /** Whether the entity is this near to a place that the client sees from. */
  isWithin(slot: number, tick: number, radius: number): boolean {
    const away = this.#rangeTo(slot, tick);
    return away <= radius && away < Infinity;
  }

  /** For ranking. A watched entity counts as no further than the edge of the view, or a busy view would starve it. */
  distanceTo(slot: number, tick: number): number {
    const away = Math.min(this.#rangeTo(slot, tick), this.#gapTo(slot));
    return this.#isWatched(slot) ? Math.min(away, this.replicas.world.interest.viewRadius) : away;
  }

  divisorOf(slot: number, tick: number): number {
    const priority = this.replicas.classes[slot] % ReplicaStore.special;
    if ((this.#fullRate >> priority) & 1 || this.isOwn(slot)) return 1;
    const divisor = divisorAt(this.#tiers[priority], this.#rangeTo(slot, tick));
    // A watched entity is never halted: it moves at least once a second.
    return divisor === 0 && this.#isWatched(slot) ? this.replicas.world.tickRate : divisor;
  }

  #rangeTo(slot: number, tick: number): number {
    return slot === this.pawnSlot ? 0 : rangeOf(this.replicas, this.viewpoints, slot, tick, Infinity);
  }

  /** From the pawn to a static body that is within its reach, or else Infinity. */
  #gapTo(slot: number): number {
    const { reach, replicas } = this;
    const replica = reach && replicas.bySlot[slot];
    if (replica?.kind.body?.type !== 'static' || replica.place.scopeKey !== reach!.scopeKey) return Infinity;
    const bounds = replicas.statics.get(replica.id)?.bounds;
    return bounds && touches(bounds, reach!.box, 0) ? distanceToBox(bounds, reach!.box.center) : Infinity;
  }

  #isWatched(slot: number): boolean {
    return this.watched.size > 0 && this.watched.has(this.replicas.bySlot[slot]?.id ?? '');
  }

  /** Adds the entities that came into view, and marks the known ones still in range, for `#review` to skip. */
  #search({ layer, center, radius, contains }: Viewpoint, tick: number): void {
    const { cells, world } = this.replicas;
    const { row, bit } = this.known;
    const { held } = row;
    const { points, labels, runs } = cells;
    const centerX = center[0];
    const centerY = center[1];
    const centerZ = center[2];
    const reach = contains ? radius : radius + world.interest.exitMargin;
    const length = cells.search(layer, centerX, centerZ, reach);
    const marks = surveyed;
    const mark = contains ? 0 : surveyMark;
    for (let run = 0; run < length; run += 2) {
      for (let at = runs[run], end = runs[run + 1]; at < end; at++) {
        const x = points[3 * at] - centerX;
        const y = contains ? 0 : points[3 * at + 1] - centerY;
        const z = points[3 * at + 2] - centerZ;
        const squared = x * x + y * y + z * z;
        if (squared > reach * reach || labels[2 * at + 1] !== layer) continue;
        const slot = labels[2 * at];
        if (!(held[slot] & bit)) {
          if (squared <= radius * radius) this.consider(slot, tick);
        } else if (mark > 0) {
          marks[slot] = mark;
        }
      }
    }
  }

  /** Removes those of the first `count` known entities that are out of view. */
  #review(count: number, tick: number, left: (slot: number) => void): void {
    const known = this.known;
    const { classes, world } = this.replicas;
    const { slots } = known;
    const marks = surveyed;
    const mark = surveyMark;
    const plainClasses = this.#neverHalted;
    for (let index = count - 1; index >= 0; index--) {
      const slot = slots[index];
      if (marks[slot] === mark && (plainClasses >> classes[slot]) & 1) continue;
      if (!this.admits(slot, tick, world.interest.exitMargin)) {
        known.removeAt(index);
        if (!known.isBehind(slot)) left(slot);
      } else if ((this.divisorOf(slot, tick) === 0) !== known.halted.has(slot)) {
        // It has moved into or out of the band with divisor 0, so the client's track must halt or restart.
        known.markBehind(slot);
      }
    }
  }
}
