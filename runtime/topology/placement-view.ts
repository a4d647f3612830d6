import {
  type ActorKey,
  cellKey,
  containerKey,
  formerShardOf,
  isPieceKey,
  listedKeyOf,
  parseCellKey,
} from '../base/actor-key.ts';
import { diff } from '../base/patch.ts';
import { addTo, removeFrom } from '../base/sets.ts';
import { applyRows, type Image, type Row } from '../durable/ledger.ts';
import { type Box, crosses, cubeAround, distanceToBox, touches, volume } from '../math/box.ts';
import { lerp, type Vec3, vectorOf } from '../math/vector.ts';
import { cellAt, cellsIn } from '../schema/land.ts';
import { type Location, resolveIn } from '../schema/location.ts';
import type { WorldModel } from '../schema/model.ts';
import { AddedPortals } from './added-portals.ts';
import { buildPlace } from './build-place.ts';
import { cellKeyOf } from './cells.ts';
import type { DoorRow } from './doors.ts';
import type { Portal } from './face.ts';
import { Interests, isScopeTopic } from './interests.ts';
import type { Place } from './place.ts';
import { Places } from './places.ts';
import { HeldLeases, HeldSheets } from './replica-rows.ts';
import { type PlaceRow, type ScopeRow, sharedSheet, sheetFor, type ViewUpdate } from './rows.ts';
import { ScopeLayout, type ScopeMap } from './scope-layout.ts';
import { readKeys, type SigningKeys } from './signing-keys.ts';
import { Splits } from './splits.ts';

/** Any container may have entities this far outside its box, such as the companions of one that is on the border. */
export const strayMetres = 10;
/** The overhang of the outside, while it has any entity. */
export const everywhereMetres = 1e12;

export interface PlacementChange {
  readonly leases: Set<ActorKey>;
  readonly scopes: Set<string>;
}

/**
 * A host's copy of the coordinator's tables: which containers there are, where, and who owns them. It has leases and
 * instances only while they are read. The first read of one asks for it and finds nothing, which `knows` tells apart.
 */
export class PlacementView {
  /** How far outside their boxes containers have entities, for those few that have any past `strayMetres`. */
  readonly overhangs = new Map<ActorKey, number>();
  readonly interests = new Interests();
  readonly leases = new HeldLeases(this.interests);
  readonly places = new Places(
    (key, row) => buildPlace(this.world, key, row, this.layerOf(row.scopeKey ?? '')),
    (key) => this.interests.use(key),
  );
  readonly added: AddedPortals;
  readonly #image: Image = new Map();
  readonly splits = new Splits(this.#table('splits'), this.places);
  readonly #sheets = new HeldSheets();
  readonly #scopes = new Map<string, ScopeLayout>();
  /** The door rows of each container's portals. */
  readonly #doorsFrom = new Map<ActorKey, Map<string, DoorRow>>();
  /** By scope, the containers that have always-relevant entities. */
  readonly #alwaysRelevant = new Map<string, Set<ActorKey>>();
  #layers = 0;
  /** Rises with each change to the layout. Leases do not count. */
  version = 0;

  constructor(private readonly world: WorldModel) {
    this.added = new AddedPortals(world, (key) => this.places.get(key));
  }

  /** Whether the world has its limit of containers. */
  get isFull(): boolean {
    return this.#table('flags').has('isFull');
  }

  /** The containers that are quarantined, wherever they are. */
  get quarantined(): ReadonlyMap<ActorKey, true> {
    return this.#table('quarantined');
  }

  get instances(): ReadonlyMap<string, ScopeRow> {
    return this.#table('scopes');
  }

  get doors(): ReadonlyMap<string, DoorRow> {
    return this.#table('doors');
  }

  /** No client that began to log in after this mesh time has had its player erased. */
  get erasedAt(): number {
    return this.#table<number>('flags').get('erasedAt') ?? 0;
  }

  /** The time by which tokens and keys run out. It stands still while the world is not running. */
  get runTime(): number {
    return this.#table<number>('flags').get('runTime') ?? 0;
  }

  get signingKeys(): SigningKeys {
    return readKeys(this.#table<string>('secrets'));
  }

  /** Whether this host has heard all about the scope. If not, it asks. */
  knows(scopeKey: string): boolean {
    return sheetFor(this.world, scopeKey) === sharedSheet || this.interests.use(scopeKey);
  }

  /** The same for a container and its lease. */
  knowsKey(key: ActorKey): boolean {
    return this.interests.use(key);
  }

  /** Whether `byId` can be trusted with this id. */
  knowsId(id: string): boolean {
    const place = this.byId(id);
    if (place) return this.knows(place.scopeKey);
    return typeof id !== 'string' || !id.startsWith('rt_') || this.knowsKey(cellKeyOf(id) ?? containerKey(id));
  }

  /** Whether `resolve` can be trusted with it. */
  knowsLocation({ scopeKey, containerId }: Location): boolean {
    return this.knows(scopeKey) && this.knowsId(containerId);
  }

  alwaysRelevantIn(scopeKey: string): ActorKey[] {
    return [...(this.#alwaysRelevant.get(scopeKey) ?? [])];
  }

  update({ sheets, leases }: ViewUpdate): PlacementChange {
    const change = this.apply(sheets.flatMap((part) => this.#sheets.take(part)));
    for (const { sheet, ends } of sheets) {
      if (sheet === sharedSheet) continue;
      // Changes may still come for a sheet that has been dropped.
      if (ends) this.interests.answered(sheet);
      else this.interests.use(sheet);
    }
    for (const [key, row] of leases) {
      this.interests.answered(key);
      if (this.leases.put(key, row)) change.leases.add(key);
    }
    return change;
  }

  /** Drops what has not been read for a while, and is not needed for what `host` runs. Call it once a second. */
  sweep(host: string): void {
    const { interests } = this;
    for (const [key, lease] of this.leases.entries())
      if (lease.host === host || lease.from === host) interests.use(key);
    const hold = (key: ActorKey): string => this.#use(this.places.listed(key)?.scopeKey);
    for (const key of interests.topics()) hold(key);
    // A way back needs its portal's container. Two instances with doors to each other must not hold each other for good.
    const isInUse = ({ far }: DoorRow): boolean =>
      this.#layoutOf(far.scopeKey).isShared || interests.isFresh(far.scopeKey);
    for (const { container } of [...this.doors.values()].filter(isInUse)) hold(container);
    for (const topic of interests.sweep()) {
      if (!isScopeTopic(topic)) this.leases.put(topic, undefined);
      else this.#drop(topic);
    }
  }

  apply(rows: readonly Row[]): PlacementChange {
    const change: PlacementChange = { leases: new Set(), scopes: new Set() };
    for (const row of rows) {
      const [table, key, value] = row as readonly [string, string, unknown];
      const before = this.#table(table).get(key);
      if (!diff(before, value)) continue;
      applyRows(this.#image, [row]);
      this.version++;
      if (table === 'overhangs' && value) this.overhangs.set(key, value as number);
      else if (table === 'overhangs') this.overhangs.delete(key);
      if (table === 'beacons' && value === undefined) removeFrom(this.#alwaysRelevant, before as string, key);
      else if (table === 'beacons') addTo(this.#alwaysRelevant, value as string, key);
      if (table === 'splits' || (table === 'overhangs' && isPieceKey(key))) this.#changeSplit(key, change);
      if (table === 'scopes') change.scopes.add(key);
      if (table === 'places') this.#putPlace(key, value as PlaceRow | undefined, change);
      if (table === 'doors') this.#putDoor(key, (value ?? before) as DoorRow, value !== undefined, change);
    }
    for (const scopeKey of change.scopes) this.#layoutOf(scopeKey).invalidateMap();
    this.added.retry();
    return change;
  }

  byId(id: string): Place | undefined {
    return this.places.byId(id);
  }

  /** The former shard that may still have some of this shard's entities. Only a world from 0.4.0 or before has one. */
  unemptiedFor(key: ActorKey): ActorKey | undefined {
    const former = formerShardOf(key);
    return former && this.places.listed(former)?.removed === false ? former : undefined;
  }

  /** A row for each scope that the portal has led to. */
  doorsOf({ place, id }: Portal): DoorRow[] {
    return [...(this.#doorsFrom.get(place.key)?.values() ?? [])].filter(({ portal }) => portal === id);
  }

  resolve(location: Location): Place | undefined {
    const place = resolveIn(this.places.byId(location.containerId), location);
    return place && place.shape !== 'shard' && !this.isDiscarded(place.scopeKey) ? place : undefined;
  }

  isDiscarded(scopeKey: string): boolean {
    return this.instances.get(this.#use(scopeKey))?.discarded === true;
  }

  lifeOf(scopeKey: string): number {
    return this.instances.get(this.#use(scopeKey))?.life ?? 0;
  }

  layerOf(scopeKey: string): number {
    return this.#usedLayoutOf(scopeKey).layer;
  }

  /** The scope's listed containers, without cells or pieces. */
  placesIn(scopeKey: string): Place[] {
    return [...this.#usedLayoutOf(scopeKey).places.values()];
  }

  scope(scopeKey: string): ScopeMap {
    return this.#usedLayoutOf(scopeKey).map;
  }

  hasScope(scopeKey: string): boolean {
    return this.knows(scopeKey) && (this.#scopes.get(scopeKey)?.places.size ?? 0) > 0;
  }

  /** The key of the row that lists the scope's endless land, if it has any. */
  landIn(scopeKey: string): ActorKey | undefined {
    return this.#scopes.get(scopeKey)?.land?.key;
  }

  /** The listed boxes within `margin` of the area on every axis, then the cells, and then such pieces of both. */
  touching(scopeKey: string, area: Box, margin: number): Place[] {
    const wholes = this.#wholesTouching(scopeKey, area, margin);
    return this.splits.withPieces(wholes, ({ place }) => touches(place.bounds, area, margin));
  }

  #wholesTouching(scopeKey: string, area: Box, margin: number): Place[] {
    const { boxes, land } = this.#usedLayoutOf(scopeKey);
    const near = boxes.near(area, margin);
    if (!land) return near;
    const cells = cellsIn(land, area.center, area.size[0] / 2 + margin, area.size[2] / 2 + margin);
    return near.concat(cells.map(([column, row]) => this.places.get(cellKey(land.key, column, row))!));
  }

  /** The deepest container that holds the point: a box, or else a cell, or else the public world's outside. Never a piece. */
  ownerAt(scopeKey: string, point: Vec3): Place | undefined {
    let owner: Place | undefined;
    for (const place of this.scope(scopeKey).boxes.near(cubeAround(point, 0), 0)) {
      const gain = owner ? volume(owner) - volume(place) : 1;
      if (gain > 0 || (gain === 0 && place.id < owner!.id)) owner = place;
    }
    const { land } = this.#usedLayoutOf(scopeKey);
    if (!owner && land) return this.places.get(cellKey(land.key, ...cellAt(land, point)));
    return owner ?? (scopeKey === '' ? this.places.byId('') : undefined);
  }

  /** Where an entity that comes into the scope at `point` goes, even if no box holds the point. */
  landingAt(scopeKey: string, point: Vec3): Place | undefined {
    return (
      this.ownerAt(scopeKey, point) ??
      this.scope(scopeKey).boxes.all.toSorted((a, b) => distanceToBox(a, point) - distanceToBox(b, point))[0]
    );
  }

  /** The containers that can have an entity within `radius` of the point. */
  around(scopeKey: string, point: Vec3, radius: number): Place[] {
    const boxes = this.#wholesTouching(scopeKey, cubeAround(point, radius), 0);
    const near = boxes.filter((place) => distanceToBox(place, point) <= radius);
    const rest = !this.landIn(scopeKey) && (scopeKey === '' ? this.places.byId('') : this.landingAt(scopeKey, point));
    return this.splits.withPieces(
      rest && !near.includes(rest) ? [...near, rest] : near,
      ({ place }) => distanceToBox(place.bounds, point) <= radius + (this.overhangs.get(place.key) ?? 0),
    );
  }

  /** The containers that can have an entity's middle within `radius` of the line from `from` to `to`. */
  reaching(scopeKey: string, from: Vec3, to: Vec3, radius: number): Place[] {
    const size = vectorOf((axis) => Math.abs(to[axis] - from[axis]) + 2 * radius);
    return this.reachingBox(scopeKey, { center: lerp(from, to, 0.5), size }).filter(({ key, bounds }) =>
      crosses(bounds, from, to, radius + this.overhangOf(key)),
    );
  }

  /** The containers that can have an entity's middle in the area. */
  reachingBox(scopeKey: string, area: Box): Place[] {
    // A piece that is loading has no entities yet, and queries should not wait for it.
    const places = this.splits.withPieces(
      this.#wholesTouching(scopeKey, area, strayMetres),
      ({ place, phase, isUp = false }) => (isUp || phase !== 'Opening') && touches(place.bounds, area, strayMetres),
    );
    for (const [key, metres] of this.overhangs) {
      const place = this.places.get(key);
      if (place?.scopeKey === scopeKey && !places.includes(place) && touches(place.bounds, area, metres))
        places.push(place);
    }
    return places;
  }

  /** How far outside its bounds the container may have entities. */
  overhangOf(key: ActorKey): number {
    return Math.max(strayMetres, this.overhangs.get(key) ?? 0);
  }

  #portalOf({ container, portal, spec }: DoorRow): Portal | undefined {
    const place = this.places.get(container);
    return place && (spec ? this.added.build(place, spec) : this.added.portalOf(place, portal));
  }

  #putPlace(key: ActorKey, row: PlaceRow | undefined, change: PlacementChange): void {
    const before = this.places.listed(key);
    const holders = row?.cells ? [...this.#doorsFrom.keys()].filter((each) => parseCellKey(each)?.land === key) : [key];
    for (const holder of holders)
      for (const { far } of this.#doorsFrom.get(holder)?.values() ?? []) this.#changeFaces(far.scopeKey, change);
    if (before) {
      this.#layoutOf(before.scopeKey).remove(before);
      change.scopes.add(before.scopeKey);
      this.places.unlist(key);
    }
    // The coordinator has archived this removed container. Whoever was reading it asks for it back.
    if (!row && before?.removed && this.#layoutOf(before.scopeKey).isShared)
      for (const topic of this.interests.topics()) if (listedKeyOf(topic) === key) this.interests.ask(topic);
    if (!row) return;
    const place = this.places.list(key, row);
    this.#layoutOf(place.scopeKey).add(place, row.cells);
    change.scopes.add(place.scopeKey);
  }

  #putDoor(key: string, door: DoorRow, isThere: boolean, change: PlacementChange): void {
    const from = this.#doorsFrom.get(door.container) ?? new Map<string, DoorRow>();
    for (const doors of [from, this.#layoutOf(door.far.scopeKey).doors]) {
      if (isThere) doors.set(key, door);
      else doors.delete(key);
    }
    if (from.size > 0) this.#doorsFrom.set(door.container, from);
    else this.#doorsFrom.delete(door.container);
    this.#changeFaces(door.far.scopeKey, change);
  }

  #changeSplit(key: ActorKey, change: PlacementChange): void {
    this.splits.version++;
    const scopeKey = this.places.listed(key)?.scopeKey;
    if (scopeKey !== undefined) change.scopes.add(scopeKey);
  }

  #changeFaces(scopeKey: string, change: PlacementChange): void {
    this.#layoutOf(scopeKey).invalidateFaces();
    change.scopes.add(scopeKey);
  }

  #drop(scopeKey: string): void {
    this.apply(this.#sheets.drop(scopeKey));
    // A door that was set to lead here is in the shared sheet.
    if (this.#scopes.get(scopeKey)?.doors.size === 0) this.#scopes.delete(scopeKey);
  }

  /** Keeps this host following the scope's sheet, and gives the key back. */
  #use(scopeKey = ''): string {
    this.knows(scopeKey);
    return scopeKey;
  }

  /** The same as `#layoutOf`, but it counts as a use of the scope. */
  #usedLayoutOf(scopeKey: string): ScopeLayout {
    const layout = this.#layoutOf(scopeKey);
    if (!layout.isShared) this.interests.use(scopeKey);
    return layout;
  }

  #layoutOf(scopeKey: string): ScopeLayout {
    let layout = this.#scopes.get(scopeKey);
    if (layout) return layout;
    const isShared = sheetFor(this.world, scopeKey) === sharedSheet;
    layout = new ScopeLayout(this.#layers++, isShared, (door) => this.#portalOf(door));
    this.#scopes.set(scopeKey, layout);
    return layout;
  }

  #table<V>(name: string): Map<string, V> {
    let table = this.#image.get(name);
    if (!table) this.#image.set(name, (table = new Map()));
    return table as Map<string, V>;
  }
}
