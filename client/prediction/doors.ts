import type { PortalWindow } from '../../runtime/interest/windows.ts';
import type { Crossing } from '../../runtime/portal/link.ts';
import type { Opening } from '../../runtime/portal/sweep.ts';
import { carry, type Frame, turnOf } from '../../runtime/space/frame.ts';
import { identity, multiply, zero } from '../../runtime/space/vector.ts';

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

/** The faces around a pawn that the server has in `scopeKey`, and the ways back through those that are open. */
export const doorsOf = (scopeKey: string, windows: readonly PortalWindow[], shut: readonly Opening[]): Door[] => [
  ...windows
    .filter(({ passable }) => passable)
    .flatMap((window) => [doorOf(window, scopeKey), doorOf(reversed(window, scopeKey), window.scopeKey)]),
  ...shut.map((opening) => ({ ...opening, scopeKey })),
];
