import type { Entity } from '../../entity/entity.ts';
import type { Links, PortalLink, PortalRefusal } from '../../schema/portal-link.ts';
import type { Uses } from '../../simulation/parts.ts';
import { type Face, linksThrough, nearFace, passesThrough, type Portal, wayOutOf } from '../../topology/face.ts';
import { consult } from './policy.ts';

type Deps = Uses<'entities' | 'dispatcher' | 'riding' | 'waits'> & { readonly linksOf: (portal: Portal) => Links };

export type Verdict =
  | { readonly link: PortalLink; readonly refusal?: undefined }
  | { readonly link: PortalLink | null; readonly refusal: PortalRefusal };

const unasked = Symbol('no partyOf');

/** While a link closes, occupants may leave and those who were in its band may finish going in. */
const isPassable = (link: PortalLink, face: Face, id: string): boolean =>
  link.state === 'Open' || (link.state === 'Closing' && (face.inward < 0 || link.finishing.includes(id)));

/** The most links that `likelyLinks` gives for an entity that has none of its own. */
const maxGuesses = 8;

/** A pawn that was given no party goes by the link that it is a member of, and otherwise by its identity. */
function partiesOf({ id, traits, player }: Entity, face: Face, links: Links): string[] {
  if (traits.party !== undefined) return [traits.party];
  if (!player) return [];
  const joined = linksThrough(face, links).filter(({ members }) => members.includes(id));
  const passable = joined.filter((link) => isPassable(link, face, id));
  const parties = (passable.length > 0 ? passable : joined.slice(0, 1)).map(({ party }) => party);
  return parties.length === 0 || parties.includes(player.identity) ? [player.identity] : parties;
}

/** Decides who may pass a face, and by which link. */
export class Admission {
  constructor(private readonly deps: Deps) {}

  /** The link of the entity's party, in whatever state. One with no party, or an occupant, takes the only open link. */
  linkFor(entity: Entity, face: Face): Verdict {
    const deps = this.deps;
    const { portal } = face;
    const wayOut = wayOutOf(face);
    if (wayOut) return { link: wayOut };
    const links = deps.linksOf(portal);
    const told = consult(deps, portal, 'partyOf', unasked, deps.dispatcher.selfOf(entity));
    if (told === false) return { link: null, refusal: 'NotAdmitted' };
    // A carrier with no party of its own goes by its riders'.
    const speaker = deps.riding.withRiders(entity).find(({ traits, player }) => traits.party !== undefined || player);
    const parties =
      told === unasked && speaker ? partiesOf(speaker, face, links) : typeof told === 'string' ? [told] : [];
    if (parties.length > 1) return { link: null, refusal: 'AmbiguousParty' };
    const named = parties.length === 1 ? links.get(parties[0]) : undefined;
    if (named && passesThrough(named, face)) return { link: named };
    if (parties.length === 1 && !this.#isOccupant(entity, face)) return { link: null, refusal: 'LinkNotOpen' };
    const open = linksThrough(face, links).filter((link) => isPassable(link, face, entity.id));
    if (open.length === 1) return { link: open[0] };
    return { link: null, refusal: open.length === 0 ? 'LinkNotOpen' : 'AmbiguousParty' };
  }

  /** The open links that the entity may turn out to use, without asking the game. */
  likelyLinks({ id, traits }: Entity, face: Face): PortalLink[] {
    const open = linksThrough(face, this.deps.linksOf(face.portal)).filter(({ state }) => state === 'Open');
    const own = open.filter(({ party, members }) => party === traits.party || members.includes(id));
    return own.length > 0 ? own : open.slice(0, maxGuesses);
  }

  /** The game's say on a leader or a companion. A rider that is refused holds back its whole carrier. */
  isAdmitted(entity: Entity, face: Face, link: PortalLink): boolean {
    return this.deps.riding.withRiders(entity).every((each) => this.#isWelcome(each, face, link));
  }

  #isWelcome(entity: Entity, face: Face, link: PortalLink): boolean {
    const deps = this.deps;
    const self = deps.dispatcher.selfOf(entity);
    if (face.inward < 0) return Boolean(consult(deps, face.portal, 'canLeave', true, self, link));
    const { player, id } = entity;
    const isWarm = !player || (link.members.includes(id) && link.warm[id] >= player.login);
    return Boolean(consult(deps, face.portal, 'canEnter', isWarm, self, link));
  }

  judge(entity: Entity, face: Face): Verdict {
    const deps = this.deps;
    const verdict = this.linkFor(entity, face);
    if (face.portal.spec.observationOnly) return { link: verdict.link, refusal: 'NotAdmitted' };
    if (verdict.refusal) return verdict;
    const { link } = verdict;
    if (!isPassable(link, face, entity.id)) return { link, refusal: 'LinkNotOpen' };
    // News of a link is only as good as the stream that it came in.
    const holder = face.portal.place.key;
    if (holder !== deps.place.key && !deps.ports.isHeard(holder) && !wayOutOf(face))
      return { link, refusal: 'NoDestination' };
    if (entity.traits.pinned || !this.isAdmitted(entity, face, link)) return { link, refusal: 'NotAdmitted' };
    return verdict;
  }

  /** Whether the entity would go in by this link. One in another container is given the benefit of the doubt. */
  mayUse(id: string, portal: Portal, link: PortalLink): boolean {
    const entity = this.deps.entities.byId.get(id);
    return !entity || this.linkFor(entity, nearFace(portal)).link?.party === link.party;
  }

  /** It is in an instance, or came in by this portal, so it may leave whatever has become of its party. */
  #isOccupant({ traits }: Entity, face: Face): boolean {
    return face.inward < 0 && (traits.via === face.portal.address || this.deps.placement.instances.has(face.scopeKey));
  }
}
