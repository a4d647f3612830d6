import { type ActorKey, coordinatorKey, formerShardOf, shardKeyOf, shardKeys } from '../base/actor-key.ts';
import type { Table } from '../durable/ledger.ts';
import type { EntityRecord } from '../entity/record.ts';
import type { Answers } from '../messaging/answers.ts';
import type { Envelope } from './envelope.ts';
import type { Uses } from './parts.ts';
import type { System } from './system.ts';

type Deps = Uses<'meta' | 'channel'> & { readonly records: Table<number, EntityRecord> };

/** Bequests that nobody has asked for, in flight at once. Each loads a shard. */
const maxInFlight = 16;

/**
 * One of the 16 shards in which releases up to 0.4.0 kept keyed entities. It runs none of them. It mails each to its
 * shard of today, in the commit that deletes it here, and ever after forwards the mail that was addressed here.
 */
export class FormerShard implements System {
  readonly #heirs: readonly ActorKey[];
  /** The slots of the entities that are still here, by heir. The heir with the earliest timer is first. */
  readonly #slots = new Map<ActorKey, number[]>();
  /** Lost in a restart, which costs an heir a second, empty bequest. */
  readonly #served = new Set<ActorKey>();
  #isEmptied: boolean;

  constructor(private readonly deps: Deps) {
    this.#isEmptied = deps.place.removed;
    this.#heirs = this.#isEmptied ? [] : shardKeys().filter((key) => formerShardOf(key) === deps.place.key);
    const dueOf = ({ pending }: EntityRecord): number => pending?.[0]?.due ?? Number.MAX_VALUE;
    for (const [slot, { id }] of [...deps.records.rows].sort(([, a], [, b]) => dueOf(a) - dueOf(b))) {
      const heir = shardKeyOf(id);
      if (!this.#slots.get(heir)?.push(slot)) this.#slots.set(heir, [slot]);
    }
  }

  get isInUse(): boolean {
    return !this.#isEmptied;
  }

  get hasChores(): boolean {
    return !this.#isEmptied;
  }

  open(envelope: Envelope): void {
    if (envelope.type === 'inherit') this.bequeath(envelope.heir);
  }

  /** Call it before any envelope is written, so that an heir has its entities before their mail. */
  bequeath(heir: ActorKey): void {
    const { place, records, channel } = this.deps;
    if (formerShardOf(heir) !== place.key || this.#served.has(heir)) return;
    this.#served.add(heir);
    const slots = this.#slots.get(heir) ?? [];
    this.#slots.delete(heir);
    channel.write(heir, { type: 'bequest', entities: slots.map((slot) => records.get(slot)!), answers: this.#answers });
    for (const slot of slots) records.delete(slot);
  }

  endStep(isChoreTime: boolean): void {
    if (!isChoreTime || this.#isEmptied) return;
    const { place, channel } = this.deps;
    let inFlight = this.#heirs.filter((heir) => channel.awaits(heir)).length;
    for (const heir of this.#slots.keys()) {
      if (inFlight++ >= maxInFlight) return;
      this.bequeath(heir);
    }
    // Heirs stop asking once they hear of this, so nothing may be left that one of them needs.
    if (inFlight > 0 || Object.keys(this.#answers).length > 0) return;
    this.#isEmptied = true;
    channel.write(coordinatorKey, { type: 'emptied', container: place.key });
  }

  /** Those to asks that despawned their entities. They do not say which entity, so every heir gets them all. */
  get #answers(): Answers {
    const { meta, clock } = this.deps;
    const all = Object.entries((meta.get('answers') ?? {}) as Answers);
    return Object.fromEntries(all.filter(([, { until }]) => until >= clock.now));
  }
}
