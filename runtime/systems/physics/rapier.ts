import type * as Rapier from '@dimforge/rapier3d-simd-compat';
import type { Quat, Vec3 } from '../../math/vector.ts';
import type { BodyModel, Solid } from '../../schema/physics-spec.ts';

export type { Rapier };

/** Set once `loadRapier` has resolved. */
export let rapier: typeof Rapier;

let loading: Promise<void> | undefined;

/** Megabytes of WebAssembly, which only a world with bodies ever asks for. */
export function loadRapier(): Promise<void> {
  loading ??= import('@dimforge/rapier3d-simd-compat').then(async (module) => {
    await module.init();
    rapier = module;
  });
  return loading;
}

export const toVector = ([x, y, z]: Vec3): Rapier.Vector => ({ x, y, z });
export const toRotation = ([x, y, z, w]: Quat): Rapier.Rotation => ({ x, y, z, w });
export const fromVector = ({ x, y, z }: Rapier.Vector): Vec3 => [x, y, z];

/** In f32, a ray can slip between two triangles. One that starts this far away, which is along no usual edge, does not. */
export const besideCrack: Vec3 = [0.00041, 0.00013, 0.00023];

export function colliderOf({ half, radius }: Solid): Rapier.ColliderDesc {
  if (radius === 0) return rapier.ColliderDesc.cuboid(...half);
  return half[1] === 0 ? rapier.ColliderDesc.ball(radius) : rapier.ColliderDesc.capsule(half[1], radius);
}

/** Collision groups. The top eight bits are lanes, each for the proxies of one portal link. */
export const Group = {
  terrain: 1,
  pushable: 2,
  character: 4,
  solid: 8,
  aperture: 16,
  trigger: 32,
  /** The back and the skirt of a height field, which only dynamic bodies need. */
  underside: 64,
  /** Static bodies and solid geometry, along which a character slides without Rapier. */
  block: 128,
  firstLane: 256,
} as const;

export const bodyGroups = Group.pushable | Group.character | Group.solid;

export const groups = (memberOf: number, meets: number): number => ((memberOf << 16) | meets) >>> 0;

export function groupOf({ type, pushable }: BodyModel): number {
  if (type === 'dynamic') return pushable ? Group.pushable : Group.solid;
  return { character: Group.character, kinematic: Group.solid, static: Group.solid, trigger: Group.trigger }[type];
}
