import { type ActorKey, containerKey } from '../base/actor-key.ts';
import { instanceContainerId } from '../base/ids.ts';
import { diff } from '../base/patch.ts';
import { addTo, removeFrom } from '../base/sets.ts';
import type { Ledger, Table } from '../durable/ledger.ts';
import { zero } from '../math/vector.ts';
import { containerKind } from '../schema/location.ts';
import type { WorldModel } from '../schema/model.ts';
import { cellKeyOf, checkStoredLand, landRow } from '../topology/cells.ts';
import { doorKey, type DoorRow } from '../topology/doors.ts';
import {
  type Lease,
  type LeaseEvent,
  leaseFromRow,
  leaseToRow,
  type Moving,
  neverLeased,
  type Owned,
  transition,
} from '../topology/lease.ts';
import { everywhereMetres, strayMetres } from '../topology/placement-view.ts';
import { computedRow, isComputed } from '../topology/places.ts';
import type { LeaseRow, PlaceRow, QuarantineRow, ScopeRow } from '../topology/rows.ts';
import { Alarms } from './alarms.ts';

/** The coordinator's own, working copy of its tables. */
export class PlacementTable {
  readonly places: Table<ActorKey, PlaceRow>;
  readonly scopes: Table<string, ScopeRow>;
  readonly secrets: Table<'signingKey', string>;
  /** The leases that name a host. */
  readonly owned = new Map<ActorKey, Owned | Moving>();
  /** Their keys, by that host. */
  readonly heldBy = new Map<string, Set<ActorKey>>();
  /** Those of them that are moving, or on probation after a failure. */
  readonly unsettled = new Map<ActorKey, Owned | Moving>();
  readonly alarms = new Alarms();
  /** Each is told of every change to a lease. */
  readonly onLease: ((key: ActorKey, before: Lease, lease: Lease) => void)[] = [];
  readonly quarantined = new Map<ActorKey, QuarantineRow>();
  readonly #leaseRows: Table<ActorKey, LeaseRow>;
  readonly #leases = new Map<ActorKey, Lease>();
  readonly overhangs: Table<ActorKey, number>;
  readonly #doors: Table<string, DoorRow>;
  readonly #parts = new Map<string, Set<ActorKey>>();
  readonly #doorsInto = new Map<string, Set<ActorKey>>();
  /** The highest epoch of any lease that was deleted. Hosts rely on epochs never being given out again. */
  readonly #epochs: Table<'deleted', number>;
  #epoch: number;

  constructor(
    private readonly world: WorldModel,
    ledger: Ledger,
  ) {
    this.places = ledger.table('places');
    this.#leaseRows = ledger.table('leases');
    this.#epochs = ledger.table('epochs');
    this.#epoch = this.#epochs.get('deleted') ?? 0;
    this.scopes = ledger.table('scopes');
    this.secrets = ledger.table('secrets');
    this.#doors = ledger.table('doors');
    this.overhangs = ledger.table('overhangs');
    // A world from before this table may have entities outside every box. That container corrects the guess.
    const outside = containerKey('');
    if (this.overhangs.get(outside) === undefined)
      this.overhangs.set(outside, this.places.get(outside) ? everywhereMetres : 0);
    for (const place of this.places.rows.values()) checkStoredLand(world, place);
    for (const [key, place] of this.places.rows) addTo(this.#parts, place.scopeKey ?? '', key);
    for (const door of this.#doors.rows.values()) addTo(this.#doorsInto, door.far.scopeKey, door.container);
    for (const [key, row] of this.#leaseRows.rows) this.#index(key, leaseFromRow(row));
  }

  /** Whether it is listed or computed. */
  placeOf(key: ActorKey): PlaceRow | undefined {
    return this.places.get(key) ?? computedRow(key, (land) => this.places.get(land));
  }

  /** The key of the container with this id, if there is one. */
  keyOf(id: string): ActorKey | undefined {
    const keys = [containerKey(id), cellKeyOf(id) ?? ''].filter((key) => this.placeOf(key));
    return keys.find((key) => !this.placeOf(key)!.removed) ?? keys[0];
  }

  leaseOf(key: ActorKey): Lease {
    return this.#leases.get(key) ?? neverLeased;
  }

  partsOf(scopeKey: string): ActorKey[] {
    return [...(this.#parts.get(scopeKey) ?? [])];
  }

  /** The containers with a portal into the scope. */
  doorsInto(scopeKey: string): ActorKey[] {
    return [...(this.#doorsInto.get(scopeKey) ?? [])];
  }

  /** The key of the instance that the container is part of. */
  instanceOf(key: ActorKey): string | undefined {
    const scopeKey = this.places.get(key)?.scopeKey ?? '';
    return this.scopes.get(scopeKey) ? scopeKey : undefined;
  }

  /** Brings the stored places into line with the world's code. Returns the keys of those that changed. */
  adoptWorld(): ActorKey[] {
    const world = this.world;
    const outside = { id: '', scopeKey: '', center: zero, size: zero };
    const authored = [...world.containers.values()].map(({ id, scopeKey, center, size }) => ({
      id,
      scopeKey,
      center,
      size,
    }));
    const instances = [...this.scopes.rows].flatMap(([scopeKey, { template }]) => this.#partRows(scopeKey, template));
    const lands = [...world.lands].filter(([key]) => !(key.endsWith('/') && world.templates.has(key.slice(0, -1))));
    const current = [...authored, outside, ...lands.map(([scopeKey, land]) => landRow(land, scopeKey)), ...instances];
    const ids = new Set(current.map(({ id }) => id));
    const removed = [...this.places.rows.values()]
      .filter(
        ({ id, template, cells }) =>
          !ids.has(id) && (template !== undefined || cells || containerKind(id) === 'Static'),
      )
      .map((place) => ({ ...place, removed: true }));
    return [...current, ...removed].flatMap((place) => this.putPlace(place) ?? []);
  }

  /** Returns its key if it is new or has changed. */
  putPlace(place: PlaceRow): ActorKey | undefined {
    const key = containerKey(place.id);
    if (!diff(this.places.get(key), place)) return undefined;
    this.#parts.get(this.places.get(key)?.scopeKey ?? '')?.delete(key);
    this.places.set(key, place);
    addTo(this.#parts, place.scopeKey ?? '', key);
    return key;
  }

  /** For a container that was made at run time. It is loaded once more, to pass its entities on. */
  removePlace(key: ActorKey): void {
    const row = this.places.get(key);
    if (!row || row.removed || row.template !== undefined) return;
    this.putPlace({ ...row, removed: true });
    // Queries go on looking into it until it reports that nothing is left.
    this.overhangs.set(key, Math.max(strayMetres, this.overhangs.get(key) ?? 0));
    // A new epoch, since its owner may be giving it back just now, with its entities in it.
    const { state } = this.leaseOf(key);
    if (state === 'Unloaded') this.changeLease(key, { type: 'wake' });
    else if (state !== 'Quarantined') this.changeLease(key, { type: 'outrank', by: 0 });
  }

  putDoor(door: DoorRow): void {
    if (diff(this.#doors.get(doorKey(door)), door)) this.#doors.set(doorKey(door), door);
    addTo(this.#doorsInto, door.far.scopeKey, door.container);
  }

  /** Asking twice makes one instance. */
  putInstance(scopeKey: string, template: string): void {
    const known = this.scopes.get(scopeKey);
    if (known && !known.discarded) return;
    this.scopes.set(scopeKey, { template, life: known?.life ?? 0 });
    for (const place of this.#partRows(scopeKey, template)) this.putPlace(place);
  }

  changeLease(key: ActorKey, event: LeaseEvent): void {
    const before = this.leaseOf(key);
    const lease = transition(before, event, this.#epoch + 1);
    this.#index(key, lease);
    if (isComputed(key) && lease.state === 'Unloaded' && lease.wakeAt === undefined) this.#dropLease(key);
    else this.#leaseRows.set(key, leaseToRow(lease));
    for (const listener of this.onLease) listener(key, before, lease);
  }

  #dropLease(key: ActorKey): void {
    this.#leaseRows.delete(key);
    this.#leases.delete(key);
    this.#epochs.set('deleted', this.#epoch);
  }

  #index(key: ActorKey, lease: Lease): void {
    const { epoch, wakeAt, quarantine } = lease;
    this.#epoch = Math.max(this.#epoch, epoch);
    this.#leases.set(key, lease);
    const before = this.owned.get(key)?.host;
    if (before !== undefined && before !== lease.host) removeFrom(this.heldBy, before, key);
    this.unsettled.delete(key);
    if (lease.host === null) this.owned.delete(key);
    else {
      this.owned.set(key, lease);
      addTo(this.heldBy, lease.host, key);
      if ((lease.from ?? lease.strikes ?? lease.setbacks) !== undefined) this.unsettled.set(key, lease);
    }
    if (quarantine) this.quarantined.set(key, quarantine);
    else this.quarantined.delete(key);
    this.alarms.set(key, wakeAt);
  }

  #partRows(scopeKey: string, template: string): PlaceRow[] {
    const parts = [...(this.world.templates.get(template)?.values() ?? [])];
    const land = this.world.lands.get(`${template}/`);
    const rows = parts.map(({ id: part, center, size }) => ({
      id: instanceContainerId(scopeKey, part),
      scopeKey,
      center,
      size,
      template,
      part,
    }));
    return land ? [...rows, landRow(land, scopeKey, template)] : rows;
  }
}
