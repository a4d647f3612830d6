import type { ActorKey } from '../../runtime/base/actor-key.ts';
import type { Packet } from '../../runtime/replication/packet.ts';
import { StreamReplica } from '../../runtime/replication/stream-replica.ts';
import { coastSeconds } from '../../runtime/replication/track.ts';
import type { Wanted } from '../../runtime/simulation/ports.ts';
import { type Interest, interests, type Watch } from '../../runtime/simulation/signal.ts';
import { subjects } from '../../transport/bus/subjects.ts';
import { EncodedPacket } from '../../transport/wire/packet.ts';
import type { HostContext } from './host-context.ts';

type Context = Pick<HostContext, 'id' | 'game' | 'clock' | 'reportError' | 'activator' | 'bus' | 'isLocal' | 'send'> &
  Pick<HostContext, 'detector' | 'loop' | 'placement' | 'placementChanged' | 'up' | 'starts' | 'heard' | 'replicas'>;

/** A subscription is renewed this often, and a container forgets one that has not been renewed for `subscriptionLifeMs`. */
const renewMs = 5000;
export const subscriptionLifeMs = 16_000;
const retryMs = 150;
const maxRetryMs = 1000;
/** A stream outlasts its last use, so that someone pacing along a boundary does not fetch it again and again. */
const lingerMs = 2000;

class Subscription {
  holders = 0;
  /** How many of the holders want the container kept loaded, seen or running. */
  readonly keepers = { passive: 0, keep: 0, see: 0, run: 0 };
  stream: StreamReplica | undefined;
  unsubscribe: (() => void) | undefined;
  /** The lease epoch that the stream was last asked under. */
  epoch: number | undefined;
  told: Watch['interest'] = 'none';
  askedAt = -Infinity;
  retryMs = retryMs;
  unusedAt = 0;

  leaveBus(): void {
    this.unsubscribe?.();
    this.unsubscribe = undefined;
  }
}

/** One container's or one client's share of the host's subscriptions. */
export class SubscriptionSet {
  #wanted: Wanted = new Map();

  constructor(
    private readonly subscriptions: StreamSubscriptions,
    private readonly interest: Interest,
  ) {}

  get keys(): Iterable<ActorKey> {
    return this.#wanted.keys();
  }

  set(wanted: Wanted): void {
    const before = this.#wanted;
    this.#wanted = wanted;
    for (const [key, keep] of wanted) {
      if (before.get(key) !== keep)
        this.subscriptions.change(
          key,
          before.has(key) ? 0 : 1,
          Number(keep) - Number(before.get(key) ?? false),
          this.interest,
        );
    }
    for (const [key, keep] of before)
      if (!wanted.has(key)) this.subscriptions.change(key, -1, -Number(keep), this.interest);
  }

  clear(): void {
    this.set(new Map());
  }
}

/** Subscribes to the streams that anything on this host needs, once each, and keeps their replicas in step. */
export class StreamSubscriptions {
  /** Is given each packet. A gateway replaces it, to hold a packet back until its frame and only then `apply` it. */
  take = (stream: StreamReplica, packet: Packet): void => this.apply(stream, packet);
  readonly #subscriptions = new Map<ActorKey, Subscription>();

  constructor(private readonly context: Context) {
    context.up.listen((key) => this.#resync(key));
    context.placementChanged.listen(({ leases }) => {
      for (const key of leases) this.#followLease(key);
    });
  }

  /** `interest` is for the containers that the set keeps. Only endless land tells more than `keep` apart. */
  list(interest: Interest = 'keep'): SubscriptionSet {
    return new SubscriptionSet(this, this.context.game.world.lands.size > 0 ? interest : 'keep');
  }

  /** Whether the container is running: its stream is current, and its host has not gone quiet. */
  isHeard(key: ActorKey): boolean {
    const { replicas, placement, detector } = this.context;
    const stream = replicas.streams.get(key);
    if (!stream?.synced || this.#isSilent(stream)) return false;
    const lease = placement.leases.get(key);
    // With no coordinator to say who runs it, the stream has to do.
    if (!lease && !placement.knowsKey(key)) return true;
    const host = lease?.from ?? lease?.host;
    return typeof host === 'string' && (detector.isLively(host) || detector.isLively(lease!.host!));
  }

  change(key: ActorKey, holders: number, keepers: number, interest: Interest): void {
    let subscription = this.#subscriptions.get(key);
    if (!subscription) this.#subscriptions.set(key, (subscription = new Subscription()));
    subscription.holders += holders;
    subscription.keepers[interest] += keepers;
    if (subscription.holders === 0) subscription.unusedAt = this.context.clock.now();
    else if (keepers > 0 || holders > 0) this.#poll(key, subscription, this.context.clock.now());
  }

  /** Call it several times a second. */
  poll(): void {
    const now = this.context.clock.now();
    for (const [key, subscription] of this.#subscriptions) {
      if (subscription.holders === 0 && now - subscription.unusedAt > lingerMs) this.#drop(key, subscription);
      else this.#poll(key, subscription, now);
    }
  }

  apply(stream: StreamReplica, packet: Packet): void {
    // The subscription may have ended while the packet waited.
    if (this.context.replicas.streams.get(stream.place.key) !== stream) return;
    const wasSynced = stream.synced;
    try {
      if (!stream.accepts(packet.header))
        return wasSynced && !stream.synced ? this.#resync(stream.place.key) : undefined;
      const { added } = stream;
      stream.apply(packet, this.context.loop.tick);
      if (stream.added !== added) this.context.placement.added.tell(stream.place, 'streamed', stream.added);
      if (packet.header.type !== 'changes') this.context.heard.tell(stream.place.key);
    } catch (error) {
      this.#discard(stream, error);
    }
  }

  stop(): void {
    for (const [key, subscription] of this.#subscriptions) this.#drop(key, subscription);
  }

  #isSilent(stream: StreamReplica): boolean {
    const { loop, game } = this.context;
    return stream.moving && loop.tick - stream.heardAtTick > coastSeconds * game.world.tickRate;
  }

  #poll(key: ActorKey, subscription: Subscription, now: number): void {
    const { placement } = this.context;
    const lease = placement.leases.get(key);
    if (subscription.stream && subscription.stream.place !== placement.places.get(key)) this.#close(key, subscription);
    const stream = subscription.stream ?? this.#open(key, subscription);
    if (!stream) return;
    this.context.starts.watch(key);
    this.#chooseRoute(subscription, stream);
    const interest = interests.findLast((each) => subscription.keepers[each] > 0) ?? 'passive';
    const isWell = stream.synced && !this.#isSilent(stream);
    if (interest === subscription.told && now - subscription.askedAt < (isWell ? renewMs : subscription.retryMs))
      return;
    subscription.told = interest;
    subscription.askedAt = now;
    subscription.retryMs = isWell ? retryMs : Math.min(maxRetryMs, subscription.retryMs * 1.5);
    if (lease ? lease.host : !placement.knowsKey(key))
      this.context.send(key, { type: 'watch', host: this.context.id, interest, needsSnapshot: !stream.synced });
    if (!lease?.host && interest !== 'passive') this.context.activator.wake(key);
  }

  #open(key: ActorKey, subscription: Subscription): StreamReplica | undefined {
    const { placement, replicas } = this.context;
    const place = placement.places.get(key);
    if (!place) return undefined;
    const stream = new StreamReplica(place, replicas);
    replicas.streams.set(key, stream);
    subscription.stream = stream;
    subscription.epoch = placement.leases.get(key)?.epoch;
    return stream;
  }

  /** A container that runs here hands its packets over itself, and the bus would bring each of them again. */
  #chooseRoute(subscription: Subscription, stream: StreamReplica): void {
    const { bus } = this.context;
    const { key } = stream.place;
    if (this.context.isLocal(key)) subscription.leaveBus();
    else subscription.unsubscribe ??= bus.subscribe(subjects.stream(key), (bytes) => this.#receive(stream, bytes));
  }

  #receive(stream: StreamReplica, bytes: Uint8Array): void {
    let packet: Packet;
    try {
      packet = new EncodedPacket(bytes);
    } catch (error) {
      return this.#discard(stream, error);
    }
    this.take(stream, packet);
  }

  #discard(stream: StreamReplica, error: unknown): void {
    stream.clear();
    this.context.reportError(`container/${stream.place.name}`, 'Its stream could not be read', error);
  }

  /** Asks again now. */
  #resync(key: ActorKey): void {
    const subscription = this.#subscriptions.get(key);
    if (!subscription) return;
    subscription.askedAt = -Infinity;
    subscription.retryMs = retryMs;
    this.#poll(key, subscription, this.context.clock.now());
  }

  #followLease(key: ActorKey): void {
    const subscription = this.#subscriptions.get(key);
    const { placement } = this.context;
    const lease = placement.leases.get(key);
    if (!subscription || lease?.epoch === subscription.epoch) return;
    const { stream } = subscription;
    // The first word of a lease may come after the stream, and is then no news.
    const isNews = subscription.epoch !== undefined || !lease?.host;
    subscription.epoch = lease?.epoch;
    if (stream?.synced && !isNews) return;
    // In a planned move the old owner streams on until it says that it has closed.
    if (stream && lease?.from === undefined) stream.synced = false;
    this.#resync(key);
  }

  #close(key: ActorKey, subscription: Subscription): void {
    subscription.leaveBus();
    if (subscription.stream) this.context.placement.added.tell(subscription.stream.place, 'streamed', undefined);
    subscription.stream?.clear();
    subscription.stream = undefined;
    this.context.replicas.streams.delete(key);
  }

  #drop(key: ActorKey, subscription: Subscription): void {
    if (subscription.stream)
      this.context.send(key, { type: 'watch', host: this.context.id, interest: 'none', needsSnapshot: false });
    this.#close(key, subscription);
    this.#subscriptions.delete(key);
  }
}
