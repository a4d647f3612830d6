import { type Entity, poseLength } from '../entity/entity.ts';
import { rotationIn, velocityIn } from '../entity/record.ts';

/** What an entity's motion was before a handler steered it. */
export class MotionUndo {
  readonly #pose = new Float64Array(poseLength);
  #rest: Pick<Entity, 'drive' | 'spin' | 'footing' | 'seat'> | undefined;

  save(entity: Entity, poses: Float64Array): void {
    for (let index = 3; index < poseLength; index++) this.#pose[index] = poses[entity.slot * poseLength + index];
    const { drive, spin, footing, seat } = entity;
    this.#rest = entity.kind.body || seat ? { drive, spin, footing, seat } : undefined;
  }

  /** Whether something has changed that the journal's packed poses do not have. */
  hasNewIntent({ drive, seat }: Entity): boolean {
    return this.#rest !== undefined && (drive !== this.#rest.drive || seat !== this.#rest.seat);
  }

  restore(entity: Entity): void {
    Object.assign(entity, { velocity: velocityIn(this.#pose), rotation: rotationIn(this.#pose) }, this.#rest);
  }
}
