import { limits } from '../../base/limits.ts';
import type { Entity } from '../../entity/entity.ts';
import type { PortalLink, PortalRefusal } from '../../schema/portal-link.ts';
import type { Uses } from '../../simulation/parts.ts';
import type { Face } from '../../topology/face.ts';
import type { Admission } from './admission.ts';
import { consult } from './policy.ts';

type Deps = Uses<'entities' | 'dispatcher' | 'riding' | 'waits'> & { readonly admission: Admission };

/** The ids of those who are to cross with the leader: its companions, theirs, and so on. */
export function companionsOf(deps: Deps, leader: Entity, face: Face): string[] {
  const ids = deps.riding.withRiders(leader).map(({ id }) => id);
  const aboard = ids.length;
  for (const id of ids) {
    const member = deps.entities.byId.get(id);
    if (!member) continue;
    const own = member.traits.companions;
    const named =
      member === leader ? consult(deps, face.portal, 'resolveCompanions', own, deps.dispatcher.selfOf(leader)) : own;
    for (const other of Array.isArray(named) ? named : []) {
      if (typeof other === 'string' && !ids.includes(other) && ids.length < aboard + limits.companions) ids.push(other);
    }
  }
  return ids.slice(aboard);
}

/** Why a companion cannot cross with its leader, if it cannot. */
export function companionRefusal(deps: Deps, id: string, face: Face, link: PortalLink): PortalRefusal | undefined {
  const companion = deps.entities.byId.get(id);
  if (!companion) {
    const seen = deps.replicas.find(id);
    return seen && seen.place.scopeKey !== face.scopeKey ? 'OtherScope' : 'NotSimulated';
  }
  if (companion.traits.pinned || companion.seat) return 'Pinned';
  return deps.admission.isAdmitted(companion, face, link) ? undefined : 'NotAdmitted';
}
