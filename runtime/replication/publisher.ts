import { type Entity, poseLength } from '../entity/entity.ts';
import type { EntityTable } from '../entity/entity-table.ts';
import type { ActorKey } from '../mail/actor-key.ts';
import type { PortalLink } from '../portal/link.ts';
import { diff } from '../state/patch.ts';
import type { Arrival, Emitted, Entered, News, TrackSink } from './packet.ts';
import { coastSeconds, follow, noTrack, startTrack } from './track.ts';

/** Turns a container's changes into its stream, once for all who watch. With no watchers it does next to nothing. */
export class Publisher {
  /** Whether any track in the last packet's state leads somewhere. */
  moving = false;
  readonly #entities: EntityTable;
  readonly #dt: number;
  /** Entities to look at besides the awake ones. */
  readonly #touched = new Set<Entity>();
  readonly #links = new Map<string, PortalLink>();
  #ended: { readonly entity: Entity; readonly to?: ActorKey }[] = [];
  #news: News = {};
  #watched = false;

  constructor(entities: EntityTable, dt: number) {
    this.#entities = entities;
    this.#dt = dt;
  }

  /** Whether it has kept tracks since the last snapshot. */
  get isWatched(): boolean {
    return this.#watched;
  }

  get hasWork(): boolean {
    return this.moving || this.#touched.size > 0 || this.#ended.length > 0 || this.#links.size > 0;
  }

  touch(entity: Entity): void {
    if (this.#watched) this.#touched.add(entity);
  }

  /** Has the entity shown afresh, so that nobody interpolates from where it was. */
  place(entity: Entity, arrival: Arrival | undefined): void {
    entity.track = undefined;
    entity.arrival = arrival;
    this.touch(entity);
  }

  emit(entity: Entity, event: Emitted): void {
    if (!this.#watched) return;
    (this.#news.events ??= []).push([entity.slot, event]);
    this.#touched.add(entity);
  }

  /** The entity's slot is free once this has been told. */
  end(entity: Entity, to?: ActorKey): void {
    entity.status = 'gone';
    this.#ended.push({ entity, to });
  }

  link(link: PortalLink): void {
    this.#links.set(JSON.stringify([link.portal, link.party]), link);
  }

  forgetLink({ portal, party }: PortalLink): void {
    this.#links.delete(JSON.stringify([portal, party]));
    if (this.#watched) (this.#news.forgottenLinks ??= []).push([portal, party]);
  }

  /** What has changed since the last call, as of the end of `tick`. With no sink, nobody watches and it is dropped. */
  changes(tick: number, sink: TrackSink | undefined): News {
    const news = this.#news;
    const { awake, awakeCount, slots, poses } = this.#entities;
    this.moving = false;
    this.#watched &&= sink !== undefined;
    if (sink && this.#watched) {
      for (const entity of this.#touched) if (this.#show(entity, tick, sink)) this.#touched.delete(entity);
      for (let index = 0; index < awakeCount; index++) {
        const slot = awake[index];
        const entity = slots[slot]!;
        const track = entity.track!;
        if (track.isStill || entity.updateInterval > 1 || entity.behind > 0) {
          this.#steer(entity, tick, sink);
          continue;
        }
        const next = follow(track, poses, slot * poseLength, tick, this.#dt);
        if (next !== track) sink.track(slot, track, (entity.track = next));
        this.moving = true;
      }
    } else {
      this.#touched.clear();
    }
    for (const { entity, to } of this.#ended) {
      (news.left ??= []).push([entity.slot, to]);
      this.#touched.delete(entity);
      this.#entities.free(entity);
    }
    if (this.#ended.length > 0) this.#ended = [];
    if (this.#links.size > 0) news.links = [...this.#links.values()];
    this.#links.clear();
    this.#news = {};
    return news;
  }

  /** Everything, as the last `changes` left it. Call it straight after that. */
  snapshot(tick: number, sink: TrackSink): Entered[] {
    const present = this.#entities.slots.filter((entity) => entity !== undefined);
    if (!this.#watched) {
      this.#watched = true;
      for (const entity of present) {
        this.#restart(entity, tick);
        if (!entity.track!.isStill) this.moving = true;
        if (!entity.track!.isResting) this.#touched.add(entity);
      }
    }
    return present.map((entity) => {
      sink.track(entity.slot, noTrack, entity.track!);
      return enteredOf(entity, undefined);
    });
  }

  /** Returns whether the stream now has all that there is to say of an entity that sleeps. */
  #show(entity: Entity, tick: number, sink: TrackSink): boolean {
    if (!entity.track) {
      const { arrival } = entity;
      this.#restart(entity, tick);
      (this.#news.entered ??= []).push(enteredOf(entity, arrival));
      sink.track(entity.slot, noTrack, entity.track!);
    } else {
      const state = diff(entity.shownState, entity.state);
      const ownerState = diff(entity.shownOwnerState, entity.ownerState);
      const priority = entity.priority === entity.shownPriority ? undefined : entity.priority;
      if (state || ownerState || priority) (this.#news.changed ??= []).push([entity.slot, state, ownerState, priority]);
      markShown(entity);
    }
    if (entity.status === 'present') {
      if (entity.awakeIndex >= 0) return true;
      this.#steer(entity, tick, sink);
      return entity.track!.isStill && restsAt(entity, this.#entities.poses, entity.slot * poseLength);
    }
    // One that waits for its handover's commit stays visible, but must not coast on for as long as the store stalls.
    const track = entity.track!;
    if (track.isStill) return true;
    this.moving = true;
    if ((tick - entity.leftAtTick) * this.#dt > coastSeconds) {
      sink.track(entity.slot, track, (entity.track = track.haltedAt(tick)));
    }
    return false;
  }

  /** The slow path of following an entity: it is still, late, or has an update interval. */
  #steer(entity: Entity, tick: number, sink: TrackSink): void {
    const { poses } = this.#entities;
    const at = entity.slot * poseLength;
    const track = entity.track!;
    const posedAt = tick - entity.behind;
    const stopped = poses[at + 3] === 0 && poses[at + 4] === 0 && poses[at + 5] === 0;
    const isDue =
      entity.awakeIndex < 0 || (stopped && !track.isStill) || (tick + entity.slot) % entity.updateInterval === 0;
    let next = isDue ? follow(track, poses, at, posedAt, this.#dt) : track;
    // It rests once it has kept its pose for a tick. One that turns on the spot stays on the cheap form.
    if (next === track && isDue && stopped && !entity.reposed && !restsAt(entity, poses, at)) {
      next = startTrack(poses, at, posedAt, this.#dt, true);
    }
    entity.reposed = false;
    if (next !== track) sink.track(entity.slot, track, (entity.track = next));
    if (!next.isStill) this.moving = true;
  }

  #restart(entity: Entity, tick: number): void {
    const { poses } = this.#entities;
    const exact = entity.epoch === 0 || entity.arrival === 'jump' || !entity.isMoving;
    const posedAt = entity.status === 'present' ? tick - entity.behind : entity.leftAtTick;
    entity.track = startTrack(poses, entity.slot * poseLength, posedAt, this.#dt, exact);
    entity.arrival = undefined;
    markShown(entity);
  }
}

function restsAt({ track }: Entity, poses: Float64Array, at: number): boolean {
  const exact = track?.exact;
  if (!exact) return false;
  for (let axis = 0; axis < 3; axis++) if (exact.position[axis] !== poses[at + axis]) return false;
  for (let axis = 0; axis < 4; axis++) if (exact.rotation[axis] !== Math.fround(poses[at + 6 + axis])) return false;
  return true;
}

function markShown(entity: Entity): void {
  entity.shownState = entity.state;
  entity.shownOwnerState = entity.ownerState;
  entity.shownPriority = entity.priority;
}

const enteredOf = (entity: Entity, arrival: Arrival | undefined): Entered => [
  entity.slot,
  entity.id,
  entity.epoch,
  entity.shownState,
  entity.shownOwnerState,
  entity.shownPriority,
  arrival,
];
