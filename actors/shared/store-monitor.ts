import { isSessionKey } from '../../runtime/base/actor-key.ts';
import { messageOf } from '../../runtime/base/error.ts';
import type { Heartbeat } from '../../runtime/placement/failure-detector.ts';
import { type StoreCall, StoreHealth } from '../../runtime/placement/store-health.ts';
import type { Clock } from '../../transport/clock/clock.ts';
import { Journal, type JournalObserver } from '../../transport/store/journal.ts';
import type { Replay } from '../../transport/store/replay.ts';
import { type Store, StoreFailure } from '../../transport/store/store.ts';

const warningGapMs = 10_000;
/** By then a replay that has not been taken up is of a container that went to another host. */
const offerMs = 10_000;
/** It holds no rows, and all hosts share it. */
export const probeJournal = 'probe';

const ignore = (): void => {};

/** Opens a host's journals, and keeps track of whether the store answers them. */
export class StoreMonitor {
  readonly health = new StoreHealth();
  observe: ((name: string) => JournalObserver | undefined) | undefined;
  readonly #store: Store;
  #activations = 0;
  #quietUntil = 0;
  #probe: Journal | undefined;
  #offer: { readonly replays: Map<string, Replay>; readonly until: number } | undefined;

  constructor(
    store: Store,
    private readonly clock: Clock,
    private readonly host: string,
    private readonly warn: (message: string) => void,
  ) {
    this.#store = {
      append: (name, after, bytes) => {
        const result = this.#track('write', store.append(name, after, bytes));
        return isSessionKey(name) ? result.catch(waitOut) : result;
      },
      last: (name) => this.#track('read', store.last(name)),
      read: (name, after, limit) => this.#track('read', store.read(name, after, limit)),
      trim: (name, sequence) => store.trim(name, sequence),
      remove: (name, last) => store.remove(name, last),
      list: (cursor) => store.list(cursor),
      close: () => store.close(),
    };
  }

  open(name: string, onRetry = (error: unknown): void => this.#failed(error)): Journal {
    const activation = `${this.host}/${++this.#activations}`;
    const replay = this.#offer?.replays.get(name);
    this.#offer?.replays.delete(name);
    return new Journal({
      replay,
      store: this.#store,
      clock: this.clock,
      name,
      activation,
      onRetry,
      observer: this.observe?.(name),
    });
  }

  /** Journals that are opened soon go on from these, which spares reading them again while the world stands still. */
  offer(replays: Map<string, Replay>): void {
    this.#offer = { replays, until: this.clock.now() + offerMs };
  }

  /** Call it as `beats` pass, with the latest heartbeats of the other hosts of this release, and of other releases. */
  poll(beats: number, peers: readonly Heartbeat[], otherReleases: readonly Heartbeat[]): void {
    if (this.#offer && this.clock.now() > this.#offer.until) this.#offer = undefined;
    // A newcomer counts, since it cannot join for as long as a coordinator with no store holds on.
    const isActive = ({ state }: Heartbeat): boolean => state === 'Serving' || state === 'Joining';
    // So does a standby whose code fits, since no switch can be committed for it.
    const successors = otherReleases.filter(({ state, standby }) => state === 'Joining' && standby?.fits !== false);
    const candidates = [...peers.filter(isActive), ...successors];
    const call = this.health.advance(beats, {
      withStore: candidates.filter(({ hasStore }) => hasStore).map(({ id }) => id),
      doubtStore: [...peers, ...otherReleases].some((beat) => isActive(beat) && !beat.hasStore),
    });
    if (call === 'read') this.#store.last(probeJournal).catch(ignore);
    if (call === 'write') this.#probeWrites().catch(ignore);
  }

  stop(): void {
    this.#probe?.close();
  }

  /** The snapshot trims what earlier probes wrote. */
  async #probeWrites(): Promise<void> {
    this.#probe?.close();
    const probe = (this.#probe = this.open(probeJournal, ignore));
    await probe.claim();
    await probe.write('snapshot', { rows: [] });
  }

  #track<T>(call: StoreCall, result: Promise<T>): Promise<T> {
    this.health.asked(call);
    result.then(() => this.health.answered(call), ignore);
    return result;
  }

  /** An election fails every journal's calls at once, and that is one piece of news. */
  #failed(error: unknown): void {
    if (this.clock.now() < this.#quietUntil) return;
    this.#quietUntil = this.clock.now() + warningGapMs;
    this.warn(`The store is not answering, so commits wait and are tried again: ${messageOf(error)}`);
  }
}

/** A session that failed would end its player's game, so it takes a full disk for an outage, and tries again. */
function waitOut(error: unknown): never {
  throw error instanceof StoreFailure ? new Error(error.message, { cause: error }) : error;
}
