import { type ActorKey, coordinatorKey } from '../../runtime/base/actor-key.ts';
import { SeamlineError } from '../../runtime/base/error.ts';
import type { Image } from '../../runtime/durable/ledger.ts';
import { type ReleaseRow, releaseTable } from '../../runtime/placement/release.ts';
import { StoredFit } from '../../runtime/simulation/stored-fit.ts';
import { checkStoredLand } from '../../runtime/topology/cells.ts';
import type { LeaseRow, PlaceRow } from '../../runtime/topology/rows.ts';
import { sleep } from '../../transport/clock/clock.ts';
import { Fenced } from '../../transport/store/journal.ts';
import { Replay } from '../../transport/store/replay.ts';
import { journalNames } from '../../transport/store/store.ts';
import type { HostContext } from '../shared/host-context.ts';

export type TrialContext = Pick<HostContext, 'game' | 'store' | 'clock' | 'releases'>;

/**
 * Which journals to check. `running`: those of the running containers. `doubted`: all of them too, if the stored data
 * may not fit. `some`: the same, and otherwise as many as can be read in `sampleMs`.
 */
export type Extent = 'running' | 'doubted' | 'some';

const sampleMs = 10_000;
const readsAtOnce = 16;
const retryMs = 200;

export const releaseRowIn = (image: Image): ReleaseRow | undefined =>
  image.get(releaseTable)?.get('current') as ReleaseRow | undefined;

/** Tries this host's game against the journals, without claiming any. */
export class Trial {
  /** How many journals it has read. */
  tried = 0;
  /** The release in charge, as last read. */
  row: ReleaseRow | undefined;
  /** The running containers, so that another `examine` has only their latest entries to read. */
  readonly #kept = new Map<ActorKey, Replay>();
  readonly #mesh = new Replay(coordinatorKey);
  #fit: StoredFit | undefined;
  #isClosed = false;

  constructor(
    private readonly context: TrialContext,
    private readonly keepsReplays = false,
  ) {}

  get replays(): Map<ActorKey, Replay> {
    return this.#kept;
  }

  /** Rejects with a `StoredData` error that names a misfit, or with `Fenced` once it is closed. */
  async examine(extent: Extent): Promise<void> {
    const { game, clock, store } = this.context;
    const { image } = await this.#catchUp(coordinatorKey, this.#mesh);
    if (!(this.row = releaseRowIn(image))) return;
    const fit = (this.#fit ??= new StoredFit(game, this.row.release));
    for (const place of image.get('places')?.values() ?? []) checkStoredLand(game.world, place as PlaceRow);
    const leases = [...((image.get('leases') ?? []) as Map<ActorKey, LeaseRow>)];
    // What the old code cannot load either must not hold up the patch, which may be what mends it.
    const failing = new Set(leases.filter(([, lease]) => lease.setbacks).map(([key]) => key));
    const running = leases.filter(([, { host, wakeAt }]) => host !== null || wakeAt === 0).map(([key]) => key);
    const first = new Set([...running, ...this.#kept.keys()].filter((key) => !failing.has(key)));
    await this.#each(first, (key) => this.#check(key, true));
    if (fit.changed.size === 0 || extent === 'running' || (extent === 'doubted' && !fit.isInDoubt)) return;
    const until = fit.isInDoubt ? Infinity : clock.now() + sampleMs;
    const listed = { list: (cursor?: string) => this.#retrying(() => store.list(cursor)) };
    const isOther = (key: ActorKey): boolean => key !== coordinatorKey && !first.has(key) && !failing.has(key);
    await this.#each(journalNames(listed), async (key) => isOther(key) && this.#check(key, false), until);
  }

  close(): void {
    this.#isClosed = true;
  }

  async #each(
    keys: Iterable<ActorKey> | AsyncIterable<ActorKey>,
    work: (key: ActorKey) => Promise<unknown>,
    until = Infinity,
  ): Promise<void> {
    const batch: ActorKey[] = [];
    for await (const key of keys) {
      if (batch.push(key) < readsAtOnce) continue;
      await Promise.all(batch.splice(0).map(work));
      if (this.context.clock.now() > until) return;
    }
    await Promise.all(batch.map(work));
  }

  async #check(key: ActorKey, isRunning: boolean): Promise<void> {
    const replay = this.#kept.get(key) ?? new Replay(key);
    const before = replay.sequence;
    if (isRunning && this.keepsReplays) this.#kept.set(key, replay);
    await this.#catchUp(key, replay);
    this.tried++;
    // Damage stops an actor under any release.
    if (replay.sequence !== before && !replay.fault) this.#fit!.check(replay.image, isRunning);
  }

  /** Its owner may go on writing, so this reads only up to where the journal ends now. */
  async #catchUp(key: ActorKey, replay: Replay): Promise<Replay> {
    const { store } = this.context;
    const end = (await this.#retrying(() => store.last(key)))?.sequence ?? 0;
    await replay.catchUp((after, limit) => this.#retrying(() => store.read(key, after, limit)), end);
    return replay;
  }

  async #retrying<T>(work: () => Promise<T>): Promise<T> {
    while (!this.#isClosed) {
      try {
        const result = await work();
        this.context.releases.triedAt = this.context.clock.now();
        if (!this.#isClosed) return result;
      } catch (error) {
        if (error instanceof SeamlineError) throw error;
        await sleep(this.context.clock, retryMs);
      }
    }
    throw new Fenced();
  }
}
