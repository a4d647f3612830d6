import { ulid } from 'ulid';
import { kindOf } from '../entity/id.ts';
import { SeamlineError } from '../error.ts';
import type { Table } from '../ledger/ledger.ts';
import { limits } from '../limits.ts';
import { parse } from '../state/schema.ts';
import type { Simulation } from './simulation.ts';

export interface Task {
  readonly task: string;
  readonly payload: unknown;
  readonly entity: string;
  /** The entity's message that takes the result. */
  readonly message?: string;
}

/** Asynchronous work that entities here have asked for. It stays with the container until its result is mailed. */
export class Tasks {
  readonly #sim: Simulation;
  readonly #table: Table<string, Task>;

  constructor(sim: Simulation) {
    this.#sim = sim;
    this.#table = sim.ledger.table('tasks');
  }

  /** By idempotency key. */
  get unfinished(): ReadonlyMap<string, Task> {
    return this.#table.rows;
  }

  checkRoom(): void {
    if (this.unfinished.size < limits.tasksPerContainer) return;
    throw new SeamlineError('LimitReached', `${this.#sim.address} has ${limits.tasksPerContainer} unfinished tasks.`);
  }

  add(task: Task): void {
    const sim = this.#sim;
    const key = ulid(Math.max(1, Math.floor(sim.now)), sim.random);
    this.#table.set(key, task);
    sim.ledger.afterCommit(() => sim.ports.startTask(key));
  }

  /** Throws, and leaves the task unfinished, if the result does not fit. */
  finish(key: string, result: unknown): void {
    const { world, router } = this.#sim;
    const { task, entity, message } = this.#table.get(key)!;
    const { reply } = world.tasks.get(task)!;
    const value = reply && parse(reply, result, `${task}'s result`);
    if (message !== undefined) {
      const schema = world.kinds.get(kindOf(entity))?.messages.get(message)?.payload;
      const payload = schema && parse(schema, value, `${message}'s payload`);
      router.route({ type: 'message', to: entity, name: message, payload });
    }
    this.#table.delete(key);
  }
}
