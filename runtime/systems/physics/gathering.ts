import type { Entity } from '../../entity/entity.ts';
import { distance } from '../../math/vector.ts';
import { approachDistance } from '../../schema/portal-constants.ts';
import type { Uses } from '../../simulation/parts.ts';
import type { Claim } from '../../simulation/system.ts';
import type { Place } from '../../topology/place.ts';
import type { Auras } from './auras.ts';
import { advanced, type Aura, type Figure, FigureIndex, isDynamic, mayMeet, type OwnFigure } from './figure.ts';
import type { OwnFigures } from './own-figures.ts';
import type { Ghost, Surroundings } from './surroundings.ts';

export type GatheringDeps = Uses<'entities' | 'publisher'>;

/** A pile of more dynamic bodies than this is not gathered into one container. */
export const maxGathered = 512;
/** How long a pile is taken to be too large, before it is counted again. */
const recountSeconds = 1;
/** How long a body that is held outside its container stays, before it is asked again whether it has parted. */
const holdSeconds = 0.25;

type Member = OwnFigure | Ghost;

const isOwn = (member: Member): member is OwnFigure => 'entity' in member;

/** By where the ghost is thought to be, or where it last was for sure: it may have been stopped there since. */
export const mayMeetGhost = (figure: Figure, ghost: Ghost, aura: Aura): boolean =>
  mayMeet(figure, ghost, aura) || (ghost.age !== 0 && mayMeet(figure, advanced(ghost, -ghost.age), aura));

/** An own body and a ghost that may touch in the next step, and all the own bodies of their pile. */
export interface Meeting {
  readonly entity: Entity;
  readonly ghost: Ghost;
  readonly pile: readonly Entity[];
}

/**
 * Aura Projection (Brown, Ushaw and Morgan, 2019). Dynamic bodies that may meet, directly or through each other, are a
 * pile, and go to one container: of those that have part of it, the first in an order that all of them know. So two
 * never swap. The pile stays there until none of it is in that container's box, and then leaves whole.
 */
export class Gathering {
  /** The meetings in piles that are not in one container yet. */
  meetings: Meeting[] = [];
  /** The ids of ghosts that may meet a body here, and cannot be gathered with it. */
  readonly obstacles = new Set<string>();
  /** Own bodies that must go to another container in this tick. */
  readonly leavers: Entity[] = [];
  readonly #claims = new Map<Entity, Claim>();
  /** The bodies in piles that are too large, each with the time at which its pile is counted again. */
  readonly #crowded = new Map<Entity, number>();
  /** The bodies that are kept outside the box, each with the time at which it is next asked whether it has parted. */
  readonly #held = new Map<Entity, number>();
  readonly #everyone: FigureIndex<Member>;

  constructor(
    private readonly deps: GatheringDeps,
    private readonly auras: Auras,
    private readonly figures: OwnFigures,
    private readonly surroundings: Surroundings,
  ) {
    this.#everyone = new FigureIndex(auras.keep);
  }

  get held(): Iterable<Entity> {
    return this.#held.keys();
  }

  forget(entity: Entity): void {
    this.#crowded.delete(entity);
    this.#held.delete(entity);
  }

  /** Keeps a body that was sent here to meet another, so that it is not sent straight back. */
  welcome(entity: Entity): void {
    this.#held.set(entity, this.deps.clock.now + 1000 * holdSeconds);
  }

  /** Call it before each step. */
  plan(): void {
    const { surroundings, auras } = this;
    this.meetings = [];
    this.leavers.length = 0;
    this.obstacles.clear();
    this.#claims.clear();
    this.#everyone.reset(() => [...this.figures.all(), ...surroundings.everyGhost()].filter(isDynamic));
    const piles = new Map<Entity, readonly Entity[] | undefined>();
    for (const ghost of surroundings.ghosts.values()) {
      if (!isDynamic(ghost)) continue;
      for (const figure of this.figures.index.near(ghost)) {
        if (!isDynamic(figure) || !mayMeetGhost(figure, ghost, auras.meet)) continue;
        const { entity } = figure;
        if (!piles.has(entity) && !this.#isCrowded(entity)) this.#gather(figure, piles);
        const pile = piles.get(entity);
        if (!pile) this.obstacles.add(ghost.id);
        else if (mayMeetGhost(figure, ghost, auras.touch)) this.meetings.push({ entity, ghost, pile });
      }
    }
  }

  /** `homeOf` gives the container that an entity would go to by its position alone, unless that is this one. */
  claim(entity: Entity, homeOf: (entity: Entity) => Place | undefined): Claim | undefined {
    const planned = this.#claims.get(entity);
    if (planned && planned !== 'stay') return planned;
    const home = homeOf(entity);
    if (!home) return void this.#held.delete(entity);
    const { now } = this.deps.clock;
    if (now < (this.#held.get(entity) ?? 0)) return 'stay';
    const isKept = (member: Entity): boolean =>
      member !== entity && (!homeOf(member) || this.#claims.has(member) || this.#isAnchored(member));
    const members = planned ? [entity] : this.pileOf(entity, isKept);
    if (!planned && !isKept(members.at(-1)!)) return { to: home, members };
    for (const member of members) if (homeOf(member)) this.welcome(member);
    return 'stay';
  }

  /** The own bodies of its pile, nearest first, as far as the first for which `isLast` holds. */
  pileOf(entity: Entity, isLast?: (member: Entity) => boolean): Entity[] {
    const pile = new Set([entity]);
    for (const member of pile) {
      const figure = this.figures.of(member);
      for (const other of this.figures.index.near(figure)) {
        const isFree = !pile.has(other.entity) && isDynamic(other) && this.figures.bodies.has(other.entity);
        if (!isFree || !mayMeet(figure, other, this.auras.keep)) continue;
        pile.add(other.entity);
        if (isLast?.(other.entity)) return [...pile];
      }
    }
    return [...pile];
  }

  /** Works out the figure's pile and where it goes. `piles` is given its own part, or nothing if that cannot be joined. */
  #gather(first: OwnFigure, piles: Map<Entity, readonly Entity[] | undefined>): void {
    const { place, placement, replicas, publisher, clock } = this.deps;
    const members = new Map<string, Member>([[first.id, first]]);
    let isTooLarge = false;
    for (const member of members.values()) {
      isTooLarge = members.size > maxGathered || (isOwn(member) && this.#isCrowded(member.entity));
      if (isTooLarge) break;
      for (const other of this.#everyone.near(member))
        if (!members.has(other.id) && this.#areJoined(member, other)) members.set(other.id, other);
    }
    const own = [...members.values()].filter(isOwn).map(({ entity }) => entity);
    const ghosts = [...members.values()].filter((member): member is Ghost => !isOwn(member));
    if (isTooLarge) {
      for (const entity of own)
        if (!this.#isCrowded(entity)) this.#crowded.set(entity, clock.now + 1000 * recountSeconds);
      return;
    }

    // The others do not know what is pinned here, so they are told.
    let isAnchored = false;
    for (const entity of own) {
      const stays = this.#isAnchored(entity, own);
      publisher.anchor(entity, stays);
      isAnchored ||= stays;
    }
    const anchors = ghosts.filter((ghost) => ghost.isAnchored).map(({ owner }) => owner);
    const rivals = anchors.length > 0 ? anchors : [place.key, ...ghosts.map(({ owner }) => owner)];
    const to = isAnchored ? undefined : this.#firstOf(rivals.flatMap((key) => placement.places.get(key) ?? []));
    // Bodies at rest are not worth loading a container for.
    const isWorthIt = to && (replicas.streams.get(to.key)?.synced || own.some(({ isActive }) => isActive));
    const claim = to && to.key !== place.key && isWorthIt ? { to, members: own } : 'stay';
    if (claim !== 'stay') this.leavers.push(first.entity);
    for (const entity of own) {
      this.#claims.set(entity, claim);
      piles.set(entity, isAnchored && anchors.length > 0 ? undefined : own);
    }
  }

  #firstOf(places: readonly Place[]): Place | undefined {
    const rank = ({ shape, key }: Place): string => `${Number(shape !== 'box')}${key}`;
    return places
      .filter((place) => !place.removed && !this.deps.placement.splits.isLeaving(place))
      .sort((a, b) => (rank(a) < rank(b) ? -1 : 1))[0];
  }

  #areJoined(a: Member, b: Member): boolean {
    const { keep, meet } = this.auras;
    if (isOwn(a)) return isOwn(b) ? mayMeet(a, b, keep) : mayMeetGhost(a, b, meet);
    return isOwn(b) ? mayMeetGhost(b, a, meet) : mayMeet(a, b, a.owner === b.owner ? keep : meet);
  }

  #isCrowded(entity: Entity): boolean {
    return this.deps.clock.now < (this.#crowded.get(entity) ?? 0);
  }

  /** It is pinned, or stays with a leader who is not among those that go. */
  #isAnchored(entity: Entity, going: readonly Entity[] = []): boolean {
    if (entity.traits.pinned) return true;
    for (const leader of this.deps.entities.leaders) {
      const isLed = !entity.player && leader.traits.companions!.includes(entity.id) && !going.includes(leader);
      if (isLed && distance(leader.position, entity.position) <= approachDistance) return true;
    }
    return false;
  }
}
