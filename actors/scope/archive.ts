import { type ActorKey, isListedKey, listedKeyOf } from '../../runtime/base/actor-key.ts';
import { SeamlineError } from '../../runtime/base/error.ts';
import { diff } from '../../runtime/base/patch.ts';
import type { Ledger, Table } from '../../runtime/durable/ledger.ts';
import type { InstanceRows } from '../../runtime/placement/instance-rows.ts';
import type { PlacementTable } from '../../runtime/placement/placement-table.ts';
import type { Planner } from '../../runtime/placement/planner.ts';
import { sharedSheet } from '../../runtime/topology/rows.ts';
import { sleep } from '../../transport/clock/clock.ts';
import type { HostContext } from '../shared/host-context.ts';
import { forgottenRow, Records, type RecordsContext } from './records.ts';
import { RemovedPlaces } from './removed-places.ts';
import { type StrayContext, StraySweep } from './stray-sweep.ts';

export type ArchiveContext = RecordsContext & StrayContext & Pick<HostContext, 'reportError'>;

export interface ArchiveOwner {
  readonly tables: PlacementTable;
  readonly instances: InstanceRows;
  readonly planner: Planner;
  readonly ledger: Ledger;
  /** Whether it has an actor, or a host is owed its rows. */
  isNeeded(scopeKey: string): boolean;
  /** Whether some host reads the container's lease. */
  isFollowed(key: ActorKey): boolean;
  /** Runs work that changes the tables, and then commits, unless the coordinator has stood down. */
  apply(work: () => void): void;
}

/** An instance that nothing has touched for this many rounds leaves the tables. */
const quietRounds = 3;
/** Instances that are being saved or removed at once, and containers that are loaded only to be cleared. */
const maxJobs = 256;
const maxClearing = 64;
/** So that a round stays short when an old world has many instances to put away. */
const maxLooks = 2048;
/** Removed containers are looked over once in this many rounds, and so many are put away each time. */
const removed = { rounds: 16, most: 1024 };
const maxWaiting = 256;
const retryMs = { first: 1000, max: 60_000 };

/**
 * Moves an instance's rows from the coordinator's tables to the store when it has retired, and back when it is wanted.
 * For one that is discarded, it has each container clear itself, and then removes the journals. The row of a removed
 * container goes to the store and comes back in the same way.
 */
export class Archive {
  readonly strays: StraySweep;
  readonly #records: Records;
  readonly #removed: RemovedPlaces;
  readonly #barriers: Table<'count', number>;
  /** Instances that may be ready to leave the tables, each with the round of its last touch. The oldest is first. */
  readonly #touched = new Map<string, number>();
  /** Resident, though it has no rows. */
  readonly #empty = new Set<string>();
  /** By instance or container: what waits for the store to say what it is. */
  readonly #waiting = new Map<string, (() => void)[]>();
  readonly #jobs = new Set<string>();
  readonly #clearing = new Set<ActorKey>();
  /** The one that is leaving the tables at this moment. */
  #leaving: string | undefined;
  #round = 0;
  #isStopped = false;

  constructor(
    private readonly context: ArchiveContext,
    private readonly owner: ArchiveOwner,
  ) {
    const { tables, ledger } = owner;
    this.#barriers = ledger.table('barriers');
    this.#records = new Records(context, () => this.#barrier());
    this.strays = new StraySweep(context, owner, () => this.#barrier());
    this.#removed = new RemovedPlaces(tables, (key) => owner.planner.isWanted(key) || owner.isFollowed(key));
    for (const sheet of tables.sheets.names()) this.touch(sheet);
    tables.sheets.onChange.push((sheet) => this.touch(sheet));
    tables.onLease.push((key, _, { host }) => {
      if (host === null) this.#clearing.delete(key);
      this.touch(tables.sheetOf(key));
    });
  }

  /** Whether the tables say all that there is to say of the scope. */
  isResident(scopeKey: string): boolean {
    const { tables } = this.owner;
    if (scopeKey === this.#leaving) return false;
    return tables.sheetFor(scopeKey) === sharedSheet || tables.sheets.has(scopeKey) || this.#empty.has(scopeKey);
  }

  /** Whether its journals are being removed. It must not be loaded or changed until that is done. */
  isClosing(scopeKey: string): boolean {
    return this.owner.tables.scopes.get(scopeKey)?.stage === 'closing';
  }

  touch(scopeKey: string): void {
    if (scopeKey === this.#leaving || this.owner.tables.sheetFor(scopeKey) === sharedSheet) return;
    this.#touched.delete(scopeKey);
    this.#touched.set(scopeKey, this.#round);
  }

  /**
   * Calls `work` once the scope is resident and not closing, which may be at once.
   * `isRepeated` is for a request that will come again, and so can be dropped.
   */
  withScope(scopeKey: string, work: () => void, isRepeated = false): void {
    if (this.isClosing(scopeKey)) return void this.#wait(scopeKey, work, isRepeated);
    if (this.isResident(scopeKey)) return work();
    if (!this.#wait(scopeKey, work, isRepeated)) return;
    void this.#persist(`Loading the instance ${scopeKey}`, async () => {
      const rows = await this.#records.load(scopeKey);
      this.owner.apply(() => {
        if (rows.length === 0) this.#empty.add(scopeKey);
        this.owner.instances.restore(scopeKey, rows);
        this.touch(scopeKey);
        this.#release(scopeKey);
      });
    });
  }

  /** Calls `work` once the tables have the container, if it exists. */
  withKey(key: ActorKey, work: () => void, isRepeated = false): void {
    const listed = listedKeyOf(key);
    if (!isListedKey(listed) || this.owner.tables.places.get(listed)) return work();
    if (!this.#wait(listed, work, isRepeated)) return;
    void this.#persist(`Looking for the container ${listed}`, async () => {
      const found = await this.#records.find(listed);
      this.owner.apply(() => {
        // It may have been created again meanwhile.
        if (typeof found === 'object' && !this.owner.tables.places.get(listed)) this.owner.tables.putPlace(found);
        this.withScope(typeof found === 'string' ? found : sharedSheet, () => this.#release(listed));
      });
    });
  }

  /** Call it once a heartbeat. */
  review(): void {
    this.strays.step();
    const due = ++this.#round - quietRounds;
    if (this.#round % removed.rounds === 0 && !this.#jobs.has(sharedSheet)) this.#putAwayRemoved();
    let looks = 0;
    for (const [scopeKey, round] of this.#touched) {
      if (round > due || looks++ === maxLooks || this.#jobs.size >= maxJobs) return;
      this.#touched.delete(scopeKey);
      this.#putAway(scopeKey);
    }
  }

  /** Mail that goes on coming for its old entities must not keep a discarded instance from being removed. */
  noteCleared(key: ActorKey, life: number): void {
    const { tables, instances } = this.owner;
    instances.noteCleared(key, life);
    const scopeKey = tables.sheetOf(key);
    if (this.#jobs.size < maxJobs && instances.unclearedIn(scopeKey).length === 0) this.#putAway(scopeKey);
  }

  /** Has the containers of a discarded instance loaded, so that they clear themselves. Returns whether any has yet to. */
  clear(scopeKey: string): boolean {
    const { tables, instances, planner } = this.owner;
    const uncleared = instances.unclearedIn(scopeKey);
    for (const key of uncleared) {
      if (tables.leaseOf(key).state !== 'Unloaded') continue;
      if (this.#clearing.size >= maxClearing) this.touch(scopeKey);
      else {
        this.#clearing.add(key);
        planner.wake(key);
      }
    }
    return uncleared.length > 0;
  }

  stop(): void {
    this.#isStopped = true;
    this.strays.stop();
  }

  /** Whatever stands in the way touches the instance again when it ends, or else this does. */
  #putAway(scopeKey: string): void {
    const { tables, instances } = this.owner;
    const scope = tables.scopes.get(scopeKey);
    const isDiscarded = scope?.discarded === true && scope.stage !== 'forgotten';
    if ((isDiscarded && this.clear(scopeKey)) || instances.isLeased(scopeKey)) return;
    if (this.#jobs.has(scopeKey) || this.#isNeeded(scopeKey)) return this.touch(scopeKey);
    if (!tables.sheets.has(scopeKey) || scope?.stage === 'forgotten') return this.#evict(scopeKey);
    this.#jobs.add(scopeKey);
    if (isDiscarded) tables.scopes.set(scopeKey, { ...scope, stage: 'closing' });
    const job = (): Promise<void> => (isDiscarded ? this.#forget(scopeKey, scope.life) : this.#save(scopeKey));
    void this.#persist(`Putting away the instance ${scopeKey}`, job).then(() => this.#jobs.delete(scopeKey));
  }

  #putAwayRemoved(): void {
    const keys = this.#removed.look().slice(0, removed.most);
    if (keys.length === 0) return;
    const rows = keys.map((key) => this.owner.tables.places.get(key)!);
    this.#jobs.add(sharedSheet);
    void this.#persist('Putting away removed containers', async () => {
      await this.#records.saveRemoved(rows);
      this.owner.apply(() => this.#removed.unusedAmong(keys).forEach((key) => this.#removed.drop(key)));
    }).then(() => this.#jobs.delete(sharedSheet));
  }

  #isNeeded(scopeKey: string): boolean {
    const { tables, instances, planner } = this.owner;
    const containers = [...tables.partsOf(scopeKey), ...instances.usedIn(scopeKey)];
    return this.owner.isNeeded(scopeKey) || containers.some((key) => planner.isWanted(key));
  }

  async #save(scopeKey: string): Promise<void> {
    const { instances } = this.owner;
    const rows = instances.rowsOf(scopeKey);
    await this.#records.save(scopeKey, rows);
    this.owner.apply(() => {
      const isStirred =
        instances.isLeased(scopeKey) || this.#isNeeded(scopeKey) || diff(rows, instances.rowsOf(scopeKey));
      if (isStirred) this.touch(scopeKey);
      else this.#evict(scopeKey);
    });
  }

  async #forget(scopeKey: string, life: number): Promise<void> {
    const { tables, instances } = this.owner;
    await this.#records.remove(scopeKey, life, instances.usedIn(scopeKey), tables.partsOf(scopeKey));
    this.owner.apply(() => {
      this.strays.watch();
      this.#empty.add(scopeKey);
      instances.remove(scopeKey);
      tables.scopes.set(scopeKey, forgottenRow(scopeKey, life));
      this.#release(scopeKey);
    });
  }

  #evict(scopeKey: string): void {
    this.#leaving = scopeKey;
    this.owner.instances.remove(scopeKey);
    this.#leaving = undefined;
    this.#empty.delete(scopeKey);
    this.#touched.delete(scopeKey);
  }

  /** Returns whether it is the first to wait. */
  #wait(name: string, work: () => void, isRepeated: boolean): boolean {
    const waiting = this.#waiting.get(name);
    if (!waiting) this.#waiting.set(name, [work]);
    else if (!isRepeated || waiting.length < maxWaiting) waiting.push(work);
    return !waiting;
  }

  #release(name: string): void {
    const waiting = this.#waiting.get(name) ?? [];
    this.#waiting.delete(name);
    for (const work of waiting) work();
  }

  /** Resolves after a commit, which only the coordinator that leads can make. */
  #barrier(): Promise<void> {
    return new Promise((resolve) =>
      this.owner.apply(() => {
        this.#barriers.set('count', (this.#barriers.get('count') ?? 0) + 1);
        this.owner.ledger.afterCommit(resolve);
      }),
    );
  }

  /** The store's own troubles are reported elsewhere. What it has and cannot be read is reported here. */
  async #persist(what: string, job: () => Promise<void>): Promise<void> {
    for (let waitMs = retryMs.first; !this.#isStopped; waitMs = Math.min(retryMs.max, 2 * waitMs)) {
      try {
        return await job();
      } catch (error) {
        if (error instanceof SeamlineError)
          this.context.reportError('mesh', `${what} failed, and is tried again`, error);
        else waitMs = retryMs.first;
        await sleep(this.context.clock, waitMs);
      }
    }
  }
}
