import { type ActorKey, isSessionKey } from '../../runtime/base/actor-key.ts';
import { messageOf } from '../../runtime/base/error.ts';
import { type EntityRecord, readStored, type Sections } from '../../runtime/entity/record.ts';
import { heirOf } from '../../runtime/messaging/orphans.ts';
import { homeOf, kindOf } from '../../runtime/schema/entity-id.ts';
import type { Place } from '../../runtime/topology/place.ts';
import { sleep } from '../../transport/clock/clock.ts';
import type { Mark, MirrorRow, Writer } from '../../transport/sql/sink.ts';
import { hashOf, rowOf, type Table } from '../../transport/sql/tables.ts';
import type { HostContext } from '../shared/host-context.ts';
import { Tail } from './tail.ts';

export type CopierContext = Pick<HostContext, 'game' | 'clock' | 'store' | 'placement'>;

const keepTails = { ms: 30_000, count: 10_000 };
/** Rows that are worked out before the tick is given a turn. */
const rowsPerTurn = 200;
const placeMs = 500;

/** An entity, the journal that has it, and the actor that it is in or on its way to. */
interface Found {
  readonly record: EntityRecord;
  readonly tail: Tail;
  readonly at: ActorKey;
}

/** Gives a journal as it was at some moment of this batch. */
type Read = (key: ActorKey) => Promise<Tail>;

/** The store failed, and not the database. */
export class ReadFailure extends Error {}

export function throwReadFailure(cause: unknown): never {
  throw new ReadFailure(messageOf(cause), { cause });
}

/**
 * Copies journals into the mirror, one batch at a time. Each row that a batch writes was true at some moment within
 * that batch, and so no row ever goes back, with no versions or tombstones to keep.
 */
export class Copier {
  readonly #tables: ReadonlyMap<string, Table>;
  /** The least recently used is first. */
  readonly #tails = new Map<ActorKey, Tail>();
  /** The tail whose `rows` has each id. */
  readonly #holders = new Map<string, Tail>();
  /** A replay makes a new record each time that an entity is saved. */
  readonly #hashes = new WeakMap<EntityRecord, string>();

  constructor(
    private readonly context: CopierContext,
    tables: readonly Table[],
    private readonly writer: Writer,
    private readonly warnOnce: (topic: string, message: string) => void,
  ) {
    this.#tables = new Map(tables.map((table) => [table.kind, table]));
  }

  /** Gives the journals that must be copied again, since an entity of theirs is between two actors. */
  async copy(keys: readonly ActorKey[], reason: 'news' | 'check' | 'sweep'): Promise<Set<ActorKey>> {
    const isSweep = reason === 'sweep';
    const reads = new Map<ActorKey, Promise<Tail>>();
    const read: Read = (key) => reads.get(key) ?? reads.set(key, this.#refresh(key, isSweep)).get(key)!;
    // None may still be running when the next batch begins.
    await Promise.allSettled(keys.map(read));
    const tails = (await Promise.all(keys.map(read))).filter(({ fault }) => !fault);
    const unsettled = new Set<ActorKey>();
    const found = await this.#find(tails, read, unsettled);
    const changed = new Set(await this.#readRows(tails));
    const rows = await this.#changedRows(found, unsettled);
    const deleted: string[] = [];
    for (const tail of tails) {
      const gone = await this.#goneFrom(tail, found, read, unsettled);
      if (gone.length > 0) changed.add(tail);
      for (const id of gone) deleted.push(id);
    }
    for (const { id } of rows) changed.add(found.get(id)!.tail);
    const marks = new Map<string, Mark | undefined>();
    for (const { key, mark } of isSweep ? tails : changed) marks.set(key, unsettled.has(key) ? null : mark);
    if (reason === 'check' || marks.size > 0) await this.writer.write({ rows, deleted, marks });
    for (const id of deleted) this.#release(id);
    for (const { id, hash } of rows) this.#hold(found.get(id)!.tail, id, hash);
    this.#forgetTails();
    return unsettled;
  }

  async #refresh(key: ActorKey, isSweep: boolean): Promise<Tail> {
    const tail = this.#tails.get(key) ?? new Tail(key);
    if (!isSweep) {
      tail.usedAt = this.context.clock.now();
      this.#tails.delete(key);
    }
    this.#tails.set(key, tail);
    await tail.refresh(this.context.store).catch(throwReadFailure);
    if (tail.fault) this.warnOnce('journal', `Search leaves out a journal's changes: ${tail.fault.message}`);
    return tail;
  }

  /** An entity in an outbox is still the sender's, until the receiver has committed it. */
  async #find(tails: readonly Tail[], read: Read, unsettled: Set<ActorKey>): Promise<Map<string, Found>> {
    const found = new Map<string, Found>();
    const isSearched = ({ id }: EntityRecord): boolean => this.#tables.has(kindOf(id));
    const add = (record: EntityRecord, tail: Tail, at: ActorKey): void => {
      const rival = found.get(record.id);
      if (!rival || rival.record.epoch < record.epoch) found.set(record.id, { record, tail, at });
      if (rival) unsettled.add(rival.tail.key).add(tail.key);
    };
    for (const tail of tails) {
      for (const record of tail.records) if (isSearched(record)) add(record, tail, tail.key);
      for (const shipment of tail.shipments) {
        const { to, number, records } = shipment;
        if (!records.some(isSearched)) continue;
        const receiver = await read(to);
        const isTaken = receiver.hasTaken(tail.key, number);
        if (receiver.fault || isTaken) continue;
        unsettled.add(tail.key);
        // The two may have said farewell between the readings, but not while the sender has the envelope.
        if (isTaken === undefined && !(await tail.stillShips(this.context.store, shipment).catch(throwReadFailure)))
          continue;
        // A session whose host died keeps its pawn until the next login or mail, and the player is not online meanwhile.
        const at = isSessionKey(tail.key) ? tail.key : to;
        for (const record of records) if (isSearched(record)) add(record, tail, at);
      }
    }
    return found;
  }

  /** A row stays while its entity may only have moved. The journal that it went to then takes the row over. */
  async #goneFrom(tail: Tail, found: Map<string, Found>, read: Read, unsettled: Set<ActorKey>): Promise<string[]> {
    const gone: string[] = [];
    let despawned: Set<string> | undefined;
    for (const id of tail.rows!.keys()) {
      if (found.has(id)) continue;
      const home = homeOf(this.context.game.world, id);
      const isKnownTo = (one: Tail): boolean => one.fault !== undefined || one.knows(id);
      const mayLive = !(despawned ??= tail.despawned).has(id);
      // The containers of a discarded instance leave their entities to an heir.
      if (mayLive && (isKnownTo(await read(home)) || isKnownTo(await read(heirOf(home))))) unsettled.add(tail.key);
      else gone.push(id);
    }
    return gone;
  }

  /** Gives the tails that had not read theirs before. */
  async #readRows(tails: readonly Tail[]): Promise<Tail[]> {
    const unread = tails.filter(({ rows }) => !rows);
    const rows = unread.length > 0 ? await this.writer.rowsOf(unread.map(({ key }) => key)) : [];
    for (const tail of unread) tail.rows = new Map();
    for (const { id, journal, hash } of rows) this.#hold(this.#tails.get(journal)!, id, hash);
    return unread;
  }

  async #changedRows(found: Map<string, Found>, unsettled: Set<ActorKey>): Promise<MirrorRow[]> {
    const rows: MirrorRow[] = [];
    let count = 0;
    const stale = [...found.values()].filter(({ record, tail }) => {
      const held = tail.rows!.get(record.id);
      return held === undefined || held !== this.#hashes.get(record);
    });
    const places = await this.#placesOf(new Set(stale.map(({ at }) => at)));
    for (const { record, tail, at } of stale) {
      const { id } = record;
      if (++count % rowsPerTurn === 0) await new Promise<void>((resolve) => this.context.clock.soon(resolve));
      const place = places.get(at);
      const json = this.#rowOf(record, at, place);
      const hash = hashOf(json);
      if (place || isSessionKey(at)) this.#hashes.set(record, hash);
      else unsettled.add(tail.key);
      if (hash !== tail.rows!.get(id)) rows.push({ id, journal: tail.key, hash, json });
    }
    return rows;
  }

  /** This host may hear of a container only after it has read the container's journal. */
  async #placesOf(keys: ReadonlySet<ActorKey>): Promise<Map<ActorKey, Place | undefined>> {
    const { placement, clock } = this.context;
    const look = (): Map<ActorKey, Place | undefined> =>
      new Map([...keys].filter((key) => !isSessionKey(key)).map((key) => [key, placement.places.get(key)]));
    const isAwaited = ([key, place]: [ActorKey, Place | undefined]): boolean =>
      !place && !this.#tails.get(key)!.isNameless;
    for (let waitedMs = 0; waitedMs < placeMs && [...look()].some(isAwaited); waitedMs += 10) await sleep(clock, 10);
    const places = look();
    for (const [key, place] of places) this.#tails.get(key)!.isNameless = !place;
    return places;
  }

  #rowOf(record: EntityRecord, at: ActorKey, place: Place | undefined): string {
    const { id, player } = record;
    const kind = kindOf(id);
    let state: Sections | undefined;
    try {
      state = readStored(this.context.game, record);
    } catch (error) {
      this.warnOnce(kind, `Search has nulls for the state of an entity: ${messageOf(error)}`);
    }
    const where = { scope: place?.scopeKey ?? null, container: place?.id ?? null, online: !isSessionKey(at) };
    const names = { id, key: id.slice(kind.length + 1), identity: player?.identity ?? null };
    return rowOf(this.#tables.get(kind)!, { ...names, ...where }, state);
  }

  #hold(tail: Tail, id: string, hash: string): void {
    this.#release(id);
    this.#holders.set(id, tail);
    tail.rows!.set(id, hash);
  }

  #release(id: string): void {
    this.#holders.get(id)?.rows!.delete(id);
    this.#holders.delete(id);
  }

  #forgetTails(): void {
    const oldest = this.context.clock.now() - keepTails.ms;
    for (const tail of this.#tails.values()) {
      if (tail.usedAt > oldest && this.#tails.size <= keepTails.count) continue;
      this.#tails.delete(tail.key);
      for (const id of tail.rows?.keys() ?? []) this.#holders.delete(id);
    }
  }
}
