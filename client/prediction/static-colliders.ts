import { standing } from '../../runtime/entity/footing.ts';
import { staticBodyOf } from '../../runtime/entity/static-index.ts';
import { StaticScopes } from '../../runtime/entity/static-scopes.ts';
import { distance, lengthOf, subtract, type Vec3, zero } from '../../runtime/math/vector.ts';
import type { KindModel, WorldModel } from '../../runtime/schema/model.ts';
import { reachOf, type Solid } from '../../runtime/schema/physics-spec.ts';
import { approachDistance } from '../../runtime/schema/portal-constants.ts';
import { CharacterController } from '../../runtime/systems/physics/character-controller.ts';
import { Landscape } from '../../runtime/systems/physics/landscape.ts';
import { Terrain } from '../../runtime/systems/physics/terrain.ts';
import { CellGeometry } from '../../runtime/topology/cell-geometry.ts';
import { depthPoint, distanceTo } from '../../runtime/topology/face-sweep.ts';
import type { Door } from './doors.ts';
import type { Moment } from './stepper.ts';
import type { EntitySnapshot } from './subject.ts';

export { loadRapier } from '../../runtime/systems/physics/rapier.ts';

/** A Rapier world reaches this far around the pawn, which is given another when it has gone half as far. */
const groundMetres = 128;
const maxGrounds = 4;
/** More than a track's rounding, on the steepest slope. */
const hoverMetres = 0.04;

interface Ground {
  readonly scopeKey: string;
  readonly terrain: Terrain;
  readonly controller: CharacterController;
  shut?: Door;
}

/** The geometry and the static bodies around a predicted character, in the last few places that it has been. */
export class StaticColliders {
  readonly #world: WorldModel;
  readonly #landscape: Landscape;
  readonly #statics = new StaticScopes();
  readonly #all: Ground[] = [];

  constructor(world: WorldModel, cells = new CellGeometry(world)) {
    this.#world = world;
    this.#landscape = new Landscape(world.physics!, cells);
  }

  /** Rises when a static body has changed. */
  get version(): number {
    return this.#statics.version;
  }

  notice(replica: EntitySnapshot, isHeld: boolean): void {
    const { id, kind, state, container, track, solid, latestPosition } = replica;
    if (!isHeld || !solid) return this.#statics.delete(id);
    this.#statics.set(id, container.scopeKey, () =>
      staticBodyOf(id, this.#world.kinds.get(kind)!, state, latestPosition, track.rotation),
    );
  }

  walk(
    solid: Solid,
    { scopeKey, position, drive, footing, sweepFrom }: Omit<Moment, 'rotation' | 'velocity'>,
    doors: readonly Door[],
  ): ReturnType<CharacterController['walk']> {
    const ground = this.#at(scopeKey, position);
    const away = (door: Door): number => distanceTo(door, position);
    const [nearest] = doors.filter((door) => away(door) <= approachDistance).sort((a, b) => away(a) - away(b));
    const shut =
      nearest && !nearest.crossing && !sweepFrom && depthPoint(nearest, position)[2] < 0 ? nearest : undefined;
    if (shut && shut !== ground.shut) {
      ground.terrain.setApertures([(ground.shut = shut)]);
      ground.terrain.world.step();
    }
    // The 4 m are for a fall, which its drive does not tell of.
    const range = reachOf(solid) + Math.min(groundMetres, lengthOf(drive) / this.#world.tickRate) + 4;
    ground.terrain.plotAt(position, range);
    if (ground.terrain.hasUnseen) ground.terrain.reveal();
    return ground.controller.walk(solid, subtract(position, ground.terrain.origin), drive, footing, shut !== undefined);
  }

  isOnGround({ scopeKey, position }: Pick<Moment, 'scopeKey' | 'position'>, { body }: KindModel): boolean {
    if (body?.type !== 'character') return false;
    const { moved, footing } = this.walk(body.solid, { scopeKey, position, drive: zero, footing: standing }, []);
    return footing.grounded && moved[1] > -hoverMetres;
  }

  free(): void {
    for (const { terrain } of this.#all.splice(0)) terrain.free();
  }

  #at(scopeKey: string, position: Vec3): Ground {
    const known = this.#all.find(
      (each) => each.scopeKey === scopeKey && distance(each.terrain.origin, position) < groundMetres / 2,
    );
    if (known) return known;
    const terrain = new Terrain(this.#landscape, scopeKey, position.map(Math.round) as unknown as Vec3, groundMetres);
    const controller = new CharacterController(terrain, 1 / this.#world.tickRate, this.#statics.in(scopeKey));
    const ground = { scopeKey, terrain, controller };
    if (this.#all.push(ground) > maxGrounds) this.#all.shift()!.terrain.free();
    return ground;
  }
}
