import type { Entity } from '../entity/entity.ts';
import type { Pending } from '../entity/record.ts';

/** Tick times are doubles near 2e12, so a sum that should equal one can miss it by a rounding. */
const slackMs = 0.01;

type Run = (entity: Entity, item: Pending) => void;

/** Which entity has a timer or a message due next: a binary heap, so that those which only wait cost nothing. */
export class Agenda {
  readonly #times: number[] = [];
  readonly #entities: Entity[] = [];

  get nextAt(): number {
    return (this.#times[0] ?? Infinity) - slackMs;
  }

  add(entity: Entity, item: Pending): void {
    const { pending } = entity;
    let index = pending.length;
    while (index > 0 && pending[index - 1].due > item.due) index--;
    if (index === pending.length) pending.push(item);
    else pending.splice(index, 0, item);
    this.schedule(entity);
  }

  schedule(entity: Entity): void {
    const due = entity.pending[0]?.due ?? Infinity;
    if (due >= entity.scheduledAt) return;
    entity.scheduledAt = due;
    const times = this.#times;
    let index = times.length;
    while (index > 0 && times[(index - 1) >> 1] > due) {
      this.#move((index - 1) >> 1, index);
      index = (index - 1) >> 1;
    }
    times[index] = due;
    this.#entities[index] = entity;
  }

  /** Runs what is due. What those handlers add waits for the next call, however short its delay. */
  fire(now: number, run: Run): void {
    if (this.nextAt > now) return;
    const entities: Entity[] = [];
    const items: Pending[] = [];
    while (this.nextAt <= now) {
      const entity = this.#entities[0];
      const isCurrent = this.#times[0] === entity.scheduledAt && entity.status === 'present';
      this.#pop();
      if (!isCurrent) continue;
      entity.scheduledAt = Infinity;
      if (!this.#gather(entity, now, entities, items)) this.schedule(entity);
    }
    this.#run(entities, items, run);
  }

  /** The same for one entity. */
  fireFor(entity: Entity, now: number, run: Run): void {
    const entities: Entity[] = [];
    const items: Pending[] = [];
    if (this.#gather(entity, now, entities, items)) this.#run(entities, items, run);
  }

  #gather(entity: Entity, now: number, entities: Entity[], items: Pending[]): boolean {
    const { pending } = entity;
    let index = 0;
    for (; index < pending.length && pending[index].due - slackMs <= now; index++) {
      entities.push(entity);
      items.push(pending[index]);
    }
    return index > 0;
  }

  /** An earlier handler may have cancelled an item, or despawned its entity. */
  #run(entities: readonly Entity[], items: readonly Pending[], run: Run): void {
    for (let at = 0; at < items.length; at++) {
      const entity = entities[at];
      const { pending } = entity;
      const index = entity.status === 'present' ? pending.indexOf(items[at]) : -1;
      if (index >= 0) {
        if (index === pending.length - 1) pending.pop();
        else pending.splice(index, 1);
        run(entity, items[at]);
      }
      const isLast = at + 1 === items.length || entities[at + 1] !== entity;
      if (isLast && entity.status === 'present') this.schedule(entity);
    }
  }

  #pop(): void {
    const times = this.#times;
    const time = times.pop()!;
    const entity = this.#entities.pop()!;
    if (times.length === 0) return;
    let index = 0;
    for (let child = 1; child < times.length; child = 2 * index + 1) {
      if (child + 1 < times.length && times[child + 1] < times[child]) child++;
      if (times[child] >= time) break;
      this.#move(child, index);
      index = child;
    }
    times[index] = time;
    this.#entities[index] = entity;
  }

  #move(from: number, to: number): void {
    this.#times[to] = this.#times[from];
    this.#entities[to] = this.#entities[from];
  }
}
