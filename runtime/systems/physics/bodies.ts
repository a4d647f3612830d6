import { rewritten } from '../../durable/pose-delta.ts';
import { Habit } from '../../entity/entity-table.ts';
import { type Entity, poseLength } from '../../entity/entity.ts';
import { airborne } from '../../entity/footing.ts';
import { add, distance, lengthOf, scale, subtract, type Vec3, zero } from '../../math/vector.ts';
import type { Uses } from '../../simulation/parts.ts';
import type { Portal } from '../../topology/face.ts';
import type { ProxyCounts } from '../portals/readiness.ts';
import { Doorways, type DoorwaysDeps } from './doorways.ts';
import { figureOf, mayMeet } from './figure.ts';
import { GroundSnap } from './ground-snap.ts';
import { Impacts } from './impacts.ts';
import { landscapeOf } from './landscape.ts';
import { LateBodies } from './late-bodies.ts';
import { fromVector, Group, groupOf, rapier, type Rapier, toRotation, toVector } from './rapier.ts';
import { RemoteBodies } from './remote-bodies.ts';
import { Seams, type SeamsDeps } from './seams.ts';
import { SettlingBodies } from './settling-bodies.ts';
import { needsSweep } from './solid.ts';
import { TileStatics } from './tile-statics.ts';
import { createPresence, destroyPresence, type Presence, type Tile, type TileSetting } from './tile.ts';
import { Tiles } from './tiles.ts';
import { Touches } from './touches.ts';

export type BodiesDeps = DoorwaysDeps & SeamsDeps & Uses<'dispatcher'> & Pick<TileSetting, 'statics'>;

const maxSpeed = 300;

const vector = { x: 0, y: 0, z: 0 };
const rotation = { x: 0, y: 0, z: 0, w: 1 };

/** A container's bodies. It exists from when the first comes until the container stops. */
export class Bodies {
  readonly #tiles: Tiles;
  readonly own = new Map<Entity, Presence>();
  readonly seams: Seams;
  readonly #late: LateBodies;
  readonly #groundSnap: GroundSnap | undefined;
  readonly #settling: SettlingBodies;
  readonly #doorways: Doorways;
  readonly #remoteBodies: RemoteBodies;
  readonly #touches: Touches;
  readonly #statics: TileStatics | undefined;
  readonly #dt: number;
  /** By slot: the step in which Rapier last moved the body. */
  readonly #movedAt: number[] = [];
  readonly #swept = new Set<Entity>();
  /** Those added since the last step that stop characters. */
  readonly #newSolids = new Set<Entity>();
  #lookedAtTick = 0;
  #steps = 0;
  #hasStrays = false;

  constructor(private readonly deps: BodiesDeps) {
    const { world, place } = deps;
    const setting = {
      landscape: landscapeOf(deps),
      tickRate: world.tickRate,
      scopeKey: place.scopeKey,
      center: place.center,
      statics: deps.statics,
    };
    const radius = place.shape === 'box' ? Math.hypot(...place.size) / 2 : Infinity;
    this.#dt = 1 / world.tickRate;
    this.#tiles = new Tiles(setting, radius, deps.neighbourhood.faces);
    this.#doorways = new Doorways(deps, this.own, this.#tiles, (face, link) => this.#remoteBodies.laneOf(face, link));
    const seams = (this.seams = new Seams(deps));
    const impacts = new Impacts(deps, seams.auras.touch, (entity, change) => this.#kick(entity, change));
    this.#remoteBodies = new RemoteBodies(deps, this.#tiles, this.#doorways, impacts);
    this.#statics = deps.statics && new TileStatics(deps, deps.statics, this.#tiles, this.own);
    this.#groundSnap = GroundSnap.isPossibleIn(deps) ? new GroundSnap(deps) : undefined;
    this.#settling = new SettlingBodies(world.tickRate);
    this.#late = new LateBodies(deps, setting, this.own, seams, {
      walk: (entity, drive) => this.#walk(entity, drive),
      spinOf: (entity) => (this.readSpin(entity), entity.spin ?? zero),
      brush: (entity, ids) => this.#touches.brush(entity, ids),
    });
    this.#touches = new Touches(deps, this.own, {
      ghosts: seams.ghostIndex,
      figures: seams.figures.index,
      isGhost: (id) => seams.surroundings.ghosts.has(id),
      isBlind: (entity) => seams.isBlind(entity),
      isWaiting: (entity) => this.#late.parked.has(entity),
    });
  }

  /** Whether something may move here though every entity sleeps. */
  get isBusy(): boolean {
    return this.#tiles.isBusy || this.#remoteBodies.hasPassages || this.seams.isBusy || this.#statics?.isStale === true;
  }

  countsOf(portal: Portal): ProxyCounts {
    return this.#remoteBodies.countsOf(portal);
  }

  free(): void {
    this.#tiles.free();
    this.#late.free();
  }

  add(entity: Entity): void {
    this.#remoteBodies.forget(entity.id);
    this.#enter(entity, this.#tiles.homeOf(entity));
    entity.isPushed = true;
    this.seams.add(entity);
    this.#touches.add(entity);
    this.#settling.add(entity);
    this.#groundSnap?.placed.add(entity);
    if (groupOf(entity.kind.body!) === Group.solid) this.#newSolids.add(entity);
  }

  /** After `add`, for a body that was handed over. */
  arrive(entity: Entity, isOverSeam: boolean): void {
    this.seams.arrive(entity, isOverSeam);
    // One that is falling past an overhang must fall on.
    if (isOverSeam && entity.velocity[1] !== 0) this.#groundSnap?.placed.delete(entity);
  }

  remove(entity: Entity): void {
    if (!this.own.has(entity)) return;
    this.#leave(entity);
    this.#doorways.forget(entity);
    this.#touches.forget(entity);
    this.#late.forget(entity);
    this.#settling.forget(entity);
    this.#newSolids.delete(entity);
    this.#groundSnap?.placed.delete(entity);
    this.seams.remove(entity);
  }

  /** Spin is not read from Rapier every tick, but only before the entity is journaled, handed over or asked for it. */
  readSpin(entity: Entity): void {
    const presence = entity.kind.body?.type === 'dynamic' && !entity.isPushed ? this.own.get(entity) : undefined;
    if (presence && !this.#settling.has(entity)) entity.spin = fromVector(presence.body.angvel(vector));
  }

  /** The journal's packed poses have no spin, so a commit that takes poses takes moving bodies whole. */
  beforePoses(): void {
    const { entities } = this.deps;
    for (const entity of this.own.keys()) if (entities.poseDelta.steps[entity.slot]) entities.save(entity);
  }

  /** One tick that a character makes up. */
  walkLate(entity: Entity): void {
    const { tick } = this.deps.clock;
    if (this.#lookedAtTick !== tick) {
      this.#lookedAtTick = tick;
      this.seams.look();
      this.#placeGhosts();
    }
    this.#late.walk(entity, this.seams.mayBeBlocked(entity));
    this.seams.surroundings.missed.push(figureOf(entity));
  }

  /** One tick of a character's movement. */
  #walk(entity: Entity, drive: Vec3): void {
    this.#groundSnap?.noticeJump(entity, this.own.get(entity)!);
    const { body, tile } = this.#presenceOf(entity);
    if (tile.terrain.hasUnseen) tile.revealAt(entity.position, this.#tiles.rangeOf(entity));
    const isShutOut = this.#doorways.approach(entity);
    const { moved, footing } = tile.controller.walk(
      entity.kind.body!.solid,
      subtract(entity.position, tile.origin),
      drive,
      entity.footing ?? airborne,
      isShutOut,
    );
    if (footing.grounded !== entity.footing?.grounded) this.deps.entities.save(entity);
    entity.footing = footing;
    entity.position = add(entity.position, moved);
    this.#groundSnap?.review(entity);
    entity.velocity = scale(moved, 1 / this.#dt);
    this.#setActive(entity, !footing.grounded || drive.some((part) => part !== 0));
    // Neither a teleport nor the ticks that it made up are a kick, so only this step is swept.
    const target = subtract(entity.position, tile.origin);
    if (distance(add(fromVector(body.translation(vector)), moved), target) > 0.01)
      body.setTranslation(toVector(subtract(target, moved)), true);
    body.setNextKinematicTranslation(toVector(target));
    if (moved !== zero) tile.isDisturbed = true;
  }

  step(isChoreTime: boolean): void {
    const { awake, slots, habits } = this.deps.entities;
    const tiles = this.#tiles;
    const { seams } = this;
    this.#doorways.begin(isChoreTime);
    this.#statics?.refresh();
    seams.plan(isChoreTime);
    const missed = seams.surroundings.missed.splice(0);
    for (const figure of missed) this.#touches.pass(figure);
    this.#placeGhosts();
    this.#late.begin(tiles.all.values());
    for (let index = 0; index < this.deps.entities.awakeCount; index++) {
      if (habits[awake[index]] & Habit.body) this.#prepare(slots[awake[index]]!);
    }
    if (this.#hasStrays || (tiles.all.size > 1 && tiles.isBusy)) {
      tiles.regroup(this.own, (entity, tile) => this.#move(entity, tile));
      this.#placeGhosts();
    }
    this.#hasStrays = false;
    this.#late.finish();
    this.#remoteBodies.finish();
    const isBusy = tiles.isBusy;
    if (isBusy) this.#simulate(isChoreTime);
    if (isBusy || seams.isBusy || isChoreTime || missed.length > 0) this.#touches.step();
    seams.end(isBusy);
    this.#doorways.end();
    if (isChoreTime) tiles.prune(this.deps.clock.now, (tile) => this.#remoteBodies.leave(tile));
  }

  /** Also reveals any new collider that is near a character, which would otherwise walk or fall through it for a tick. */
  #placeGhosts(): void {
    const { surroundings, gathering, figures, auras } = this.seams;
    const added = this.#remoteBodies.placeGhosts(surroundings.ghosts.values(), gathering.obstacles);
    const unaware = new Set<Tile>();
    for (const solid of [...added, ...[...this.#newSolids].map(figureOf)]) {
      if (groupOf(solid.model) !== Group.solid) continue;
      for (const figure of figures.index.near(solid)) {
        if (figure.model.type === 'character' && mayMeet(figure, solid, auras.keep))
          unaware.add(this.own.get(figure.entity)!.tile);
      }
    }
    this.#newSolids.clear();
    for (const tile of unaware) tile.terrain.reveal();
  }

  #enter(entity: Entity, tile: Tile): void {
    const model = entity.kind.body!;
    const { Dynamic, KinematicPositionBased, KinematicVelocityBased } = rapier.RigidBodyType;
    const driven = model.type === 'character' ? KinematicPositionBased : KinematicVelocityBased;
    const description = new rapier.RigidBodyDesc(model.type === 'dynamic' ? Dynamic : driven)
      .setTranslation(...subtract(entity.position, tile.origin))
      .setUserData(entity);
    // A character stays upright whichever way it faces.
    if (model.type !== 'character') description.setRotation(toRotation(entity.rotation));
    const presence = createPresence(tile, entity.id, model, description, this.#doorways.groupsOf(entity));
    this.own.set(entity, presence);
    tile.own.set(entity, presence);
    this.#tiles.ground(entity, presence);
  }

  #leave(entity: Entity): void {
    const presence = this.own.get(entity)!;
    this.own.delete(entity);
    this.#swept.delete(entity);
    this.#late.parked.delete(entity);
    presence.tile.own.delete(entity);
    presence.tile.jitterSleep.forget(entity);
    destroyPresence(presence);
  }

  #move(entity: Entity, tile: Tile): void {
    this.readSpin(entity);
    this.#leave(entity);
    this.#enter(entity, tile);
    this.#statics?.cover(entity);
    if (entity.kind.body!.type !== 'character') this.#push(entity);
  }

  /** One that has been teleported beyond its tile's reach goes to another before it moves. Each is given its ground. */
  #presenceOf(entity: Entity): Presence {
    const presence = this.own.get(entity)!;
    const hasStrayed = this.#tiles.hasStrayed(entity, presence.tile);
    this.#hasStrays ||= hasStrayed;
    if (hasStrayed && !presence.tile.covers(entity.position, 0)) {
      this.#move(entity, this.#tiles.homeOf(entity));
      return this.own.get(entity)!;
    }
    this.#tiles.ground(entity, presence);
    return presence;
  }

  #prepare(entity: Entity): void {
    const { type } = entity.kind.body!;
    if (type === 'character') return this.#late.walk(entity, this.seams.waiting.has(entity));
    if (type === 'dynamic') this.#groundSnap?.noticeJump(entity, this.own.get(entity)!);
    const { body } = this.#presenceOf(entity);
    if (type === 'dynamic') this.#groundSnap?.prepare(entity, body);
    if (type === 'dynamic') this.#doorways.approach(entity);
    if (entity.isPushed || (type !== 'dynamic' && entity.isMoving)) this.#push(entity);
  }

  #kick(entity: Entity, change: Vec3): void {
    if (!this.own.has(entity)) return;
    this.readSpin(entity);
    entity.velocity = add(entity.velocity, change);
    this.#setActive(entity, true);
    if (!this.#late.parked.has(entity)) this.#push(entity);
  }

  /** Gives Rapier the entity's pose and motion. */
  #push(entity: Entity): void {
    const { body, tile } = this.own.get(entity)!;
    entity.isPushed = false;
    this.#settling.review(entity);
    tile.jitterSleep.forget(entity);
    tile.isDisturbed = true;
    body.setTranslation(tile.vectorOf(entity.position), true);
    body.setRotation(toRotation(entity.rotation), true);
    body.setLinvel(toVector(entity.velocity), true);
    if (entity.kind.body!.type !== 'dynamic') return;
    body.setAngvel(toVector(entity.spin ?? zero), true);
    this.#setSwept(entity, body, this.#isFast(entity, lengthOf(entity.velocity)));
  }

  #isFast({ kind }: Entity, speed: number): boolean {
    return needsSweep(kind.body!, speed * this.#dt);
  }

  #setSwept(entity: Entity, body: Rapier.RigidBody, isSwept: boolean): void {
    if (isSwept) this.#swept.add(entity);
    else this.#swept.delete(entity);
    body.enableCcd(isSwept);
  }

  #simulate(isChoreTime: boolean): void {
    const { entities } = this.deps;
    const { tick } = this.deps.clock;
    const step = ++this.#steps;
    for (const tile of this.#tiles.all.values()) {
      if (!tile.isBusy) continue;
      tile.isDisturbed = false;
      if (isChoreTime) tile.jitterSleep.calm(tile.own, tick);
      tile.terrain.step();
      this.#readBack(tile, step);
    }
    for (let index = 0; index < entities.awakeCount; index++) {
      const slot = entities.awake[index];
      if (entities.habits[slot] & Habit.body && this.#movedAt[slot] !== step) this.#rest(entities.slots[slot]!);
    }
  }

  #readBack(tile: Tile, step: number): void {
    const { poses, poseDelta, straysAt } = this.deps.entities;
    const [x, y, z] = tile.origin;
    const tooFast: Rapier.RigidBody[] = [];
    // Rapier's bodies cannot be written to while it goes through them.
    const changed: [Entity, Rapier.RigidBody][] = [];
    let count = 0;
    tile.terrain.world.forEachActiveRigidBody((body) => {
      const entity = body.userData as Entity | undefined;
      if (entity?.kind.body!.type !== 'dynamic' || (this.#late.parked.size > 0 && this.#late.parked.has(entity)))
        return;
      count++;
      if (this.#settling.has(entity) && this.#settling.step(entity, tile.own.get(entity)!)) return;
      const { slot } = entity;
      const at = slot * poseLength;
      body.translation(vector);
      poses[at] = x + vector.x;
      poses[at + 1] = y + vector.y;
      poses[at + 2] = z + vector.z;
      body.linvel(vector);
      poses[at + 3] = vector.x;
      poses[at + 4] = vector.y;
      poses[at + 5] = vector.z;
      const speed = Math.sqrt(vector.x * vector.x + vector.y * vector.y + vector.z * vector.z);
      if (speed > maxSpeed * 1.005) tooFast.push(body);
      if (this.#isFast(entity, speed) !== this.#swept.has(entity)) changed.push([entity, body]);
      body.rotation(rotation);
      poses[at + 6] = rotation.x;
      poses[at + 7] = rotation.y;
      poses[at + 8] = rotation.z;
      poses[at + 9] = rotation.w;
      poseDelta.steps[slot] = rewritten;
      straysAt[slot] = 0;
      this.#movedAt[slot] = step;
      poseDelta.hasMoved = true;
      if (!entity.isActive) this.#setActive(entity, true);
    });
    for (const [entity, body] of changed) this.#setSwept(entity, body, !this.#swept.has(entity));
    for (const body of tooFast) {
      const velocity = fromVector(body.linvel());
      body.setLinvel(toVector(scale(velocity, maxSpeed / Math.hypot(...velocity))), true);
    }
    tile.activeCount = count;
  }

  /** For a body that Rapier has put to sleep. */
  #rest(entity: Entity): void {
    if (entity.kind.body!.type !== 'dynamic' || !entity.isActive || this.#late.parked.has(entity)) return;
    entity.velocity = zero;
    entity.spin = undefined;
    entity.isPushed = false;
    this.deps.entities.save(entity);
    this.#setActive(entity, false);
    this.seams.figures.drop(entity);
  }

  #setActive(entity: Entity, isActive: boolean): void {
    if (entity.isActive === isActive) return;
    entity.isActive = isActive;
    this.deps.entities.wake(entity);
  }
}
