import { limits } from '../base/limits.ts';
import type { Entity } from '../entity/entity.ts';
import { type Box, holds } from '../math/box.ts';
import type { Vec3 } from '../math/vector.ts';
import { quadrantAt, quadrantOf, quadrantsOf } from '../topology/quadtree.ts';
import type { LoadMap } from '../topology/rows.ts';
import { doorstepsOf } from '../topology/splits.ts';
import type { Uses } from './parts.ts';
import { staysInWhole } from './siblings.ts';

/** Handlers are timed on this share of the ticks, picked by the golden ratio so that no timer keeps in step with them. */
const sampledShare = 0.25;
/** The most that an awake entity is taken to cost in a tick outside its handlers, in ms. The rest would not go with it. */
const upkeepMs = { plain: 0.025, body: 0.1 };
/** A square is divided until it has less than this share of the load. */
const grain = 1 / 32;
/** With this share of the load in one spot, any border would run through it. */
const spotShare = 0.8;

interface Weight {
  readonly point: Vec3;
  readonly ms: number;
}

const sumOf = (weights: readonly Weight[]): number => weights.reduce((sum, { ms }) => sum + ms, 0);

function middleOf(weights: readonly Weight[], axis: number): number {
  let rest = sumOf(weights) / 2;
  return weights.toSorted((a, b) => a.point[axis] - b.point[axis]).find(({ ms }) => (rest -= ms) <= 0)!.point[axis];
}

/** Whether the load is nearly all in a spot that is smaller than the smallest piece. */
function isInOneSpot(weights: readonly Weight[]): boolean {
  const side = limits.minPieceMetres;
  const spot: Box = { center: [middleOf(weights, 0), 0, middleOf(weights, 2)], size: [side, Infinity, side] };
  return sumOf(weights.filter(({ point }) => holds(spot, point))) >= spotShare * sumOf(weights);
}

function mapOf(path: string, box: Box, weights: readonly Weight[], leastMs: number): LoadMap {
  const ms = sumOf(weights);
  const digits = ms > leastMs ? quadrantsOf(box) : [];
  if (digits.length === 0) return ms > 0 ? [[path, ms]] : [];
  const within = (digit: number): Weight[] => weights.filter(({ point }) => quadrantAt(box, point) === digit);
  return digits.flatMap((digit) => mapOf(path + digit, quadrantOf(box, digit), within(digit), leastMs));
}

/** Finds where on the ground a costly container's work is. */
export class LoadMapper {
  /** Whether handlers are being timed on this tick. */
  isSampling = false;
  #spent: Map<Entity, number> | undefined;
  #samples = 0;

  constructor(private readonly deps: Uses<'entities'>) {}

  beginStep(): void {
    if (!this.#spent) return;
    this.isSampling = (this.deps.clock.tick * 0.618_033_988_75) % 1 < sampledShare;
    if (this.isSampling) this.#samples++;
  }

  /** Handlers that its effects run are counted as its own. */
  time<T>(entity: Entity, run: () => T): T {
    const { ports } = this.deps;
    this.isSampling = false;
    const startedAt = ports.stopwatch();
    const result = run();
    this.#spent!.set(entity, (this.#spent!.get(entity) ?? 0) + ports.stopwatch() - startedAt);
    this.isSampling = true;
    return result;
  }

  /**
   * Where the part of `cost` is that could go to a piece, if it has been measuring. `isWanted` says whether to measure
   * until the next call.
   */
  take(cost: number, isWanted: boolean): LoadMap | undefined {
    const weights = isWanted && this.#samples > 0 ? this.#weigh(cost) : undefined;
    this.#spent = isWanted ? new Map() : undefined;
    this.isSampling = false;
    this.#samples = 0;
    if (!weights) return undefined;
    const { path, bounds } = this.deps.place;
    return weights.length === 0 || isInOneSpot(weights) ? [] : mapOf(path, bounds, weights, grain * sumOf(weights));
  }

  #weigh(cost: number): Weight[] {
    const { entities, world, place, positionOf } = this.deps;
    const spent = this.#spent!;
    const timedMs = [...spent.values()].reduce((sum, ms) => sum + ms, 0);
    const scale = Math.min(world.tickRate / this.#samples, cost / (timedMs || 1));
    const restMs = (cost - scale * timedMs) / Math.max(1, entities.awakeCount);
    const doorsteps = doorstepsOf(place);
    const weights: Weight[] = [];
    for (const entity of entities.byId.values()) {
      const mostMs = entity.awakeIndex < 0 ? 0 : upkeepMs[entity.kind.body ? 'body' : 'plain'] * world.tickRate;
      const ms = scale * (spent.get(entity) ?? 0) + Math.min(restMs, mostMs);
      if (ms <= 0 || staysInWhole(entity)) continue;
      const point = positionOf(entity);
      if (!doorsteps.some((box) => holds(box, point))) weights.push({ point, ms });
    }
    return weights;
  }
}
