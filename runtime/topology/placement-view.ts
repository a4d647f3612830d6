import { type ActorKey, cellKey, formerShardOf } from '../base/actor-key.ts';
import { diff } from '../base/patch.ts';
import { applyRows, type Image, type Row, withDeletions } from '../durable/ledger.ts';
import { BoxIndex } from '../math/box-index.ts';
import { type Box, crosses, cubeAround, distanceToBox, volume } from '../math/box.ts';
import { lerp, type Vec3 } from '../math/vector.ts';
import { cellAt, cellsIn, type Lattice } from '../schema/land.ts';
import { type Location, resolveIn } from '../schema/location.ts';
import type { WorldModel } from '../schema/model.ts';
import { type DoorRow, facesOf } from './doors.ts';
import { type Face, farFace, nearFace, placePortal, type Portal } from './face.ts';
import { type Lease, leaseFromRow } from './lease.ts';
import type { Place } from './place.ts';
import { Places } from './places.ts';
import { deletableTables, type LeaseRow, type PlaceRow, type ScopeRow } from './rows.ts';

/** Any container may have entities this far outside its box, such as the companions of one that is on the border. */
export const strayMetres = 10;
/** The overhang of the outside, while it has any entity. */
export const everywhereMetres = 1e12;

/** One scope's space. A change to the scope makes a new one, so holders can compare by identity. */
export interface ScopeMap {
  /** Those that are listed, and so not its cells. The index is changed in place. */
  readonly boxes: BoxIndex<Place>;
  readonly faces: readonly Face[];
}

export interface PlacementChange {
  readonly leases: Set<ActorKey>;
  readonly scopes: Set<string>;
}

interface ScopeEntry {
  readonly layer: number;
  readonly places: Map<ActorKey, Place>;
  readonly doors: Map<string, DoorRow>;
  readonly boxes: BoxIndex<Place>;
  /** Its endless land, and the key of the row that lists it. */
  land?: Lattice & { readonly key: ActorKey };
  faces?: readonly Face[];
  map?: ScopeMap;
}

/** A host's copy of the coordinator's tables: which containers there are, where, and who owns them. */
export class PlacementView {
  /** How far outside their boxes containers have entities, for those few that have any past `strayMetres`. */
  readonly overhangs = new Map<ActorKey, number>();
  readonly places = new Places((key, row) => this.#buildPlace(key, row));
  readonly #image: Image = new Map();
  readonly #leases = new Map<ActorKey, Lease>();
  readonly #scopes = new Map<string, ScopeEntry>();
  /** The door rows of each container's portals. */
  readonly #doorsFrom = new Map<ActorKey, Map<string, DoorRow>>();

  constructor(private readonly world: WorldModel) {}

  get leases(): ReadonlyMap<ActorKey, Lease> {
    return this.#leases;
  }

  get instances(): ReadonlyMap<string, ScopeRow> {
    return this.#table('scopes');
  }

  get doors(): ReadonlyMap<string, DoorRow> {
    return this.#table('doors');
  }

  get signingKey(): string | undefined {
    return this.#table<string>('secrets').get('signingKey');
  }

  /** `isFull` marks a copy of every row, which tells of a deletion by leaving the row out. */
  apply(rows: readonly Row[], isFull = false): PlacementChange {
    const change: PlacementChange = { leases: new Set(), scopes: new Set() };
    const complete = (sum: readonly Row[], name: string): Row[] => withDeletions(sum, name, this.#table(name).keys());
    for (const row of isFull ? deletableTables.reduce(complete, rows) : rows) {
      const [table, key, value] = row as readonly [string, string, unknown];
      if (value !== undefined && !diff(this.#table(table).get(key), value)) continue;
      applyRows(this.#image, [row]);
      if (table === 'leases') {
        if (value === undefined) this.#leases.delete(key);
        else this.#leases.set(key, leaseFromRow(value as LeaseRow));
        change.leases.add(key);
      }
      if (table === 'overhangs' && value) this.overhangs.set(key, value as number);
      else if (table === 'overhangs') this.overhangs.delete(key);
      if (table === 'scopes') change.scopes.add(key);
      if (table === 'places') this.#addPlace(key, value as PlaceRow, change);
      if (table === 'doors') {
        const door = value as DoorRow;
        this.#entry(door.far.scopeKey).doors.set(key, door);
        this.#entry(door.far.scopeKey).faces = undefined;
        this.#doorsFrom.set(door.container, (this.#doorsFrom.get(door.container) ?? new Map()).set(key, door));
        change.scopes.add(door.far.scopeKey);
      }
    }
    for (const scopeKey of change.scopes) this.#entry(scopeKey).map = undefined;
    return change;
  }

  byId(id: string): Place | undefined {
    return this.places.byId(id);
  }

  /** The former shard that may still have some of this shard's entities. Only a world from 0.4.0 or before has one. */
  unemptiedFor(key: ActorKey): ActorKey | undefined {
    const former = formerShardOf(key);
    return former && this.places.get(former)?.removed === false ? former : undefined;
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
    return this.instances.get(scopeKey)?.discarded === true;
  }

  lifeOf(scopeKey: string): number {
    return this.instances.get(scopeKey)?.life ?? 0;
  }

  layerOf(scopeKey: string): number {
    return this.#entry(scopeKey).layer;
  }

  /** Those that are listed. */
  placesIn(scopeKey: string): Place[] {
    return [...(this.#scopes.get(scopeKey)?.places.values() ?? [])];
  }

  scope(scopeKey: string): ScopeMap {
    const entry = this.#entry(scopeKey);
    return (entry.map ??= { boxes: entry.boxes, faces: (entry.faces ??= this.#facesOf(entry)) });
  }

  hasScope(scopeKey: string): boolean {
    return (this.#scopes.get(scopeKey)?.places.size ?? 0) > 0;
  }

  /** The key of the row that lists the scope's endless land, if it has any. */
  landIn(scopeKey: string): ActorKey | undefined {
    return this.#scopes.get(scopeKey)?.land?.key;
  }

  /** The listed boxes within `margin` of the area on every axis, and then the cells. */
  touching(scopeKey: string, area: Box, margin: number): Place[] {
    const { boxes, land } = this.#entry(scopeKey);
    const near = boxes.near(area, margin);
    if (!land) return near;
    const cells = cellsIn(land, area.center, area.size[0] / 2 + margin, area.size[2] / 2 + margin);
    return near.concat(cells.map(([column, row]) => this.places.get(cellKey(land.key, column, row))!));
  }

  /** The deepest container that holds the point: a box, or else a cell, or else the public world's outside. */
  ownerAt(scopeKey: string, point: Vec3): Place | undefined {
    let owner: Place | undefined;
    for (const place of this.scope(scopeKey).boxes.near(cubeAround(point, 0), 0)) {
      const gain = owner ? volume(owner) - volume(place) : 1;
      if (gain > 0 || (gain === 0 && place.id < owner!.id)) owner = place;
    }
    const { land } = this.#entry(scopeKey);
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
    const boxes = this.touching(scopeKey, cubeAround(point, radius), 0);
    const near = boxes.filter((place) => distanceToBox(place, point) <= radius);
    if (this.landIn(scopeKey)) return near;
    const rest = scopeKey === '' ? this.places.byId('') : this.landingAt(scopeKey, point);
    return rest && !near.includes(rest) ? [...near, rest] : near;
  }

  /** The containers that can have an entity's middle within `radius` of the line from `from` to `to`. */
  reaching(scopeKey: string, from: Vec3, to: Vec3, radius: number): Place[] {
    const size = [0, 1, 2].map((axis) => Math.abs(to[axis] - from[axis])) as unknown as Vec3;
    const boxes = this.touching(scopeKey, { center: lerp(from, to, 0.5), size }, radius + strayMetres);
    const places = boxes.filter((place) => crosses(place, from, to, radius + strayMetres));
    for (const [key, metres] of this.overhangs) {
      const place = this.places.get(key)!;
      if (place.scopeKey === scopeKey && !places.includes(place) && crosses(place, from, to, radius + metres))
        places.push(place);
    }
    return places;
  }

  #facesOf({ boxes, doors }: ScopeEntry): Face[] {
    const farFaces = [...doors.values()].flatMap((door) => {
      const portal = this.places.get(door.container)?.portals.find(({ id }) => id === door.portal);
      return portal ? facesOf(door).map((far) => farFace(portal, far)) : [];
    });
    return [...boxes.all.flatMap((place) => place.portals.map(nearFace)), ...farFaces];
  }

  #buildPlace(key: ActorKey, row: PlaceRow): Place {
    const { id, center, size, cell, scopeKey = '' } = row;
    const model = row.template ? this.world.templates.get(row.template)?.get(row.part!) : this.world.containers.get(id);
    const portals: Portal[] = [];
    const place: Place = {
      key,
      id,
      scopeKey,
      center,
      size: cell ? [size[0], Infinity, size[2]] : size,
      cell,
      layer: this.layerOf(scopeKey),
      shape: id === '' ? 'outside' : id.startsWith('#') ? 'shard' : 'box',
      template: row.template ?? null,
      part: row.part ?? null,
      removed: row.removed === true,
      portals,
      ignoredPortals: model?.ignoredPortals ?? [],
    };
    for (const spec of model?.portals ?? []) portals.push(placePortal(place, spec));
    return place;
  }

  #addPlace(key: ActorKey, row: PlaceRow, change: PlacementChange): void {
    const before = this.places.get(key);
    if (before) {
      const entry = this.#entry(before.scopeKey);
      entry.places.delete(key);
      entry.boxes.delete(before);
      if (entry.land?.key === key) entry.land = undefined;
      if (before.portals.length > 0) entry.faces = undefined;
      change.scopes.add(before.scopeKey);
    }
    const place = this.places.list(key, row);
    const entry = this.#entry(place.scopeKey);
    entry.places.set(key, place);
    if (place.shape === 'box' && !place.removed) entry.boxes.add(place);
    if (row.cells && !place.removed) entry.land = { ...row.cells, key };
    if (place.portals.length > 0) entry.faces = undefined;
    change.scopes.add(place.scopeKey);
  }

  #entry(scopeKey: string): ScopeEntry {
    let entry = this.#scopes.get(scopeKey);
    if (!entry)
      this.#scopes.set(
        scopeKey,
        (entry = { layer: this.#scopes.size, places: new Map(), doors: new Map(), boxes: new BoxIndex() }),
      );
    return entry;
  }

  #table<V>(name: string): Map<string, V> {
    let table = this.#image.get(name);
    if (!table) this.#image.set(name, (table = new Map()));
    return table as Map<string, V>;
  }
}
