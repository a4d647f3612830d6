import { SeamlineError } from '../../base/error.ts';
import { limits } from '../../base/limits.ts';
import { freeze } from '../../base/value.ts';
import type { PortalLink } from '../../schema/portal-link.ts';
import { portalHooksOf } from '../../schema/runtime-portals.ts';
import type { Uses } from '../../simulation/parts.ts';
import type { Portal } from '../../topology/face.ts';
import { consult } from './policy.ts';

const without = (list: readonly string[], id: string): string[] => list.filter((other) => other !== id);

function checked(link: PortalLink): PortalLink {
  if (Math.max(link.members.length, link.observers.length) <= limits.membersPerLink) return link;
  throw new SeamlineError('LimitReached', `A link may have ${limits.membersPerLink} members, and as many observers.`);
}

export const withObserver = (link: PortalLink, pawn: string): PortalLink =>
  checked({ ...link, observers: [...link.observers, pawn] });

export function withoutObserver(link: PortalLink, pawn: string): PortalLink {
  return { ...link, observers: without(link.observers, pawn), undecided: without(link.undecided, pawn) };
}

export function withoutMember(link: PortalLink, pawn: string): PortalLink {
  const { [pawn]: _, ...warm } = link.warm;
  return { ...withoutObserver(link, pawn), members: without(link.members, pawn), warm };
}

/** Works out a link's members, and which of them may look through it. */
export class Membership {
  constructor(private readonly deps: Uses<'entities' | 'dispatcher' | 'proximity' | 'waits'>) {}

  withMembers(portal: Portal, link: PortalLink, pawns: readonly string[]): PortalLink {
    const added = [...new Set(pawns)].filter((pawn) => !link.members.includes(pawn));
    const joined = freeze({ ...link, members: [...link.members, ...added] });
    return checked(this.#withObservers(portal, joined, added));
  }

  /** Asks again about the undecided who have come. */
  withArrivals(portal: Portal, link: PortalLink): PortalLink {
    if (link.undecided.length === 0 || link.observers.length >= limits.membersPerLink) return link;
    const arrived = link.undecided.filter((pawn) => this.deps.entities.byId.has(pawn));
    return this.#withObservers(portal, link, arrived.slice(0, limits.membersPerLink - link.observers.length));
  }

  /** Asks `canObserve` about these members. One whom it refuses while they are elsewhere is asked about again here. */
  #withObservers(portal: Portal, link: PortalLink, pawns: readonly string[]): PortalLink {
    const answers = pawns.map((pawn) => this.#mayObserve(portal, pawn, link));
    const allowed = pawns.filter((_, index) => answers[index]);
    const open = pawns.filter((_, index) => answers[index] === undefined);
    const undecided = [...link.undecided.filter((pawn) => !pawns.includes(pawn)), ...open];
    return { ...link, observers: [...new Set([...link.observers, ...allowed])], undecided };
  }

  /** Nothing, if that is not decided yet. */
  #mayObserve(portal: Portal, pawn: string, link: PortalLink): boolean | undefined {
    const deps = this.deps;
    if (!portalHooksOf(deps.game, portal.id)?.canObserve) return true;
    const entity = deps.entities.byId.get(pawn);
    const member = { entity: entity && deps.dispatcher.selfOf(entity), seen: deps.proximity.see(pawn) };
    deps.waits.missing = undefined;
    if (consult(deps, portal, 'canObserve', true, pawn, link, member)) return true;
    return entity && deps.waits.missing === undefined ? false : undefined;
  }
}
