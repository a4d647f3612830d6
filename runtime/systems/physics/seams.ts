import type { ActorKey } from '../../base/actor-key.ts';
import { Habit } from '../../entity/entity-table.ts';
import type { Entity } from '../../entity/entity.ts';
import { holds } from '../../math/box.ts';
import { lengthOf, type Vec3 } from '../../math/vector.ts';
import { catchUpSeconds } from '../../simulation/step-clock.ts';
import { type Auras, aurasOf, type Reaches, reachesOf } from './auras.ts';
import { FigureIndex, figureOf, isDynamic, rangeOf } from './figure.ts';
import { Gathering, type GatheringDeps } from './gathering.ts';
import { Knocks, type KnocksDeps } from './knocks.ts';
import { OwnFigures } from './own-figures.ts';
import { type Ghost, Surroundings, type SurroundingsDeps } from './surroundings.ts';

export type SeamsDeps = SurroundingsDeps & GatheringDeps & KnocksDeps;

/** How long a body waits for another container, before it goes on without it. */
const maxWaitSeconds = 2;

/**
 * What makes a seam change nothing for a container's bodies. Mostly a pile is gathered before any of it touches. A body
 * that is about to touch one which is not here yet, or that may, waits where it is, and makes up the ticks afterwards.
 */
export class Seams {
  readonly auras: Auras;
  readonly figures: OwnFigures;
  readonly ghostIndex: FigureIndex<Ghost>;
  readonly surroundings: Surroundings;
  readonly gathering: Gathering;
  readonly knocks: Knocks;
  /** The bodies that do not move in this tick. */
  readonly waiting = new Set<Entity>();
  /** The ticks that dynamic bodies have to make up. */
  readonly owed = new Map<Entity, number>();
  readonly #reaches: Reaches;
  /** For how many ticks in a row each body has had a reason to wait. */
  #waits = new Map<Entity, number>();
  /** Bodies that have been spawned, or have come, since the last step. */
  readonly #new = new Set<Entity>();
  /** Characters that stood still while they waited, and have yet to find out whether their floor is still there. */
  readonly #unsure = new Set<Entity>();
  #hasStepped = false;
  #mayHaveParted = false;

  constructor(private readonly deps: SeamsDeps) {
    this.auras = aurasOf(deps.world);
    this.#reaches = reachesOf(deps.world);
    this.figures = new OwnFigures(deps.entities, this.auras.keep);
    this.ghostIndex = new FigureIndex(this.auras.keep);
    this.surroundings = new Surroundings(deps, this.auras, this.#reaches);
    this.gathering = new Gathering(deps, this.auras, this.figures, this.surroundings);
    this.knocks = new Knocks(deps);
  }

  /** Whether a body of another container may move something here. */
  get isBusy(): boolean {
    const { neighbourhood, replicas, clock } = this.deps;
    const stirs = (key: ActorKey): boolean => {
      const stream = replicas.streams.get(key);
      return stream !== undefined && stream.bodies.size > 0 && (stream.moving || stream.heardAtTick + 2 >= clock.tick);
    };
    if (this.knocks.isHeeding || neighbourhood.neighbours.some(({ key }) => stirs(key))) return true;
    for (const { velocity } of this.surroundings.ghosts.values()) if (lengthOf(velocity) > 0) return true;
    return false;
  }

  add(entity: Entity): void {
    this.figures.bodies.add(entity);
    if (this.#hasStepped || entity.unplaced) this.#new.add(entity);
    const { owedTicks, ...traits } = entity.traits;
    if (owedTicks === undefined) return;
    entity.traits = traits;
    this.owe(entity, owedTicks);
  }

  /** After `add`, for a body that was handed over. */
  arrive(entity: Entity, isOverSeam: boolean): void {
    const { place, placement, positionOf } = this.deps;
    const isHome = (point: Vec3): boolean =>
      holds(place, point) && placement.splits.pieceAt(place, point, place) === place;
    this.#new.add(entity);
    if (isOverSeam) this.surroundings.missed.push(figureOf(entity));
    if (isOverSeam && entity.kind.body!.type === 'dynamic' && !isHome(positionOf(entity)))
      this.gathering.welcome(entity);
  }

  remove(entity: Entity): void {
    for (const set of [this.figures.bodies, this.owed, this.waiting, this.#new, this.#unsure]) set.delete(entity);
    this.figures.drop(entity);
    this.gathering.forget(entity);
    this.#mayHaveParted = true;
  }

  /** Before the entity's record is made. `to` is given if it goes over a seam. */
  depart(entity: Entity, to: ActorKey | undefined): void {
    const owedTicks = this.owed.get(entity);
    if (owedTicks) entity.traits = { ...entity.traits, owedTicks };
    if (to) this.surroundings.send(entity, to);
  }

  owe(entity: Entity, ticks: number): void {
    const most = Math.ceil(catchUpSeconds * this.deps.world.tickRate);
    this.owed.set(entity, Math.min(most, (this.owed.get(entity) ?? 0) + ticks));
  }

  /** Finds what is around the bodies as they now are. */
  look(): void {
    const { figures, surroundings } = this;
    figures.renew();
    surroundings.survey(figures.bodies, this.#needsSurroundings, this.knocks.callers);
    this.ghostIndex.reset(() => [...surroundings.ghosts.values()]);
  }

  /** Decides which bodies go to another container after this step, and which wait. */
  plan(isChoreTime: boolean): void {
    const { entities } = this.deps;
    const { gathering, surroundings } = this;
    this.look();
    gathering.plan();
    this.knocks.step(surroundings.ghosts.values(), this.figures.index, this.auras.keep, this.isMoving);
    this.#chooseWaiting();
    this.#new.clear();
    this.#hasStepped = true;
    if (isChoreTime && this.#mayHaveParted) for (const entity of gathering.held) entities.wake(entity);
    if (isChoreTime) this.#mayHaveParted = false;
  }

  /** Call it after the step. `hasMoved` says whether any dynamic body did. */
  end(hasMoved: boolean): void {
    const { entities } = this.deps;
    this.#mayHaveParted ||= hasMoved;
    for (const entity of this.gathering.leavers) {
      if (entity.status !== 'present') continue;
      entities.wake(entity);
      entities.habits[entity.slot] |= Habit.unsettled;
    }
  }

  /** Whether something that stops it may be in its way, in a container that has yet to be heard from. */
  mayBeBlocked(entity: Entity): boolean {
    const figure = figureOf(entity);
    const { stopsDynamic, stopsCharacter } = this.#reaches;
    const { seconds, metres } = this.auras.touch;
    const aura = { seconds: seconds + (this.owed.get(entity) ?? 0) / this.deps.world.tickRate, metres };
    const reach = isDynamic(figure) ? stopsDynamic : stopsCharacter;
    return this.surroundings.isBlind(figure.position, rangeOf(figure, aura), reach);
  }

  /** Whether it may be touching a body of a container that has yet to be heard from. */
  isBlind(entity: Entity): boolean {
    const figure = figureOf(entity);
    return this.surroundings.isBlind(figure.position, rangeOf(figure, this.auras.touch), this.#reaches.any);
  }

  #chooseWaiting(): void {
    const { waiting, gathering, surroundings } = this;
    const { awake, awakeCount, slots, habits } = this.deps.entities;
    const before = this.#waits;
    const waits = (this.#waits = new Map<Entity, number>());
    const isPatient = (entity: Entity): boolean => {
      waits.set(entity, (before.get(entity) ?? 0) + 1);
      return waits.get(entity)! <= maxWaitSeconds * this.deps.world.tickRate;
    };
    waiting.clear();
    for (const { entity, ghost, pile } of gathering.meetings) {
      if (!this.isMoving(entity) && lengthOf(ghost.velocity) === 0) continue;
      if (!isPatient(entity)) gathering.obstacles.add(ghost.id);
      else if (!waiting.has(entity)) for (const member of pile) waiting.add(member);
    }
    for (const entity of this.#unsure)
      if (!this.mayBeBlocked(entity) && this.#unsure.delete(entity)) this.deps.entities.wake(entity);
    if (!surroundings.hasUnseen) return;
    for (let index = 0; index < awakeCount; index++) {
      const entity = slots[awake[index]]!;
      const type = habits[entity.slot] & Habit.body ? entity.kind.body!.type : undefined;
      if (type !== 'character' && type !== 'dynamic') continue;
      const moves = this.isMoving(entity);
      // A character that stands still loses nothing by waiting, and would fall if it stood on what is not seen.
      if ((!moves && type === 'dynamic') || !this.mayBeBlocked(entity)) continue;
      if ((moves && !isPatient(entity)) || waiting.has(entity)) continue;
      if (!moves) this.#unsure.add(entity);
      for (const member of type === 'dynamic' ? gathering.pileOf(entity) : [entity]) waiting.add(member);
    }
  }

  /** Whether it moves, is about to, or has just been put where it is. */
  readonly isMoving = (entity: Entity): boolean => {
    const { isActive, isMoving, isPushed, drive, footing } = entity;
    if (isActive || isMoving || this.#new.has(entity)) return true;
    // Every body is given to Rapier afresh when its container loads, which moves nothing.
    return drive ? lengthOf(drive) > 0 || !footing?.grounded : isPushed && this.#hasStepped;
  };

  /** A player may set off at any moment, and should not have to wait then. */
  readonly #needsSurroundings = (entity: Entity): boolean =>
    entity.awakeIndex >= 0 && (entity.player !== undefined || this.isMoving(entity));
}
