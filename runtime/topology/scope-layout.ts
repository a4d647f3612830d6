import type { ActorKey } from '../base/actor-key.ts';
import { BoxIndex } from '../math/box-index.ts';
import type { Lattice } from '../schema/land.ts';
import { type DoorRow, facesOf } from './doors.ts';
import { type Face, farFace, nearFace, type Portal } from './face.ts';
import type { Place } from './place.ts';

/** One scope's space. A change to the scope makes a new one, so holders can compare by identity. */
export interface ScopeMap {
  /** Those that are listed, and so not its cells. The index is changed in place. */
  readonly boxes: BoxIndex<Place>;
  readonly faces: readonly Face[];
}

/** The listed containers of one scope, and the doors that lead into it, as a host knows them. */
export class ScopeLayout {
  readonly places = new Map<ActorKey, Place>();
  readonly doors = new Map<string, DoorRow>();
  readonly boxes = new BoxIndex<Place>();
  /** Its endless land, and the key of the row that lists it. */
  land: (Lattice & { readonly key: ActorKey }) | undefined;
  #faces: readonly Face[] | undefined;
  #map: ScopeMap | undefined;

  /** `isShared` says that its rows are in the sheet that every host holds. */
  constructor(
    readonly layer: number,
    readonly isShared: boolean,
    private readonly portalOf: (door: DoorRow) => Portal | undefined,
  ) {}

  get map(): ScopeMap {
    return (this.#map ??= { boxes: this.boxes, faces: (this.#faces ??= this.#findFaces()) });
  }

  /** `cells` is given for the row that stands for endless land. */
  add(place: Place, cells: Lattice | undefined): void {
    this.places.set(place.key, place);
    if (place.shape === 'box' && !place.removed) this.boxes.add(place);
    if (cells && !place.removed) this.land = { ...cells, key: place.key };
    if (place.portals.length > 0) this.invalidateFaces();
  }

  remove(place: Place): void {
    this.places.delete(place.key);
    this.boxes.delete(place);
    if (this.land?.key === place.key) this.land = undefined;
    if (place.portals.length > 0) this.invalidateFaces();
  }

  /** The next map finds its faces afresh. */
  invalidateFaces(): void {
    this.#faces = undefined;
  }

  invalidateMap(): void {
    this.#map = undefined;
  }

  #findFaces(): Face[] {
    const farFaces = [...this.doors.values()].flatMap((door) => {
      const portal = this.portalOf(door);
      return portal ? facesOf(door).map((far) => farFace(portal, far)) : [];
    });
    return [...this.boxes.all.flatMap((place) => place.portals.map(nearFace)), ...farFaces];
  }
}
