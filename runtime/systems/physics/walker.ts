import type { Footing } from '../../entity/footing.ts';
import { add, type Vec3, zero } from '../../math/vector.ts';
import type { Solid } from '../../schema/physics-spec.ts';
import { fromVector, Group, groups, rapier, type Rapier, toVector } from './rapier.ts';

/** The gap that a character keeps from what it touches. */
export const skinMetres = 0.02;
const stepHeight = 0.35;
export const maxSlopeRadians = (50 * Math.PI) / 180;
/** Ground whose normal points up by more than this may be the tread of a stair. */
const levelCosine = 0.999;
const maxFallSpeed = 55;
/** Standing on the ground moves a character by less than this, and that must not count as motion. */
const stillMetres = 0.001;
/** Where a character feels for the ground, as parts of its width: under its middle first. */
const feet: readonly Vec3[] = [zero, [0.7, 0, 0], [-0.7, 0, 0], [0, 0, 0.7], [0, 0, -0.7]];
const down = { x: 0, y: -1, z: 0 };
const standing: Footing = { rise: 0, grounded: true };

/** The highest step that a character of this shape climbs. */
export const legsOf = ({ half, radius }: Solid): number => Math.min(stepHeight, (half[1] + radius) / 2);

/** A character's shape without its legs. */
interface Hull {
  readonly collider: Rapier.Collider;
  readonly legs: number;
  /** From the character's centre to the ground that it stands on. */
  readonly stature: number;
  readonly width: number;
}

/**
 * Moves characters. The server and a predicting client both use it, and so agree. A character's hull floats a step
 * above the ground, which is found by a ray: Rapier's shape casts are out by centimetres against a large floor, and
 * would make a walker stumble, but its rays are exact.
 */
export class Walker {
  readonly #controller: Rapier.KinematicCharacterController;
  readonly #hulls = new Map<Solid, Hull>();

  constructor(
    private readonly world: Rapier.World,
    private readonly gravity: number,
    private readonly dt: number,
  ) {
    this.#controller = world.createCharacterController(skinMetres);
    this.#controller.setMaxSlopeClimbAngle(maxSlopeRadians);
    this.#controller.setMinSlopeSlideAngle(maxSlopeRadians);
  }

  /** One tick's movement from `position`, in the world's coordinates. */
  walk(
    solid: Solid,
    position: Vec3,
    drive: Vec3,
    footing: Footing,
    isShutOut: boolean,
  ): { moved: Vec3; footing: Footing } {
    const dt = this.dt;
    const hull = this.#hullOf(solid);
    const rise = Math.max(-maxFallSpeed, footing.rise - this.gravity * dt);
    const up = drive[1] + rise;
    const keepsGround = footing.grounded && up <= 0;
    const stoppedBy = groups(Group.character, Group.terrain | Group.solid | (isShutOut ? Group.aperture : 0));
    const slid = this.#slide(hull, position, [drive[0] * dt, keepsGround ? 0 : up * dt, drive[2] * dt], stoppedBy);
    const isPropped = up <= 0 && this.#controller.computedGrounded() && slid[1] > -stillMetres;
    const isHeld = Math.hypot(drive[0] * dt - slid[0], drive[2] * dt - slid[2]) > stillMetres;
    const drop = this.#dropTo(hull, add(position, slid), keepsGround ? hull.legs : 0, isHeld);
    if (drop === undefined || (up > 0 && drop >= 0)) {
      const hitCeiling = up > 0 && slid[1] < (up * dt) / 2;
      return { moved: slid, footing: isPropped ? standing : { rise: hitCeiling ? 0 : rise, grounded: false } };
    }
    const moved: Vec3 = [slid[0], slid[1] - drop, slid[2]];
    if (up > 0) return { moved, footing: { rise, grounded: false } };
    return { moved: Math.hypot(...moved) < stillMetres ? zero : moved, footing: standing };
  }

  #slide({ collider, legs }: Hull, [x, y, z]: Vec3, wanted: Vec3, stoppedBy: number): Vec3 {
    collider.setTranslation({ x, y: y + legs / 2, z });
    this.#controller.computeColliderMovement(collider, toVector(wanted), undefined, stoppedBy);
    return fromVector(this.#controller.computedMovement());
  }

  /**
   * How far down it is to ground that can be stood on, if that is within `slack`. Below 0 for a step up. On stairs, the
   * second step can stop its hull before its middle is over the first, so there it stands on its highest foot.
   */
  #dropTo({ stature, width, legs }: Hull, [x, y, z]: Vec3, slack: number, isHeld: boolean): number | undefined {
    const ground = groups(Group.character, Group.terrain | Group.solid);
    let tread: number | undefined;
    for (const foot of feet) {
      const ray = new rapier.Ray({ x: x + foot[0] * width, y, z: z + foot[2] * width }, down);
      const hit = this.world.castRayAndGetNormal(ray, stature + slack, true, undefined, ground);
      if (!hit || Math.abs(hit.normal.y) < Math.cos(maxSlopeRadians)) continue;
      const [drop, isLevel] = [hit.timeOfImpact - stature, Math.abs(hit.normal.y) > levelCosine];
      if (tread !== undefined) tread = isLevel && drop < tread - skinMetres && drop > -legs - skinMetres ? drop : tread;
      else if (isLevel && slack > 0 && (isHeld || drop > skinMetres)) tread = drop;
      else return drop;
    }
    return tread;
  }

  #hullOf(solid: Solid): Hull {
    let hull = this.#hulls.get(solid);
    if (hull) return hull;
    const { half, radius } = solid;
    const legs = legsOf(solid);
    const trunk = half[1] - legs / 2;
    const shapes = rapier.ColliderDesc;
    const round = (): Rapier.ColliderDesc =>
      trunk > 0 ? shapes.capsule(trunk, radius) : shapes.cylinder(trunk + radius, radius);
    const shape = radius === 0 ? shapes.cuboid(half[0], trunk, half[2]) : round();
    const collider = this.world.createCollider(shape.setCollisionGroups(0).setEnabled(false));
    hull = { collider, legs, stature: half[1] + radius + skinMetres, width: Math.min(half[0], half[2]) + radius };
    this.#hulls.set(solid, hull);
    return hull;
  }
}
