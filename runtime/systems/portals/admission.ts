import type { Entity } from '../../entity/entity.ts';
import type { Links, PortalLink, PortalRefusal } from '../../schema/portal-link.ts';
import type { Simulation } from '../../simulation/simulation.ts';
import { type Face, linksThrough, passesThrough } from '../../topology/face.ts';
import { consult } from './policy.ts';

export type Verdict =
  | { readonly link: PortalLink; readonly refusal?: undefined }
  | { readonly link: PortalLink | null; readonly refusal: PortalRefusal };

const unasked = Symbol('no partyOf');

/** While a link closes, occupants may leave and those who were in its band may finish going in. */
const isPassable = (link: PortalLink, face: Face, id: string): boolean =>
  link.state === 'Open' || (link.state === 'Closing' && (face.inward < 0 || link.finishing.includes(id)));

/** A pawn that was given no party goes by the link that it is a member of, and otherwise by its identity. */
function partiesOf({ id, traits, player }: Entity, face: Face, links: Links): string[] {
  if (traits.party !== undefined) return [traits.party];
  if (!player) return [];
  const joined = linksThrough(face, links).filter(({ members }) => members.includes(id));
  const passable = joined.filter((link) => isPassable(link, face, id));
  const parties = (passable.length > 0 ? passable : joined.slice(0, 1)).map(({ party }) => party);
  return parties.length === 0 || parties.includes(player.identity) ? [player.identity] : parties;
}

/** It is in an instance, or came in by this portal, so it may leave whatever has become of its party. */
const isOccupant = (sim: Simulation, { traits }: Entity, face: Face): boolean =>
  face.inward < 0 && (traits.via === face.portal.address || sim.ports.placement.instances.has(face.scopeKey));

/** The link of the entity's party, in whatever state. One with no party, or an occupant, takes the only open link. */
export function linkFor(sim: Simulation, entity: Entity, face: Face): Verdict {
  const { portal } = face;
  const links = sim.portals.linksOf(portal);
  const told = consult(sim, portal, 'partyOf', unasked, sim.selfOf(entity));
  if (told === false) return { link: null, refusal: 'NotAdmitted' };
  // A carrier with no party of its own goes by its riders'.
  const speaker = sim.carriers.withRiders(entity).find(({ traits, player }) => traits.party !== undefined || player);
  const parties =
    told === unasked && speaker ? partiesOf(speaker, face, links) : typeof told === 'string' ? [told] : [];
  if (parties.length > 1) return { link: null, refusal: 'AmbiguousParty' };
  const named = parties.length === 1 ? links.get(parties[0]) : undefined;
  if (named && passesThrough(named, face)) return { link: named };
  if (parties.length === 1 && !isOccupant(sim, entity, face)) return { link: null, refusal: 'LinkNotOpen' };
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
