import { distance, subtract, type Vec3 } from '../../runtime/math/vector.ts';
import type { WorldModel } from '../../runtime/schema/model.ts';
import { approachDistance } from '../../runtime/schema/portal-constants.ts';
import { Terrain } from '../../runtime/systems/physics/terrain.ts';
import { Walker } from '../../runtime/systems/physics/walker.ts';
import { depthPoint, distanceTo } from '../../runtime/topology/face-sweep.ts';
import type { Door } from './doors.ts';
import type { Moment } from './stepper.ts';

export { loadRapier } from '../../runtime/systems/physics/rapier.ts';

/** Geometry is loaded this far around the pawn, and again when it has gone half as far. */
const groundMetres = 128;
const maxGrounds = 4;

interface Ground {
  readonly scopeKey: string;
  readonly terrain: Terrain;
  readonly walker: Walker;
  shut?: Door;
}

/** The static geometry around a predicted character, in the last few places that it has been. */
export class StaticColliders {
  readonly #world: WorldModel;
  readonly #all: Ground[] = [];

  constructor(world: WorldModel) {
    this.#world = world;
  }

  walk({ scopeKey, position, drive, footing, sweepFrom }: Moment, doors: readonly Door[]): ReturnType<Walker['walk']> {
    const ground = this.#at(scopeKey, position);
    const away = (door: Door): number => distanceTo(door, position);
    const [nearest] = doors.filter((door) => away(door) <= approachDistance).sort((a, b) => away(a) - away(b));
    const shut =
      nearest && !nearest.crossing && !sweepFrom && depthPoint(nearest, position)[2] < 0 ? nearest : undefined;
    if (shut && shut !== ground.shut) {
      ground.terrain.setApertures([(ground.shut = shut)]);
      ground.terrain.world.step();
    }
    const { solid } = this.#world.pawn!.body!;
    return ground.walker.walk(solid, subtract(position, ground.terrain.origin), drive, footing, shut !== undefined);
  }

  free(): void {
    for (const { terrain } of this.#all.splice(0)) terrain.free();
  }

  #at(scopeKey: string, position: Vec3): Ground {
    const known = this.#all.find(
      (each) => each.scopeKey === scopeKey && distance(each.terrain.origin, position) < groundMetres / 2,
    );
    if (known) return known;
    const { physics, tickRate } = this.#world;
    const terrain = new Terrain(physics!, scopeKey, position.map(Math.round) as unknown as Vec3, groundMetres);
    const ground = { scopeKey, terrain, walker: new Walker(terrain.world, physics!.gravity, 1 / tickRate) };
    if (this.#all.push(ground) > maxGrounds) this.#all.shift()!.terrain.free();
    return ground;
  }
}
