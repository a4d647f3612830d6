import type { ActorKey } from '../base/actor-key.ts';
import { quote } from '../base/error.ts';
import { type Box, distanceToBox, holds, touches, volume } from '../math/box.ts';
import type { Vec3 } from '../math/vector.ts';
import { facesNear } from '../topology/added-portals.ts';
import { apertureReach, type Face } from '../topology/face.ts';
import type { Place } from '../topology/place.ts';
import { everywhereMetres } from '../topology/placement-view.ts';
import type { ScopeMap } from '../topology/scope-layout.ts';
import { doorstepsOf, type Piece } from '../topology/splits.ts';
import { awaitScope } from './lookups.ts';
import type { Uses } from './parts.ts';
import type { Wanted } from './ports.ts';

type Deps = Uses<'entities' | 'channel' | 'systems' | 'waits'>;

/** How long a container goes on wanting a stream after it last had a use for it. */
const lingerMs = 3000;
/** The same for one that game code has looked into, so that a look now and then does not wait each time. */
const maxLookLingerSeconds = 30;
/** A box that lies over more cells than this fetches each only when it has a use for it. */
const maxCellNeighbours = 64;
/** More than the smallest cells have within reach. A box that lies over more knows the portals that its pawns see. */
const maxPortalHolders = 256;
/** A step of 300 m/s at the slowest tick rate, and the next, which the step-ahead test looks at. */
export const faceRangeMetres = 64;

const differ = <T>(a: readonly T[], b: readonly T[]): boolean =>
  a.length !== b.length || a.some((item, index) => item !== b[index]);

/** What lies around a container, and so which streams it needs. */
export class Neighbourhood {
  /** Those whose entities can be ghosts here. */
  neighbours: readonly Place[] = [];
  /** Where other containers take entities from within this one's own box. */
  children: readonly Box[] = [];
  /** Those that an entity here can reach in a step or two. */
  faces: readonly Face[] = [];
  readonly #needed = new Map<ActorKey, number>();
  #map: ScopeMap | undefined;
  #addedVersion = 0;
  /** The containers whose streams may tell of an added portal within reach. */
  #portalHolders: readonly Place[] = [];
  #pieces: readonly Piece[] = [];
  #activeUntil = 0;
  #wasActive = false;
  #changed = true;

  constructor(private readonly deps: Deps) {}

  /** Whether it still wants a stream for a reason that will run out. */
  get isRestless(): boolean {
    return this.#wasActive || this.#needed.size > 0;
  }

  /** Whether its scope has any face, however far away. */
  get hasPortals(): boolean {
    return this.#map !== undefined && this.#map.faces.length + this.faces.length > 0;
  }

  /** What has changed in the scope's space since the last call: something within reach of the box, or only beyond. */
  survey(): 'near' | 'far' | undefined {
    const { place, placement } = this.deps;
    const map = placement.scope(place.scopeKey);
    if (map === this.#map || place.shape === 'shard') return undefined;
    const { neighbours, faces } = this;
    const pieces = placement.splits.piecesOf(place);
    const isRecut = !this.#map || differ(pieces, this.#pieces);
    this.#pieces = pieces;
    this.#map = map;
    this.#changed = true;
    if (place.shape === 'box') this.#surveyBox();
    this.faces = this.#facesInReach();
    return isRecut || differ(neighbours, this.neighbours) || differ(faces, this.faces) ? 'near' : 'far';
  }

  /** Call it before each step. */
  followAddedPortals(): void {
    const { version } = this.deps.placement.added;
    if (version === this.#addedVersion || !this.#map) return;
    this.#addedVersion = version;
    const faces = this.#facesInReach();
    if (!differ(faces, this.faces)) return;
    this.faces = faces;
    this.#changed = true;
  }

  #facesInReach(): readonly Face[] {
    const { place, placement } = this.deps;
    if (place.shape === 'outside') return facesNear(placement, '', place, everywhereMetres);
    return facesNear(placement, place.scopeKey, place, faceRangeMetres).filter(
      ({ frame, portal }) => distanceToBox(place, frame.origin) <= faceRangeMetres + apertureReach(portal.spec),
    );
  }

  #surveyBox(): void {
    const { place, world, placement } = this.deps;
    const near = placement
      .touching(place.scopeKey, place.bounds, world.ghostMargin)
      .filter(({ key }) => key !== place.key);
    const listed = near.filter(({ cell, whole }) => !cell || whole === place.whole);
    const boxes = near.length - listed.length > maxCellNeighbours ? listed : near;
    const outside = place.scopeKey === '' && !placement.landIn('') ? placement.byId('') : undefined;
    this.neighbours = outside ? [...boxes, outside] : boxes;
    const nested = boxes.filter((box) => !box.path && volume(box) < volume(place));
    const carved = this.#pieces.filter(({ path, phase }) => phase === 'Open' && path.length > place.path.length);
    const doorsteps = place.path ? doorstepsOf(place.whole) : [];
    this.children = [...nested, ...carved.map((piece) => piece.place.bounds), ...doorsteps].filter((box) =>
      touches(box, place.bounds, -1e-6),
    );
    const holders = world.runtimePortals.size > 0 ? placement.touching(place.scopeKey, place, faceRangeMetres) : [];
    this.#portalHolders = holders.length > maxPortalHolders ? [] : holders.filter(({ path }) => !path);
  }

  /** The containers that can have an entity's middle within `radius` of the point. */
  within(point: Vec3, radius: number): Place[] {
    return this.deps.placement.reaching(this.deps.place.scopeKey, point, point, radius);
  }

  /** Whether the container's stream can be trusted now. It is asked for, and kept for a while. */
  isCurrent(key: ActorKey): boolean {
    const { place, ports, world } = this.deps;
    this.need(key, Math.min(maxLookLingerSeconds, world.unloadSeconds) * 1000);
    return key === place.key || ports.isHeard(key);
  }

  requireScope(scopeKey: string): void {
    awaitScope(this.deps, scopeKey);
  }

  /** Has the running game code wait, unless the stream of every one of these containers is current. */
  require(places: readonly Place[]): void {
    const absent = places.filter(({ key }) => !this.isCurrent(key));
    if (absent.length === 0) return;
    this.refresh(false);
    this.deps.waits.miss(`the container ${quote(absent[0].id)}`);
  }

  /** Whether a handover to the container may start now. If not, it is asked for. */
  isReachable(key: ActorKey): boolean {
    const { ports, channel, place, replicas } = this.deps;
    if (key !== place.key) this.need(key);
    const isOpen = key === place.key || (ports.isHeard(key) && !replicas.streams.get(key)!.refusing);
    return isOpen && ports.commitsFlow() && !channel.isFull(key);
  }

  need(key: ActorKey, forMs = lingerMs): void {
    const until = this.#needed.get(key);
    this.#changed ||= until === undefined;
    this.#needed.set(key, Math.max(until ?? 0, this.deps.clock.now + forMs));
  }

  /** Call it at the end of a step. Every entity is awake when it is loaded, which is no sign that anything goes on. */
  endStep(isChoreTime: boolean): void {
    if (this.deps.entities.awakeCount > 0) this.#activeUntil = this.deps.clock.now + lingerMs;
    this.refresh(isChoreTime);
  }

  needs(key: ActorKey): boolean {
    return this.#needed.has(key);
  }

  change(): void {
    this.#changed = true;
  }

  /**
   * Only a container in which something goes on keeps its neighbours loaded. A quiet one watches those that happen
   * to be, or else waking one container would wake the whole world.
   */
  refresh(isChoreTime: boolean): void {
    const deps = this.deps;
    const { place } = deps;
    const { now } = deps.clock;
    const isActive = now < this.#activeUntil && place.shape !== 'shard';
    if (isChoreTime) {
      for (const [key, until] of this.#needed) if (until < now) this.#changed = this.#needed.delete(key);
      if (place.shape === 'outside') this.#followStrays();
    }
    for (const system of deps.systems) if (system.wantsChanged?.()) this.#changed = true;
    if (!this.#changed && isActive === this.#wasActive) return;
    this.#changed = false;
    this.#wasActive = isActive;

    const wanted: Wanted = new Map();
    for (const { key } of this.#portalHolders) wanted.set(key, false);
    for (const { portal } of this.faces) wanted.set(portal.place.key, false);
    for (const { key } of this.neighbours) wanted.set(key, isActive);
    for (const key of this.#needed.keys()) wanted.set(key, true);
    // An instance's containers load and retire together, and must not keep each other from retiring.
    // Its cells load one by one, and keep it active through its land's own container.
    const land = deps.placement.landIn(place.scopeKey);
    if (deps.placement.instances.has(place.scopeKey) && land) {
      if (isActive) wanted.set(land, true);
    } else if (deps.placement.instances.has(place.scopeKey)) {
      for (const key of wanted.keys())
        if (deps.placement.places.get(key)?.layer === place.layer) wanted.set(key, false);
    }
    if (this.#needed.has(place.key)) wanted.set(place.key, false);
    else wanted.delete(place.key);
    for (const system of deps.systems) system.addWanted?.(wanted);
    deps.ports.watch(wanted);
  }

  /** The outside borders on everything, so its neighbours are those that its entities are near. */
  #followStrays(): void {
    const deps = this.deps;
    const near = new Set<Place>();
    for (const entity of deps.entities.byId.values()) {
      const { position } = entity;
      const range = 4 * deps.world.ghostMargin;
      for (const place of deps.placement.around('', position, range))
        if (holds(place.bounds, position, range)) near.add(place);
    }
    near.delete(deps.place);
    this.#changed ||= near.size !== this.neighbours.length || this.neighbours.some((place) => !near.has(place));
    this.neighbours = [...near];
  }
}
