import type { ActorKey } from '../../runtime/base/actor-key.ts';
import { attempt } from '../../runtime/base/error.ts';
import { type Fields, noFields } from '../../runtime/base/value.ts';
import { defaultState } from '../../runtime/entity/record.ts';
import { Replica } from '../../runtime/replication/replica.ts';
import { homeOf, kindOf } from '../../runtime/schema/entity-id.ts';
import type { KindModel } from '../../runtime/schema/model.ts';
import type { HostContext } from '../shared/host-context.ts';
import type { SubscriptionSet } from '../shared/stream-subscriptions.ts';

export type TrackerContext = Pick<HostContext, 'game' | 'clock' | 'replicas' | 'subscriptions' | 'asker' | 'starts'>;

const minRetryMs = 250;
/** For an entity that is logged out. A pawn's login is heard of at once, unless the bus loses that. */
const maxRetryMs = 5000;
const askSeconds = 0.5;
/** Well under the host's limit on unanswered asks, which scripts share. */
const maxAsking = 1024;

class Tracked {
  holders = 0;
  replica: Replica | undefined;
  /** For a keyed entity that its shard does not have: its default state. */
  standIn: Replica | undefined;
  /** The container that it is in, or is thought to be. */
  at: ActorKey | undefined;
  askAt = 0;
  retryMs = minRetryMs;
  isAsking = false;
  /** It has been asked for, and nobody knew where it is. */
  isAbsent = false;
  isGone = false;

  constructor(
    readonly id: string,
    readonly kind: KindModel | undefined,
    readonly home: ActorKey,
    readonly streams: SubscriptionSet,
  ) {}
}

/** Keeps a replica on this host of each entity that its clients watch, wherever that entity goes. */
export class Tracker {
  readonly #entities = new Map<string, Tracked>();
  /** The actors that have come up since the last update. */
  readonly #risen = new Set<ActorKey>();
  #asking = 0;

  constructor(private readonly context: TrackerContext) {}

  add(id: string): void {
    const { game, replicas, subscriptions } = this.context;
    let tracked = this.#entities.get(id);
    if (!tracked) {
      const { world } = game;
      tracked = new Tracked(id, world.kinds.get(kindOf(id)), homeOf(world, id), subscriptions.list());
      // A watch can outlast its kind.
      tracked.isGone = !tracked.kind;
      this.#entities.set(id, tracked);
      replicas.watched.add(id);
    }
    tracked.holders++;
  }

  remove(id: string): void {
    const tracked = this.#entities.get(id)!;
    if (--tracked.holders > 0) return;
    const { replicas } = this.context;
    this.#entities.delete(id);
    replicas.watched.delete(id);
    tracked.streams.clear();
    if (tracked.standIn) replicas.remove(tracked.standIn);
  }

  /** Whether it has despawned for good. */
  isGone(id: string): boolean {
    return this.#entities.get(id)!.isGone;
  }

  /** Whether there is nothing more to wait for: it is here, or is not to be found. */
  isSettled(id: string): boolean {
    const { replica, isAbsent, isGone } = this.#entities.get(id)!;
    return replica !== undefined || isAbsent || isGone;
  }

  /** An actor has started, or a session has sent its pawn into the world. */
  heardFrom(key: ActorKey): void {
    if (this.#entities.size > 0) this.#risen.add(key);
  }

  /** Call it before each frame. */
  update(now: number): void {
    for (const tracked of this.#entities.values()) {
      const { replica } = tracked;
      if (tracked.isGone || (replica && replica.slot >= 0 && !replica.gone && !replica.isLost)) continue;
      if (tracked.kind!.keyed) this.#findKeyed(tracked);
      else this.#findPlaced(tracked, now);
    }
    this.#risen.clear();
  }

  #findKeyed(tracked: Tracked): void {
    const { replicas } = this.context;
    const { id, home, replica: last } = tracked;
    const kind = tracked.kind!;
    this.#moveTo(tracked, home);
    // One that has despawned leaves in this frame, and its default state enters in the next.
    if (last?.gone && last.slot >= 0) return;
    tracked.replica = replicas.find(id);
    const stream = replicas.streams.get(home);
    if (tracked.replica || tracked.isAbsent || !stream?.synced) return;
    const { value, error } = attempt(() => defaultState(kind));
    tracked.isAbsent = error !== undefined;
    if (error) return;
    const standIn = new Replica([-1, id, 0, value as Fields, noFields, kind.priority], kind, stream.place);
    replicas.offer((tracked.replica = tracked.standIn = standIn));
  }

  #findPlaced(tracked: Tracked, now: number): void {
    const { replicas } = this.context;
    const replica = replicas.find(tracked.id);
    this.context.starts.watch(tracked.home);
    if (replica !== tracked.replica) {
      tracked.replica = replica;
      tracked.askAt = 0;
      tracked.retryMs = minRetryMs;
    }
    if (replica && !replica.isLost) return this.#moveTo(tracked, replica.place.key);
    const destination = replica && tracked.askAt === 0 ? replicas.destinationOf(replica) : undefined;
    if (destination) {
      this.#moveTo(tracked, destination);
      tracked.askAt = now + minRetryMs;
    } else if (this.#risen.has(tracked.home)) {
      tracked.askAt = now;
      tracked.retryMs = minRetryMs;
    }
    if (now >= tracked.askAt && !tracked.isAsking && this.#asking < maxAsking) void this.#ask(tracked, now);
  }

  async #ask(tracked: Tracked, now: number): Promise<void> {
    tracked.askAt = now + tracked.retryMs;
    tracked.retryMs = Math.min(maxRetryMs, 2 * tracked.retryMs);
    tracked.isAsking = true;
    this.#asking++;
    const answer = await this.context.asker.locate(tracked.id, { timeoutSeconds: askSeconds, wakesSessions: false });
    this.#asking--;
    tracked.isAsking = false;
    const replica = this.context.replicas.find(tracked.id);
    if (tracked.holders === 0 || (replica && !replica.isLost)) return;
    tracked.isGone = answer === 'gone';
    tracked.isAbsent = typeof answer !== 'object';
    if (typeof answer === 'object') this.#moveTo(tracked, answer.at);
    else if (!replica) this.#moveTo(tracked, undefined);
  }

  #moveTo(tracked: Tracked, at: ActorKey | undefined): void {
    if (tracked.at === at) return;
    tracked.at = at;
    tracked.streams.set(new Map(at ? [[at, true]] : []));
  }
}
