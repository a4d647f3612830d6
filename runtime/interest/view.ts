import type { TrackSink } from '../replication/packet.ts';
import { Scene } from '../replication/scene.ts';
import type { Sighting } from '../replication/sighting.ts';
import { noTrack, type Track } from '../replication/track.ts';
import { grown } from '../space/grown.ts';
import { infoOf, type Place } from '../space/place.ts';
import { distance } from '../space/vector.ts';
import { diff } from '../state/patch.ts';
import { type Fields, noFields } from '../state/value.ts';
import { Holdings } from './holdings.ts';
import { type Note, NoteType } from './note.ts';
import { divisorAt, priorities, type Tiers, tiersOf } from './relevance.ts';
import { measure, type Viewpoint } from './viewpoint.ts';

export interface FrameSink extends TrackSink {
  note(note: Note): void;
}

/** Past this many new entities in a frame, a survey is cheaper than looking each one up. */
const maxArrivals = 32;
/** Guesses for choosing what fits the budget. What is charged is the real size. */
const estimatedBytes = { enter: 110, update: 10 };
/** How much further away an entity counts as, when the budget is short, by the index of its priority. */
const remoteness = [1, 0.25, 2, 4];
const tickMask = 0x3fffffff;

// Views take turns, so they can share their working space.
let marks = new Uint32Array(0);
let mark = 0;
let distances = new Float64Array(0);
const oneSlot = new Int32Array(1);
const oneDistance = new Float64Array(1);
const due: number[] = [];

/**
 * One client's share of the scene. Spawns, updates and despawns all come from comparing what it should hold with
 * what it was sent, so a frame can be skipped at any time and the next one makes up for it.
 */
export class View {
  viewpoints: readonly Viewpoint[] = [];
  readonly #scene: Scene;
  readonly #pawn: string;
  readonly #maySee: (sighting: Sighting) => boolean;
  readonly #held = new Holdings();
  readonly #tiers: readonly Tiers[];
  readonly #containers = new Map<Place, number>();
  #ownerState: Fields = noFields;
  #pawnSlot = -1;

  constructor(scene: Scene, pawn: string, maySee: (sighting: Sighting) => boolean) {
    this.#scene = scene;
    this.#pawn = pawn;
    this.#maySee = maySee;
    this.#tiers = priorities.map((priority) => tiersOf(priority, scene.world.interest));
  }

  /** How many entities the client holds. */
  get size(): number {
    return this.#held.count;
  }

  /** Writes the frame for `tick`. A survey works out anew who is in view, which is needed only a few times a second. */
  write(tick: number, survey: boolean, allowanceBytes: number, sink: FrameSink): void {
    const scene = this.#scene;
    const held = this.#held;
    this.#pawnSlot = scene.find(this.#pawn)?.slot ?? -1;
    scene.index(tick);
    marks = grown(marks, scene.bySlot.length);
    distances = grown(distances, Math.max(scene.bySlot.length, held.length));
    if (survey || scene.arrivals.length > maxArrivals) this.#survey(tick, sink);
    else this.#greetArrivals(tick);

    const { slots, versions, length } = held;
    const latest = scene.versions;
    let bytes = 0;
    due.length = 0;
    for (let handle = 0; handle < length; handle++) {
      const slot = slots[handle];
      if (slot < 0 || versions[handle] === latest[slot] || !this.#isDue(handle, slot, tick, sink)) continue;
      due.push(handle);
      bytes += this.#estimate(handle);
    }
    if (bytes > allowanceBytes) this.#ration(allowanceBytes);
    for (let index = 0; index < due.length; index++) this.#send(due[index], tick, sink);
    held.endFrame();
  }

  #survey(tick: number, sink: FrameSink): void {
    const scene = this.#scene;
    const held = this.#held;
    const { births, classes } = scene;
    const { slots, length } = held;
    const pawnSlot = this.#pawnSlot;
    mark = (mark + 1) >>> 0;
    measure(scene, this.viewpoints, slots, length, scene.world.interest.exitMargin, distances);
    for (let handle = 0; handle < length; handle++) {
      const slot = slots[handle];
      if (slot < 0) continue;
      if (classes[slot] >= Scene.special || slot === pawnSlot)
        distances[handle] = this.#allow(slot, distances[handle], tick);
      if (distances[handle] === Infinity || held.births[handle] !== births[slot]) {
        this.#drop(handle, sink);
        continue;
      }
      marks[slot] = mark;
      const divisor = divisorAt(this.#tiers[classes[slot] % Scene.special], distances[handle]);
      if (divisor !== held.divisors[handle]) this.#grade(handle, slot, distances[handle]);
    }
    for (const { layer, center, radius } of this.viewpoints) {
      const count = scene.grid.query(layer, center[0], center[2], radius);
      const { found } = scene.grid;
      measure(scene, this.viewpoints, found, count, 0, distances);
      for (let index = 0; index < count; index++) {
        if (distances[index] < Infinity && marks[found[index]] !== mark) this.#consider(found[index], tick);
      }
    }
    for (const { slot } of scene.beacons) if (marks[slot] !== mark) this.#consider(slot, tick);
    if (pawnSlot >= 0 && marks[pawnSlot] !== mark) this.#consider(pawnSlot, tick);
  }

  #greetArrivals(tick: number): void {
    const { arrivals, births } = this.#scene;
    for (let index = 0; index < arrivals.length; index++) {
      const slot = arrivals[index];
      if (this.#measure(slot, tick, 0) < Infinity && !this.#held.has(slot, births[slot])) this.#consider(slot, tick);
    }
  }

  #consider(slot: number, tick: number): void {
    const away = this.#measure(slot, tick, 0);
    if (away === Infinity) return;
    marks[slot] = mark;
    this.#grade(this.#held.add(slot, this.#scene.births[slot], this.#scene.versions[slot]), slot, away);
  }

  /** How far the entity is from the client, or Infinity if the client is not to hold it. */
  #measure(slot: number, tick: number, margin: number): number {
    oneSlot[0] = slot;
    measure(this.#scene, this.viewpoints, oneSlot, 1, margin, oneDistance);
    return this.#allow(slot, oneDistance[0], tick);
  }

  /** Corrects a distance for what overrides the view radius: the client's own pawn, and the game's rules. */
  #allow(slot: number, seenAt: number, tick: number): number {
    if (slot === this.#pawnSlot) return 0;
    const scene = this.#scene;
    if (scene.classes[slot] < Scene.special) return seenAt;
    const sighting = scene.bySlot[slot];
    const [own] = this.viewpoints;
    const isBeacon = seenAt === Infinity && sighting?.kind.alwaysRelevant && own?.layer === scene.layers[slot];
    const away = isBeacon ? distance(own.eye, sighting.positionAt(tick)) : seenAt;
    return away < Infinity && sighting && this.#maySee(sighting) ? away : Infinity;
  }

  #grade(handle: number, slot: number, away: number): void {
    const held = this.#held;
    const tiers = this.#tiers[this.#scene.classes[slot] % Scene.special];
    const divisor = slot === this.#pawnSlot ? 1 : divisorAt(tiers, away);
    // Going into or out of "none" halts or restarts the client's track, though the entity has not changed.
    if ((divisor === 0) !== (held.divisors[handle] === 0)) held.versions[handle] = this.#scene.versions[slot] - 1;
    held.divisors[handle] = divisor;
  }

  /** For an entity that has changed: drops it if the client may no longer hold it, or says if it has news now. */
  #isDue(handle: number, slot: number, tick: number, sink: FrameSink): boolean {
    const held = this.#held;
    const scene = this.#scene;
    if (held.births[handle] !== scene.births[slot]) return this.#drop(handle, sink);
    const sighting = scene.bySlot[slot]!;
    // Checked before a byte is written: this is what keeps a portal's far side, and a hidden entity, unseen.
    if (sighting !== held.sightings[handle] || sighting.state !== held.states[handle]) {
      const away = this.#measure(slot, tick, scene.world.interest.exitMargin);
      if (away === Infinity) return this.#drop(handle, sink);
      this.#grade(handle, slot, away);
      return true;
    }
    if (sighting.events || sighting.gone || slot === this.#pawnSlot) return true;
    const track = this.#trackFor(handle, sighting, tick);
    if (track !== held.tracks[handle]) return true;
    if (track === sighting.track || held.divisors[handle] === 0) held.versions[handle] = scene.versions[slot];
    return false;
  }

  /** The track that the client should have after this frame. */
  #trackFor(handle: number, { track, slot }: Sighting, tick: number): Track {
    const divisor = this.#held.divisors[handle];
    const sent = this.#held.tracks[handle];
    if (divisor === 1 || track.isResting) return track;
    if (divisor === 0) return (sent ?? track).haltedAt(tick);
    // A divisor is a window of ticks, staggered by entity, in which the client gets the first update.
    const intoWindow = (tick + slot) % divisor;
    return sent && ((tick - this.#held.steeredAt[handle]) & tickMask) <= intoWindow ? sent : track;
  }

  #estimate(handle: number): number {
    return this.#held.sightings[handle] ? estimatedBytes.update : estimatedBytes.enter;
  }

  /** Cuts `due` down to what fits, keeping the most relevant. Waiting makes an entity more relevant, so none starves. */
  #ration(allowanceBytes: number): void {
    const { slots, starved } = this.#held;
    measure(this.#scene, this.viewpoints, slots, this.#held.length, Infinity, distances);
    const ranked = due.map((handle) => {
      const slot = slots[handle];
      const away = Math.min(1e9, distances[handle]);
      const rank = ((1 + away) * remoteness[this.#scene.classes[slot] % Scene.special]) / (1 + starved[handle]);
      return { handle, rank: slot === this.#pawnSlot ? 0 : rank };
    });
    let bytes = 0;
    due.length = 0;
    for (const { handle, rank } of ranked.sort((a, b) => a.rank - b.rank)) {
      bytes += this.#estimate(handle);
      if (rank === 0 || bytes <= allowanceBytes) due.push(handle);
      else starved[handle] = Math.min(255, starved[handle] + 1);
    }
    due.sort((a, b) => a - b);
  }

  #send(handle: number, tick: number, sink: FrameSink): void {
    const held = this.#held;
    const slot = held.slots[handle];
    const sighting = this.#scene.bySlot[slot]!;
    const isOwn = slot === this.#pawnSlot;
    if (sighting !== held.sightings[handle]) this.#introduce(handle, sighting, sink);

    const track = this.#trackFor(handle, sighting, tick);
    if (track !== held.tracks[handle]) {
      sink.track(handle, held.tracks[handle] ?? noTrack, track);
      held.tracks[handle] = track;
      held.steeredAt[handle] = tick & tickMask;
    }
    const state = diff(held.states[handle], sighting.state);
    if (state) sink.note([NoteType.state, handle, state]);
    held.states[handle] = sighting.state;
    if (isOwn) {
      const ownerState = diff(this.#ownerState, sighting.ownerState);
      if (ownerState) sink.note([NoteType.ownerState, handle, ownerState]);
      this.#ownerState = sighting.ownerState;
    }
    if (sighting.events) {
      for (const [name, payload, ownerOnly] of sighting.events) {
        if (isOwn || !ownerOnly) sink.note([NoteType.event, handle, name, payload]);
      }
    }
    held.starved[handle] = 0;
    if (track === sighting.track || held.divisors[handle] === 0) held.versions[handle] = this.#scene.versions[slot];
    if (sighting.gone) this.#drop(handle, sink);
  }

  /** Tells of an entity that is new to the client, or has changed container or jumped. */
  #introduce(handle: number, sighting: Sighting, sink: FrameSink): void {
    const held = this.#held;
    const { place, epoch, id, state } = sighting;
    let container = this.#containers.get(place);
    if (container === undefined) {
      this.#containers.set(place, (container = this.#containers.size));
      sink.note([NoteType.container, container, infoOf(place)]);
    }
    const before = held.sightings[handle];
    if (before) {
      // A crossing names both scopes, so it goes only to a client that saw the entity on the side that it left.
      const { arrival } = sighting;
      const witnessed =
        typeof arrival === 'object' ? arrival.from === before.place.scopeKey : before.place.layer === place.layer;
      sink.note([NoteType.place, handle, container, epoch, witnessed ? arrival : 'jump']);
    } else {
      sink.note([NoteType.enter, handle, container, epoch, id, state]);
      held.states[handle] = state;
      held.count++;
    }
    if (sighting.carrier !== before?.carrier) sink.note([NoteType.carrier, handle, sighting.carrier ?? null]);
    held.sightings[handle] = sighting;
    held.tracks[handle] = undefined;
  }

  #drop(handle: number, sink: FrameSink): false {
    if (this.#held.sightings[handle]) sink.note([NoteType.leave, handle]);
    this.#held.remove(handle);
    return false;
  }
}
