import { type Footing, standing } from '../../entity/footing.ts';
import type { StaticBody, StaticSource } from '../../entity/static-index.ts';
import { type Box, touches } from '../../math/box.ts';
import { add, distance, lengthOf, scale, type Vec3, zero } from '../../math/vector.ts';
import type { Solid } from '../../schema/physics-spec.ts';
import { createHull, type Hull, maxSlopeRadians, skinMetres } from './hull.ts';
import { besideCrack, fromVector, Group, groups, rapier, type Rapier, toVector } from './rapier.ts';
import { type Ground, groundOf } from './static-ground.ts';
import { type Slide, slideAmong } from './static-slide.ts';
import type { Terrain } from './terrain.ts';

const maxRounds = 4;
/** How fast a character backs out of a static body that it is partly in. */
const recoverySpeed = 1.5;
/** Ground whose normal points up by more than this may be the tread of a stair. */
const levelCosine = 0.999;
const maxFallSpeed = 55;
/** Standing on the ground moves a character by less than this, and that must not count as motion. */
const stillMetres = 0.001;
/** Where a character feels for the ground, as parts of its width: under its middle first. */
const feet: readonly Vec3[] = [zero, besideCrack, [0.7, 0, 0], [-0.7, 0, 0], [0, 0, 0.7], [0, 0, -0.7]];
const down = { x: 0, y: -1, z: 0 };
const floors = groups(Group.character, Group.terrain | Group.block | Group.solid);
const rules = { skin: skinMetres, minUpness: Math.cos(maxSlopeRadians) };

/** Whether the ground under its middle is so gentle and even that it cannot reach the hull's rim. */
function isClear({ reach, sink }: Hull, ground: Ground, [x, y, z]: Vec3): boolean {
  if (y > stillMetres) return false;
  const gradient = Math.sqrt(Math.max(0, 1 / ground.upness ** 2 - 1));
  return reach * gradient <= sink && ground.metres <= gradient * Math.sqrt(x * x + z * z) + stillMetres;
}

/**
 * Moves characters. The server and a predicting client both use it, and so agree. A character's hull floats a step
 * above the ground, which is found by a ray: Rapier's shape casts are out by centimetres against a large floor, and
 * would make a walker stumble, but its rays are exact.
 */
export class CharacterController {
  readonly #kinematic: Rapier.KinematicCharacterController;
  readonly #hulls = new Map<Solid, Hull>();

  constructor(
    private readonly terrain: Terrain,
    private readonly dt: number,
    private readonly statics: StaticSource | undefined,
  ) {
    this.#kinematic = terrain.world.createCharacterController(skinMetres);
    this.#kinematic.setMaxSlopeClimbAngle(maxSlopeRadians);
    this.#kinematic.setMinSlopeSlideAngle(maxSlopeRadians);
  }

  /** One tick's movement from `position`, in the coordinates of the terrain's world. */
  walk(
    solid: Solid,
    position: Vec3,
    drive: Vec3,
    footing: Footing,
    isShutOut: boolean,
  ): { moved: Vec3; footing: Footing } {
    const { dt, terrain } = this;
    if (terrain.isClosedAt(add(terrain.origin, position)))
      return { moved: [drive[0] * dt, 0, drive[2] * dt], footing: standing };
    const hull = this.#hullOf(solid);
    const rise = Math.max(-maxFallSpeed, footing.rise - terrain.gravity * dt);
    const up = drive[1] + rise;
    const keepsGround = footing.grounded && up <= 0;
    const stoppedBy = groups(Group.character, Group.terrain | Group.solid | (isShutOut ? Group.aperture : 0));
    const wanted: Vec3 = [drive[0] * dt, keepsGround ? 0 : up * dt, drive[2] * dt];
    const near = this.#staticsNear(hull, position, lengthOf(wanted));
    let slide = this.#slide(hull, position, wanted, stoppedBy, near);
    if (keepsGround && slide.moved[1] > stillMetres && hull.rim.length > 0) {
      // It has brushed the slope, which Rapier does not do alike in every world. A step along the slope does not.
      const lift = slide.moved[1] + hull.legs / 2;
      const drop = this.#dropOnRim(hull, add(position, [wanted[0], lift, wanted[2]]), hull.legs, near, undefined);
      if (drop !== undefined) slide = this.#slide(hull, position, [wanted[0], lift - drop, wanted[2]], stoppedBy, near);
    }
    const { moved: slid } = slide;
    const isPropped = up <= 0 && slide.isPropped && slid[1] > -stillMetres;
    const isHeld = Math.hypot(drive[0] * dt - slid[0], drive[2] * dt - slid[2]) > stillMetres;
    const [at, slack] = [add(position, slid), keepsGround ? hull.legs : 0];
    const middle = this.#dropTo(hull, at, slack, isHeld, near);
    const drop =
      middle && isClear(hull, middle, slid) ? middle.metres : this.#dropOnRim(hull, at, slack, near, middle?.metres);
    if (drop === undefined || (up > 0 && drop >= 0)) {
      const hitCeiling = up > 0 && slid[1] < (up * dt) / 2;
      return { moved: slid, footing: isPropped ? standing : { rise: hitCeiling ? 0 : rise, grounded: false } };
    }
    const moved: Vec3 = [slid[0], slid[1] - drop, slid[2]];
    if (up > 0) return { moved, footing: { rise, grounded: false } };
    return { moved: Math.hypot(...moved) < stillMetres ? zero : moved, footing: standing };
  }

  #staticsNear({ half, legs }: Hull, position: Vec3, metres: number): StaticBody[] {
    if (!this.statics) return [];
    const margin = metres + 2 * skinMetres + recoverySpeed * this.dt;
    const size = scale(add(half, [margin, margin + 2 * legs, margin]), 2);
    return this.statics.within({ center: add(this.terrain.origin, position), size });
  }

  /** Slides along blocks in f64 and along everything else in Rapier, in turn, until Rapier accepts the result. */
  #slide(hull: Hull, [x, y, z]: Vec3, wanted: Vec3, stoppedBy: number, near: readonly StaticBody[]): Slide {
    const middle: Vec3 = [x, y + hull.legs / 2, z];
    hull.collider.setTranslation(toVector(middle));
    const from = add(this.terrain.origin, middle);
    const margin = lengthOf(wanted) + skinMetres;
    const box = { center: from, size: scale(hull.half, 2) };
    const around = this.terrain.blocksNear(box, margin);
    for (const body of near) if (touches(body.bounds, box, margin)) around.push(body);
    let slide: Slide = { moved: wanted, isPropped: false };
    for (let round = 0; round < maxRounds; round++) {
      // The floor that it walks on is out of its reach, and would cost more than all else.
      const lowest = from[1] - hull.half[1] - (slide.moved[1] === 0 ? skinMetres : margin);
      const bodies = around.filter(({ bounds }) => bounds.center[1] + bounds.size[1] / 2 >= lowest);
      const first =
        bodies.length > 0
          ? slideAmong(bodies, hull.rounded, from, slide.moved, rules, round === 0 ? recoverySpeed * this.dt : 0)
          : slide;
      this.#kinematic.computeColliderMovement(hull.collider, toVector(first.moved), undefined, stoppedBy);
      const moved = fromVector(this.#kinematic.computedMovement());
      slide = { moved, isPropped: slide.isPropped || first.isPropped || this.#kinematic.computedGrounded() };
      if (around.length === 0 || distance(moved, first.moved) < stillMetres) return slide;
    }
    return { ...slide, moved: zero };
  }

  /**
   * How far down it is to ground that can be stood on, if that is within `slack`. Below 0 for a step up. On stairs, the
   * second step can stop its hull before its middle is over the first, so there it stands on its highest foot.
   */
  #dropTo(
    { stature, width, legs }: Hull,
    [x, y, z]: Vec3,
    slack: number,
    isHeld: boolean,
    near: readonly StaticBody[],
  ): Ground | undefined {
    let tread: number | undefined;
    for (const foot of feet) {
      const hit = this.#groundUnder([x + foot[0] * width, y, z + foot[2] * width], stature + slack, near);
      if (!hit || hit.upness < rules.minUpness) continue;
      const [drop, isLevel] = [hit.metres - stature, hit.upness > levelCosine];
      if (tread !== undefined) tread = isLevel && drop < tread - skinMetres && drop > -legs - skinMetres ? drop : tread;
      else if (isLevel && slack > 0 && (isHeld || drop > skinMetres)) tread = drop;
      else return { metres: drop, upness: hit.upness };
    }
    return tread === undefined ? undefined : { metres: tread, upness: 1 };
  }

  /** A wide hull would be in the slope if its middle stood on it, and could not move. So its rim holds it up. */
  #dropOnRim(
    { stature, legs, rim, sink }: Hull,
    at: Vec3,
    slack: number,
    near: readonly StaticBody[],
    drop: number | undefined,
  ): number | undefined {
    for (const point of rim) {
      const hit = this.#groundUnder(add(at, point), stature - sink + slack, near);
      // What is level and higher than its legs is a ledge.
      if (!hit || hit.upness < rules.minUpness || (hit.upness > levelCosine && hit.metres < stature - legs)) continue;
      drop = Math.min(drop ?? Infinity, hit.metres - stature + sink);
    }
    return drop;
  }

  #groundUnder(from: Vec3, range: number, near: readonly StaticBody[]): Ground | undefined {
    const { world, origin } = this.terrain;
    const hit = world.castRayAndGetNormal(new rapier.Ray(toVector(from), down), range, true, undefined, floors);
    let ground = hit ? { metres: hit.timeOfImpact, upness: Math.abs(hit.normal.y) } : undefined;
    const start = add(origin, from);
    const ray: Box = { center: [start[0], start[1] - range / 2, start[2]], size: [0, range, 0] };
    for (const body of near)
      if (touches(body.bounds, ray, skinMetres)) ground = groundOf(body, start, ground?.metres ?? range) ?? ground;
    return ground;
  }

  #hullOf(solid: Solid): Hull {
    if (!this.#hulls.has(solid)) this.#hulls.set(solid, createHull(this.terrain.world, solid));
    return this.#hulls.get(solid)!;
  }
}
