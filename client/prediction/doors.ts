import type { PortalWindow } from '../../runtime/interest/windows.ts';
import { carry, type Frame, turnOf } from '../../runtime/math/frame.ts';
import { distance, identity, multiply, zero } from '../../runtime/math/vector.ts';
import type { Crossing } from '../../runtime/schema/portal-link.ts';
import type { Opening } from '../../runtime/topology/face-sweep.ts';

/** A face that a predicted pawn may meet. One with no crossing is shut. */
export interface Door extends Opening {
  readonly scopeKey: string;
  readonly crossing?: Crossing;
}

const origin: Frame = { origin: zero, rotation: identity };

/** The window that looks back through this one, for a client that has just gone through from `scopeKey`. */
export function reversed(window: PortalWindow, scopeKey: string): PortalWindow {
  const across = { from: window.pose, to: origin };
  return {
    ...window,
    scopeKey,
    pose: { origin: carry(across, zero), rotation: turnOf(across) },
    face: { origin: carry(across, window.face.origin), rotation: multiply(turnOf(across), window.face.rotation) },
    inward: window.inward > 0 ? -1 : 1,
  };
}

function doorOf(window: PortalWindow, from: string): Door {
  const { portal, party, scopeKey: to, face, inward, aperture } = window;
  const passage = { from: face, to: reversed(window, from).face };
  return { scopeKey: from, frame: face, inward, aperture, crossing: { portal, party, from, to, passage } };
}

/** Only the server knows which way a pawn goes at a face that could take it two ways, so that is predicted as shut. */
function doorsThrough(window: PortalWindow, passable: readonly PortalWindow[], scopeKey: string): Door[] {
  const door = doorOf(window, scopeKey);
  const isFork = passable.some(
    ({ face, inward, pose, scopeKey: to }) =>
      inward === window.inward &&
      distance(face.origin, window.face.origin) === 0 &&
      (to !== window.scopeKey || distance(pose.origin, window.pose.origin) > 0),
  );
  return [isFork ? { ...door, crossing: undefined } : door, doorOf(reversed(window, scopeKey), window.scopeKey)];
}

/** The faces around a pawn that the server has in `scopeKey`, and the ways back through those that are open. */
export const doorsOf = (scopeKey: string, windows: readonly PortalWindow[], shut: readonly Opening[]): Door[] => [
  ...windows.filter(({ passable }) => passable).flatMap((window, _, all) => doorsThrough(window, all, scopeKey)),
  ...shut.map((opening) => ({ ...opening, scopeKey })),
];
