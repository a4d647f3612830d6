import type { Entity } from '../../entity/entity.ts';
import { type BodyModel, reachOf } from '../../schema/physics-spec.ts';
import type { Uses } from '../../simulation/parts.ts';
import { advanced, type Figure, type FigureIndex, figureOf, mayMeet, type OwnFigure } from './figure.ts';
import { colliderOf, type Rapier, toRotation, toVector } from './rapier.ts';
import type { Ghost } from './surroundings.ts';
import type { Presence } from './tile.ts';

type Deps = Uses<'entities' | 'dispatcher'>;

/** What `Touches` needs to know of the bodies on both sides of the container's seams. */
export interface TouchesPorts {
  readonly ghosts: FigureIndex<Ghost>;
  readonly figures: FigureIndex<OwnFigure>;
  isGhost(id: string): boolean;
  /** Whether a container whose bodies it could be touching has yet to be heard from. */
  isBlind(entity: Entity): boolean;
  /** Whether it did not move in this tick, since it waits for another container. */
  isWaiting(entity: Entity): boolean;
}

/** Stands for the static geometry, and a shut aperture, among the things that an entity touches. */
const terrain = '';
const touchMetres = 0.01;

const interact = (a: number, b: number): boolean => ((a >>> 16) & b) !== 0 && ((b >>> 16) & a) !== 0;

/** The ids of what a body touches in its own Rapier world. */
export function touchedBy({ tile, collider }: Presence, { solid }: BodyModel): string[] {
  const { world } = tile.terrain;
  const candidates = new Set<Rapier.Collider>();
  // Until the next step, Rapier gives null for a neighbour that has been removed.
  const gather = (other: Rapier.Collider | null): boolean => (other && candidates.add(other), true);
  world.contactPairsWith(collider, gather);
  // Rapier's pairs are from before the step's movement, and lack a body that has only just got here.
  const reach = reachOf(solid) + touchMetres;
  world.collidersWithAabbIntersectingAabb(collider.translation(), toVector([reach, reach, reach]), (other) =>
    gather(other && other !== collider && tile.ids.has(other.handle) ? other : null),
  );
  const isTrigger = collider.isSensor();
  const isTouched = (other: Rapier.Collider): boolean =>
    (isTrigger || !other.isSensor()) &&
    interact(collider.collisionGroups(), other.collisionGroups()) &&
    collider.contactCollider(other, isTrigger ? 0 : touchMetres) !== null;
  return [...candidates].filter(isTouched).map(({ handle }) => tile.ids.get(handle) ?? terrain);
}

/** For a body that has no collider here, or is not where that is. */
function touches(figure: Figure, { tile, collider }: Presence, other: Figure): boolean {
  const { model, position, rotation } = other;
  const isTrigger = figure.model.type === 'trigger';
  if ((model.type === 'trigger' && !isTrigger) || !mayMeet(figure, other, { seconds: 0, metres: touchMetres }))
    return false;
  const { shape } = colliderOf(model.solid);
  return (
    collider.contactShape(shape, tile.vectorOf(position), toRotation(rotation), isTrigger ? 0 : touchMetres) !== null
  );
}

/**
 * Calls `touched` when a contact or an overlap begins or ends. What an entity touches is kept by id, and goes with it,
 * so neither its own handover nor another's is news.
 */
export class Touches {
  readonly #isWanted: boolean;
  /** What each body touched in each tick that it, or another, has just made up. */
  readonly #brushes = new Map<Entity, Set<string>>();
  /** What each body was touching when it came here, and has not been seen here since. */
  readonly #unseen = new Map<Entity, readonly string[]>();

  constructor(
    private readonly deps: Deps,
    private readonly own: ReadonlyMap<Entity, Presence>,
    private readonly ports: TouchesPorts,
  ) {
    this.#isWanted = deps.game.behaviours.some(({ touched }) => touched);
  }

  add(entity: Entity): void {
    const ids = entity.traits.touching?.filter((id) => id !== terrain);
    if (ids?.length) this.#unseen.set(entity, ids);
  }

  forget(entity: Entity): void {
    this.#brushes.delete(entity);
    this.#unseen.delete(entity);
  }

  brush(entity: Entity, ids: readonly string[]): void {
    this.#brushes.set(entity, new Set([...(this.#brushes.get(entity) ?? []), ...ids]));
  }

  /** `passer` is where a body was in a tick that this container missed. Any still body that it touched there is told. */
  pass(passer: Figure): void {
    if (!this.#isWanted) return;
    for (const figure of this.ports.figures.near(passer)) {
      const { id, entity, model } = figure;
      const presence = entity.behaviour.touched && id !== passer.id && this.own.get(entity);
      if (presence && model.type !== 'dynamic' && !entity.isMoving && touches(figure, presence, passer))
        this.brush(entity, [passer.id]);
    }
  }

  step(): void {
    if (!this.#isWanted) return;
    const listeners = [...this.own].filter(([entity]) => entity.behaviour.touched && !this.ports.isWaiting(entity));
    // Handlers add and remove bodies, so all the looking comes first.
    const found = listeners.map(([entity, presence]) => [entity, this.#touching(entity, presence)] as const);
    for (const [entity, now] of found) {
      const brushed = this.#brushes.get(entity);
      this.#brushes.delete(entity);
      if (brushed) this.#tell(entity, [...new Set([...(entity.traits.touching ?? []), ...brushed])].sort());
      this.#tell(entity, now);
    }
  }

  #tell(entity: Entity, now: readonly string[]): void {
    const deps = this.deps;
    const before = entity.traits.touching ?? [];
    const changes = [...before.filter((id) => !now.includes(id)), ...now.filter((id) => !before.includes(id))];
    if (changes.length === 0 || entity.status !== 'present') return;
    entity.traits = { ...entity.traits, touching: now.length > 0 ? now : undefined };
    deps.entities.save(entity);
    for (const id of changes) {
      const contact = { other: id === terrain ? null : id, began: now.includes(id) };
      if (entity.status === 'present') deps.dispatcher.hook(entity, 'touched', contact);
    }
  }

  #touching(entity: Entity, presence: Presence): string[] {
    const { ports } = this;
    const isDynamic = entity.kind.body!.type === 'dynamic';
    const before = entity.traits.touching ?? [];
    // A dynamic body is stopped by a ghost's collider, so that is what it touches.
    const near = touchedBy(presence, entity.kind.body!).filter((id) => isDynamic || !ports.isGhost(id));
    const ghosts = this.#ghostsAt(entity, presence).filter(
      ({ id, model }) => !isDynamic || (model.type === 'dynamic' && before.includes(id)),
    );
    return [...new Set([...near, ...ghosts.map(({ id }) => id), ...this.#stillUnseen(entity)])].sort();
  }

  /** Each is taken where its container last said that it was. A guess could touch what the body itself never did. */
  #ghostsAt(entity: Entity, presence: Presence): Ghost[] {
    const figure = figureOf(entity);
    return this.ports.ghosts.near(figure).filter((ghost) => touches(figure, presence, advanced(ghost, -ghost.age)));
  }

  /** A contact does not end just because the other's container is not loaded. */
  #stillUnseen(entity: Entity): readonly string[] {
    const ids = this.#unseen.get(entity);
    if (!ids) return [];
    const isUnseen = (id: string): boolean => !this.deps.entities.byId.has(id) && !this.ports.isGhost(id);
    const left = this.ports.isBlind(entity) ? ids.filter(isUnseen) : [];
    if (left.length > 0) this.#unseen.set(entity, left);
    else this.#unseen.delete(entity);
    return left;
  }
}
