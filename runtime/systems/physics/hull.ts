import { subtract, type Vec3 } from '../../math/vector.ts';
import type { Solid } from '../../schema/physics-spec.ts';
import { rapier, type Rapier } from './rapier.ts';
import type { Rounded } from './static-slide.ts';

/** The gap that a character keeps from what it touches. */
export const skinMetres = 0.02;
export const maxSlopeRadians = (50 * Math.PI) / 180;
const stepHeight = 0.35;
/** How much of its legs the slope under a hull's rim may take up. */
const sinkShare = 0.75;
const rimPoints = 8;

/** The highest step that a character of this shape climbs. */
export const legsOf = ({ half, radius }: Solid): number => Math.min(stepHeight, (half[1] + radius) / 2);

/** A character's shape without its legs. */
export interface Hull {
  readonly collider: Rapier.Collider;
  /** The same, for blocks, and the half extents of its bounds. */
  readonly rounded: Rounded;
  readonly half: Vec3;
  readonly legs: number;
  /** From the character's centre to the ground that it stands on. */
  readonly stature: number;
  readonly width: number;
  /** Where a slope would first touch it, from its centre and level with that. None if no slope that it climbs can. */
  readonly rim: readonly Vec3[];
  /** How far out the rim is, and by how much the ground may be higher there than where it stands. */
  readonly reach: number;
  readonly sink: number;
}

/** A capsule as it is, and a box or a cylinder with its edges rounded. */
function roundedOf(extents: Vec3, isRound: boolean, isCapsule: boolean): Rounded {
  const rounding = isCapsule ? extents[0] : Math.min(...extents) / 2;
  return { half: subtract(extents, [rounding, rounding, rounding]), isRound, rounding };
}

function rimOf({ half, radius }: Solid, isCapsule: boolean, legs: number): Pick<Hull, 'rim' | 'reach' | 'sink'> {
  const reach = isCapsule ? radius * Math.SQRT1_2 : radius || Math.hypot(half[0], half[2]);
  const sink = sinkShare * legs + (isCapsule ? radius - reach : 0);
  if (reach * Math.tan(maxSlopeRadians) <= sink) return { rim: [], reach, sink };
  const rim = Array.from({ length: rimPoints }, (_, index): Vec3 => {
    const [x, z] = [Math.cos, Math.sin].map((part) => part((2 * Math.PI * index) / rimPoints));
    return radius > 0 ? [x * reach, 0, z * reach] : [Math.round(x) * half[0], 0, Math.round(z) * half[2]];
  });
  return { rim, reach, sink };
}

export function createHull(world: Rapier.World, solid: Solid): Hull {
  const { half, radius } = solid;
  const legs = legsOf(solid);
  const trunk = half[1] - legs / 2;
  const isCapsule = radius > 0 && trunk > 0;
  const shapes = rapier.ColliderDesc;
  const round = (): Rapier.ColliderDesc =>
    isCapsule ? shapes.capsule(trunk, radius) : shapes.cylinder(trunk + radius, radius);
  const shape = radius === 0 ? shapes.cuboid(half[0], trunk, half[2]) : round();
  const extents: Vec3 = [half[0] + radius, trunk + radius, half[2] + radius];
  return {
    collider: world.createCollider(shape.setCollisionGroups(0).setEnabled(false)),
    rounded: roundedOf(extents, radius > 0, isCapsule),
    half: extents,
    legs,
    stature: half[1] + radius + skinMetres,
    width: Math.min(half[0], half[2]) + radius,
    ...rimOf(solid, isCapsule, legs),
  };
}
