import type { Wanted } from '../../runtime/container/ports.ts';
import { messageOf } from '../../runtime/error.ts';
import type { ActorKey } from '../../runtime/mail/actor-key.ts';
import type { Watch } from '../../runtime/mail/signal.ts';
import { Mirror } from '../../runtime/replication/mirror.ts';
import type { Packet } from '../../runtime/replication/packet.ts';
import { coastSeconds } from '../../runtime/replication/track.ts';
import { subjects } from '../../transport/bus/subjects.ts';
import { EncodedPacket } from '../../transport/wire/packet.ts';
import type { Station } from './station.ts';

/** A watch is renewed this often, and a container forgets one that has not been for `watchLifeMs`. */
const renewMs = 5000;
export const watchLifeMs = 16_000;
const retryMs = 150;
const maxRetryMs = 1000;
/** A stream outlasts its last use, so that someone pacing along a boundary does not fetch it again and again. */
const lingerMs = 2000;

class Subscription {
  holders = 0;
  keepers = 0;
  mirror: Mirror | undefined;
  unsubscribe: (() => void) | undefined;
  /** The lease epoch that the mirror was last asked under. */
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

/** One container's or one client's share of the host's watches. */
export class WatchList {
  readonly #watches: Watches;
  #wanted: Wanted = new Map();

  constructor(watches: Watches) {
    this.#watches = watches;
  }

  get keys(): Iterable<ActorKey> {
    return this.#wanted.keys();
  }

  set(wanted: Wanted): void {
    const before = this.#wanted;
    this.#wanted = wanted;
    for (const [key, keep] of wanted) {
      if (before.get(key) !== keep)
        this.#watches.change(key, before.has(key) ? 0 : 1, Number(keep) - Number(before.get(key) ?? false));
    }
    for (const [key, keep] of before) if (!wanted.has(key)) this.#watches.change(key, -1, -Number(keep));
  }

  clear(): void {
    this.set(new Map());
  }
}

/** Subscribes to the streams that anything on this host needs, once each, and keeps their mirrors in step. */
export class Watches {
  /** Is given each packet, to `apply` when its time has come. */
  take = (mirror: Mirror, packet: Packet): void => this.apply(mirror, packet);
  readonly #station: Station;
  readonly #subscriptions = new Map<ActorKey, Subscription>();

  constructor(station: Station) {
    this.#station = station;
    station.up.listen((key) => this.#resync(key));
    station.charted.listen(({ leases }) => {
      for (const key of leases) this.#followLease(key);
    });
  }

  list(): WatchList {
    return new WatchList(this);
  }

  /** Whether the container is running: its stream is current, and its host has not gone quiet. */
  isHeard(key: ActorKey): boolean {
    const { scene, atlas, roster } = this.#station;
    const mirror = scene.mirrors.get(key);
    if (!mirror?.synced || this.#isSilent(mirror)) return false;
    const lease = atlas.leases.get(key);
    const host = lease?.from ?? lease?.host;
    return typeof host === 'string' && (roster.isLively(host) || roster.isLively(lease!.host!));
  }

  change(key: ActorKey, holders: number, keepers: number): void {
    let subscription = this.#subscriptions.get(key);
    if (!subscription) this.#subscriptions.set(key, (subscription = new Subscription()));
    subscription.holders += holders;
    subscription.keepers += keepers;
    if (subscription.holders === 0) subscription.unusedAt = this.#station.clock.now();
    else if (keepers > 0 || holders > 0) this.#tend(key, subscription, this.#station.clock.now());
  }

  /** Call it several times a second. */
  tend(): void {
    const now = this.#station.clock.now();
    for (const [key, subscription] of this.#subscriptions) {
      if (subscription.holders === 0 && now - subscription.unusedAt > lingerMs) this.#drop(key, subscription);
      else this.#tend(key, subscription, now);
    }
  }

  apply(mirror: Mirror, packet: Packet): void {
    // The watch may have ended while the packet waited.
    if (this.#station.scene.mirrors.get(mirror.place.key) !== mirror) return;
    const wasSynced = mirror.synced;
    try {
      if (!mirror.accepts(packet.header))
        return wasSynced && !mirror.synced ? this.#resync(mirror.place.key) : undefined;
      mirror.apply(packet, this.#station.loop.tick);
      if (packet.header.type !== 'changes') this.#station.heard.tell(mirror.place.key);
    } catch (error) {
      this.#discard(mirror, error);
    }
  }

  stop(): void {
    for (const [key, subscription] of this.#subscriptions) this.#drop(key, subscription);
  }

  #isSilent(mirror: Mirror): boolean {
    const { loop, game } = this.#station;
    return mirror.moving && loop.tick - mirror.heardAtTick > coastSeconds * game.world.tickRate;
  }

  #tend(key: ActorKey, subscription: Subscription, now: number): void {
    const mirror = subscription.mirror ?? this.#open(key, subscription);
    if (!mirror) return;
    this.#tune(subscription, mirror);
    const station = this.#station;
    const interest = subscription.keepers > 0 ? 'keep' : 'passive';
    const isWell = mirror.synced && !this.#isSilent(mirror);
    if (interest === subscription.told && now - subscription.askedAt < (isWell ? renewMs : subscription.retryMs))
      return;
    subscription.told = interest;
    subscription.askedAt = now;
    subscription.retryMs = isWell ? retryMs : Math.min(maxRetryMs, subscription.retryMs * 1.5);
    if (station.atlas.leases.get(key)?.host) {
      station.send(key, { type: 'watch', host: station.id, interest, needsSnapshot: !mirror.synced });
    } else if (interest === 'keep') {
      station.directory.wake(key);
    }
  }

  #open(key: ActorKey, subscription: Subscription): Mirror | undefined {
    const { atlas, scene } = this.#station;
    const place = atlas.places.get(key);
    if (!place) return undefined;
    const mirror = new Mirror(place, scene);
    scene.mirrors.set(key, mirror);
    subscription.mirror = mirror;
    subscription.epoch = atlas.leases.get(key)?.epoch;
    return mirror;
  }

  /** A container that runs here hands its packets over itself, and the bus would bring each of them again. */
  #tune(subscription: Subscription, mirror: Mirror): void {
    const { atlas, residents, bus, id } = this.#station;
    const { key } = mirror.place;
    if (residents.has(key) && atlas.leases.get(key)?.host === id) subscription.leaveBus();
    else subscription.unsubscribe ??= bus.subscribe(subjects.stream(key), (bytes) => this.#receive(mirror, bytes));
  }

  #receive(mirror: Mirror, bytes: Uint8Array): void {
    let packet: Packet;
    try {
      packet = new EncodedPacket(bytes);
    } catch (error) {
      return this.#discard(mirror, error);
    }
    this.take(mirror, packet);
  }

  #discard(mirror: Mirror, error: unknown): void {
    const message = `Its stream could not be read: ${messageOf(error)}`;
    mirror.clear();
    this.#station.report('error', `container/${mirror.place.id}`, message, error);
  }

  /** Asks again now. */
  #resync(key: ActorKey): void {
    const subscription = this.#subscriptions.get(key);
    if (!subscription) return;
    subscription.askedAt = -Infinity;
    subscription.retryMs = retryMs;
    this.#tend(key, subscription, this.#station.clock.now());
  }

  #followLease(key: ActorKey): void {
    const subscription = this.#subscriptions.get(key);
    const { atlas } = this.#station;
    const lease = atlas.leases.get(key);
    if (!subscription || lease?.epoch === subscription.epoch) return;
    subscription.epoch = lease?.epoch;
    const { mirror } = subscription;
    if (mirror && mirror.place !== atlas.places.get(key)) this.#close(key, subscription);
    // In a planned move the old owner streams on until it says that it has closed.
    else if (mirror && lease?.from === undefined) mirror.synced = false;
    this.#resync(key);
  }

  #close(key: ActorKey, subscription: Subscription): void {
    subscription.leaveBus();
    subscription.mirror?.clear();
    subscription.mirror = undefined;
    this.#station.scene.mirrors.delete(key);
  }

  #drop(key: ActorKey, subscription: Subscription): void {
    const station = this.#station;
    if (subscription.mirror)
      station.send(key, { type: 'watch', host: station.id, interest: 'none', needsSnapshot: false });
    this.#close(key, subscription);
    this.#subscriptions.delete(key);
  }
}
