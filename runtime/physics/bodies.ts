import type { Simulation } from '../container/simulation.ts';
import { rewritten } from '../entity/drift.ts';
import { type Entity, poseLength } from '../entity/entity.ts';
import { Habit } from '../entity/entity-table.ts';
import { add, distance, scale, zero } from '../space/vector.ts';
import { Doorways } from './doorways.ts';
import { airborne } from './footing.ts';
import { colliderOf, fromVector, type Rapier, rapier, toRotation, toVector } from './rapier.ts';
import { Rattles } from './rattles.ts';
import type { BodyModel } from './spec.ts';
import { Strangers } from './strangers.ts';
import { Terrain } from './terrain.ts';
import { Touches } from './touches.ts';
import { Walker } from './walker.ts';

/** Geometry this far outside a container is in its world, for bodies that play on past the border. */
const marginMetres = 64;
const maxSpeed = 300;

export interface Presence {
  readonly body: Rapier.RigidBody;
  readonly collider: Rapier.Collider;
}

const vector = { x: 0, y: 0, z: 0 };
const rotation = { x: 0, y: 0, z: 0, w: 1 };

/** A container's physics world. It exists from when the first body comes until the container stops. */
export class Bodies {
  readonly terrain: Terrain;
  readonly own = new Map<Entity, Presence>();
  /** The id of the entity behind each collider, own or stranger. */
  readonly ids = new Map<number, string>();
  readonly doorways: Doorways;
  readonly strangers: Strangers;
  readonly #sim: Simulation;
  readonly #walker: Walker;
  readonly #touches: Touches;
  readonly #rattles: Rattles;
  readonly #dt: number;
  /** By slot: the step in which Rapier last moved the body. */
  readonly #movedAt: number[] = [];
  #steps = 0;
  #activeCount = 0;
  #isDisturbed = true;

  constructor(sim: Simulation) {
    const { world, place } = sim;
    const radius = place.shape === 'box' ? Math.hypot(...place.size) / 2 + marginMetres : Infinity;
    this.#sim = sim;
    this.#dt = 1 / world.tickRate;
    this.terrain = new Terrain(world.physics!, place.scopeKey, place.center, radius);
    this.#walker = new Walker(this.terrain.world, world.physics!.gravity, this.#dt);
    this.doorways = new Doorways(sim, this);
    this.strangers = new Strangers(sim, this);
    this.#touches = new Touches(sim, this);
    this.#rattles = new Rattles(this.terrain.world, world.tickRate);
    // No body is in the world yet, so this step only makes the apertures known to queries.
    this.terrain.setApertures(sim.neighbourhood.faces);
    this.terrain.world.step();
    this.terrain.world.timestep = this.#dt;
  }

  /** Whether something may move here though every entity sleeps. */
  get isBusy(): boolean {
    return this.#activeCount > 0 || this.#isDisturbed || this.strangers.mayMove;
  }

  /** Has the next step run, to take in a change. */
  disturb(): void {
    this.#isDisturbed = true;
  }

  create(id: string, model: BodyModel, description: Rapier.RigidBodyDesc, collisionGroups: number): Presence {
    const { world } = this.terrain;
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
    this.ids.set(collider.handle, id);
    this.disturb();
    return { body, collider };
  }

  destroy({ body, collider }: Presence): void {
    this.ids.delete(collider.handle);
    this.terrain.world.removeRigidBody(body);
    this.disturb();
  }

  add(entity: Entity): void {
    const model = entity.kind.body!;
    const { Dynamic, KinematicPositionBased, KinematicVelocityBased } = rapier.RigidBodyType;
    const driven = model.type === 'character' ? KinematicPositionBased : KinematicVelocityBased;
    const description = new rapier.RigidBodyDesc(model.type === 'dynamic' ? Dynamic : driven)
      .setTranslation(...entity.position)
      .setCcdEnabled(model.fast)
      .setUserData(entity);
    // A character stays upright whichever way it faces.
    if (model.type !== 'character') description.setRotation(toRotation(entity.rotation));
    this.strangers.forget(entity.id);
    this.own.set(entity, this.create(entity.id, model, description, this.doorways.groupsOf(entity)));
    entity.isPushed = true;
  }

  remove(entity: Entity): void {
    const presence = this.own.get(entity);
    if (!presence) return;
    this.own.delete(entity);
    this.doorways.forget(entity);
    this.#rattles.forget(entity);
    this.destroy(presence);
  }

  /** Reads what is not read every tick, before the entity is journaled, handed over or asked for it. */
  readSpin(entity: Entity): void {
    const presence = entity.kind.body?.type === 'dynamic' && !entity.isPushed ? this.own.get(entity) : undefined;
    if (presence) entity.spin = fromVector(presence.body.angvel(vector));
  }

  /** The journal's packed poses have no spin, so a commit that takes poses takes moving bodies whole. */
  beforePoses(): void {
    const { entities } = this.#sim;
    for (const entity of this.own.keys()) if (entities.drift.steps[entity.slot]) entities.save(entity);
  }

  /** One tick of a character's movement. */
  walk(entity: Entity): void {
    const { body } = this.own.get(entity)!;
    const isShutOut = this.doorways.approach(entity);
    const { moved, footing } = this.#walker.walk(
      entity.kind.body!.solid,
      entity.position,
      entity.drive!,
      entity.footing ?? airborne,
      isShutOut,
    );
    entity.footing = footing;
    entity.position = add(entity.position, moved);
    entity.velocity = scale(moved, 1 / this.#dt);
    this.#setActive(entity, !footing.grounded || entity.drive!.some((part) => part !== 0));
    // A teleport is no kick, so a jump of more than a step is not swept.
    if (distance(add(fromVector(body.translation(vector)), moved), entity.position) > 0.5)
      body.setTranslation(toVector(entity.position), true);
    body.setNextKinematicTranslation(toVector(entity.position));
    if (moved !== zero) this.disturb();
  }

  step(isChoreTime: boolean): void {
    const { awake, slots, habits } = this.#sim.entities;
    this.doorways.begin(isChoreTime);
    for (let index = 0; index < this.#sim.entities.awakeCount; index++) {
      if (habits[awake[index]] & Habit.body) this.#prepare(slots[awake[index]]!);
    }
    this.strangers.step();
    if (this.#isDisturbed || this.#activeCount > 0) {
      this.#isDisturbed = false;
      if (isChoreTime) this.#rattles.calm(this.own, this.#sim.tick);
      this.terrain.world.step();
      this.#readBack();
      this.#touches.step();
    }
    this.doorways.end();
  }

  #prepare(entity: Entity): void {
    const { type } = entity.kind.body!;
    if (type === 'character') return this.walk(entity);
    if (type === 'dynamic') this.doorways.approach(entity);
    if (!entity.isPushed && (type === 'dynamic' || !entity.isMoving)) return;
    const { body } = this.own.get(entity)!;
    const { position, velocity } = entity;
    entity.isPushed = false;
    this.#rattles.forget(entity);
    this.disturb();
    body.setTranslation(toVector(position), true);
    body.setRotation(toRotation(entity.rotation), true);
    body.setLinvel(toVector(velocity), true);
    if (type === 'dynamic') body.setAngvel(toVector(entity.spin ?? zero), true);
  }

  #readBack(): void {
    const { entities } = this.#sim;
    const { poses, drift, straysAt } = entities;
    const step = ++this.#steps;
    const tooFast: Rapier.RigidBody[] = [];
    let count = 0;
    this.terrain.world.forEachActiveRigidBody((body) => {
      const entity = body.userData as Entity | undefined;
      if (entity?.kind.body!.type !== 'dynamic') return;
      const { slot } = entity;
      const at = slot * poseLength;
      body.translation(vector);
      poses[at] = vector.x;
      poses[at + 1] = vector.y;
      poses[at + 2] = vector.z;
      body.linvel(vector);
      poses[at + 3] = vector.x;
      poses[at + 4] = vector.y;
      poses[at + 5] = vector.z;
      if (vector.x * vector.x + vector.y * vector.y + vector.z * vector.z > maxSpeed * maxSpeed * 1.01)
        tooFast.push(body);
      body.rotation(rotation);
      poses[at + 6] = rotation.x;
      poses[at + 7] = rotation.y;
      poses[at + 8] = rotation.z;
      poses[at + 9] = rotation.w;
      drift.steps[slot] = rewritten;
      straysAt[slot] = 0;
      this.#movedAt[slot] = step;
      count++;
      if (!entity.isActive) this.#setActive(entity, true);
    });
    for (const body of tooFast) {
      const velocity = fromVector(body.linvel());
      body.setLinvel(toVector(scale(velocity, maxSpeed / Math.hypot(...velocity))), true);
    }
    drift.hasMoved ||= count > 0;
    this.#activeCount = count;
    for (let index = 0; index < entities.awakeCount; index++) {
      const slot = entities.awake[index];
      if (entities.habits[slot] & Habit.body && this.#movedAt[slot] !== step) this.#rest(entities.slots[slot]!);
    }
  }

  /** For a body that Rapier has put to sleep. */
  #rest(entity: Entity): void {
    if (entity.kind.body!.type !== 'dynamic' || !entity.isActive) return;
    entity.velocity = zero;
    entity.spin = undefined;
    entity.isPushed = false;
    this.#sim.entities.save(entity);
    this.#setActive(entity, false);
  }

  #setActive(entity: Entity, isActive: boolean): void {
    if (entity.isActive === isActive) return;
    entity.isActive = isActive;
    this.#sim.entities.wake(entity);
  }
}
