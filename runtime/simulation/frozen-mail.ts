import type { Table } from '../durable/ledger.ts';
import type { Entity } from '../entity/entity.ts';
import type { Pending } from '../entity/pending.ts';
import type { Uses } from './parts.ts';

type Deps = Uses<'ledger' | 'entities' | 'timers' | 'waits'>;

const messagesPerTick = 64;

/**
 * In frozen land an entity still handles the messages that come from outside it, and any that waited before those.
 * What it sends to frozen land in turn waits for the thaw, so one message cannot spread over the map.
 */
export class FrozenMail {
  /** By entity: how many of its messages are to be handled without a thaw. */
  readonly #due: Table<string, number>;

  constructor(private readonly deps: Deps) {
    this.#due = deps.ledger.table('roused');
  }

  get isBusy(): boolean {
    return this.#due.rows.size > 0;
  }

  /** Lets the entity handle the messages that it has now. */
  rouse({ id, pending }: Entity): void {
    const count = pending.items.reduce((sum, { isTimer }) => sum + Number(!isTimer), 0);
    if (count > 0) this.#due.set(id, count);
  }

  step(open: (entity: Entity, item: Pending) => void): void {
    const { entities, timers, waits } = this.deps;
    for (const [id, count] of this.#due.rows) {
      const entity = entities.byId.get(id);
      const messages = entity?.pending.items.filter(({ isTimer }) => !isTimer) ?? [];
      let left = Math.min(count, messages.length);
      for (const item of messages.slice(0, Math.min(left, messagesPerTick))) {
        if (entity!.status !== 'present' || waits.has(entity!)) break;
        timers.remove(entity!, (each) => each === item);
        left--;
        open(entity!, item);
      }
      if (left === 0) this.#due.delete(id);
      else if (left < count) this.#due.set(id, left);
    }
  }

  /** Once the land runs, every message is handled anyway. */
  clear(): void {
    for (const id of this.#due.rows.keys()) this.#due.delete(id);
  }
}
