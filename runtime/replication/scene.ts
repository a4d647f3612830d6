import { priorities } from '../interest/relevance.ts';
import { type ActorKey, isSessionKey } from '../mail/actor-key.ts';
import { CellIndex } from '../space/cell-index.ts';
import { grown } from '../space/grown.ts';
import type { Place } from '../space/place.ts';
import type { WorldModel } from '../world/model.ts';
import { ChangeLog } from './change-log.ts';
import type { Mirror } from './mirror.ts';
import type { Emitted } from './packet.ts';
import type { Sighting } from './sighting.ts';
import { coastSeconds, copyTrack, haltedAt, type Track, unitsPerMetre } from './track.ts';

/** How long an entity stays visible between streams: long enough for its destination to fail over. */
const handoverSeconds = 5;
/** For one that a snapshot no longer has, which may have left in the packets that were missed. */
const missingSeconds = 1;
const lineLength = 8;

interface Lost {
  readonly atTick: number;
  readonly untilTick: number;
  readonly to: ActorKey | undefined;
}

/**
 * One copy of each entity that this host has a stream for, whichever container it is in. Gateways draw their
 * clients' views from it, and containers their ghosts.
 */
export class Scene {
  readonly world: WorldModel;
  readonly mirrors = new Map<ActorKey, Mirror>();
  readonly bySlot: (Sighting | undefined)[] = [];
  /** Always-relevant entities. */
  readonly beacons = new Set<Sighting>();
  /** Pawns of this host's clients, which are waited for wherever they go. */
  readonly followed = new Set<string>();
  /** Slots whose entity appeared or jumped since the last frame. */
  readonly arrivals: number[] = [];
  readonly changes = new ChangeLog();
  readonly cells: CellIndex;
  /** Rises with any change to a portal link. */
  linkChanges = 0;
  /** By slot. A birth changes when the slot goes to another entity. */
  births = new Uint32Array(0);
  layers = new Int32Array(0);
  /** The index of its priority, plus `special` if its kind is always relevant or has a rule for who sees it. */
  classes = new Uint8Array(0);
  /** Origin, step and start tick of each track, in the scope's frame. */
  #lines = new Float64Array(0);
  /** x, y and z of each slot, as of the last `locate`. */
  positions = new Float64Array(0);
  readonly #byId = new Map<string, Sighting>();
  readonly #lost = new Map<Sighting, Lost>();
  readonly #free: number[] = [];
  readonly #hasRule: (kindIndex: number) => boolean;
  #spent: Sighting[] = [];
  #taken = new Int32Array(0);
  #indexedTick = -1;

  static readonly special = 4;

  constructor(world: WorldModel, hasRule: (kindIndex: number) => boolean) {
    this.world = world;
    this.#hasRule = hasRule;
    this.cells = new CellIndex(world.interest.viewRadius / 6);
  }

  find(id: string): Sighting | undefined {
    const sighting = this.#byId.get(id);
    return sighting?.gone ? undefined : sighting;
  }

  /** Where an entity that is between streams was sent. */
  destinationOf(sighting: Sighting): ActorKey | undefined {
    return this.#lost.get(sighting)?.to;
  }

  /** Takes a new sighting, unless the entity has been seen since with a higher epoch. */
  offer(sighting: Sighting): void {
    const known = this.#byId.get(sighting.id);
    if (known && known.epoch > sighting.epoch) return;
    if (known) {
      this.changes.note(known, true);
      sighting.slot = known.slot;
      sighting.events = known.events;
      if (known.events) this.#spent.push(sighting);
      known.slot = -1;
      this.#found(known);
      this.beacons.delete(known);
    } else {
      sighting.slot = this.#free.pop() ?? this.#grow();
    }
    if (sighting.kind.body) sighting.past = known?.past ?? [];
    if (!known || sighting.arrival) this.arrivals.push(sighting.slot);
    if (sighting.kind.alwaysRelevant) this.beacons.add(sighting);
    this.#byId.set(sighting.id, sighting);
    this.bySlot[sighting.slot] = sighting;
    this.layers[sighting.slot] = sighting.place.layer;
    this.classify(sighting);
    this.#draw(sighting);
  }

  /** Takes a track from the sighting's stream. */
  tell(sighting: Sighting, track: Track): void {
    this.changes.note(sighting, track.isResting, true);
    sighting.track = copyTrack(track, sighting.told);
    this.#draw(sighting);
  }

  /** Shows a track in place of the stream's, or that one again. */
  steer(sighting: Sighting, track: Track): void {
    this.changes.note(sighting, false, true);
    sighting.track = track;
    this.#draw(sighting);
  }

  /** Call it after a change of priority. */
  classify({ slot, priority, kind }: Sighting): void {
    if (slot < 0) return;
    const special = kind.alwaysRelevant || this.#hasRule(kind.index) ? Scene.special : 0;
    this.classes[slot] = priorities.indexOf(priority) + special;
  }

  emit(sighting: Sighting, event: Emitted): void {
    // The event may come in the old container's last packet, after the new container's first.
    const current = this.#byId.get(sighting.id);
    if (!current) return;
    if (!current.events) this.#spent.push(current);
    (current.events ??= []).push(event);
    this.changes.note(current, true);
  }

  /** Its stream no longer has it. If another stream here may, it stays for a while, so that a seam is no despawn. */
  lose(sighting: Sighting, to: ActorKey | undefined, tick: number): void {
    if (sighting.slot < 0) return;
    const awaited =
      to === undefined || this.mirrors.has(to) || sighting.kind.alwaysRelevant || this.followed.has(sighting.id);
    if (!awaited || (to !== undefined && isSessionKey(to))) return this.remove(sighting);
    const seconds = to === undefined && !this.followed.has(sighting.id) ? missingSeconds : handoverSeconds;
    sighting.isLost = true;
    this.#lost.set(sighting, { atTick: tick, untilTick: tick + seconds * this.world.tickRate, to });
  }

  /** The slot lasts to the end of the frame, for the entity's last state and events, or for a sighting that revives it. */
  remove(sighting: Sighting): void {
    if (sighting.slot < 0 || sighting.gone) return;
    sighting.gone = true;
    this.#found(sighting);
    this.beacons.delete(sighting);
    this.#spent.push(sighting);
    this.changes.note(sighting, true);
  }

  beginFrame(tick: number): void {
    for (const mirror of this.mirrors.values()) mirror.age(tick);
    for (const [sighting, { atTick, untilTick }] of this.#lost) {
      const coasted = tick - atTick > coastSeconds * this.world.tickRate;
      if (coasted && !sighting.track.isStill) this.steer(sighting, haltedAt(sighting.track, tick));
      if (tick > untilTick) this.remove(sighting);
    }
  }

  endFrame(): void {
    this.arrivals.length = 0;
    if (this.#spent.length === 0) return;
    for (const sighting of this.#spent) {
      sighting.events = undefined;
      if (!sighting.gone || sighting.slot < 0) continue;
      this.#byId.delete(sighting.id);
      this.bySlot[sighting.slot] = undefined;
      this.layers[sighting.slot] = -1;
      this.births[sighting.slot]++;
      this.#free.push(sighting.slot);
      sighting.slot = -1;
    }
    this.#spent = [];
  }

  /** Brings the slot's `positions` up to `tick`. */
  locate(slot: number, tick: number): void {
    const { positions } = this;
    const lines = this.#lines;
    const at = slot * lineLength;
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

  #draw(sighting: Sighting): void {
    const { track } = sighting;
    if (sighting.slot < 0) return;
    if (sighting.past) this.#remember(sighting.past, track, sighting.place);
    const lines = this.#lines;
    const { center } = sighting.place;
    const at = sighting.slot * lineLength;
    lines[at] = center[0] + track.x / unitsPerMetre;
    lines[at + 1] = center[1] + track.y / unitsPerMetre;
    lines[at + 2] = center[2] + track.z / unitsPerMetre;
    lines[at + 3] = track.dx / unitsPerMetre;
    lines[at + 4] = track.dy / unitsPerMetre;
    lines[at + 5] = track.dz / unitsPerMetre;
    lines[at + 6] = track.tick;
  }

  #found(sighting: Sighting): void {
    if (sighting.isLost) this.#lost.delete(sighting);
    sighting.isLost = false;
  }

  #remember(past: NonNullable<Sighting['past']>, track: Track, place: Place): void {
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
