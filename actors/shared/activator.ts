import { type ActorKey, coordinatorKey, isSessionKey } from '../../runtime/base/actor-key.ts';
import type { Existence } from '../../runtime/messaging/channel-ports.ts';
import { heirOf } from '../../runtime/messaging/orphans.ts';
import { entryName } from '../../transport/store/replay.ts';
import { decodeRecord, hostOf } from '../../transport/wire/journal-record.ts';
import type { HostContext } from './host-context.ts';

type Context = Pick<
  HostContext,
  'id' | 'clock' | 'store' | 'order' | 'request' | 'detector' | 'placement' | 'releases'
>;

const wakeGapMs = 100;
const probeLifeMs = 400;
/** How long an expired probe is kept, so that its answer can stand in while the next is under way. */
const keepMs = 2500;

interface Probe {
  readonly until: number;
  readonly result: Promise<Existence>;
  exists?: Existence;
  /** When the store was asked for that answer. */
  askedAt?: number;
}

/** Finds out whether an actor exists, and has it started if it is unloaded or offline. */
export class Activator {
  readonly #wakes = new Map<ActorKey, { readonly until: number; readonly epoch: number | undefined }>();
  readonly #probes = new Map<ActorKey, Probe>();

  constructor(private readonly context: Context) {}

  /** Asks the coordinator for a container that has no owner. */
  wake(key: ActorKey): void {
    const { placement, clock } = this.context;
    if (key === coordinatorKey || isSessionKey(key)) return;
    const lease = placement.leases.get(key);
    if ((lease && lease.state !== 'Unloaded') || (!placement.places.has(key) && placement.knowsKey(key))) return;
    const last = this.#wakes.get(key);
    if (last && last.until > clock.now() && last.epoch === lease?.epoch) return;
    this.#wakes.set(key, { until: clock.now() + wakeGapMs, epoch: lease?.epoch });
    this.context.request({ type: 'wake', key });
  }

  /** For a read, which should not give a shard its first journal entry. False if the shard has never held anything. */
  async wakeIfUsed(key: ActorKey): Promise<boolean> {
    const { placement, store } = this.context;
    // A recent probe will not do, since another host may have written to the shard since.
    const isUsed =
      placement.leases.get(key) || placement.unemptiedFor(key) || (await store.last(key).catch(() => true));
    if (isUsed) this.wake(key);
    return Boolean(isUsed);
  }

  activate(key: ActorKey): void {
    if (isSessionKey(key)) this.#probe(key);
    else this.wake(key);
  }

  /**
   * Whether the actor has a journal, or undefined while that is being found out. An erased player may have come back,
   * so a session counts as missing only if the store was asked at `since` or later.
   */
  exists(key: ActorKey, since: number): Existence | undefined {
    const { placement } = this.context;
    if (key === coordinatorKey || placement.places.has(key)) return true;
    const { exists, askedAt = 0 } = this.#probe(key);
    // A container that has yet to run has no journal, so only the coordinator can confirm a no.
    return exists === true || (isSessionKey(key) ? askedAt >= since : placement.knowsKey(key)) ? exists : undefined;
  }

  /** True also if the store cannot say. */
  mayExist(key: ActorKey, isFresh = false): Promise<Existence> {
    if (isFresh) this.#probes.delete(key);
    return this.#probe(key).result;
  }

  sweep(): void {
    const now = this.context.clock.now();
    for (const recent of [this.#wakes, this.#probes]) {
      for (const [key, { until }] of recent) if (until < now - keepMs) recent.delete(key);
    }
  }

  #probe(key: ActorKey): Probe {
    const now = this.context.clock.now();
    const known = this.#probes.get(key);
    if (known && known.until > now) return known;
    const probe: Probe = {
      until: now + probeLifeMs,
      exists: known?.exists,
      askedAt: known?.askedAt,
      result: this.#look(key).then(
        (exists) => Object.assign(probe, { exists, askedAt: now }).exists,
        () => true,
      ),
    };
    this.#probes.set(key, probe);
    return probe;
  }

  /** Sessions have no lease. The last host to write one is asked to start it, since it may be playing there. */
  async #look(key: ActorKey): Promise<Existence> {
    const context = this.context;
    const last = await context.store.last(key);
    const record = last && decodeRecord(last.bytes, () => entryName(key, last.sequence));
    // Only a host of the release in charge can tell where the session is, and start it.
    const incumbent = context.releases.incumbents.find(({ leading }) => leading);
    if (record && isSessionKey(key) && incumbent) context.order(incumbent.id, { type: 'find', key });
    else if (record && isSessionKey(key)) {
      const holder = hostOf(record);
      const { state, clients } = context.detector.beatOf(holder) ?? {};
      const isGone = context.detector.isDead(holder) || (state === 'Withdrawn' && clients === 0);
      context.order(isGone ? context.id : holder, { type: 'rouse', key });
    }
    if (isSessionKey(key)) return last !== undefined;
    // A lone claim may be that of a host which was frozen while the container's instance was removed.
    if (record && (record.type !== 'claim' || record.previous > 0)) return true;
    return (await context.store.last(heirOf(key))) ? 'gone' : false;
  }
}
