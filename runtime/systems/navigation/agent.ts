import type { BodyModel } from '../../schema/physics-spec.ts';
import { legsOf, skinMetres } from '../physics/hull.ts';

/** The room that a walker needs, in metres. */
export interface Agent {
  readonly radius: number;
  readonly height: number;
  /** The highest step that it climbs. */
  readonly step: number;
  /** From the floor up to its position. */
  readonly stature: number;
}

const bodiless: Agent = { radius: 0.25, height: 1, step: 0.35, stature: 0 };

export function agentOf(body: BodyModel | undefined): Agent {
  if (!body) return bodiless;
  const { half, radius } = body.solid;
  const stature = half[1] + radius + skinMetres;
  return {
    radius: Math.hypot(half[0], half[2]) + radius + skinMetres,
    height: stature + half[1] + radius,
    step: legsOf(body.solid),
    stature,
  };
}
