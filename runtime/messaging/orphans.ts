// When an instance is discarded, its containers leave the entities that were born there and live elsewhere to an heir:
// a shard, which then does for them what a home does.

import { type ActorKey, shardKeyOf } from '../base/actor-key.ts';
import type { Ledger, Table } from '../durable/ledger.ts';
import { bornAt } from '../schema/entity-id.ts';
import type { Disowned } from './message.ts';

export const heirOf = (home: ActorKey): ActorKey => shardKeyOf(home);

/** The hop of an ask that has been sent on to an heir. It is below every epoch that the heir can point to. */
export const heirHop = 0.5;

/** Knowing of others only saves a trip through the home, so the oldest can go. */
const maxHomes = 1024;

/** Which entities one actor knows to report to an heir. */
export class Orphans {
  readonly #own: Table<'before', number>;
  readonly #others = new Map<ActorKey, number>();
  #isAdopted: () => boolean;

  /** `checkpoint` gives a test of whether the heir has committed what has been written to it so far. */
  constructor(
    private readonly key: ActorKey,
    ledger: Ledger,
    private readonly checkpoint: (heir: ActorKey) => () => boolean,
  ) {
    this.#own = ledger.table('disowned');
    this.#isAdopted = this.#own.rows.size > 0 ? checkpoint(heirOf(key)) : () => true;
  }

  /** Whether the heir has all that this actor has left it. */
  get isAdopted(): boolean {
    return this.#isAdopted();
  }

  has(id: string, home: ActorKey): boolean {
    const before = this.#before(home);
    return before !== undefined && bornAt(id) < before;
  }

  /** Call it after writing to the heir. */
  disown(before: number): void {
    this.#own.set('before', before);
    this.#isAdopted = this.checkpoint(heirOf(this.key));
  }

  /** What another actor may be told. Nothing may go straight to the heir until that has adopted them. */
  newsOf(home: ActorKey): Disowned {
    return { type: 'disowned', home, before: home === this.key && !this.isAdopted ? 0 : (this.#before(home) ?? 0) };
  }

  hear({ home, before }: Omit<Disowned, 'type'>): void {
    if (home === this.key || before <= (this.#others.get(home) ?? 0)) return;
    this.#others.set(home, before);
    if (this.#others.size > maxHomes) this.#others.delete(this.#others.keys().next().value!);
  }

  #before(home: ActorKey): number | undefined {
    return home === this.key ? this.#own.get('before') : this.#others.get(home);
  }
}
