import { zero } from '../../runtime/math/vector.ts';
import { isLive, type PortalLink } from '../../runtime/schema/portal-link.ts';
import type { Assembly } from '../../runtime/simulation/assemble.ts';
import type { Portal } from '../../runtime/topology/face.ts';
import type { PlacementView } from '../../runtime/topology/placement-view.ts';
import type { MapEntity, MapPortal, ScopeMap } from './protocol.ts';

const maxMappedEntities = 2000;

const maxLinkErrors = 5;

const round = (metres: number): number => Math.round(metres * 100) / 100;

const mapPortal = ({ address, near, spec }: Portal, links: readonly PortalLink[]): MapPortal => ({
  address,
  position: near.origin,
  rotation: near.rotation,
  halfWidth: spec.aperture.halfWidth,
  links: links.filter(isLive).map(({ party, state, wait }) => ({ party, state, wait })),
});

/** One host's share of the map. It only reads, so looking keeps nothing loaded and starts no stream. */
export function mapHost(sims: readonly Assembly[], scopeKey: string): ScopeMap {
  const inScope = sims.filter(({ place }) => place.scopeKey === scopeKey && place.shape !== 'shard');
  const total = inScope.reduce((sum, sim) => sum + sim.entities.byId.size, 0);
  const entities: MapEntity[] = [];
  // Over the limit, every container is thinned alike.
  const share = Math.min(1, maxMappedEntities / total);
  let seen = 0;
  for (const sim of inScope) {
    for (const entity of sim.entities.byId.values()) {
      if (entities.length >= Math.min(maxMappedEntities, ++seen * share)) continue;
      const [x, , z] = sim.positionOf(entity);
      const [velocityX, , velocityZ] = sim.land.isFrozen ? zero : entity.velocity;
      entities.push([entity.id, round(x), round(z), round(velocityX), round(velocityZ)]);
    }
  }
  return {
    containers: sims.map(({ place, entities: table, players, router, land, portals }) => ({
      id: place.name,
      entities: table.byId.size,
      players: players.count,
      deadLetters: router.deadLetters.length,
      frozen: land.isFrozen,
      linkErrors: portals.all
        .filter((link) => link.error !== null && isLive(link))
        .slice(0, maxLinkErrors)
        .map(({ address, party, error }) => ({ address, party, error })),
    })),
    entities,
    omitted: total - entities.length,
    portals: inScope.flatMap(({ place, placement, portals }) =>
      placement.added.portalsOf(place).map((portal) => mapPortal(portal, [...portals.linksOf(portal).values()])),
    ),
  };
}

/** Adds the portals of the containers that no host is running. */
export function joinMaps(placement: PlacementView, scopeKey: string, shares: readonly ScopeMap[]): ScopeMap {
  const unloaded = placement.placesIn(scopeKey).flatMap(({ portals }) => portals.map((one) => mapPortal(one, [])));
  const portals = [...unloaded, ...shares.flatMap((share) => share.portals)];
  return {
    containers: shares.flatMap((share) => share.containers),
    entities: shares.flatMap((share) => share.entities),
    omitted: shares.reduce((sum, share) => sum + share.omitted, 0),
    portals: [...new Map(portals.map((portal) => [portal.address, portal])).values()],
  };
}
