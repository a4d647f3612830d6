import { limits } from '../../base/limits.ts';
import type { Entity } from '../../entity/entity.ts';
import type { PortalLink, PortalRefusal } from '../../schema/portal-link.ts';
import type { Simulation } from '../../simulation/simulation.ts';
import type { Face } from '../../topology/face.ts';
import { isAdmitted } from './admission.ts';
import { consult } from './policy.ts';

/** The ids of those who are to cross with the leader: its companions, theirs, and so on. */
export function companionsOf(sim: Simulation, leader: Entity, face: Face): string[] {
  const ids = sim.carriers.withRiders(leader).map(({ id }) => id);
  const aboard = ids.length;
  for (const id of ids) {
    const member = sim.entities.byId.get(id);
    if (!member) continue;
    const own = member.traits.companions;
    const named = member === leader ? consult(sim, face.portal, 'resolveCompanions', own, sim.selfOf(leader)) : own;
    for (const other of Array.isArray(named) ? named : []) {
      if (typeof other === 'string' && !ids.includes(other) && ids.length < aboard + limits.companions) ids.push(other);
    }
  }
  return ids.slice(aboard);
}

/** Why a companion cannot cross with its leader, if it cannot. */
export function companionRefusal(sim: Simulation, id: string, face: Face, link: PortalLink): PortalRefusal | undefined {
  const companion = sim.entities.byId.get(id);
  if (!companion) {
    const seen = sim.ports.replicas.find(id);
    return seen && seen.place.scopeKey !== face.scopeKey ? 'OtherScope' : 'NotSimulated';
  }
  if (companion.traits.pinned || companion.seat) return 'Pinned';
  return isAdmitted(sim, companion, face, link) ? undefined : 'NotAdmitted';
}
