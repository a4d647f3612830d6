import type { Entity } from '../../entity/entity.ts';
import { distance, lengthOf, subtract } from '../../math/vector.ts';
import { fromVector } from './rapier.ts';
import type { Presence } from './tile.ts';

/** A body that goes further or faster than this is on its way somewhere. */
const settling = { metres: 0.01, metresPerSecond: 0.3, seconds: 3 };

/**
 * A body that was asleep is awake to Rapier when it is loaded or handed over, so that it falls if its support has gone.
 * While it only settles, its entity sleeps on. Otherwise it would load the containers around, whose bodies would too.
 */
export class SettlingBodies {
  /** Each with the steps that it has left. */
  readonly #bodies = new Map<Entity, number>();

  constructor(private readonly tickRate: number) {}

  has(entity: Entity): boolean {
    return this.#bodies.size > 0 && this.#bodies.has(entity);
  }

  add(entity: Entity): void {
    if (entity.kind.body!.type === 'dynamic' && !entity.unplaced && isAtRest(entity))
      this.#bodies.set(entity, settling.seconds * this.tickRate);
  }

  forget(entity: Entity): void {
    this.#bodies.delete(entity);
  }

  /** For a body whose entity may have been written to. */
  review(entity: Entity): void {
    if (this.has(entity) && (entity.isActive || !isAtRest(entity))) this.forget(entity);
  }

  /** For one that Rapier has just stepped. Returns whether it is still only settling. */
  step(entity: Entity, { body, tile }: Presence): boolean {
    const left = this.#bodies.get(entity)! - 1;
    const isSettling =
      left > 0 &&
      distance(fromVector(body.translation()), subtract(entity.position, tile.origin)) < settling.metres &&
      lengthOf(fromVector(body.linvel())) < settling.metresPerSecond &&
      lengthOf(fromVector(body.angvel())) < 1;
    if (isSettling) this.#bodies.set(entity, left);
    else this.forget(entity);
    return isSettling;
  }
}

const isAtRest = ({ isMoving, spin }: Entity): boolean => !isMoving && (!spin || lengthOf(spin) === 0);
