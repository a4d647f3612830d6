import type { Simulation } from '../../runtime/container/simulation.ts';
import { limits } from '../../runtime/limits.ts';
import type { ActorKey } from '../../runtime/mail/actor-key.ts';
import type { Watch } from '../../runtime/mail/signal.ts';
import type { News, PacketHeader } from '../../runtime/replication/packet.ts';
import { subjects } from '../../transport/bus/subjects.ts';
import { encodePacket } from '../../transport/wire/packet.ts';
import { TrackWriter } from '../../transport/wire/tracks.ts';
import type { Station } from '../host/station.ts';
import { watchLifeMs } from '../host/watches.ts';

/** An empty packet follows the last before a silence, so that a watcher who lost that one finds out. */
const trailMs = 250;

const tracks = new TrackWriter();

/** A container's numbered stream, and the hosts that watch it. */
export class Stream {
  generation = 0;
  readonly #station: Station;
  readonly #subject: string;
  readonly #watchers = new Map<string, { readonly keep: boolean; readonly until: number }>();
  #number = 0;
  #owes: 'nothing' | 'packet' | 'snapshot' = 'nothing';
  #trailAt = Infinity;
  #wasMoving = false;
  #wasRefusing = false;

  constructor(station: Station, key: ActorKey) {
    this.#station = station;
    this.#subject = subjects.stream(key);
  }

  get isKept(): boolean {
    for (const { keep } of this.#watchers.values()) if (keep) return true;
    return false;
  }

  /** How long until `flush` has something to send, if the container stays as it is. */
  get dueInMs(): number {
    return this.#owes !== 'nothing' || this.#wasRefusing ? 0 : this.#trailAt - this.#station.clock.now();
  }

  watch({ host, interest, needsSnapshot }: Watch): void {
    if (interest === 'none') return void this.#watchers.delete(host);
    const isFirst = this.#watchers.size === 0;
    this.#watchers.set(host, { keep: interest === 'keep', until: this.#station.clock.now() + watchLifeMs });
    // Nothing was sent while nobody watched, so a watcher that was forgotten is out of date without knowing it.
    if (isFirst) this.#number++;
    if (needsSnapshot || isFirst) this.#owes = 'snapshot';
    else if (this.#owes === 'nothing') this.#owes = 'packet';
  }

  forgetAbsent(): void {
    const now = this.#station.clock.now();
    for (const [host, { until }] of this.#watchers) if (until < now) this.#watchers.delete(host);
  }

  /** Tells watchers how far a container has got that is not running yet. */
  report(preparing: News['preparing']): void {
    if (this.#watchers.size > 0) this.#send('preparing', false, false, tracks.begin(0), { preparing });
  }

  /** Sends what has changed, and what watchers have asked for. */
  flush(sim: Simulation, commitsFlow: boolean, type: 'changes' | 'closed' = 'changes'): void {
    const { publisher, tick } = sim;
    if (this.#watchers.size === 0) {
      publisher.changes(tick, undefined);
      this.#owes = 'nothing';
      this.#trailAt = Infinity;
      this.#wasRefusing = false;
      return;
    }
    const now = this.#station.clock.now();
    const refusing = !commitsFlow || sim.entities.byId.size >= limits.entitiesPerContainer;
    const wasTracking = publisher.isWatched;
    const news = publisher.changes(tick, tracks.begin(tick));
    const isEventful =
      publisher.moving ||
      this.#wasMoving ||
      refusing !== this.#wasRefusing ||
      tracks.out.length > 0 ||
      news !== undefined;
    if (wasTracking && (isEventful || this.#owes !== 'nothing' || now >= this.#trailAt || type === 'closed')) {
      this.#number++;
      this.#send(type, publisher.moving, refusing, tracks, news);
      this.#trailAt = isEventful ? now + trailMs : Infinity;
    }
    if ((this.#owes === 'snapshot' || !wasTracking) && type === 'changes') {
      const entered = publisher.snapshot(tick, tracks.begin(tick));
      this.#send('snapshot', publisher.moving, refusing, tracks, { entered, links: sim.portals.all });
    }
    this.#owes = 'nothing';
    this.#wasMoving = publisher.moving;
    this.#wasRefusing = refusing;
  }

  #send(
    type: PacketHeader['type'],
    moving: boolean,
    refusing: boolean,
    written: TrackWriter,
    news: News | undefined,
  ): void {
    const header = {
      type,
      generation: this.generation,
      number: this.#number,
      tick: this.#station.loop.tick,
      moving,
      refusing,
    };
    this.#station.bus.publish(this.#subject, encodePacket(header, written, news));
  }
}
