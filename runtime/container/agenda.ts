import type { Entity } from '../entity/entity.ts';
import type { Pending } from '../entity/record.ts';

/** Tick times are doubles near 2e12, so a sum that should equal one can miss it by a rounding. */
const slackMs = 0.01;

type Run = (entity: Entity, item: Pending) => void;

const dueBy = (entity: Entity, now: number): Pending[] => entity.pending.filter((item) => item.due - slackMs <= now);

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
    pending.splice(index, 0, item);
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
    const batches: [Entity, Pending[]][] = [];
    while (this.nextAt <= now) {
      const [due, entity] = this.#pop();
      if (due !== entity.scheduledAt || entity.status !== 'present') continue;
      entity.scheduledAt = Infinity;
      batches.push([entity, dueBy(entity, now)]);
    }
    for (const [entity, items] of batches) this.#run(entity, items, run);
  }

  /** The same for one entity. */
  fireFor(entity: Entity, now: number, run: Run): void {
    this.#run(entity, dueBy(entity, now), run);
  }

  #run(entity: Entity, items: readonly Pending[], run: Run): void {
    for (const item of items) {
      const index = entity.status === 'present' ? entity.pending.indexOf(item) : -1;
      if (index < 0) continue;
      entity.pending.splice(index, 1);
      run(entity, item);
    }
    if (entity.status === 'present') this.schedule(entity);
  }

  #pop(): [number, Entity] {
    const times = this.#times;
    const top: [number, Entity] = [times[0], this.#entities[0]];
    const time = times.pop()!;
    const entity = this.#entities.pop()!;
    if (times.length === 0) return top;
    let index = 0;
    for (let child = 1; child < times.length; child = 2 * index + 1) {
      if (child + 1 < times.length && times[child + 1] < times[child]) child++;
      if (times[child] >= time) break;
      this.#move(child, index);
      index = child;
    }
    times[index] = time;
    this.#entities[index] = entity;
    return top;
  }

  #move(from: number, to: number): void {
    this.#times[to] = this.#times[from];
    this.#entities[to] = this.#entities[from];
  }
}
