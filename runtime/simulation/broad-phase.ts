import type { ActorKey } from '../base/actor-key.ts';
import { quote, SeamlineError } from '../base/error.ts';
import { limits } from '../base/limits.ts';
import { crosses } from '../math/box.ts';
import { Extent } from '../math/extent.ts';
import type { Vec3 } from '../math/vector.ts';
import type { StreamReplica } from '../replication/stream-replica.ts';
import type { Place } from '../topology/place.ts';
import { seamTickOf } from './envelope.ts';
import type { Uses } from './parts.ts';

type Deps = Uses<'neighbourhood' | 'publisher' | 'channel' | 'waits'>;
type IsWanted = (destination: ActorKey) => boolean;

const forewarnMs = 1000;
/** A look beyond `limits.queryMetres` may take in this many containers. */
const maxPlacesInLook = 4096;
/** A survey takes in `spareMetres` more than a look needs, and grows for later ones. A wider one serves only its own look. */
const survey = { spareMetres: 16, widestMetres: 512, lastsMs: 1000 };

/** Another container that a look from here may reach. */
export class Candidate {
  readonly bounds: Extent;
  /** Of its own frame, in its scope's. */
  readonly originX: number;
  readonly originZ: number;
  /** As of the last look that reached it. */
  stream: StreamReplica | undefined = undefined;
  /** The `BroadPhase`'s moment at which its stream was last found current. */
  currentAt = -1;
  /** When it was last told to fetch each container. */
  told: Map<Place, number> | undefined = undefined;

  constructor(
    readonly place: Place,
    readonly overhang: number,
  ) {
    this.bounds = Extent.of(place.bounds);
    [this.originX, , this.originZ] = place.center;
  }

  /** Whether it can have an entity's middle within `radius` of the line. */
  isWithin(from: Vec3, to: Vec3, radius: number): boolean {
    const margin = radius + this.overhang;
    if (from === to) return this.bounds.holds(from[0], from[1], from[2], margin);
    return crosses(this.place.bounds, from, to, margin);
  }
}

/** Which containers a query reaches, and whether it must wait for them. A crowd asks about the same few again and again. */
export class BroadPhase {
  #area = new Extent();
  #candidates: readonly Candidate[] = [];
  #scopeKey = '';
  #version = -1;
  #surveyedAt = -Infinity;
  /** Rises with each tick and packet, between which no stream changes. */
  #moment = 0;
  #tick = -1;
  #packets = -1;
  #own: StreamReplica | undefined;

  constructor(private readonly deps: Deps) {}

  /**
   * The other containers that can have an entity's middle within `radius` of a line. Game code waits until their streams
   * are current, and for entities between two streams that this host has no copy of. Containers within `ghostMargin`
   * more are fetched, so that a looker who moves need not wait, and may be among those given.
   */
  along(scopeKey: string, from: Vec3, to: Vec3, radius: number): readonly Candidate[] {
    const { place, world, neighbourhood, clock } = this.deps;
    const ahead = this.#within(scopeKey, from, to, radius + world.ghostMargin);
    if (ahead.length === 0) return ahead;
    if (radius > limits.queryMetres && ahead.length > maxPlacesInLook) {
      const message = `A look of ${radius} m takes in over ${maxPlacesInLook} containers. Look up to ${limits.queryMetres} m.`;
      throw new SeamlineError('LimitReached', message);
    }
    if (scopeKey === place.scopeKey) this.#forewarn(ahead, from);
    const areCurrent = this.#areCurrent(ahead);
    let isEarly = this.#isOwnEarly();
    for (const { stream } of ahead) isEarly ||= isEarlyIn(stream, clock.tick);
    if (areCurrent && !isEarly) return ahead;
    const needed = ahead.filter((candidate) => candidate.isWithin(from, to, radius));
    neighbourhood.require(needed.map((candidate) => candidate.place));
    if (needed.length > 0) this.#awaitArrivals(scopeKey, from, to, radius);
    return needed;
  }

  #isOwnEarly(isWanted?: IsWanted): boolean {
    const { clock, publisher, channel } = this.deps;
    if (this.#own?.synced) return isEarlyIn(this.#own, clock.tick, isWanted);
    if (publisher.isSending(clock.tick)) return true;
    const inFlight = channel.inFlight(seamTickOf);
    return inFlight !== undefined && (!isWanted || Object.keys(inFlight).some(isWanted));
  }

  /** An entity in flight is where its destination is, so one that is held up delays no look that goes elsewhere. */
  #awaitArrivals(scopeKey: string, from: Vec3, to: Vec3, radius: number): void {
    const { placement, replicas, place, clock, waits } = this.deps;
    const reached = placement.reaching(scopeKey, from, to, radius);
    const isWanted: IsWanted = (destination) => reached.some(({ key }) => key === destination);
    const early = reached.find(({ key }) =>
      key === place.key ? this.#isOwnEarly(isWanted) : isEarlyIn(replicas.streams.get(key), clock.tick, isWanted),
    );
    if (early) waits.miss(`entities that have left the container ${quote(early.id)}`);
  }

  #within(scopeKey: string, from: Vec3, to: Vec3, radius: number): Candidate[] {
    const isKnown =
      scopeKey === this.#scopeKey &&
      this.#version === this.deps.placement.version &&
      this.deps.clock.timeOf(this.deps.clock.tick) - this.#surveyedAt < survey.lastsMs;
    const area = this.#area;
    const isInside = area.holds(from[0], from[1], from[2], -radius) && area.holds(to[0], to[1], to[2], -radius);
    if (!isKnown || !isInside) this.#survey(scopeKey, from, to, radius, isKnown);
    const found: Candidate[] = [];
    for (const candidate of this.#candidates) if (candidate.isWithin(from, to, radius)) found.push(candidate);
    return found;
  }

  #survey(scopeKey: string, from: Vec3, to: Vec3, radius: number, mayGrow: boolean): void {
    const { placement, place, clock } = this.deps;
    if (!mayGrow) {
      this.#area = new Extent();
      this.#surveyedAt = clock.timeOf(clock.tick);
    }
    for (const end of [from, to]) this.#area.include(...end, radius + survey.spareMetres);
    const { box } = this.#area;
    if (Math.max(box.size[0], box.size[2]) > survey.widestMetres) {
      if (mayGrow) return this.#survey(scopeKey, from, to, radius, false);
      this.#surveyedAt = -Infinity;
    }
    this.#scopeKey = scopeKey;
    this.#version = placement.version;
    const told = new Map(this.#candidates.map((candidate) => [candidate.place, candidate.told]));
    this.#candidates = placement
      .reachingBox(scopeKey, box)
      .filter(({ key }) => key !== place.key)
      .map((other) => Object.assign(new Candidate(other, placement.overhangOf(other.key)), { told: told.get(other) }));
  }

  #areCurrent(candidates: readonly Candidate[]): boolean {
    const { place, clock, replicas, neighbourhood } = this.deps;
    if (this.#tick !== clock.tick || this.#packets !== replicas.packets) {
      this.#tick = clock.tick;
      this.#packets = replicas.packets;
      this.#moment++;
      // Its own stream is what shows an entity that has left here and not yet arrived.
      neighbourhood.isCurrent(place.key);
      this.#own = replicas.streams.get(place.key);
    }
    let areAll = true;
    for (const candidate of candidates) {
      if (candidate.currentAt === this.#moment) continue;
      if (neighbourhood.isCurrent(candidate.place.key)) candidate.currentAt = this.#moment;
      else areAll = false;
      candidate.stream = replicas.streams.get(candidate.place.key);
    }
    return areAll;
  }

  /** A looker near a border may soon be over it. The container there fetches what it will then look into. */
  #forewarn(looked: readonly Candidate[], eye: Vec3): void {
    const { place, world, clock, ports } = this.deps;
    for (const next of looked) {
      if (!next.bounds.holds(eye[0], eye[1], eye[2], world.ghostMargin) || next.place.shape !== 'box') continue;
      const { now } = clock;
      const told = (next.told ??= new Map());
      let isNews = false;
      for (const other of looked) isNews ||= now - (told.get(other.place) ?? -Infinity) > forewarnMs;
      if (!isNews) continue;
      for (const [other, time] of told) if (now - time > forewarnMs) told.delete(other);
      for (const other of looked) told.set(other.place, now);
      ports.send(next.place.key, { type: 'fetch', keys: [place.key, ...looked.map((other) => other.place.key)] });
    }
  }
}

const isEarlyIn = (stream: StreamReplica | undefined, tick: number, isWanted?: IsWanted): boolean =>
  stream !== undefined && stream.synced && stream.transit.hidesAny(tick, isWanted);
