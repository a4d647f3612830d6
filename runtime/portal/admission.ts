import type { Simulation } from '../container/simulation.ts';
import type { Entity } from '../entity/entity.ts';
import { type Face, linksThrough } from './face.ts';
import type { PortalLink, PortalRefusal } from './link.ts';
import { consult } from './policy.ts';

export type Verdict =
  | { readonly link: PortalLink; readonly refusal?: undefined }
  | { readonly link: PortalLink | null; readonly refusal: PortalRefusal };

/** While a link closes, occupants may leave and those who were in its band may finish going in. */
const isPassable = (link: PortalLink, face: Face, id: string): boolean =>
  link.state === 'Open' || (link.state === 'Closing' && (face.inward < 0 || link.finishing.includes(id)));

/** The entity's party's link, in whatever state; failing that, the face's only open one. */
export function linkFor(sim: Simulation, entity: Entity, face: Face): Verdict {
  const { portal } = face;
  // A carrier with no party of its own goes by its riders'.
  const parties = sim.carriers.withRiders(entity).map(({ traits, player }) => traits.party ?? player?.identity);
  const own = parties.find((each) => each !== undefined) ?? null;
  const party = consult(sim, portal, 'partyOf', own, sim.selfOf(entity));
  if (party === false) return { link: null, refusal: 'NotAdmitted' };
  const links = sim.portals.linksOf(portal);
  const named = typeof party === 'string' ? links.get(party) : undefined;
  if (named && (face.inward > 0 || named.far.scopeKey === face.scopeKey)) return { link: named };
  const open = linksThrough(face, links).filter((link) => isPassable(link, face, entity.id));
  if (open.length === 1) return { link: open[0] };
  return { link: null, refusal: open.length === 0 ? 'LinkNotOpen' : 'AmbiguousParty' };
}

/** The game's say on a leader or a companion. A rider that is refused holds back its whole carrier. */
export const isAdmitted = (sim: Simulation, entity: Entity, face: Face, link: PortalLink): boolean =>
  sim.carriers.withRiders(entity).every((each) => isWelcome(sim, each, face, link));

function isWelcome(sim: Simulation, entity: Entity, face: Face, link: PortalLink): boolean {
  const self = sim.selfOf(entity);
  if (face.inward < 0) return Boolean(consult(sim, face.portal, 'canLeave', true, self, link));
  const { player, id } = entity;
  const isWarm = !player || (link.members.includes(id) && link.warm[id] >= player.login);
  return Boolean(consult(sim, face.portal, 'canEnter', isWarm, self, link));
}

export function judge(sim: Simulation, entity: Entity, face: Face): Verdict {
  const verdict = linkFor(sim, entity, face);
  if (face.portal.spec.observationOnly) return { link: verdict.link, refusal: 'NotAdmitted' };
  if (verdict.refusal) return verdict;
  const { link } = verdict;
  if (!isPassable(link, face, entity.id)) return { link, refusal: 'LinkNotOpen' };
  // News of a link is only as good as the stream that it came in.
  const keeper = face.portal.place.key;
  if (keeper !== sim.place.key && !sim.ports.isHeard(keeper)) return { link, refusal: 'NoDestination' };
  if (entity.traits.pinned || !isAdmitted(sim, entity, face, link)) return { link, refusal: 'NotAdmitted' };
  return verdict;
}
