import { type ActorKey, containerKey, listedKeyOf, pathOf, pieceKey, wholeKeyOf } from '../base/actor-key.ts';
import { instanceContainerId } from '../base/ids.ts';
import { diff } from '../base/patch.ts';
import { addTo, removeFrom } from '../base/sets.ts';
import type { Ledger, Table } from '../durable/ledger.ts';
import { zero } from '../math/vector.ts';
import { authoredLands } from '../schema/land.ts';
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
import { parsePieceName, pieceName } from '../topology/quadtree.ts';
import {
  type LeaseRow,
  type PlaceRow,
  type QuarantineRow,
  type ScopeRow,
  sharedSheet,
  sheetFor,
  type SplitRow,
  type SplitRule,
} from '../topology/rows.ts';
import { Alarms } from './alarms.ts';
import { fingerprintOf } from './fingerprint.ts';
import { Sheets, type SheetTable } from './sheets.ts';

/** The coordinator's own, working copy of its tables. */
export class PlacementTable {
  readonly sheets: Sheets;
  readonly places: SheetTable<PlaceRow>;
  readonly scopes: SheetTable<ScopeRow>;
  readonly secrets: SheetTable<string>;
  /** `erasedAt` is a little after the last erasure that was asked for. `runTime` is what guests expire by. */
  readonly flags: SheetTable<true | number>;
  /** The scope of each container that has always-relevant entities. */
  readonly alwaysRelevant: SheetTable<string>;
  /** How many containers there are outside instances, not counting those that are computed or removed. */
  standing = 0;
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
  /** How far outside its box each container may have entities, in metres. */
  readonly overhangs: SheetTable<number>;
  /** These two are by the key of a whole. */
  readonly splits: SheetTable<SplitRow>;
  readonly splitRules: SheetTable<SplitRule>;
  readonly #doors: SheetTable<DoorRow>;
  readonly #quarantineFlags: SheetTable<true>;
  /** The layout that the places were last brought into line with. */
  readonly #layouts: Table<'adopted', unknown>;
  readonly #parts = new Map<string, Set<ActorKey>>();
  /** The keys of door rows, by their far scope, and for those in the shared sheet also by the instance that they leave. */
  readonly #doorsInto = new Map<string, Set<string>>();
  readonly #exits = new Map<string, Set<string>>();
  /** The highest epoch of any lease that was deleted. Hosts rely on epochs never being given out again. */
  readonly #epochs: Table<'deleted', number>;
  #epoch: number;

  constructor(
    private readonly world: WorldModel,
    ledger: Ledger,
  ) {
    const sheets = (this.sheets = new Sheets(ledger));
    this.places = sheets.table('places', (_, { scopeKey = '' }) => this.sheetFor(scopeKey));
    this.#layouts = ledger.table('layouts');
    this.#leaseRows = ledger.table('leases');
    this.#epochs = ledger.table('epochs');
    this.#epoch = this.#epochs.get('deleted') ?? 0;
    this.scopes = sheets.table('scopes', (scopeKey) => scopeKey);
    this.secrets = sheets.table('secrets', () => sharedSheet);
    this.flags = sheets.table('flags', () => sharedSheet);
    this.#quarantineFlags = sheets.table('quarantined', () => sharedSheet);
    this.#doors = sheets.table('doors', (_, door) => this.#sheetOfDoor(door));
    this.overhangs = sheets.table('overhangs', (key) => this.sheetOf(key));
    this.splits = sheets.table('splits', (key) => this.sheetOf(key));
    this.splitRules = sheets.table('splitRules', (key) => this.sheetOf(key));
    this.alwaysRelevant = sheets.table('beacons', (_, scopeKey) => this.sheetFor(scopeKey));
    // A world from before this table may have entities outside every box. That container corrects the guess.
    const outside = containerKey('');
    if (this.overhangs.get(outside) === undefined)
      this.overhangs.set(outside, this.places.get(outside) ? everywhereMetres : 0);
    for (const place of this.places.rows.values()) checkStoredLand(world, place);
    for (const [key, place] of this.places.rows) this.#indexPlace(key, place, 1);
    for (const [key, door] of this.#doors.rows) this.#indexDoor(key, door, addTo);
    for (const [key, row] of this.#leaseRows.rows) this.#index(key, leaseFromRow(row));
  }

  /** Whether it is listed or computed. A piece has the row of its whole. */
  placeOf(key: ActorKey): PlaceRow | undefined {
    const whole = wholeKeyOf(key);
    return this.places.get(whole) ?? computedRow(whole, (land) => this.places.get(land));
  }

  /** What operators call it. */
  nameOf(key: ActorKey): string {
    return pieceName(this.placeOf(key)!.id, pathOf(key));
  }

  /** The key of the container with this id, or of the piece with this name if it is listed or leased. */
  keyOf(name: string): ActorKey | undefined {
    const { id, path } = parsePieceName(name);
    const whole = this.#wholeKeyOf(id);
    const key = whole && pieceKey(whole, path);
    return key && (!path || this.isListedPiece(key) || this.#leases.has(key)) ? key : undefined;
  }

  isListedPiece(key: ActorKey): boolean {
    return this.splits.get(wholeKeyOf(key))?.pieces.some(({ path }) => path === pathOf(key)) === true;
  }

  #wholeKeyOf(id: string): ActorKey | undefined {
    const keys = [containerKey(id), cellKeyOf(id) ?? ''].filter((key) => this.placeOf(key));
    return keys.find((key) => !this.placeOf(key)!.removed) ?? keys[0];
  }

  sheetFor(scopeKey: string): string {
    return sheetFor(this.world, scopeKey);
  }

  sheetOf(key: ActorKey): string {
    return this.sheetFor(this.places.get(listedKeyOf(key))?.scopeKey ?? '');
  }

  /** The containers that have a lease. */
  leased(): Iterable<ActorKey> {
    return this.#leases.keys();
  }

  leaseRowOf(key: ActorKey): LeaseRow | undefined {
    return this.#leaseRows.get(key);
  }

  leaseOf(key: ActorKey): Lease {
    return this.#leases.get(key) ?? neverLeased;
  }

  partsOf(scopeKey: string): ActorKey[] {
    return [...(this.#parts.get(scopeKey) ?? [])];
  }

  /** The containers with a portal into the scope. */
  doorsInto(scopeKey: string): ActorKey[] {
    return [...new Set([...(this.#doorsInto.get(scopeKey) ?? [])].map((key) => this.#doors.get(key)!.container))];
  }

  /** The containers that have a door row. */
  withDoors(): Set<ActorKey> {
    return new Set(Array.from(this.#doors.rows.values(), ({ container }) => container));
  }

  /** The keys of the door rows in the shared sheet whose portals stand in this instance. */
  exitsOf(scopeKey: string): string[] {
    return [...(this.#exits.get(scopeKey) ?? [])];
  }

  /** The key of the instance that the container is part of. */
  instanceOf(key: ActorKey): string | undefined {
    const scopeKey = this.places.get(key)?.scopeKey ?? '';
    return this.scopes.get(scopeKey) ? scopeKey : undefined;
  }

  /** Brings the stored places into line with the world's code. Returns the keys of those that changed. */
  adoptWorld(): ActorKey[] {
    const world = this.world;
    const layout = fingerprintOf(world);
    if (!diff(this.#layouts.get('adopted'), layout)) return [];
    this.#layouts.set('adopted', layout);
    const outside = { id: '', scopeKey: '', center: zero, size: zero };
    const authored = [...world.containers.values()].map(({ id, scopeKey, center, size }) => ({
      id,
      scopeKey,
      center,
      size,
    }));
    const lands = authoredLands(world).map(([scopeKey, land]) => landRow(land, scopeKey));
    const current = [...authored, outside, ...lands];
    const stored = [...this.places.rows.values()].filter(({ scopeKey = '' }) => !this.scopes.get(scopeKey));
    const instances = [...this.scopes.rows.keys()].flatMap((scopeKey) => this.adoptInstance(scopeKey));
    // One that is retired loads all its containers when it is next activated.
    return [...this.#adopt(current, stored), ...instances.filter((key) => this.owned.has(key))];
  }

  /** The same for one instance. */
  adoptInstance(scopeKey: string): ActorKey[] {
    const scope = this.scopes.get(scopeKey);
    if (!scope || scope.discarded) return [];
    return this.#adopt(
      this.#partRows(scopeKey, scope.template),
      this.partsOf(scopeKey).map((key) => this.places.get(key)!),
    );
  }

  /** Returns its key if it is new or has changed. */
  putPlace(place: PlaceRow): ActorKey | undefined {
    const key = containerKey(place.id);
    const before = this.places.get(key);
    if (!diff(before, place)) return undefined;
    if (before) this.#indexPlace(key, before, -1);
    this.places.set(key, place);
    this.#indexPlace(key, place, 1);
    return key;
  }

  dropPlace(key: ActorKey): void {
    this.#indexPlace(key, this.places.get(key)!, -1);
    this.places.delete(key);
  }

  /** For a container that was made at run time. It is loaded once more, to pass its entities on. */
  removePlace(key: ActorKey): void {
    const row = this.places.get(key);
    if (!row || row.removed || row.template !== undefined) return;
    this.putPlace({ ...row, removed: true });
    // Queries go on looking into it and its pieces, until each reports that nothing is left.
    for (const each of [key, ...(this.splits.get(key)?.pieces ?? []).map(({ path }) => pieceKey(key, path))])
      this.overhangs.set(each, Math.max(strayMetres, this.overhangs.get(each) ?? 0));
    // A new epoch, since its owner may be giving it back just now, with its entities in it.
    const { state } = this.leaseOf(key);
    if (state === 'Unloaded') this.changeLease(key, { type: 'wake' });
    else if (state !== 'Quarantined') this.changeLease(key, { type: 'outrank', by: 0 });
  }

  putDoor(door: DoorRow): void {
    const key = doorKey(door);
    const before = this.#doors.get(key);
    // Its container's instance may have gone to the archive while this waited for the far one.
    if (!diff(before, door) || (!this.placeOf(door.container) && this.#sheetOfDoor(door) === sharedSheet)) return;
    if (before) this.#indexDoor(key, before, removeFrom);
    this.#doors.set(key, door);
    this.#indexDoor(key, door, addTo);
  }

  dropDoor(key: string): void {
    this.#indexDoor(key, this.#doors.get(key)!, removeFrom);
    this.#doors.delete(key);
  }

  /** Asking twice makes one instance. */
  putInstance(scopeKey: string, template: string): void {
    const known = this.scopes.get(scopeKey);
    if (known && !known.discarded) return;
    this.scopes.set(scopeKey, { template, life: known?.life ?? 0 });
    this.adoptInstance(scopeKey);
  }

  changeLease(key: ActorKey, event: LeaseEvent): void {
    const before = this.leaseOf(key);
    const lease = transition(before, event, this.#epoch + 1);
    this.#index(key, lease);
    if (isComputed(key) && lease.state === 'Unloaded' && lease.wakeAt === undefined) this.dropLease(key);
    else this.#leaseRows.set(key, leaseToRow(lease));
    if (lease.host === null) this.alwaysRelevant.delete(key);
    for (const listener of this.onLease) listener(key, before, lease);
  }

  /** For one that is unloaded, and has no alarm. */
  dropLease(key: ActorKey): void {
    if (!this.#leases.delete(key)) return;
    this.#leaseRows.delete(key);
    this.#epochs.set('deleted', this.#epoch);
  }

  #adopt(current: readonly PlaceRow[], stored: readonly PlaceRow[]): ActorKey[] {
    const ids = new Set(current.map(({ id }) => id));
    const isAuthored = ({ id, template, cells }: PlaceRow): boolean =>
      template !== undefined || cells !== undefined || containerKind(id) === 'Static';
    const removed = stored
      .filter((row) => !ids.has(row.id) && isAuthored(row))
      .map((row) => ({ ...row, removed: true }));
    return [...current, ...removed].flatMap((place) => this.putPlace(place) ?? []);
  }

  #indexPlace(key: ActorKey, { scopeKey = '', removed }: PlaceRow, sign: number): void {
    (sign > 0 ? addTo : removeFrom)(this.#parts, scopeKey, key);
    if (!removed && this.sheetFor(scopeKey) === sharedSheet) this.standing += sign;
  }

  /** Any container may ask where a portal has been set to lead. */
  #sheetOfDoor({ far, isSet }: DoorRow): string {
    return isSet ? sharedSheet : this.sheetFor(far.scopeKey);
  }

  #indexDoor(key: string, door: DoorRow, index: typeof addTo): void {
    index(this.#doorsInto, door.far.scopeKey, key);
    const near = this.sheetOf(door.container);
    if (near !== sharedSheet && this.#sheetOfDoor(door) === sharedSheet) index(this.#exits, near, key);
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
    if (!quarantine) this.#quarantineFlags.delete(key);
    else if (!this.#quarantineFlags.get(key)) this.#quarantineFlags.set(key, true);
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
