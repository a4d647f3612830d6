import type { WorldModel } from '../../schema/model.ts';
import { type BodyModel, reachOf } from '../../schema/physics-spec.ts';
import type { Aura } from './figure.ts';
import { Group, groupOf } from './rapier.ts';

/**
 * How far ahead bodies look for each other. Each aura holds the one before, with room for two containers' views of a
 * body to differ.
 */
export interface Auras {
  /** Two bodies may touch in the next step. */
  readonly touch: Aura;
  /** They may touch before a handover could be seen to be needed, and made. */
  readonly meet: Aura;
  /** They have not parted. It is wider than `meet`, so that a pair on the edge of that does not flap. */
  readonly keep: Aura;
}

export function aurasOf({ tickRate, physics }: WorldModel): Auras {
  const dt = 1 / tickRate;
  // Auras follow straight lines, and this is how far a body falls from one in two steps.
  const metres = 0.05 + 3 * Math.abs(physics!.gravity) * dt * dt;
  const seconds = Math.max(0.25, 8 * dt);
  return {
    touch: { seconds: 2 * dt, metres },
    meet: { seconds, metres: metres + 0.2 },
    keep: { seconds: 1.5 * seconds, metres: metres + 0.45 },
  };
}

/** For each sort of body: how far the world's largest reaches from its middle, or -Infinity if there is none. */
export interface Reaches {
  readonly any: number;
  readonly stopsDynamic: number;
  readonly stopsCharacter: number;
}

export function reachesOf({ kinds }: WorldModel): Reaches {
  const models = [...kinds.values()].flatMap(({ body }) => body ?? []);
  const longest = (counts: (model: BodyModel) => boolean): number =>
    Math.max(...models.filter(counts).map(({ solid }) => reachOf(solid)));
  return {
    any: longest(() => true),
    stopsDynamic: longest(({ type }) => type !== 'trigger'),
    stopsCharacter: longest((model) => groupOf(model) === Group.solid),
  };
}
