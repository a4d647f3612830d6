// A portal that is added at run time is journaled by its container, and told of in that container's stream. So a host
// knows of it only while it runs or watches the container. Its far face in an instance is a door row of that instance.
// In any other scope, it is an exit row of the container that is there, since every host has those scopes' door rows.

import type { ActorKey } from '../base/actor-key.ts';
import { diff } from '../base/patch.ts';
import { BoxIndex } from '../math/box-index.ts';
import { type Box, cubeAround } from '../math/box.ts';
import type { PortalModel, WorldModel } from '../schema/model.ts';
import type { FarSide } from '../schema/portal-link.ts';
import { isUsable } from '../schema/runtime-portals.ts';
import { type Face, farFace, nearFace, placePortal, type Portal, windowReach } from './face.ts';
import type { Place } from './place.ts';
import type { PlacementView } from './placement-view.ts';

/** Its key is the portal's id. */
export interface PortalRow {
  readonly spec: PortalModel;
  /** What `setFixedFarSide` last gave it. */
  readonly redirected?: FarSide;
  /** It goes once its links have closed. */
  readonly isRemoved?: true;
  readonly far?: undefined;
}

/** The far face of a portal that stands in `container`. */
export interface ExitRow {
  readonly spec: PortalModel;
  readonly container: ActorKey;
  readonly far: FarSide;
}

export type AddedRow = PortalRow | ExitRow;
export type AddedRows = ReadonlyMap<string, AddedRow>;

export const exitKey = (container: ActorKey, id: string, { scopeKey, origin, rotation }: FarSide): string =>
  JSON.stringify([container, id, scopeKey, origin, rotation]);

interface Filed extends Box {
  readonly face: Face;
  readonly spec: PortalModel;
}

interface Holder {
  readonly place: Place;
  own?: AddedRows;
  streamed?: AddedRows;
  readonly filed: Map<string, Filed>;
}

/** The run-time portals, and the exits of others, in the containers that this host runs or watches. */
export class AddedPortals {
  /** Rises with each change of any face. Users compare it as they work, so that a change wakes none of them. */
  version = 0;
  readonly #holders = new Map<ActorKey, Holder>();
  readonly #indexes = new Map<string, BoxIndex<Filed>>();
  /** Those with an exit whose portal stands in an instance that this host has yet to hear of. */
  readonly #incomplete = new Set<Holder>();

  constructor(
    private readonly world: WorldModel,
    private readonly placeOf: (key: ActorKey) => Place | undefined,
  ) {}

  /** How many containers it has news of. */
  get size(): number {
    return this.#holders.size;
  }

  /** A container that runs here is ahead of its stream. With no rows, that source has ended. */
  tell(place: Place, source: 'own' | 'streamed', rows: AddedRows | undefined): void {
    if (this.world.runtimePortals.size === 0) return;
    const known = this.#holders.get(place.key);
    if (known && known.place !== place && rows) this.#file(known, new Map());
    const holder = known && (known.place === place || !rows) ? known : { ...known, place, filed: new Map() };
    holder[source] = rows;
    if (holder.own ?? holder.streamed) this.#holders.set(place.key, holder);
    else this.#holders.delete(place.key);
    this.#file(holder);
  }

  /** Call it when places have been listed. */
  retry(): void {
    for (const holder of new Set(this.#incomplete)) this.#file(holder);
  }

  /** Undefined if this host has no news of the container. */
  rowsOf(key: ActorKey): AddedRows | undefined {
    const holder = this.#holders.get(key);
    return holder?.own ?? holder?.streamed;
  }

  /** Authored or added. */
  portalOf(place: Place, id: string): Portal | undefined {
    const face = this.#holders.get(place.key)?.filed.get(id)?.face;
    return place.portals.find((portal) => portal.id === id) ?? (face?.inward === 1 ? face.portal : undefined);
  }

  /** Authored and added. */
  portalsOf(place: Place): Portal[] {
    const faces = [...(this.#holders.get(place.key)?.filed.values() ?? [])].map(({ face }) => face);
    return [...place.portals, ...faces.filter(({ inward }) => inward > 0).map(({ portal }) => portal)];
  }

  /** The faces whose windows may reach to within `margin` of the area. */
  near(scopeKey: string, area: Box, margin: number): Face[] {
    return (this.#indexes.get(scopeKey)?.near(area, margin) ?? []).map(({ face }) => face);
  }

  hasFaces(scopeKey: string): boolean {
    return this.#indexes.has(scopeKey);
  }

  build(place: Place, spec: PortalModel): Portal {
    const isGone = (): boolean => {
      if (this.placeOf(place.key)?.removed || !isUsable(this.world, spec)) return true;
      const rows = this.rowsOf(place.key);
      return rows !== undefined && diff(rows.get(spec.id)?.spec, spec) !== undefined;
    };
    const redirected = (): FarSide | undefined =>
      (this.rowsOf(place.key)?.get(spec.id) as PortalRow | undefined)?.redirected;
    return { ...placePortal(place, spec), added: { isGone, redirected } };
  }

  #file(holder: Holder, rows: AddedRows = holder.own ?? holder.streamed ?? new Map()): void {
    const { place, filed } = holder;
    this.#incomplete.delete(holder);
    if (rows.size + filed.size === 0) return;
    const index = this.#indexes.get(place.scopeKey) ?? new BoxIndex<Filed>();
    for (const [key, entry] of filed) {
      if (!diff(entry.spec, rows.get(key)?.spec)) continue;
      filed.delete(key);
      index.delete(entry);
      this.version++;
    }
    for (const [key, row] of rows) {
      if (filed.has(key) || !(row.far || isUsable(this.world, row.spec))) continue;
      const near = row.far ? this.placeOf(row.container) : place;
      if (!near) {
        this.#incomplete.add(holder);
        continue;
      }
      const portal = this.build(near, row.spec);
      const face = row.far ? farFace(portal, row.far) : nearFace(portal);
      const entry = { ...cubeAround(face.frame.origin, windowReach(row.spec)), face, spec: row.spec };
      filed.set(key, entry);
      index.add(entry);
      this.version++;
    }
    if (index.size > 0) this.#indexes.set(place.scopeKey, index);
    else this.#indexes.delete(place.scopeKey);
  }
}

/** All the faces that can matter within `margin` of the area, and others besides. */
export function facesNear(placement: PlacementView, scopeKey: string, area: Box, margin: number): readonly Face[] {
  const { faces } = placement.scope(scopeKey);
  return placement.added.hasFaces(scopeKey) ? [...faces, ...placement.added.near(scopeKey, area, margin)] : faces;
}
