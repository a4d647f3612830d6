import { ulid } from 'ulid';
import { attempt, SeamlineError } from '../base/error.ts';
import { limits } from '../base/limits.ts';
import type { Table } from '../durable/ledger.ts';
import { totalWeight, weightOf } from '../messaging/weight.ts';
import { kindOf } from '../schema/entity-id.ts';
import { type Checked, checkPayload, type Named, upgrade } from '../schema/payload.ts';
import { parse } from '../schema/validate.ts';
import type { Uses } from './parts.ts';

type Deps = Uses<'ledger' | 'random' | 'entities' | 'router' | 'inbox'>;

export interface Task extends Checked {
  readonly task: string;
  readonly entity: string;
  /** Of the entity's kind, when it asked. */
  readonly version?: number;
  /** The entity's message that takes the result. */
  readonly message?: string;
}

/** Asynchronous work that entities here have asked for. It stays with the container until its result is mailed. */
export class Tasks {
  readonly #table: Table<string, Task>;
  #bytes: number;

  constructor(private readonly deps: Deps) {
    this.#table = deps.ledger.table('tasks');
    this.#bytes = totalWeight([...this.unfinished.values()]);
  }

  /** By idempotency key. */
  get unfinished(): ReadonlyMap<string, Task> {
    return this.#table.rows;
  }

  checkRoom(count: number, bytes: number): void {
    const { tasksPerContainer, taskBytesPerContainer } = limits;
    if (this.unfinished.size + count <= tasksPerContainer && this.#bytes + bytes <= taskBytesPerContainer) return;
    const message = `${this.deps.address} may have ${tasksPerContainer} unfinished tasks, of ${taskBytesPerContainer} bytes in all.`;
    throw new SeamlineError('LimitReached', message);
  }

  /** Starts the stored tasks. One whose payload no longer fits stays stored, for code that it does fit. */
  resume(): void {
    const { game, world, ports, address } = this.deps;
    for (const [key, task] of this.unfinished) {
      const kind = world.kinds.get(kindOf(task.entity));
      const stored = { name: task.task, payload: task.payload, given: task.given };
      const { value, error } = attempt(() => (kind ? upgrade(game, kind, task.version ?? 1, 'tasks', stored) : stored));
      if (error) {
        const message = `The task ${task.task} of ${task.entity} is kept, but not run: ${error.message}.`;
        ports.report({ level: 'error', address, message });
        continue;
      }
      const { name, payload, given } = value as Named;
      if (name !== task.task || payload !== task.payload) {
        this.#bytes += weightOf({ payload, given }) - weightOf(task);
        this.#table.set(key, { ...task, task: name, payload, given, version: kind?.version });
      }
      ports.startTask(key);
    }
  }

  add(task: Task): void {
    const key = ulid(Math.max(1, Math.floor(this.deps.clock.now)), this.deps.random);
    this.#table.set(key, task);
    this.#bytes += weightOf(task);
    this.deps.ledger.afterCommit(() => this.deps.ports.startTask(key));
  }

  /** Throws, and leaves the task unfinished, if the result does not fit, or there is no room for it yet. */
  finish(key: string, result: unknown): void {
    const { world, router, entities, inbox } = this.deps;
    const stored = this.#table.get(key)!;
    const { task, entity: to, message: name } = stored;
    const { reply } = world.tasks.get(task)!;
    const value = reply && parse(reply, result, `${task}'s result`);
    if (name !== undefined) {
      const kind = world.kinds.get(kindOf(to));
      const schema = kind?.messages.get(name)?.payload;
      const checked = checkPayload(schema, schema && value, name);
      const entity = entities.byId.get(to);
      if (entity ? inbox.overflow(entity, 1, weightOf(checked)) : router.isBlocked(to))
        throw new SeamlineError('LimitReached', `too much mail waits for ${to} to take its result.`);
      router.route({ type: 'message', to, name, ...checked, version: kind?.version });
    }
    this.#table.delete(key);
    this.#bytes -= weightOf(stored);
  }
}
