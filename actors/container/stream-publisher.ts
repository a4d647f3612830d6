import type { ActorKey } from '../../runtime/base/actor-key.ts';
import { limits } from '../../runtime/base/limits.ts';
import { diff } from '../../runtime/base/patch.ts';
import { LocalPacket } from '../../runtime/replication/local-packet.ts';
import type { InFlight, News, Packet, PacketHeader, TrackSink } from '../../runtime/replication/packet.ts';
import type { Track } from '../../runtime/replication/track.ts';
import type { Assembly } from '../../runtime/simulation/assemble.ts';
import { seamTickOf } from '../../runtime/simulation/envelope.ts';
import { type Interest, interests, type Watch } from '../../runtime/simulation/signal.ts';
import { subjects } from '../../transport/bus/subjects.ts';
import { encodePacket } from '../../transport/wire/packet.ts';
import { TrackWriter } from '../../transport/wire/tracks.ts';
import type { HostContext } from '../shared/host-context.ts';
import { subscriptionLifeMs } from '../shared/stream-subscriptions.ts';

export type PublisherContext = Pick<
  HostContext,
  'id' | 'clock' | 'bus' | 'courier' | 'loop' | 'replicas' | 'subscriptions'
>;

type Source = Pick<Assembly, 'clock' | 'entities' | 'publisher' | 'portals' | 'channel'>;

/** An empty packet follows the last before a silence, so that a watcher who lost that one finds out. */
const trailMs = 250;

const tracks = new TrackWriter();

/** A container's numbered stream, and the hosts that watch it. */
export class StreamPublisher implements TrackSink {
  generation = 0;
  /** The most that any watcher wants. */
  interest: Interest = 'passive';
  readonly #subject: string;
  readonly #watchers = new Map<string, { readonly interest: Interest; readonly until: number }>();
  readonly #showHere: (packet: Packet) => void;
  #isWatchedHere = false;
  #isWatchedElsewhere = false;
  /** The packet that is being written, or was last, in the form for this host. */
  #local: LocalPacket | undefined;
  #hasTracks = false;
  #number = 0;
  #pending: 'nothing' | 'packet' | 'snapshot' = 'nothing';
  #trailAt = Infinity;
  #wasMoving = false;
  #wasRefusing = false;
  #inFlight: InFlight | undefined;

  constructor(
    private readonly context: PublisherContext,
    key: ActorKey,
  ) {
    this.#subject = subjects.stream(key);
    this.#showHere = (packet) => {
      const stream = context.replicas.streams.get(key);
      if (stream) context.subscriptions.take(stream, packet);
    };
  }

  /** Some watcher holds the container loaded. */
  get isKept(): boolean {
    return this.interest !== 'passive';
  }

  /** When `flush` next has something to send, if the container stays as it is. */
  get dueAt(): number {
    return this.#pending !== 'nothing' || this.#wasRefusing ? 0 : this.#trailAt;
  }

  watch({ host, interest, needsSnapshot }: Watch): void {
    if (interest === 'none') return this.#forget(host);
    const isFirst = this.#watchers.size === 0;
    this.#watchers.set(host, { interest, until: this.context.clock.now() + subscriptionLifeMs });
    this.#count();
    // Nothing was sent while nobody watched, so a watcher that was forgotten is out of date without knowing it.
    if (isFirst) this.#number++;
    if (needsSnapshot || isFirst) this.#pending = 'snapshot';
    else if (this.#pending === 'nothing') this.#pending = 'packet';
  }

  forgetAbsent(): void {
    const now = this.context.clock.now();
    for (const [host, { until }] of this.#watchers) if (until < now) this.#forget(host);
  }

  /** Tells watchers how far a container has got that is not running yet. */
  report(preparing: News['preparing']): void {
    this.#begin(0).#send('preparing', false, false, { preparing });
  }

  /** Sends what has changed, and what watchers have asked for. */
  flush(sim: Source, now: number, commitsFlow: boolean, type: 'changes' | 'closed' = 'changes'): void {
    const { publisher } = sim;
    const { tick } = sim.clock;
    if (!this.#isWatchedHere && !this.#isWatchedElsewhere) {
      publisher.changes(tick, undefined);
      this.#local = undefined;
      this.#pending = 'nothing';
      this.#trailAt = Infinity;
      this.#wasRefusing = false;
      return;
    }
    const refusing = !commitsFlow || sim.entities.byId.size >= limits.entitiesPerContainer;
    const wasTracking = publisher.isWatched;
    const news = publisher.changes(tick, this.#begin(tick));
    const wasInFlight = this.#inFlight;
    this.#inFlight = sim.channel.inFlight(seamTickOf);
    const isEventful =
      diff(wasInFlight, this.#inFlight) !== undefined ||
      publisher.moving ||
      this.#wasMoving ||
      refusing !== this.#wasRefusing ||
      this.#hasTracks ||
      news !== undefined;
    if (wasTracking && (isEventful || this.#pending !== 'nothing' || now >= this.#trailAt || type === 'closed')) {
      this.#number++;
      this.#send(type, publisher.moving, refusing, news);
      this.#trailAt = isEventful ? now + trailMs : Infinity;
    }
    if ((this.#pending === 'snapshot' || !wasTracking) && type === 'changes') {
      const entered = publisher.snapshot(tick, this.#begin(tick));
      const added = sim.portals.addedRows;
      const isSending = publisher.isSending(tick);
      const whole = {
        entered,
        sights: publisher.sights(),
        isSending,
        links: sim.portals.all,
        ...(added.size > 0 && { added: [...added] }),
      };
      this.#send('snapshot', publisher.moving, refusing, whole);
    }
    this.#pending = 'nothing';
    this.#wasMoving = publisher.moving;
    this.#wasRefusing = refusing;
  }

  track(slot: number, from: Track, to: Track): void {
    this.#hasTracks = true;
    this.#local?.add(slot, to);
    if (this.#isWatchedElsewhere) tracks.track(slot, from, to);
  }

  #begin(tick: number): this {
    this.#hasTracks = false;
    this.#local = this.#isWatchedHere ? new LocalPacket(this.#local) : undefined;
    tracks.begin(tick);
    return this;
  }

  #send(type: PacketHeader['type'], moving: boolean, refusing: boolean, told: News | undefined): void {
    const news = this.#inFlight ? { ...told, inFlight: this.#inFlight } : told;
    const { loop, courier, bus } = this.context;
    const header = { type, generation: this.generation, number: this.#number, tick: loop.tick, moving, refusing };
    if (this.#local) courier.carry(this.#showHere, this.#local.finish(header, news));
    if (this.#isWatchedElsewhere) bus.publish(this.#subject, encodePacket(header, tracks, news));
  }

  #forget(host: string): void {
    this.#watchers.delete(host);
    this.#count();
  }

  #count(): void {
    const watchers = this.#watchers;
    const wanted = [...watchers.values()].map(({ interest }) => interest);
    this.interest = interests.findLast((interest) => wanted.includes(interest)) ?? 'passive';
    this.#isWatchedHere = watchers.has(this.context.id);
    this.#isWatchedElsewhere = watchers.size > Number(this.#isWatchedHere);
  }
}
