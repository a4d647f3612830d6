import { diff } from '../../base/patch.ts';
import type { FarSide, PortalLink, PortalWait, Readiness } from '../../schema/portal-link.ts';
import type { Setting } from '../../simulation/parts.ts';
import { exitKey } from '../../topology/added-portals.ts';
import { doorKey, facesOf } from '../../topology/doors.ts';
import { type Face, farFace, isSameSide, nearFace, type Portal } from '../../topology/face.ts';
import type { Place } from '../../topology/place.ts';
import { usesExits } from './far-sides.ts';

export interface ProxyCounts {
  readonly proxyCount: number;
  /** Bodies that came into the band when there was no room for their proxies. */
  readonly proxiesDropped: number;
}

/** What portals ask of physics. */
export interface Solids {
  /** The ids of the static pieces that stand in the band's depth behind a face. */
  blockers(face: Face): string[];
  countsOf(portal: Portal): ProxyCounts;
}

const stages: readonly PortalWait[] = [
  'FarScopeActivating',
  'FarWorkerHandshake',
  'FarWorkerContent',
  'FarEntitiesRestoring',
  'ClientWarming',
];

export const ready: Readiness = { wait: null, progress: 1, error: null };

export const waitingFor = (wait: PortalWait, error: string | null = null, share = 0): Readiness => ({
  wait,
  progress: (Math.max(0, stages.indexOf(wait)) + share) / stages.length,
  error,
});

/** A body that straddles a face needs the band's depth behind it to be clear, on both sides. */
export function blockersOf(solids: Solids, portal: Portal, links: readonly PortalLink[]): string[] {
  const faces = [nearFace(portal), ...links.map(({ far }) => farFace(portal, far))];
  return [...new Set(faces.flatMap((face) => solids.blockers(face)))];
}

/** A portal activates its own template's instances, but never one that it has as a fixed far side. */
export function isRetired(deps: Setting, link: PortalLink, isFixed: boolean, places: readonly Place[]): boolean {
  const { placement } = deps;
  const { scopeKey } = link.far;
  if (placement.isDiscarded(scopeKey)) return true;
  if (!isFixed || !placement.knows(scopeKey)) return false;
  return (
    places.length === 0 ||
    (placement.instances.has(scopeKey) &&
      places.every(({ key }) => placement.knowsKey(key) && !placement.leases.get(key)?.host))
  );
}

function placeReadiness(deps: Setting, { key }: Place): Readiness {
  const { placement, replicas } = deps;
  if (key === deps.place.key || deps.ports.isHeard(key)) return ready;
  const lease = placement.leases.get(key);
  if (!lease?.host) return waitingFor('FarScopeActivating', lease?.quarantine?.reason);
  const preparing = replicas.streams.get(key)?.preparing;
  if (!preparing) return waitingFor('FarWorkerHandshake');
  return waitingFor(preparing.step === 'content' ? 'FarWorkerContent' : 'FarEntitiesRestoring', preparing.error);
}

/** What a far side that is not retired still lacks, by its least advanced container. */
export function farReadiness(deps: Setting, portal: Portal, link: PortalLink, places: readonly Place[]): Readiness {
  const isHeld = usesExits(deps.world, portal, link.far);
  if (places.length === 0 || !(isHeld || hasDoor(deps, portal, link.far))) return waitingFor('FarScopeActivating');
  let least = ready;
  // A whole takes in those who cross while one of its pieces cannot.
  for (const place of places.filter(({ path }) => !path)) {
    const readiness = placeReadiness(deps, place);
    if (readiness.progress < least.progress || (readiness.error && !least.error)) least = readiness;
  }
  return isHeld && !least.wait && !hasExit(deps, portal, link.far, places) ? waitingFor('FarScopeActivating') : least;
}

/** A portal that was added again with other fields has the old one's row at first. */
function hasDoor({ placement }: Setting, portal: Portal, far: FarSide): boolean {
  const door = placement.doors.get(doorKey({ container: portal.place.key, portal: portal.id, far }));
  if (!door || diff(door.spec, portal.added && portal.spec)) return false;
  return facesOf(door).some((face) => isSameSide(face, far));
}

function hasExit({ placement }: Setting, { place, id, spec }: Portal, far: FarSide, places: readonly Place[]): boolean {
  const row = exitKey(place.key, id, far);
  return places.some(({ key }) => !diff(placement.added.rowsOf(key)?.get(row)?.spec, spec));
}
