import { airborne, type Footing } from '../../runtime/entity/footing.ts';
import { checkRotation, checkVelocity } from '../../runtime/math/check.ts';
import { carry, outOfFrame, turnOf } from '../../runtime/math/frame.ts';
import { add, multiply, normalise, type Quat, rotate, scale, type Vec3 } from '../../runtime/math/vector.ts';
import { withinInterior } from '../../runtime/schema/interior.ts';
import type { Body, WorldModel } from '../../runtime/schema/model.ts';
import type { Crossing } from '../../runtime/schema/portal-link.ts';
import { meetFaces, type Reach, stopAt } from '../../runtime/topology/face-sweep.ts';
import { safely } from '../listeners.ts';
import type { Door } from './doors.ts';
import type { StaticColliders } from './static-colliders.ts';
import type { Subject } from './subject.ts';

/** The pawn at the end of a tick, in the frame of its scope. */
export interface Moment {
  readonly scopeKey: string;
  readonly position: Vec3;
  readonly rotation: Quat;
  /** As `move` last set it, and as it turned out. */
  readonly drive: Vec3;
  readonly velocity: Vec3;
  readonly footing: Footing;
  readonly sweepFrom?: Vec3;
  /** If it came through a portal in this tick. */
  readonly crossing?: Crossing;
}

export function carried(moment: Moment, crossing: Crossing): Moment {
  const turn = turnOf(crossing.passage);
  return {
    scopeKey: crossing.to,
    position: carry(crossing.passage, moment.position),
    rotation: normalise(multiply(turn, moment.rotation)),
    drive: rotate(turn, moment.drive),
    velocity: rotate(turn, moment.velocity),
    footing: moment.footing,
  };
}

/** Does to the subject in one tick what its container does: `move`, geometry, static bodies, a deck's edges and portals. */
export class Stepper {
  doors: readonly Door[] = [];
  readonly #dt: number;
  /** Only in a world that predicts a character. */
  readonly colliders: StaticColliders | undefined;

  constructor(world: WorldModel, colliders: StaticColliders | undefined) {
    this.colliders = colliders;
    this.#dt = 1 / world.tickRate;
  }

  step(before: Moment, input: unknown, subject: Subject): Moment {
    const { kind, deck } = subject;
    const isCharacter = kind.body?.type === 'character';
    const steered = this.#steer(isCharacter || deck ? before : { ...before, drive: before.velocity }, input, subject);
    if (deck) {
      const position = withinInterior(deck.kind, add(before.position, scale(steered.drive, this.#dt)));
      return { ...steered, position, velocity: steered.drive };
    }
    const doors = this.doors.filter(({ scopeKey }) => scopeKey === before.scopeKey);
    const { moved, footing } = isCharacter
      ? this.colliders!.walk(kind.body!.solid, steered, doors)
      : { moved: scale(steered.drive, this.#dt), footing: airborne };
    const { scopeKey, rotation, drive } = steered;
    const velocity = isCharacter ? scale(moved, 1 / this.#dt) : drive;
    const after: Moment = { scopeKey, rotation, drive, footing, position: add(before.position, moved), velocity };
    if (doors.length === 0) return after;

    const start = before.sweepFrom ?? before.position;
    const met = meetFaces(doors, start, after.position, moved, ([reach]) => ({ reach, through: reach.face.crossing }));
    if (!met) return after;
    return met.through ? through(after, met.reach, met.resweep) : { ...after, ...stopAt(met.reach, after.velocity) };
  }

  free(): void {
    this.colliders?.free();
  }

  /** A `move` that throws has done nothing, as on the server. */
  #steer(before: Moment, input: unknown, { kind, state, deck }: Subject): Moment {
    let { footing } = before;
    let steered = before;
    const body: Body = {
      scopeKey: (deck ?? before).scopeKey,
      position: deck ? outOfFrame(deck, before.position) : before.position,
      velocity: before.drive,
      rotation: before.rotation,
      get grounded() {
        return footing.grounded;
      },
      jump(rise) {
        if (footing.grounded) footing = { rise, grounded: false };
      },
    };
    safely(() => {
      if (input !== undefined) kind.move?.(body, input, state, this.#dt);
      steered = {
        ...before,
        footing,
        drive: checkVelocity(body.velocity, 'velocity'),
        rotation: checkRotation(body.rotation, 'rotation'),
      };
    });
    return steered;
  }
}

function through(moment: Moment, { face, at }: Reach<Door>, resweep: boolean): Moment {
  const crossing = face.crossing!;
  const sweepFrom = resweep ? outOfFrame(crossing.passage.to, at) : undefined;
  return { ...carried(moment, crossing), crossing, sweepFrom };
}
