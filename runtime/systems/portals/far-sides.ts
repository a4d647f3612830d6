import type { ActorKey } from '../../base/actor-key.ts';
import { diff } from '../../base/patch.ts';
import type { Table } from '../../durable/ledger.ts';
import type { WorldModel } from '../../schema/model.ts';
import type { FarSide, Links, PortalLink } from '../../schema/portal-link.ts';
import { doorKey, type DoorRow } from '../../topology/doors.ts';
import { fixedFarSide, isSameSide, type Portal } from '../../topology/face.ts';
import type { PlacementView } from '../../topology/placement-view.ts';
import { sharedSheet, sheetFor } from '../../topology/rows.ts';
import type { Additions } from './additions.ts';

interface FarSidesPorts {
  readonly world: WorldModel;
  readonly container: ActorKey;
  readonly additions: Additions;
  readonly placement: PlacementView;
  /** What `setFixedFarSide` gave, by the portal's id. */
  readonly table: Table<string, FarSide>;
  linksOf(portal: Portal): Links;
  /** To the coordinator, in order. */
  write(door: DoorRow): void;
}

/** Whether the link leads to its party's own instance of the portal's template. */
export const isToInstance = ({ spec }: Portal, { far, party }: PortalLink): boolean =>
  far.scopeKey === `${spec.template}/${party}`;

/** Whether the far face is kept by the container that is there, and not in a door row that every host would hold. */
export const usesExits = (world: WorldModel, { added }: Portal, { scopeKey }: FarSide): boolean =>
  added !== undefined && sheetFor(world, scopeKey) === sharedSheet;

/** Where a container's portals lead, and the door rows that tell every other container so. */
export class FarSides {
  constructor(private readonly ports: FarSidesPorts) {}

  /** For a portal in any container. */
  fixedOf(portal: Portal): FarSide | undefined {
    const { container, placement, table } = this.ports;
    const authored = (): FarSide | undefined =>
      portal.place.key === container ? table.get(portal.id) : placement.doorsOf(portal).find(({ isSet }) => isSet)?.far;
    const set = portal.added ? portal.added.redirected() : authored();
    return set ?? (portal.spec.fixed && fixedFarSide(portal.spec.fixed));
  }

  set(portal: Portal, far: FarSide): void {
    const before = this.fixedOf(portal);
    if (portal.added) this.ports.additions.redirect(portal.id, far);
    else this.ports.table.set(portal.id, far);
    // The old row goes first, so that no two are ever marked as set.
    if (before && (portal.added || before.scopeKey !== far.scopeKey)) this.publish(portal, before);
    this.publish(portal, far);
  }

  /** Mends rows that another version, or another world's code, has left. An instance keeps its own door. */
  restore(portal: Portal): void {
    const { placement, table } = this.ports;
    const stored = placement.doorsOf(portal).map(({ far }) => far);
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
    const { container, placement, table } = this.ports;
    const fixed = this.fixedOf(portal);
    const faces: FarSide[] = [];
    for (const link of this.ports.linksOf(portal).values()) {
      if (link.far.scopeKey !== side.scopeKey || faces.some((face) => isSameSide(face, link.far))) continue;
      if (link.state !== 'Closed' || isToInstance(portal, link) || (fixed && isSameSide(fixed, link.far)))
        faces.push(link.far);
    }
    if (usesExits(this.ports.world, portal, side))
      return this.ports.additions.tellOfExit(
        portal,
        side,
        faces.some((face) => isSameSide(face, side)),
      );
    const set = portal.added ? undefined : table.get(portal.id);
    const isSet = set?.scopeKey === side.scopeKey;
    const far = isSet ? set : (faces[0] ?? side);
    const door: DoorRow = {
      container,
      portal: portal.id,
      far,
      ...(!(faces.length === 1 && isSameSide(faces[0], far)) && { faces }),
      ...(isSet && { isSet }),
      ...(portal.added && { spec: portal.spec }),
    };
    // The rows of a portal that is redirected can change and change back before the placement view hears of either.
    // So can those of one that is removed and added again.
    if (portal.added || (set && !isRestoring) || diff(placement.doors.get(doorKey(door)), door)) this.ports.write(door);
  }
}
