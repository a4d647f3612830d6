import type { Entity } from '../../entity/entity.ts';
import type { Uses } from '../../simulation/parts.ts';
import { advanced, figureOf, type FigureIndex, mayMeet } from './figure.ts';
import { colliderOf, type Rapier, toRotation } from './rapier.ts';
import type { Ghost } from './surroundings.ts';
import type { Presence } from './tile.ts';

type Deps = Uses<'entities' | 'dispatcher'>;

/** What `Touches` needs to know of the bodies in other containers. */
export interface Beyond {
  readonly ghosts: FigureIndex<Ghost>;
  isGhost(id: string): boolean;
  /** Whether a container whose bodies it could be touching has yet to be heard from. */
  isBlind(entity: Entity): boolean;
  /** Whether it did not move in this tick, since it waits for another container. */
  isWaiting(entity: Entity): boolean;
}

/** Stands for the static geometry, and a shut aperture, among the things that an entity touches. */
const terrain = '';
const touchMetres = 0.01;

/** The ids of what a body touches in its own Rapier world. */
export function touchedBy({ tile, collider }: Presence): string[] {
  const { world } = tile.terrain;
  const candidates: Rapier.Collider[] = [];
  // Until the next step, Rapier gives null for a neighbour that has been removed.
  const gather = (other: Rapier.Collider | null): unknown => other && candidates.push(other);
  if (collider.isSensor()) world.intersectionPairsWith(collider, gather);
  else world.contactPairsWith(collider, gather);
  const touched = candidates.filter((other) => collider.contactCollider(other, touchMetres) !== null);
  return touched.map(({ handle }) => tile.ids.get(handle) ?? terrain);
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
    private readonly beyond: Beyond,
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

  step(): void {
    if (!this.#isWanted) return;
    const listeners = [...this.own].filter(([entity]) => entity.behaviour.touched && !this.beyond.isWaiting(entity));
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
    const { beyond } = this;
    const isDynamic = entity.kind.body!.type === 'dynamic';
    const before = entity.traits.touching ?? [];
    // A dynamic body is stopped by a ghost's collider, so that is what it touches.
    const near = touchedBy(presence).filter((id) => isDynamic || !beyond.isGhost(id));
    const ghosts = this.#ghostsAt(entity, presence).filter(
      ({ id, model }) => !isDynamic || (model.type === 'dynamic' && before.includes(id)),
    );
    return [...new Set([...near, ...ghosts.map(({ id }) => id), ...this.#stillUnseen(entity)])].sort();
  }

  /** Each is taken where its container last said that it was. A guess could touch what the body itself never did. */
  #ghostsAt(entity: Entity, { tile, collider }: Presence): Ghost[] {
    const figure = figureOf(entity);
    const isTrigger = figure.model.type === 'trigger';
    return this.beyond.ghosts.near(figure).filter((ghost) => {
      const { model, position, rotation } = advanced(ghost, -ghost.age);
      if (model.type === 'trigger' && !isTrigger) return false;
      if (!mayMeet(figure, { ...ghost, position }, { seconds: 0, metres: touchMetres })) return false;
      const { shape } = colliderOf(model.solid);
      const margin = isTrigger ? 0 : touchMetres;
      return collider.contactShape(shape, tile.vectorOf(position), toRotation(rotation), margin) !== null;
    });
  }

  /** A contact does not end just because the other's container is not loaded. */
  #stillUnseen(entity: Entity): readonly string[] {
    const ids = this.#unseen.get(entity);
    if (!ids) return [];
    const isUnseen = (id: string): boolean => !this.deps.entities.byId.has(id) && !this.beyond.isGhost(id);
    const left = this.beyond.isBlind(entity) ? ids.filter(isUnseen) : [];
    if (left.length > 0) this.#unseen.set(entity, left);
    else this.#unseen.delete(entity);
    return left;
  }
}
