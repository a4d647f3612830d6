import type { Entity } from '../../entity/entity.ts';
import { add, distance, lengthOf, lerp, scale, subtract, type Vec3, zero } from '../../math/vector.ts';
import type { Auras } from './auras.ts';
import { advanced, type Figure, type FigureIndex, isDynamic, mayMeet, type OwnFigure, rangeOf } from './figure.ts';
import { mayMeetGhost } from './gathering.ts';
import { bodyGroups, fromVector, Group, groupOf, groups, rapier, toRotation, toVector } from './rapier.ts';
import { needsSweep } from './solid.ts';
import { StaticRegions } from './static-regions.ts';
import type { Ghost } from './surroundings.ts';
import { createPresence, destroyPresence, type Presence, Tile, type TileSetting } from './tile.ts';
import { touchedBy } from './touches.ts';

/** The least that the spare world reaches, so that the next late body is likely to be within it. */
const minRadiusMetres = 32;
/** A body that rises or sinks more slowly than this, in metres a second, is taken to stand on something. */
const fallingSpeed = 0.5;

/** What a late body may meet, as it is before this tick's movement. */
export interface CatchUpPorts {
  readonly own: FigureIndex<OwnFigure>;
  readonly ghosts: FigureIndex<Ghost>;
  /** The ticks that each late body has to make up. It is left with those that could not be. */
  readonly owed: Map<Entity, number>;
  /** Whether the body must stay as it is in this tick. */
  isWaiting(entity: Entity): boolean;
  /** Whether a dynamic ghost is not going to be gathered, and so stands in the way. */
  isObstacle(ghost: Ghost): boolean;
  /** Reads the body's spin. */
  spinOf(entity: Entity): Vec3;
  /** Is told of each body that is moved, before it is. */
  moves(entity: Entity): void;
  /** Is told what a body with a `touched` hook touches after each step. */
  brush(entity: Entity, ids: readonly string[]): void;
}

interface Participant {
  figure: Figure | OwnFigure;
  readonly presence: Presence;
}

/**
 * Takes dynamic bodies through ticks that they missed. Rapier steps all of a world's bodies or none, so this is done in
 * a spare world, which is given only the late bodies and what they come to touch. The rest are not disturbed.
 */
export class CatchUp {
  readonly #dt: number;
  #tile: Tile | undefined;
  #regions: StaticRegions | undefined;

  constructor(
    private readonly setting: TileSetting,
    private readonly auras: Auras,
  ) {
    this.#dt = 1 / setting.tickRate;
  }

  /** The bodies should be within a few hundred metres of each other. */
  run(late: readonly OwnFigure[], ports: CatchUpPorts): void {
    const { owed } = ports;
    let ticks = Math.max(...late.map(({ entity }) => owed.get(entity)!));
    const tile = this.#tileFor(late, ticks);
    const participants = new Map<string, Participant>();
    const step = { seconds: 2 * this.#dt, metres: 1 };
    const { statics, center } = this.setting;
    this.#regions ??= statics && new StaticRegions(tile.terrain.world, add(center, tile.origin), statics, tile.ids);
    this.#regions?.refresh();
    for (; ticks > 0; ticks--) {
      for (const figure of late)
        if (owed.get(figure.entity) === ticks && !participants.has(figure.id))
          this.#enter(tile, participants, figure, ports);
      if (!this.#widen(tile, participants, ticks, ports)) break;
      for (const { figure, presence } of participants.values())
        if (isDynamic(figure)) tile.ground(presence.body, figure.position, rangeOf(figure, step));
      tile.terrain.step();
      for (const participant of participants.values()) this.#read(participant, ports);
    }
    for (const { figure, presence } of participants.values()) {
      if (isDynamic(figure) && 'entity' in figure) {
        const { entity, position, rotation, velocity } = figure;
        ports.moves(entity);
        Object.assign(entity, { position, rotation, velocity, spin: fromVector(presence.body.angvel()) });
        entity.isPushed = true;
        if (ticks > 0) owed.set(entity, ticks);
        else owed.delete(entity);
      }
      destroyPresence(presence);
    }
  }

  prune(nowMs: number): void {
    this.#tile?.terrain.prune(nowMs);
  }

  free(): void {
    this.#tile?.terrain.free();
    this.#tile = this.#regions = undefined;
  }

  /** Brings in all that the next step may touch. Returns false if one of those is not here, or may not move yet. */
  #widen(tile: Tile, participants: Map<string, Participant>, ticks: number, ports: CatchUpPorts): boolean {
    const { touch } = this.auras;
    for (const { figure } of participants.values()) {
      if (!isDynamic(figure) || !('entity' in figure)) continue;
      this.#regions?.cover(add(this.setting.center, figure.position), rangeOf(figure, touch));
      for (const other of ports.own.near(figure)) {
        if (participants.has(other.id)) continue;
        const then = this.#rewound(other, ticks - (ports.owed.get(other.entity) ?? 0));
        if (!mayMeet(figure, then, touch)) continue;
        if (isDynamic(other) && ports.isWaiting(other.entity)) return false;
        this.#enter(tile, participants, then, ports);
      }
      for (const ghost of ports.ghosts.near(figure)) {
        if (participants.has(ghost.id) || ghost.model.type === 'trigger') continue;
        const then = isDynamic(ghost) ? { ...ghost, velocity: zero } : this.#rewound(ghost, ticks);
        if (!isDynamic(ghost) || ports.isObstacle(ghost)) {
          if (mayMeet(figure, then, touch)) this.#enter(tile, participants, then, ports);
        } else if (mayMeetGhost(figure, ghost, touch)) return false;
      }
    }
    return true;
  }

  /** Where a body that has had its ticks was. One in the air is taken back along its arc, so that it gains no energy. */
  #rewound<F extends Figure>(figure: F, ticks: number): F {
    const seconds = ticks * this.#dt;
    const straight = advanced(figure, -seconds);
    if (!isDynamic(figure) || Math.abs(figure.velocity[1]) < fallingSpeed) return straight;
    const lost: Vec3 = [0, this.setting.landscape.gravity * seconds, 0];
    const position = subtract(straight.position, scale(lost, seconds / 2));
    return { ...figure, position, velocity: add(figure.velocity, lost) };
  }

  #enter(tile: Tile, participants: Map<string, Participant>, figure: Figure | OwnFigure, ports: CatchUpPorts): void {
    const { id, model, position, rotation, velocity } = figure;
    const description =
      isDynamic(figure) && 'entity' in figure
        ? rapier.RigidBodyDesc.dynamic().setAngvel(toVector(ports.spinOf(figure.entity)))
        : rapier.RigidBodyDesc.kinematicVelocityBased();
    description
      .setTranslation(...subtract(position, tile.origin))
      .setRotation(toRotation(rotation))
      .setLinvel(...velocity)
      .setCcdEnabled(needsSweep(model, lengthOf(velocity) * this.#dt));
    const meets = groups(groupOf(model), Group.terrain | Group.underside | Group.block | bodyGroups | Group.trigger);
    participants.set(id, { figure, presence: createPresence(tile, id, model, description, meets) });
  }

  #read(participant: Participant, ports: CatchUpPorts): void {
    const { figure, presence } = participant;
    if (!('entity' in figure)) return;
    if (figure.entity.behaviour.touched) ports.brush(figure.entity, touchedBy(presence, figure.model));
    const { body, tile } = presence;
    const { x, y, z, w } = body.rotation();
    const position = add(tile.origin, fromVector(body.translation()));
    const velocity = fromVector(body.linvel());
    participant.figure = { ...figure, position, velocity, rotation: [x, y, z, w] };
    body.enableCcd(needsSweep(figure.model, lengthOf(velocity) * this.#dt));
  }

  #tileFor(late: readonly OwnFigure[], ticks: number): Tile {
    const seconds = (ticks + 1) * this.#dt;
    // What is struck may go twice as fast as what struck it.
    const aura = { seconds: 2 * seconds, metres: 8 + Math.abs(this.setting.landscape.gravity) * seconds ** 2 };
    const { position: first } = late[0];
    const covers = (tile: Tile): boolean => late.every((figure) => tile.covers(figure.position, rangeOf(figure, aura)));
    if (this.#tile && covers(this.#tile)) return this.#tile;
    this.free();
    const furthest = late.reduce((a, b) => (distance(b.position, first) > distance(a.position, first) ? b : a));
    const origin = lerp(first, furthest.position, 0.5);
    const radius = Math.max(...late.map((figure) => distance(figure.position, origin) + rangeOf(figure, aura)));
    return (this.#tile = new Tile(this.setting, origin, radius + minRadiusMetres));
  }
}
