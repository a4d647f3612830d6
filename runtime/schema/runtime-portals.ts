import type { GameModel, PortalHooks, PortalModel, WorldModel } from './model.ts';

/** A run-time portal's id is one of the world's `runtimePortals`, alone or followed by ":" and any text. */
const nameOf = (id: string): string => id.split(':', 1)[0];

export const isRuntimePortalId = (world: WorldModel, id: string): boolean => world.runtimePortals.has(nameOf(id));

/** The game's code may have changed since the portal was stored. */
export const isUsable = (world: WorldModel, { id, template }: PortalModel): boolean =>
  isRuntimePortalId(world, id) && (template === undefined || world.templates.has(template));

export const portalHooksOf = ({ world, portals }: GameModel, id: string): PortalHooks | undefined =>
  portals.get(id) ?? (isRuntimePortalId(world, id) ? portals.get(nameOf(id)) : undefined);
