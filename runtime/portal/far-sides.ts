import type { Table } from '../ledger/ledger.ts';
import type { ActorKey } from '../mail/actor-key.ts';
import { type DoorRow, doorKey } from '../placement/doors.ts';
import type { Atlas } from '../space/atlas.ts';
import { diff } from '../state/patch.ts';
import { fixedFarSide, isSameSide, type Portal } from './face.ts';
import { type FarSide, type Links, type PortalLink } from './link.ts';

interface FarSidesPorts {
  readonly container: ActorKey;
  readonly atlas: Atlas;
  /** What `setFixedFarSide` gave, by the portal's id. */
  readonly table: Table<string, FarSide>;
  linksOf(portal: Portal): Links;
  /** To the coordinator, in order. */
  write(door: DoorRow): void;
}

/** Whether the link leads to its party's own instance of the portal's template. */
export const isToInstance = ({ spec }: Portal, { far, party }: PortalLink): boolean =>
  far.scopeKey === `${spec.template}/${party}`;

/** Where a container's portals lead, and the door rows that tell every other container so. */
export class FarSides {
  readonly #ports: FarSidesPorts;

  constructor(ports: FarSidesPorts) {
    this.#ports = ports;
  }

  /** For a portal in any container. */
  fixedOf(portal: Portal): FarSide | undefined {
    const { container, atlas, table } = this.#ports;
    const set =
      portal.place.key === container ? table.get(portal.id) : atlas.doorsOf(portal).find(({ isSet }) => isSet)?.far;
    return set ?? (portal.spec.fixed && fixedFarSide(portal.spec.fixed));
  }

  set(portal: Portal, far: FarSide): void {
    const before = this.fixedOf(portal);
    this.#ports.table.set(portal.id, far);
    // The old row goes first, so that no two are ever marked as set.
    if (before && before.scopeKey !== far.scopeKey) this.publish(portal, before);
    this.publish(portal, far);
  }

  /** Mends rows that another version, or another world's code, has left. An instance keeps its own door. */
  restore(portal: Portal): void {
    const { atlas, table } = this.#ports;
    const stored = atlas.doorsOf(portal).map(({ far }) => far);
    const set = table.get(portal.id);
    for (const far of stored) {
      const isOwn = far.scopeKey.startsWith(`${portal.spec.template}/`);
      if (!isOwn && far.scopeKey !== set?.scopeKey) this.publish(portal, far, true);
    }
    if (set) this.publish(portal, set, true);
  }

  /**
   * Brings the row for this side's scope up to date. A face that the portal no longer leads to stands only while a
   * link through it is live.
   */
  publish(portal: Portal, side: FarSide, isRestoring = false): void {
    const { container, atlas, table } = this.#ports;
    const fixed = this.fixedOf(portal);
    const faces: FarSide[] = [];
    for (const link of this.#ports.linksOf(portal).values()) {
      if (link.far.scopeKey !== side.scopeKey || faces.some((face) => isSameSide(face, link.far))) continue;
      if (link.state !== 'Closed' || isToInstance(portal, link) || (fixed && isSameSide(fixed, link.far)))
        faces.push(link.far);
    }
    const set = table.get(portal.id);
    const isSet = set?.scopeKey === side.scopeKey;
    const far = isSet ? set : (faces[0] ?? side);
    const door: DoorRow = {
      container,
      portal: portal.id,
      far,
      ...(!(faces.length === 1 && isSameSide(faces[0], far)) && { faces }),
      ...(isSet && { isSet }),
    };
    // The rows of a portal that is redirected can change and change back before the atlas hears of either.
    if ((set && !isRestoring) || diff(atlas.doors.get(doorKey(door)), door)) this.#ports.write(door);
  }
}
