import type { ActorKey } from '../../runtime/base/actor-key.ts';
import type { EntityRecord } from '../../runtime/entity/record.ts';
import type { Envelope } from '../../runtime/simulation/envelope.ts';
import { Replay } from '../../transport/store/replay.ts';
import type { Entry, Store } from '../../transport/store/store.ts';
import { entitiesIn, entityTables } from './changes.ts';

/** With the entry's checksum, since a restored world uses the same sequences for other entries. */
export const markOf = (entry: Entry | undefined): string | undefined =>
  entry && `${entry.sequence}:${entry.bytes.subarray(1, 5).join('.')}`;

export interface Shipment {
  readonly to: ActorKey;
  readonly number: number;
  readonly records: readonly EntityRecord[];
}

/** A copy of what one journal has committed, which follows it without claiming it. */
export class Tail {
  /** Of its last entry. Nothing if there is no such journal. */
  mark: string | undefined;
  /** The hashes of the rows that the mirror has from this journal, once they have been read. */
  rows: Map<string, string> | undefined;
  usedAt = -Infinity;
  /** Its container's place was waited for in vain, and is not waited for again. */
  isNameless = false;
  #replay: Replay;
  #ids: Set<string> | undefined;

  constructor(readonly key: ActorKey) {
    this.#replay = new Replay(key);
  }

  get fault(): Error | undefined {
    return this.#replay.fault;
  }

  get records(): EntityRecord[] {
    return entityTables.flatMap((name) => [...this.#table<EntityRecord>(name).values()]);
  }

  /** The envelopes with entities that have not been acknowledged. */
  get shipments(): Shipment[] {
    return [...this.#table<Envelope>('outbox')].flatMap(([key, envelope]) => {
      const [to, number] = key.split('/');
      const records = entitiesIn(envelope);
      return records.length > 0 ? { to, number: Number(number), records } : [];
    });
  }

  /** Entities that despawned here, and whose homes may not know it yet. */
  get despawned(): Set<string> {
    const news = [...this.#table<Envelope>('outbox').values()];
    const ids = news.flatMap((envelope) => (envelope.type === 'whereabouts' && !envelope.at ? envelope.id : []));
    return new Set([...ids, ...this.#table('lingering').keys()]);
  }

  /** Undefined if it has no count of that sender's mail, which it may have taken and then forgotten. */
  hasTaken(from: ActorKey, number: number): boolean | undefined {
    const applied = this.#table<[written: number, applied: number]>('peers').get(from)?.[1];
    return applied ? applied >= number : undefined;
  }

  /** Whether the journal has the envelope even now. This copy stays as it is. */
  async stillShips(store: Store, { to, number }: Shipment): Promise<boolean> {
    if (markOf(await store.last(this.key)) === this.mark) return true;
    const fresh = new Tail(this.key);
    await fresh.refresh(store);
    return fresh.#table('outbox').has(`${to}/${number}`);
  }

  /** For an entity whose home, or whose home's heir, this is. */
  knows(id: string): boolean {
    this.#ids ??= new Set([
      ...this.records.map((record) => record.id),
      ...[...this.#table<Envelope>('outbox').values()].flatMap((mail) => (mail.type === 'adopt' ? mail.id : [])),
    ]);
    return this.#ids.has(id) || this.#table('away').has(id);
  }

  async refresh(store: Store): Promise<void> {
    const last = await store.last(this.key);
    if (markOf(last) === this.mark) return;
    this.#ids = undefined;
    const follows = last && last.sequence > this.#replay.sequence;
    if (follows) await this.#read(store, last);
    // It may have been removed, and begun again.
    if (follows && !this.fault) return;
    this.#replay = new Replay(this.key);
    this.mark = undefined;
    if (last) await this.#read(store, last);
  }

  async #read(store: Store, last: Entry): Promise<void> {
    const replay = this.#replay;
    const fed = await replay.catchUp((after, limit) => store.read(this.key, after, limit), last.sequence);
    if (fed) this.mark = markOf(fed);
    if (replay.sequence >= last.sequence) return;
    // It was removed during the reading, and what has been read is out of date.
    this.#replay = new Replay(this.key);
    this.mark = undefined;
  }

  #table<V>(name: string): ReadonlyMap<string, V> {
    return (this.#replay.image.get(name) ?? new Map()) as Map<string, V>;
  }
}
