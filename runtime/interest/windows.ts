import type { ActorKey } from '../base/actor-key.ts';
import { limits } from '../base/limits.ts';
import { cubeAround } from '../math/box.ts';
import { carry, type Frame, type Passage, turnOf } from '../math/frame.ts';
import { distance, type Vec3, zero } from '../math/vector.ts';
import type { ReplicaStore } from '../replication/replica-store.ts';
import type { PortalLink, PortalState } from '../schema/portal-link.ts';
import { facesNear } from '../topology/added-portals.ts';
import type { Opening } from '../topology/face-sweep.ts';
import {
  apertureReach,
  type Face,
  inWindow,
  linksThrough,
  otherFace,
  placesBehind,
  wayOutOf,
  windowReach,
} from '../topology/face.ts';
import type { PlacementView } from '../topology/placement-view.ts';

/** A scope that a client sees through a portal. */
export interface PortalWindow {
  /** The portal's address. */
  readonly portal: string;
  readonly party: string;
  readonly state: PortalState;
  /** Whether the player can expect to be let through. The game's `canEnter` and `canLeave` have the last word. */
  readonly passable: boolean;
  /** Of the scope that is seen. */
  readonly scopeKey: string;
  /** Where that scope's frame lies in the client's own. */
  readonly pose: Frame;
  /** The opening, in the client's own scope. */
  readonly face: Frame;
  /** One looks, and walks, through it along this way of the face's z axis: +1 from the near side, -1 from the far. */
  readonly inward: 1 | -1;
  readonly aperture: { readonly halfWidth: number; readonly halfHeight: number };
}

/** A face of a portal within view of the pawn, whether or not it is open. */
export interface NearbyPortal extends Pick<PortalWindow, 'face' | 'inward' | 'aperture'> {
  readonly id: string;
  readonly address: string;
}

export interface OpenWindow {
  readonly shown: PortalWindow;
  /** The face on the side that is seen. */
  readonly exit: Face;
  /** The viewer's position, carried to that side. */
  readonly eye: Vec3;
}

function mayLook(face: Face, link: PortalLink, pawn: string, position: Vec3): boolean {
  if (link.state === 'Closed') return false;
  const observes = link.observers.includes(pawn);
  // A member holds the window from the start and from any side, so that it is warm by the time it gets there.
  if (observes && link.members.includes(pawn)) return true;
  return (
    link.state !== 'Preparing' &&
    (observes || face.portal.spec.observeAnyone || wayOutOf(face) !== undefined) &&
    inWindow(face, position)
  );
}

function isPassable({ portal, inward }: Face, { state, warm }: PortalLink, pawn: string): boolean {
  return !portal.spec.observationOnly && (inward < 0 ? state !== 'Preparing' : state === 'Open' && pawn in warm);
}

/** A client predicts a second ahead at most, and nobody walks this far in that. */
const shutRangeMetres = 24;

export const shutFaces = (faces: readonly Face[], windows: readonly PortalWindow[], position: Vec3): Opening[] =>
  faces
    .filter(({ frame, portal }) => distance(frame.origin, position) <= shutRangeMetres + apertureReach(portal.spec))
    .filter(({ frame }) => !windows.some(({ passable, face }) => passable && distance(face.origin, frame.origin) === 0))
    .map(({ frame: { origin, rotation }, inward, aperture }) => ({ frame: { origin, rotation }, inward, aperture }));

/** The faces that a pawn is near enough to look through, if their links allow it. */
export const facesInSight = (
  placement: PlacementView,
  replicas: ReplicaStore,
  scopeKey: string,
  position: Vec3,
  margin: number,
): Face[] =>
  facesNear(placement, scopeKey, cubeAround(position, replicas.world.interest.viewRadius), margin).filter(
    ({ frame, portal }) => {
      const range = Math.max(replicas.world.interest.viewRadius, windowReach(portal.spec));
      return distance(frame.origin, position) <= range + margin;
    },
  );

/** In an order that does not change as the pawn moves. */
export function nearbyPortals(faces: readonly Face[], position: Vec3): NearbyPortal[] {
  const byDistance = faces.toSorted((a, b) => distance(a.frame.origin, position) - distance(b.frame.origin, position));
  const nearest = new Set(byDistance.slice(0, limits.portalsPerClient));
  return faces
    .filter((face) => nearest.has(face))
    .map(({ portal: { id, address }, frame: { origin, rotation }, inward, aperture }) => {
      return { id, address, face: { origin, rotation }, inward, aperture };
    });
}

/** The nearest links that the pawn may look through, its own first. The gateway runs no game code for this. */
export function windowsFor(replicas: ReplicaStore, faces: readonly Face[], pawn: string, position: Vec3): OpenWindow[] {
  const found = faces.flatMap((face) => {
    const links = replicas.streams.get(face.portal.place.key)?.linksOf(face.portal.id);
    if (!links?.size && !wayOutOf(face)) return [];
    const away = distance(face.frame.origin, position);
    return linksThrough(face, links ?? new Map())
      .filter((link) => mayLook(face, link, pawn, position))
      .map((link) => ({ face, link, away, anyones: link.observers.includes(pawn) ? 0 : 1 }));
  });
  return found
    .sort((a, b) => a.away - b.away || a.anyones - b.anyones)
    .slice(0, limits.windowsPerClient)
    .map(({ face, link }) => {
      const exit = otherFace(face, link);
      const back: Passage = { from: exit.frame, to: face.frame };
      const shown: PortalWindow = {
        portal: face.portal.address,
        party: link.party,
        state: link.state,
        passable: isPassable(face, link, pawn),
        scopeKey: exit.scopeKey,
        pose: { origin: carry(back, zero), rotation: turnOf(back) },
        face: { origin: face.frame.origin, rotation: face.frame.rotation },
        inward: face.inward,
        aperture: face.portal.spec.aperture,
      };
      return { shown, exit, eye: carry({ from: face.frame, to: exit.frame }, position) };
    });
}

export const streamsBehind = (placement: PlacementView, exit: Face): ActorKey[] =>
  placesBehind(placement, exit).map(({ key }) => key);
