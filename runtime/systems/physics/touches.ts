import type { Entity } from '../../entity/entity.ts';
import type { Uses } from '../../simulation/parts.ts';
import type { Rapier } from './rapier.ts';
import type { Presence } from './tile.ts';

type Deps = Uses<'entities' | 'dispatcher'>;

/** Stands for the static geometry, and a shut aperture, among the things that an entity touches. */
const terrain = '';
const touchMetres = 0.01;

/**
 * Calls `touched` when a contact or an overlap begins or ends. What an entity touches is kept by id, and goes with it,
 * so neither its own handover nor another's is news.
 */
export class Touches {
  readonly #isWanted: boolean;

  constructor(
    private readonly deps: Deps,
    private readonly own: ReadonlyMap<Entity, Presence>,
  ) {
    this.#isWanted = deps.game.behaviours.some(({ touched }) => touched);
  }

  step(): void {
    if (!this.#isWanted) return;
    const deps = this.deps;
    const listeners = [...this.own].filter(([entity]) => entity.behaviour.touched);
    // Handlers add and remove bodies, so all the looking comes first.
    for (const [entity, now] of listeners.map(
      ([entity, presence]) => [entity, this.#touching(entity, presence)] as const,
    )) {
      const before = entity.traits.touching ?? [];
      const changes = [...before.filter((id) => !now.includes(id)), ...now.filter((id) => !before.includes(id))];
      if (changes.length === 0 || entity.status !== 'present') continue;
      entity.traits = { ...entity.traits, touching: now.length > 0 ? now : undefined };
      deps.entities.save(entity);
      for (const id of changes) {
        const contact = { other: id === terrain ? null : id, began: now.includes(id) };
        if (entity.status === 'present') deps.dispatcher.hook(entity, 'touched', contact);
      }
    }
  }

  #touching(entity: Entity, { tile, collider }: Presence): string[] {
    const { world } = tile.terrain;
    const candidates: Rapier.Collider[] = [];
    const gather = (other: Rapier.Collider): void => void candidates.push(other);
    if (entity.kind.body!.type === 'trigger') world.intersectionPairsWith(collider, gather);
    else world.contactPairsWith(collider, gather);
    const touched = candidates.filter((other) => collider.contactCollider(other, touchMetres) !== null);
    return [...new Set(touched.map(({ handle }) => tile.ids.get(handle) ?? terrain))].sort();
  }
}
