import type { Entity } from '../../entity/entity.ts';
import type { StaticSource } from '../../entity/static-index.ts';
import { add, distance, lengthOf, subtract, type Vec3 } from '../../math/vector.ts';
import type { BodyModel } from '../../schema/physics-spec.ts';
import { CharacterController } from './character-controller.ts';
import { JitterSleep } from './jitter-sleep.ts';
import type { Landscape } from './landscape.ts';
import { colliderOf, rapier, type Rapier, toVector } from './rapier.ts';
import { type Plot, serves, Terrain } from './terrain.ts';

/** Within half of this from an origin, f32 resolves 0.015 mm. */
export const tileMetres = 512;
/** A tile reaches this far beyond where bodies are expected. */
export const marginMetres = 64;

/** A body as it is in one tile's Rapier world. */
export interface Presence {
  readonly tile: Tile;
  readonly body: Rapier.RigidBody;
  readonly collider: Rapier.Collider;
}

export interface TileSetting {
  readonly landscape: Landscape;
  readonly statics: StaticSource | undefined;
  readonly tickRate: number;
  readonly scopeKey: string;
  /** The container's, in its scope. */
  readonly center: Vec3;
}

/** One Rapier world, for a container's bodies near one point. Positions given to it are local to the container. */
export class Tile {
  readonly terrain: Terrain;
  readonly controller: CharacterController;
  readonly jitterSleep: JitterSleep;
  readonly own = new Map<Entity, Presence>();
  /** The id of the entity behind each collider, own or remote. */
  readonly ids = new Map<number, string>();
  /** Something has changed, so the next step must run even if every body sleeps. */
  isDisturbed = true;
  activeCount = 0;
  /** The geometry that is kept loaded for each body. */
  readonly #plots = new Map<Rapier.RigidBody, Plot>();
  readonly #center: Vec3;

  constructor(
    { landscape, statics, tickRate, scopeKey, center }: TileSetting,
    readonly origin: Vec3,
    radius: number,
  ) {
    this.#center = center;
    this.terrain = new Terrain(landscape, scopeKey, add(center, origin), radius, { hasUndersides: true });
    this.controller = new CharacterController(this.terrain, 1 / tickRate, statics);
    this.jitterSleep = new JitterSleep(this.terrain.world, tickRate);
    this.terrain.world.timestep = 1 / tickRate;
  }

  get isBusy(): boolean {
    return this.isDisturbed || this.activeCount > 0;
  }

  /** Keeps the geometry within `range` of a body loaded, until it is asked for elsewhere or the body is destroyed. */
  ground(body: Rapier.RigidBody, local: Vec3, range: number): void {
    const position = add(this.#center, local);
    const before = this.#plots.get(body);
    if (before && serves(before, position, range)) return;
    const plot = this.terrain.plotAt(position, range);
    plot.users++;
    if (before) before.users--;
    this.#plots.set(body, plot);
    this.isDisturbed ||= this.terrain.hasUnseen;
  }

  /** Makes geometry that has just been loaded known to a character that is about to walk there. */
  revealAt(local: Vec3, range: number): void {
    this.terrain.revealAt(add(this.#center, local), range);
  }

  unground(body: Rapier.RigidBody): void {
    const plot = this.#plots.get(body);
    if (plot && this.#plots.delete(body)) plot.users--;
  }

  vectorOf(position: Vec3): Rapier.Vector {
    return toVector(subtract(position, this.origin));
  }

  /** How far outside its cube a point is. Below 0 within it. */
  overhang([x, y, z]: Vec3): number {
    const { origin } = this;
    return Math.max(Math.abs(x - origin[0]), Math.abs(y - origin[1]), Math.abs(z - origin[2])) - tileMetres / 2;
  }

  /** Whether it reaches everything within `range` of the point. */
  covers(position: Vec3, range: number): boolean {
    return lengthOf(subtract(position, this.origin)) + range <= this.terrain.radius;
  }

  /** Widens its reach, if need be, until it `covers` that. */
  cover(position: Vec3, range: number): void {
    if (this.covers(position, range)) return;
    this.terrain.widen(1.25 * (distance(position, this.origin) + range) + marginMetres);
    this.isDisturbed = true;
  }
}

export function createPresence(
  tile: Tile,
  id: string,
  model: BodyModel,
  description: Rapier.RigidBodyDesc,
  collisionGroups: number,
): Presence {
  const { world } = tile.terrain;
  const body = world.createRigidBody(description);
  const shape = colliderOf(model.solid)
    .setMass(model.mass)
    .setFriction(model.friction)
    .setRestitution(model.restitution)
    .setSensor(model.type === 'trigger')
    .setCollisionGroups(collisionGroups);
  if (model.type !== 'dynamic')
    shape.setActiveCollisionTypes(
      rapier.ActiveCollisionTypes.DEFAULT | rapier.ActiveCollisionTypes.KINEMATIC_KINEMATIC,
    );
  const collider = world.createCollider(shape, body);
  tile.ids.set(collider.handle, id);
  tile.isDisturbed = true;
  return { tile, body, collider };
}

export function destroyPresence({ tile, body, collider }: Presence): void {
  tile.ids.delete(collider.handle);
  tile.unground(body);
  tile.terrain.world.removeRigidBody(body);
  tile.isDisturbed = true;
}
