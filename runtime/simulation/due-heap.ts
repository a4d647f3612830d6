import type { Entity } from '../entity/entity.ts';

/** Which entity has something due next: a binary heap, so that those which only wait cost nothing. */
export class DueHeap {
  readonly #times: number[] = [];
  readonly #entities: Entity[] = [];

  get nextAt(): number {
    return this.#times[0] ?? Infinity;
  }

  schedule(entity: Entity): void {
    const due = entity.pending.nextAt;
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

  /** Takes the earliest entry, and gives its entity unless that has left or been scheduled again. */
  take(): Entity | undefined {
    const entity = this.#entities[0];
    const isCurrent = this.#times[0] === entity.scheduledAt && entity.status === 'present';
    this.#pop();
    return isCurrent ? entity : undefined;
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
