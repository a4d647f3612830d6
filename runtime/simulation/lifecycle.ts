import type { Arrival, Entity } from '../entity/entity.ts';
import { type EntityRecord, readStored } from '../entity/record.ts';
import type { Uses } from './parts.ts';

type Deps = Uses<
  'entities' | 'publisher' | 'timers' | 'router' | 'systems' | 'dispatcher' | 'proximity' | 'inbox' | 'players'
>;

/** Adds entities to a container and takes them out, and tells each part that keeps track of them. */
export class Lifecycle {
  /** Entities that have ticks to make up in the next step. */
  readonly late: Entity[] = [];

  constructor(private readonly deps: Deps) {}

  /** Adds an entity that has been spawned here, or with `transit`, handed over. */
  admit(record: EntityRecord, transit?: { readonly arrival?: Arrival; readonly behind: number }): Entity {
    const { game, entities, publisher, proximity, dispatcher, router } = this.deps;
    const entity = entities.add(transit ? { ...record, ...readStored(game, record) } : record);
    if (record.outgoing) for (const row of record.outgoing) router.outgoing.add(row);
    publisher.place(entity, transit?.arrival);
    proximity.include(entity);
    this.enrol(entity, transit?.behind ?? 0);
    if (record.unborn) dispatcher.hook(entity, 'spawned');
    return entity;
  }

  /** For an entity that is in the table already, and is `behind` by so many ticks. */
  enrol(entity: Entity, behind: number): void {
    const { systems, timers, players } = this.deps;
    for (const system of systems) system.added?.(entity);
    timers.enter(entity);
    if (entity.player) players.add(entity);
    if (behind <= 0) return;
    entity.behind = behind;
    this.late.push(entity);
  }

  remove(entity: Entity): void {
    const { systems, timers, entities, publisher, players } = this.deps;
    for (const system of systems) system.removed?.(entity);
    timers.leave(entity);
    entities.remove(entity);
    publisher.touch(entity);
    if (entity.player) players.remove(entity);
  }

  despawn(entity: Entity): void {
    const { clock, systems, publisher, router, inbox } = this.deps;
    if (entity.status !== 'present') return;
    entity.leftAtTick = clock.tick;
    for (const system of systems) system.despawning?.(entity);
    this.remove(entity);
    publisher.end(entity);
    router.despawned(entity.id, entity.epoch);
    for (const item of entity.pending.items) inbox.giveBack(entity, item, 'the entity has despawned');
  }
}
