import type { Links } from '../schema/portal-link.ts';
import { isStatic } from '../schema/static-shape.ts';
import type { Setting } from '../simulation/parts.ts';
import type { CreateSystems, SystemParts } from '../simulation/system.ts';
import type { Portal } from '../topology/face.ts';
import { Carriers } from './carriers/carriers.ts';
import { Navigation } from './navigation/navigation.ts';
import type { Pathfinder } from './navigation/pathfinder.ts';
import { Physics } from './physics/physics.ts';
import { Statics } from './physics/statics.ts';
import { Admission } from './portals/admission.ts';
import { Crossings } from './portals/crossings.ts';
import type { StartLink } from './portals/live-link.ts';
import { PortalLinks } from './portals/portal-links.ts';
import type { Solids } from './portals/readiness.ts';

/** The one place that knows every system. To add one, build it here and put it in the list. */
export function createSystems(
  setting: Setting,
  parts: SystemParts,
  startLink: StartLink,
  pathfinder: Pathfinder,
): ReturnType<CreateSystems> {
  // Each system's type says which of these it may use.
  const core = { startLink, ...parts, ...setting };
  const riding = new Carriers(core);

  // Portals come before physics, and need only these two answers from it.
  const solids: Solids = {
    blockers: (face) => physics?.blockers(face) ?? [],
    countsOf: (portal) => physics?.countsOf(portal) ?? { proxyCount: 0, proxiesDropped: 0 },
  };
  const linksOf = (portal: Portal): Links => portals.linksOf(portal);
  const admission = new Admission({ riding, linksOf, ...core });
  const crossings = new Crossings({ riding, admission, ...core });
  const portals: PortalLinks = new PortalLinks({ admission, solids, ...core });
  const statics = [...setting.world.kinds.values()].some(isStatic) ? new Statics(core) : undefined;
  const physics: Physics | undefined =
    setting.world.physics && new Physics({ statics, riders: riding.riders, admission, crossings, linksOf, ...core });
  const walking = new Navigation({ statics, pathfinder, ...core });
  return {
    systems: [riding, crossings, portals, walking, ...(statics ? [statics] : []), ...(physics ? [physics] : [])],
    riding,
    portals,
    walking,
    sensing: physics?.sensing,
  };
}
