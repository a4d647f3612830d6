import type { ActorKey } from '../base/actor-key.ts';
import { diff } from '../base/patch.ts';
import type { EntityTable } from '../entity/entity-table.ts';
import { type Arrival, type Entity, poseLength } from '../entity/entity.ts';
import type { Sight } from '../entity/sight.ts';
import type { PortalLink } from '../schema/portal-link.ts';
import type { AddedRow } from '../topology/added-portals.ts';
import { Arcs } from './arcs.ts';
import { follow, strayingTick } from './follow.ts';
import { type Blow, type Emitted, type Entered, type Left, type News, type TrackSink, transitTicks } from './packet.ts';
import { copyTrack, haltedAt, haltTick, noTrack, startTrack, type Track } from './track.ts';
import { TurnMeter } from './turn-meter.ts';

/** What the stream last said of an entity, besides its track. */
type Shown = { -readonly [Field in 'state' | 'ownerState' | 'priority' | 'doorway' | 'aboard']: Entity[Field] } & {
  readonly passable?: true;
};

type Ended = readonly [entity: Entity, to: ActorKey | undefined];

/** Turns a container's changes into its stream, once for all who watch. With no watchers it does next to nothing. */
export class Publisher {
  /** Whether it has kept tracks since the last snapshot. */
  isWatched = false;
  /** In frozen land entities keep their velocities and do not move, so their tracks must stand still. */
  isFrozen = false;
  /** By slot. An entity with no track has yet to be shown. */
  readonly #tracks: (Track | undefined)[] = [];
  readonly #shown: (Shown | undefined)[] = [];
  readonly #meter = new TurnMeter();
  readonly #arcs: Arcs;
  /** Entities to look at besides the awake ones. */
  readonly #touched: Entity[] = [];
  /** The bodies that the stream has said are anchored, since its last snapshot. */
  #anchored: WeakSet<Entity> | undefined;
  /** By slot: the sights that the stream has told of. */
  readonly #sights = new Map<number, Sight>();
  #links: Map<string, PortalLink> | undefined;
  #ended: Ended[] | undefined;
  #news: News | undefined;
  #movingCount = 0;
  #tick = 0;
  #sentAtTick = -Infinity;

  constructor(
    private readonly entities: EntityTable,
    private readonly dt: number,
  ) {
    this.#arcs = new Arcs(this.#meter, dt);
  }

  /** Whether any track has a velocity or a spin. */
  get moving(): boolean {
    return this.#movingCount > 0;
  }

  get hasWork(): boolean {
    return this.moving || this.hasNews;
  }

  get hasNews(): boolean {
    return (
      this.#touched.length > 0 ||
      this.#ended !== undefined ||
      this.#links !== undefined ||
      this.#news?.added !== undefined
    );
  }

  /** Whether an entity that has left this stream may not be in its destination's yet. */
  isSending(tick: number): boolean {
    return tick - this.#sentAtTick <= transitTicks(1 / this.dt);
  }

  /** For when a destination has just taken in a handover, which may have left long ago, or under an earlier owner. */
  noteArrival(tick: number): void {
    this.#sentAtTick = tick;
  }

  /** Follow it by waking every entity, so that each gets a new track. */
  freeze(isFrozen: boolean): void {
    this.isFrozen = isFrozen;
    this.entities.straysAt.fill(0);
  }

  touch(entity: Entity): void {
    if (!this.isWatched || entity.isTouched) return;
    entity.isTouched = true;
    this.#touched.push(entity);
  }

  /** Makes the entity enter the stream again, so that nobody interpolates from where it was. */
  place(entity: Entity, arrival: Arrival | undefined): void {
    this.#setTrack(entity, undefined);
    entity.arrival = arrival;
    this.touch(entity);
  }

  emit(entity: Entity, event: Emitted): void {
    if (!this.isWatched) return;
    ((this.#news ??= {}).events ??= []).push([entity.slot, event]);
    this.touch(entity);
  }

  /** A predicting client must not take what its pawn's track says of later ticks for the truth. */
  depart({ player, slot, leftAtTick }: Entity): void {
    if (this.isWatched && player) ((this.#news ??= {}).departed ??= []).push([slot, leftAtTick]);
  }

  /** Call it on each tick that it matters, since a snapshot does not repeat it. */
  anchor(entity: Entity, isAnchored: boolean): void {
    if (!this.isWatched || isAnchored === (this.#anchored?.has(entity) ?? false)) return;
    if (isAnchored) (this.#anchored ??= new WeakSet()).add(entity);
    else this.#anchored!.delete(entity);
    ((this.#news ??= {}).anchors ??= []).push([entity.slot, isAnchored]);
  }

  strike(blow: Blow): void {
    if (this.isWatched) ((this.#news ??= {}).blows ??= []).push(blow);
  }

  takeBlow({ slot }: Entity): void {
    if (this.isWatched) ((this.#news ??= {}).blowsTaken ??= []).push(slot);
  }

  /** The entity's slot is free once this has been told. */
  end(entity: Entity, to?: ActorKey): void {
    entity.status = 'gone';
    (this.#ended ??= []).push([entity, to]);
  }

  link(link: PortalLink): void {
    (this.#links ??= new Map()).set(JSON.stringify([link.portal, link.party]), link);
  }

  added(key: string, row: AddedRow | undefined): void {
    if (this.isWatched) ((this.#news ??= {}).added ??= []).push(row ? [key, row] : [key]);
  }

  forgetLink({ portal, party }: PortalLink): void {
    this.#links?.delete(JSON.stringify([portal, party]));
    if (this.isWatched) ((this.#news ??= {}).forgottenLinks ??= []).push([portal, party]);
  }

  /** What has changed since the last call, as of the end of `tick`. With no sink, nobody watches and it is dropped. */
  changes(tick: number, sink: TrackSink | undefined): News | undefined {
    this.isWatched &&= sink !== undefined;
    if (sink && this.isWatched) {
      const { awake, awakeCount, slots, poses, straysAt } = this.entities;
      // After ticks that the host skipped, every track has run ahead of its entity.
      if (tick > this.#tick + 1 && this.moving) straysAt.fill(0);
      if (this.#touched.length > 0) this.#showTouched(tick, sink);
      for (let index = 0; index < awakeCount; index++) {
        const slot = awake[index];
        if (straysAt[slot] > tick) continue;
        if (!this.isFrozen && this.#arcs.holds(slot, poses, tick)) straysAt[slot] = tick + 1;
        else this.#steer(slots[slot]!, tick, sink);
      }
    } else {
      while (this.#touched.length > 0) this.#touched.pop()!.isTouched = false;
      this.#movingCount = 0;
    }
    this.#tick = tick;
    if (this.#ended) this.#tellEnded(this.#ended);
    if (this.#links) (this.#news ??= {}).links = [...this.#links.values()];
    const news = this.#news;
    this.#news = this.#ended = this.#links = undefined;
    return news;
  }

  /** Everything, as the last `changes` left it. Call it straight after that. */
  snapshot(tick: number, sink: TrackSink): Entered[] {
    const present = this.entities.slots.filter((entity) => entity !== undefined);
    this.#anchored = undefined;
    if (!this.isWatched) {
      this.isWatched = true;
      this.#tracks.fill(undefined);
      for (const entity of present) {
        if (!this.#restart(entity, tick).isResting) this.touch(entity);
      }
    }
    return present.map((entity) => {
      sink.track(entity.slot, noTrack, this.#tracks[entity.slot]!);
      return this.#enteredOf(entity, undefined);
    });
  }

  /** The rest of a snapshot. */
  sights(): NonNullable<News['sights']> {
    this.#sights.clear();
    for (const entity of this.entities.slots)
      if (entity?.traits.sight) this.#sights.set(entity.slot, entity.traits.sight);
    return [...this.#sights];
  }

  #showSight({ slot, traits: { sight } }: Entity): void {
    // A pawn that enters the stream, or enters it again, starts with none.
    const told = this.#shown[slot] && this.#sights.get(slot);
    if (sight) this.#sights.set(slot, sight);
    else this.#sights.delete(slot);
    if (sight !== told) ((this.#news ??= {}).sights ??= []).push([slot, sight]);
  }

  #showTouched(tick: number, sink: TrackSink): void {
    const touched = this.#touched;
    let kept = 0;
    for (let index = 0; index < touched.length; index++) {
      const entity = touched[index];
      entity.isTouched = !this.#show(entity, tick, sink) && entity.status !== 'gone';
      if (entity.isTouched) touched[kept++] = entity;
    }
    while (touched.length > kept) touched.pop();
  }

  #tellEnded(ended: readonly Ended[]): void {
    (this.#news ??= {}).left = ended.map(([entity, to]): Left => [entity.slot, to]);
    for (const [entity, to] of ended) {
      if (to !== undefined) this.#sentAtTick = this.#tick;
      this.#setTrack(entity, undefined);
      this.#sights.delete(entity.slot);
      this.entities.free(entity);
    }
  }

  /** Publishes what changed. Returns false if the entity sleeps and its track must be checked again next tick. */
  #show(entity: Entity, tick: number, sink: TrackSink): boolean {
    if (entity.player) this.#showSight(entity);
    const shown = this.#shown[entity.slot];
    if (!shown || shown.passable !== entity.traits.passable) {
      const { arrival } = entity;
      sink.track(entity.slot, noTrack, this.#restart(entity, tick));
      ((this.#news ??= {}).entered ??= []).push(this.#enteredOf(entity, arrival));
    } else {
      const state = diff(shown.state, entity.state);
      const ownerState = diff(shown.ownerState, entity.ownerState);
      const priority = entity.priority === shown.priority ? undefined : entity.priority;
      const aboard = entity.aboard === shown.aboard ? undefined : entity.aboard;
      if (state || ownerState || priority || aboard || entity.doorway !== shown.doorway) {
        const changed = [entity.slot, state, ownerState, priority, entity.doorway] as const;
        ((this.#news ??= {}).changed ??= []).push(aboard ? [...changed, aboard] : changed);
      }
      shown.state = entity.state;
      shown.ownerState = entity.ownerState;
      shown.priority = entity.priority;
      shown.doorway = entity.doorway;
      shown.aboard = entity.aboard;
    }
    if (entity.status === 'present' && entity.awakeIndex >= 0) return true;
    if (this.entities.straysAt[entity.slot] <= tick) this.#steer(entity, tick, sink);
    const track = this.#tracks[entity.slot]!;
    if (entity.status === 'present') return this.entities.straysAt[entity.slot] === Infinity;
    // One that waits for its handover's commit stays visible, but must not coast on for as long as the store stalls.
    const haltAt = haltTick(entity.leftAtTick, 1 / this.dt);
    if (!track.isStill && tick >= haltAt) this.#replaceTrack(entity, haltedAt(track, haltAt), sink);
    return track.isStill;
  }

  /** For an entity whose pose has been written to, or whose track's rounding may have added up. */
  #steer(entity: Entity, tick: number, sink: TrackSink): void {
    const { poses, straysAt } = this.entities;
    const { slot, isMoving, kind, updateInterval } = entity;
    const at = slot * poseLength;
    const track = this.#tracks[entity.slot]!;
    const isHere = entity.status === 'present';
    if (this.isFrozen && isHere) {
      if (!track.isStill || !restsAt(track, poses, at))
        this.#replaceTrack(entity, startTrack(poses, at, tick, 0, true), sink);
      return void (straysAt[slot] = Infinity);
    }
    const posedAt = isHere ? tick - entity.behind : entity.leftAtTick;
    const mayWait = updateInterval > 1 && entity.awakeIndex >= 0 && (isMoving || track.isStill);
    if (mayWait && entity.traits.driver === undefined && (tick + slot) % updateInterval !== 0) return;
    // Physics and prediction carry an entity on from its track's velocity, which must be the latest that there is.
    const mayCurve = kind.body === undefined && kind.move === undefined && updateInterval === 1;
    let next = follow(track, poses, at, posedAt, this.dt, mayCurve ? this.#meter : undefined);
    // Nothing steers an entity while it is between containers.
    if (!isHere && next.isCurved) next = startTrack(poses, at, posedAt, this.dt, false);
    // An entity that has kept its pose for a tick gets an exact track. One that spins on the spot keeps rounded ones.
    const wasWritten = straysAt[slot] === 0;
    const isResting = !isMoving && next === track && restsAt(track, poses, at);
    const comesToRest = !isMoving && next === track && !isResting && !wasWritten;
    if (comesToRest) next = startTrack(poses, at, posedAt, this.dt, true);
    if (next !== track) this.#replaceTrack(entity, next, sink);
    if (!isHere || isResting || comesToRest) straysAt[slot] = Infinity;
    else straysAt[slot] = isMoving ? strayingTick(next, poses, at, posedAt, this.dt) : tick + 1;
  }

  #restart(entity: Entity, tick: number): Track {
    const { poses, straysAt } = this.entities;
    const exact = entity.epoch === 0 || entity.arrival === 'jump' || !entity.isMoving || this.isFrozen;
    const posedAt = entity.status === 'present' ? tick - entity.behind : entity.leftAtTick;
    const track = startTrack(poses, entity.slot * poseLength, posedAt, this.isFrozen ? 0 : this.dt, exact);
    this.#setTrack(entity, track);
    straysAt[entity.slot] = entity.isMoving ? tick + 1 : Infinity;
    entity.arrival = undefined;
    return track;
  }

  #replaceTrack(entity: Entity, next: Track, sink: TrackSink): void {
    const track = this.#tracks[entity.slot]!;
    sink.track(entity.slot, track, next);
    this.#movingCount += Number(track.isStill) - Number(next.isStill);
    copyTrack(next, track);
    this.#arcs.start(entity.slot, track);
  }

  /** With a track, the entity counts as shown just as it is now. */
  #setTrack({ slot, state, ownerState, priority, doorway, aboard, traits }: Entity, track: Track | undefined): void {
    const tracks = this.#tracks;
    // Growing without holes keeps the arrays fast.
    while (tracks.length <= slot) this.#shown[tracks.push(undefined) - 1] = undefined;
    if (this.isWatched) this.#movingCount += Number(track?.isStill === false) - Number(tracks[slot]?.isStill === false);
    tracks[slot] = track;
    this.#arcs.start(slot, track);
    this.#shown[slot] = track && { state, ownerState, priority, doorway, aboard, passable: traits.passable };
  }

  #enteredOf({ slot, id, epoch, seat }: Entity, arrival: Arrival | undefined): Entered {
    const { state, ownerState, priority, doorway, passable, aboard } = this.#shown[slot]!;
    const entered = [slot, id, epoch, state, ownerState, priority, arrival, seat?.carrier, doorway] as const;
    return passable || seat ? [...entered, passable, aboard, seat?.since] : entered;
  }
}

function restsAt({ exact }: Track, poses: Float64Array, at: number): boolean {
  if (!exact) return false;
  for (let axis = 0; axis < 3; axis++) if (exact.position[axis] !== poses[at + axis]) return false;
  for (let axis = 0; axis < 4; axis++) if (exact.rotation[axis] !== Math.fround(poses[at + 6 + axis])) return false;
  return true;
}
