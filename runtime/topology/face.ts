import { address } from '../base/address.ts';
import type { Frame } from '../math/frame.ts';
import { identity, normalise, type Quat, type Vec3, vectorOf, zero } from '../math/vector.ts';
import type { PortalModel } from '../schema/model.ts';
import { approachDistance, bandDepth, originResolution } from '../schema/portal-constants.ts';
import type { FarSide, Links, PortalLink } from '../schema/portal-link.ts';
import type { FixedFarSide } from '../schema/spec.ts';
import { depthPoint, isAbreast, type Opening } from './face-sweep.ts';
import type { Place } from './place.ts';
import type { PlacementView } from './placement-view.ts';

export interface Portal {
  readonly id: string;
  readonly address: string;
  readonly place: Place;
  readonly spec: PortalModel;
  /** In its scope's frame. */
  readonly near: Frame;
  /** Only for one that was added at run time. These go by the host's latest news of its container. */
  readonly added?: { isGone(): boolean; redirected(): FarSide | undefined };
}

/** One side of a portal, in the scope that it stands in. */
export interface Face extends Opening {
  readonly portal: Portal;
  readonly scopeKey: string;
}

/** The lists of a link that has no members. */
export const nobody = { members: [], observers: [], undecided: [], warm: {}, finishing: [] };

const roundTo = (value: number, step: number): number => Math.round(value / step) / Math.round(1 / step) + 0;

export function placePortal(place: Place, spec: PortalModel): Portal {
  const origin = vectorOf((axis) => roundTo(place.center[axis] + spec.position[axis], originResolution));
  const rotation = normalise(spec.rotation).map((part) => roundTo(part, 1e-6));
  return {
    id: spec.id,
    address: address('portal', place.id, spec.id),
    place,
    spec,
    near: { origin, rotation: normalise(rotation as unknown as Quat) },
  };
}

function faceOf(portal: Portal, scopeKey: string, frame: Frame, inward: Face['inward']): Face {
  return { portal, scopeKey, frame, aperture: portal.spec.aperture, inward };
}

export const nearFace = (portal: Portal): Face => faceOf(portal, portal.place.scopeKey, portal.near, 1);
export const farFace = (portal: Portal, far: FarSide): Face => faceOf(portal, far.scopeKey, far, -1);

/** The face that one comes out of, going through `face` by `link`. */
export const otherFace = (face: Face, link: PortalLink): Face =>
  face.inward > 0 ? farFace(face.portal, link.far) : nearFace(face.portal);

export const fixedFarSide = ({ scope, origin, rotation }: Required<FixedFarSide>): FarSide => ({
  scopeKey: scope,
  origin,
  rotation: normalise(rotation),
});

/** An instance's origin is its door. One that does not turn with the face has the near scope's axes. */
export const farSideOf = ({ spec, near }: Portal, party: string): FarSide =>
  spec.fixed
    ? fixedFarSide(spec.fixed)
    : { scopeKey: `${spec.template}/${party}`, origin: zero, rotation: spec.turnWithFace ? identity : near.rotation };

export const isSameSide = (a: FarSide, b: FarSide): boolean => a.scopeKey === b.scopeKey && isSameFrame(a, b);

/** Links that were opened before and after `setFixedFarSide` have different far faces, even in one scope. */
export const passesThrough = ({ far }: PortalLink, face: Face): boolean =>
  face.inward > 0 || (far.scopeKey === face.scopeKey && isSameFrame(far, face.frame));

const isSameFrame = (a: Frame, b: Frame): boolean =>
  a.origin.every((part, index) => part === b.origin[index]) &&
  a.rotation.every((part, index) => part === b.rotation[index]);

/** A far face that has outlived its portal leads out for good, by a link that is always closing and so admits nobody. */
export function wayOutOf({ portal, inward, scopeKey, frame }: Face): PortalLink | undefined {
  if (inward > 0 || !portal.added?.isGone()) return undefined;
  const party = scopeKey.slice(scopeKey.indexOf('/') + 1);
  const far = { scopeKey, origin: frame.origin, rotation: frame.rotation };
  const still = { wait: null, progress: 1, error: null };
  return { portal: portal.id, address: portal.address, party, state: 'Closing', far, ...still, ...nobody };
}

/** Those of a portal's links that pass through this face. An instance's own face has one. */
export function linksThrough(face: Face, links: Links): PortalLink[] {
  if (face.inward > 0) return [...links.values()];
  const wayOut = wayOutOf(face);
  if (wayOut) return [wayOut];
  const { template } = face.portal.spec;
  const own = template === undefined ? undefined : links.get(face.scopeKey.slice(template.length + 1));
  if (own && passesThrough(own, face)) return [own];
  return [...links.values()].filter((link) => passesThrough(link, face));
}

function isWithin(face: Face, point: Vec3, margin: number, before: number, past: number): boolean {
  const local = depthPoint(face, point);
  return local[2] >= -before && local[2] <= past && isAbreast(face, local, margin);
}

export const inBand = (face: Face, point: Vec3): boolean =>
  isWithin(face, point, face.portal.spec.bandMargin, bandDepth, bandDepth);

/** A window runs a little past its face too, where companions and fast movers come out. */
export const inWindow = (face: Face, point: Vec3): boolean =>
  isWithin(face, point, face.portal.spec.windowMargin, face.portal.spec.windowDepth, approachDistance);

/** The radius about the face's origin of the aperture grown by `margin` and `depth`. */
export const apertureReach = ({ aperture }: PortalModel, margin = 0, depth = 0): number =>
  Math.hypot(aperture.halfWidth + margin, aperture.halfHeight + margin, depth);

export const windowReach = (spec: PortalModel): number =>
  apertureReach(spec, spec.windowMargin, Math.max(spec.windowDepth, approachDistance));

/** The containers that must run for someone to come out of this face, or look out of it. */
export const placesBehind = (placement: PlacementView, face: Face): Place[] =>
  face.inward < 0 && placement.instances.has(face.scopeKey) && !placement.landIn(face.scopeKey)
    ? placement.splits.withPieces(placement.scope(face.scopeKey).boxes.all, () => true)
    : placement.around(face.scopeKey, face.frame.origin, windowReach(face.portal.spec));
