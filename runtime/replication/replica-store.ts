import { type ActorKey, isSessionKey } from '../base/actor-key.ts';
import { grown } from '../base/grown.ts';
import { staticBodyOf } from '../entity/static-index.ts';
import { StaticScopes } from '../entity/static-scopes.ts';
import { CellIndex } from '../math/cell-index.ts';
import type { WorldModel } from '../schema/model.ts';
import { priorities } from '../schema/relevance.ts';
import type { Place } from '../topology/place.ts';
import { ChangeLog } from './change-log.ts';
import { type Emitted, handoverSeconds } from './packet.ts';
import type { Replica } from './replica.ts';
import type { StreamReplica } from './stream-replica.ts';
import { copyTrack, haltedAt, tangentAt, type Track, unitsPerMetre } from './track.ts';

/** For one that a snapshot no longer has, which may have left in the packets that were missed. */
const missingSeconds = 1;
const lineLength = 8;

interface Lost {
  readonly haltTick: number;
  readonly untilTick: number;
  readonly to: ActorKey | undefined;
}

/**
 * One copy of each entity that this host has a stream for, whichever container it is in. Gateways draw their
 * clients' views from it, and containers their ghosts.
 */
export class ReplicaStore {
  readonly streams = new Map<ActorKey, StreamReplica>();
  /** The tick at which each stream last forgot its entities, if that was within `handoverSeconds`. */
  readonly lapses = new Map<ActorKey, number>();
  readonly bySlot: (Replica | undefined)[] = [];
  /** Entities that are seen from beyond the world's view radius, where a search of `cells` does not go. */
  readonly farSeen = new Set<Replica>();
  /** Pawns of this host's clients, which are waited for wherever they go. */
  readonly followed = new Set<string>();
  /** The entities that those clients watch, which are waited for too. */
  readonly watched = new Set<string>();
  /** Slots whose entity appeared or jumped since the last frame. */
  readonly arrivals: number[] = [];
  readonly changes = new ChangeLog();
  readonly cells: CellIndex;
  /** The solid static bodies. One that is between two streams stays, so a handover opens no gap. */
  readonly statics = new StaticScopes();
  /** Rises with any change to a portal link. */
  linkChanges = 0;
  /** Rises with each packet that any stream applies. */
  packets = 0;
  /** By slot: a counter that rises when the slot is freed, so that a stale reference to it can be detected. */
  births = new Uint32Array(0);
  layers = new Int32Array(0);
  /** The index of its priority, plus `special` if its kind has its own radius or rule for who sees it. */
  classes = new Uint8Array(0);
  /** Origin, step, start tick and turn of each track, in the scope's frame. An arc's is its tangent where last located. */
  #lines = new Float64Array(0);
  /** x, y and z of each slot, as of the last `locate`. */
  positions = new Float64Array(0);
  readonly #byId = new Map<string, Replica>();
  readonly #lost = new Map<Replica, Lost>();
  readonly #free: number[] = [];
  /** Replicas whose events, or whose slots, go at the end of the frame. */
  #toClear: Replica[] = [];
  #taken = new Int32Array(0);
  #indexedTick = -1;

  static readonly special = 4;

  constructor(
    readonly world: WorldModel,
    private readonly hasRule: (kindIndex: number) => boolean,
    /** Whether it is a piece that this host has not heard of, and so could not subscribe to. */
    private readonly isUnforeseen: (key: ActorKey) => boolean = () => false,
  ) {
    this.cells = new CellIndex(world.interest.viewRadius / 6);
  }

  /** The entities that have left one stream, and are not yet in the next. */
  get inTransit(): Iterable<Replica> {
    return this.#lost.keys();
  }

  find(id: string): Replica | undefined {
    const replica = this.#byId.get(id);
    return replica?.gone ? undefined : replica;
  }

  /** Where an entity that is between streams was sent. */
  destinationOf(replica: Replica): ActorKey | undefined {
    return this.#lost.get(replica)?.to;
  }

  /** Takes a new replica, unless the entity has been seen since with a higher epoch. */
  offer(replica: Replica): void {
    const known = this.#byId.get(replica.id);
    if (known && known.epoch > replica.epoch) return;
    if (known) {
      this.changes.record(known, true);
      replica.slot = known.slot;
      replica.events = known.events;
      if (known.events) this.#toClear.push(replica);
      known.slot = -1;
      this.#stopWaiting(known);
      this.farSeen.delete(known);
    } else {
      replica.slot = this.#free.pop() ?? this.#grow();
    }
    if (replica.kind.body) replica.past = known?.past ?? [];
    if (!known || replica.arrival || known.isPassable) this.arrivals.push(replica.slot);
    const { alwaysRelevant, viewRadius = 0, keyed } = replica.kind;
    if (alwaysRelevant || viewRadius > this.world.interest.viewRadius) this.farSeen.add(replica);
    this.#byId.set(replica.id, replica);
    this.bySlot[replica.slot] = replica;
    // A keyed entity is in no scope, so nothing finds it by position.
    this.layers[replica.slot] = keyed ? -1 : replica.place.layer;
    this.classify(replica);
    this.#indexTrack(replica);
    this.reshape(replica);
  }

  /** Takes a track from the replica's stream. */
  tell(replica: Replica, track: Track): void {
    this.changes.record(replica, track.isResting, true);
    replica.track = copyTrack(track, replica.told);
    this.#indexTrack(replica);
    this.reshape(replica);
  }

  /** Overrides the stream's track, to halt an entity. Pass `replica.told` to undo that. */
  steer(replica: Replica, track: Track): void {
    this.changes.record(replica, false, true);
    replica.track = track;
    this.#indexTrack(replica);
  }

  /** Call it after a change of priority. */
  classify({ slot, priority, kind }: Replica): void {
    if (slot < 0) return;
    const isSpecial = kind.alwaysRelevant || kind.viewRadius !== undefined || this.hasRule(kind.index);
    this.classes[slot] = priorities.indexOf(priority) + (isSpecial ? ReplicaStore.special : 0);
  }

  /** Call it after a change of state. */
  reshape(replica: Replica): void {
    const { id, kind, state, told, place } = replica;
    if (kind.body?.type !== 'static' || replica.slot < 0) return;
    if (replica.isPassable || replica.gone) return this.statics.delete(id);
    this.statics.set(id, place.scopeKey, () =>
      staticBodyOf(id, kind, state, replica.positionAt(told.tick), told.rotation),
    );
  }

  emit(replica: Replica, event: Emitted): void {
    // The event may come in the old container's last packet, after the new container's first.
    const current = this.#byId.get(replica.id);
    if (!current) return;
    if (!current.events) this.#toClear.push(current);
    (current.events ??= []).push(event);
    this.changes.record(current, true);
  }

  /** It has left its stream. If it may enter another here, it stays a while, so that a handover is not a despawn. */
  lose(replica: Replica, to: ActorKey | undefined, tick: number, haltTick: number): void {
    if (replica.slot < 0) return;
    const isFollowed = this.followed.has(replica.id) || (this.watched.has(replica.id) && !replica.kind.keyed);
    const awaited =
      to === undefined || this.streams.has(to) || this.isUnforeseen(to) || replica.kind.alwaysRelevant || isFollowed;
    if (!awaited || (to !== undefined && isSessionKey(to))) return this.remove(replica);
    const seconds = to === undefined && !isFollowed ? missingSeconds : handoverSeconds;
    replica.isLost = true;
    this.#lost.set(replica, { haltTick, untilTick: tick + seconds * this.world.tickRate, to });
    if (tick >= haltTick) this.#halt(replica, haltTick);
  }

  /** The slot lasts to the end of the frame, for the entity's last state and events, or for a replica that revives it. */
  remove(replica: Replica): void {
    if (replica.slot < 0 || replica.gone) return;
    replica.gone = true;
    this.reshape(replica);
    this.#stopWaiting(replica);
    this.farSeen.delete(replica);
    this.#toClear.push(replica);
    this.changes.record(replica, true);
  }

  beginFrame(tick: number): void {
    for (const stream of this.streams.values()) stream.age(tick);
    for (const [key, lapsedAt] of this.lapses)
      if (tick > lapsedAt + handoverSeconds * this.world.tickRate) this.lapses.delete(key);
    for (const [replica, { haltTick, untilTick }] of this.#lost) {
      if (tick >= haltTick) this.#halt(replica, haltTick);
      if (tick > untilTick) this.remove(replica);
    }
  }

  endFrame(): void {
    this.arrivals.length = 0;
    if (this.#toClear.length === 0) return;
    for (const replica of this.#toClear) {
      replica.events = undefined;
      if (!replica.gone || replica.slot < 0) continue;
      this.#byId.delete(replica.id);
      this.bySlot[replica.slot] = undefined;
      this.layers[replica.slot] = -1;
      this.births[replica.slot]++;
      this.#free.push(replica.slot);
      replica.slot = -1;
    }
    this.#toClear = [];
  }

  /** Brings the slot's `positions` up to `tick`. */
  locate(slot: number, tick: number): void {
    const { positions } = this;
    const lines = this.#lines;
    const at = slot * lineLength;
    if (lines[at + 7] !== 0 && lines[at + 6] !== tick) {
      const replica = this.bySlot[slot];
      if (replica) this.#lay(replica, tangentAt(replica.track, tick));
    }
    const ticks = tick - lines[at + 6];
    positions[3 * slot] = lines[at] + lines[at + 3] * ticks;
    positions[3 * slot + 1] = lines[at + 1] + lines[at + 4] * ticks;
    positions[3 * slot + 2] = lines[at + 2] + lines[at + 5] * ticks;
  }

  /** Brings all `positions`, and `cells`, up to `tick`. */
  index(tick: number): void {
    if (this.#indexedTick === tick) return;
    this.#indexedTick = tick;
    const { layers } = this;
    const taken = (this.#taken = grown(this.#taken, this.#byId.size));
    let count = 0;
    // Most slots are free after a large region has unloaded, so they get this one look and no more.
    for (let slot = 0; slot < this.bySlot.length; slot++) if (layers[slot] >= 0) taken[count++] = slot;
    for (let index = 0; index < count; index++) this.locate(taken[index], tick);
    this.cells.build(taken.subarray(0, count), this.positions, layers);
  }

  #indexTrack(replica: Replica): void {
    const { track } = replica;
    if (replica.slot < 0) return;
    if (replica.past) this.#remember(replica.past, track, replica.place);
    this.#lay(replica, track);
    this.#lines[replica.slot * lineLength + 7] = track.turn;
  }

  #lay(replica: Replica, track: Track): void {
    const lines = this.#lines;
    const { center } = replica.place;
    const at = replica.slot * lineLength;
    lines[at] = center[0] + track.x / unitsPerMetre;
    lines[at + 1] = center[1] + track.y / unitsPerMetre;
    lines[at + 2] = center[2] + track.z / unitsPerMetre;
    lines[at + 3] = track.dx / unitsPerMetre;
    lines[at + 4] = track.dy / unitsPerMetre;
    lines[at + 5] = track.dz / unitsPerMetre;
    lines[at + 6] = track.tick;
  }

  #halt(replica: Replica, tick: number): void {
    if (!replica.track.isStill) this.steer(replica, haltedAt(replica.track, tick));
  }

  #stopWaiting(replica: Replica): void {
    if (replica.isLost) this.#lost.delete(replica);
    replica.isLost = false;
  }

  #remember(past: NonNullable<Replica['past']>, track: Track, place: Place): void {
    const oldest = track.tick - this.world.physics!.rewindSeconds * this.world.tickRate - 1;
    // After a rollback, or when a halted track resumes, what came later did not happen.
    while (past.length > 0 && past.at(-1)!.track.tick > track.tick) past.pop();
    while (past.length > 1 && past[1].track.tick < oldest) past.shift();
    past.push({ track: copyTrack(track), place });
  }

  #grow(): number {
    const count = this.bySlot.push(undefined);
    this.births = grown(this.births, count);
    this.layers = grown(this.layers, count);
    this.classes = grown(this.classes, count);
    this.#lines = grown(this.#lines, count * lineLength);
    this.positions = grown(this.positions, count * 3);
    return count - 1;
  }
}
