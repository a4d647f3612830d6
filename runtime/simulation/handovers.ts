import { type ActorKey, isSessionKey } from '../base/actor-key.ts';
import { assert } from '../base/assert.ts';
import { limits } from '../base/limits.ts';
import type { Entity } from '../entity/entity.ts';
import { shiftPending } from '../entity/pending.ts';
import { type EntityRecord, type Goal, type Pose, poseOf } from '../entity/record.ts';
import { holds, volume } from '../math/box.ts';
import { add, distance, type Quat, rotate, subtract, type Vec3 } from '../math/vector.ts';
import { locationIn } from '../schema/location.ts';
import { approachDistance } from '../schema/portal-constants.ts';
import type { Place } from '../topology/place.ts';
import type { Handover } from './envelope.ts';
import type { Overhang } from './overhang.ts';
import type { Uses } from './parts.ts';
import { staysInWhole } from './siblings.ts';
import { catchUpSeconds } from './step-clock.ts';
import type { Summons } from './summons.ts';
import type { Claim } from './system.ts';

type Deps = Uses<
  | 'ledger'
  | 'entities'
  | 'publisher'
  | 'channel'
  | 'router'
  | 'changed'
  | 'keptAwake'
  | 'escorts'
  | 'systems'
  | 'dispatcher'
  | 'neighbourhood'
  | 'proximity'
  | 'players'
  | 'lifecycle'
  | 'riding'
  | 'waits'
  | 'entries'
  | 'land'
  | 'frozenMail'
  | 'siblings'
  | 'meta'
> & { readonly overhang: Overhang; readonly summons: Summons };

/** How far past a border an entity must be to change container, so that one on the line does not flap. */
export const hysteresisMetres = 0.35;

export interface Traveller {
  readonly entity: Entity;
  /** Local to the destination. */
  readonly pose: Pose;
  readonly sweepFrom?: Vec3;
  /** For a portal, which turns what is not in the pose too. */
  readonly turn?: Quat;
}

/** Floors are often on a box's bottom face, so a face above or below counts only if the entity is coming through it. */
function isWellInside(box: Place, point: Vec3, velocity: Vec3): boolean {
  const depth = (axis: number): number => Math.min(hysteresisMetres, box.size[axis] / 4);
  const isClear = (axis: number): boolean =>
    Math.abs(point[axis] - box.center[axis]) <= box.size[axis] / 2 - depth(axis);
  return isClear(0) && isClear(2) && holds(box, [point[0], point[1] - Math.sign(velocity[1]) * depth(1), point[2]]);
}

const isClose = (a: Entity, b: Entity): boolean => distance(a.position, b.position) <= approachDistance;

/** Sends entities to other actors and takes them in. Seams, portals, teleports, logins and logouts all come here. */
export class Handovers {
  constructor(private readonly deps: Deps) {}

  /** Moves the entity on if it belongs elsewhere. Returns false if it has to wait for its destination. */
  settle(entity: Entity): boolean {
    const deps = this.deps;
    if (entity.traits.goal && this.#pursue(entity, entity.traits.goal)) return true;
    const claim = entity.seat ? 'stay' : this.#claimOn(entity);
    if (claim === 'stay') {
      entity.unplaced = false;
      deps.entities.wake(entity);
      return !entity.traits.goal;
    }
    const isSibling = deps.siblings.isSibling(claim.to);
    if (isSibling && !deps.siblings.mayShift) return false;
    if (this.#isFollowing(entity, isSibling) || !deps.neighbourhood.isReachable(claim.to.key)) return false;
    return this.#shift(claim.members, claim.to);
  }

  /** For an entity that a sibling has summoned. Returns false if it has to wait for that sibling. */
  release(entity: Entity, to: Place): boolean {
    const { place, neighbourhood } = this.deps;
    // Two that lead each other would otherwise change places.
    const leads = !entity.player && this.#followersOf(entity).length > 0 && to.key > place.key;
    if (entity.seat || staysInWhole(entity) || leads || this.#isFollowing(entity, true)) return true;
    return neighbourhood.isReachable(to.key) && this.#shift([entity], to);
  }

  #claimOn(entity: Entity): Claim {
    const { systems, place, siblings } = this.deps;
    if (entity.traits.pinned && !place.removed) return place.path ? { to: place.whole, members: [entity] } : 'stay';
    const isLeaving = place.removed || siblings.isLeaving;
    for (const system of systems) {
      const claim = isLeaving ? undefined : system.claim?.(entity, this.#newOwner);
      if (claim) return claim;
    }
    const to = this.#newOwner(entity);
    return to ? { to, members: [entity] } : 'stay';
  }

  /** Sends entities over a seam, with their riders and the companions that are close. To a sibling, all of those go. */
  #shift(leaders: readonly Entity[], owner: Place): boolean {
    const offset = subtract(this.deps.place.center, owner.center);
    const isSibling = this.deps.siblings.isSibling(owner);
    const parties = leaders
      .filter(({ status }) => status === 'present')
      .flatMap((leader) =>
        this.partyOf(
          leader,
          (companion) => isSibling || isClose(companion, leader),
          (member) => this.#followersOf(member),
        ),
      );
    const group = [...new Set(parties)];
    const positions = group.map(({ position }) => add(position, offset));
    if (!this.deps.overhang.makeRoom(owner, positions)) return false;
    this.send(
      owner.key,
      group.map((member, index) => ({
        entity: member,
        pose: poseOf(positions[index], member.velocity, member.rotation),
        sweepFrom: member.sweepFrom,
      })),
    );
    for (const member of group) this.deps.proximity.leaving.set(member.id, member);
    return true;
  }

  /** The entities stop here now, and stay in this container's stream until the commit. */
  send(to: ActorKey, travellers: readonly Traveller[], manner?: Pick<Handover, 'arrival' | 'logout'>): void {
    const deps = this.deps;
    const tick = deps.clock.tick - travellers[0].entity.behind;
    const entities = travellers.map(({ entity, pose, sweepFrom, turn }): EntityRecord => {
      assert(entity.status === 'present', 'only an entity that is here is handed over');
      entity.sweepFrom = sweepFrom;
      for (const system of deps.systems) system.departing?.(entity, manner ? undefined : to);
      deps.entities.physics?.readSpin(entity);
      const record = entity.toRecord();
      record.epoch++;
      record.pose = pose;
      if (turn && record.spin) record.spin = rotate(turn, record.spin);
      if (turn && record.drive && !record.seat) record.drive = rotate(turn, record.drive);
      record.pending &&= shiftPending(record.pending, -deps.clock.timeOf(tick));
      return record;
    });
    const disowned = deps.router.disownedAmong(entities.map(({ id }) => id));
    const isInInstance = deps.placement.instances.has(deps.place.scopeKey) && !manner;
    const life = isInInstance && { life: (deps.meta.get('life') as number | undefined) ?? 0 };
    deps.channel.write(to, { type: 'handover', tick, entities, ...manner, ...life, ...(disowned && { disowned }) });
    for (const { entity } of travellers) {
      entity.leftAtTick = tick;
      deps.siblings.noteDeparture(entity, to);
      deps.publisher.depart(entity);
      deps.lifecycle.remove(entity);
      deps.router.departed(entity.id, { at: to, epoch: entity.epoch + 1 });
    }
    deps.ledger.afterCommit(() => {
      for (const { entity } of travellers) deps.publisher.end(entity, to);
    });
  }

  /** For a destination that was discarded and removed meanwhile. They fare as if they had been in it. */
  takeBack(handover: Handover): void {
    const { entities, place } = this.deps;
    this.receive({ ...handover, arrival: 'jump', disowned: handover.disowned ?? [] }, place.key);
    this.dismiss(handover.entities.flatMap(({ id }) => entities.byId.get(id) ?? []));
  }

  /** Despawns them, except for pawns and their companions, which are not an instance's to destroy. */
  dismiss(entities: readonly Entity[]): void {
    const { players, lifecycle } = this.deps;
    const pawns = entities.filter((entity) => entity.player);
    const spared = new Set(pawns.flatMap((pawn) => this.partyOf(pawn)));
    for (const pawn of pawns) if (!pawn.traits.goal?.evicted) players.evict(pawn);
    for (const entity of entities) if (!spared.has(entity) && entity.status === 'present') lifecycle.despawn(entity);
  }

  receive({ tick, entities, arrival, login, life, disowned }: Handover, sender: ActorKey): void {
    const deps = this.deps;
    for (const news of disowned ?? []) deps.router.hear(news, sender);
    const from = deps.placement.places.get(sender);
    const leftAt = Math.min(tick, deps.clock.tick);
    const behind = login ? 0 : Math.min(deps.clock.tick - leftAt, Math.ceil(catchUpSeconds * deps.world.tickRate));
    for (const record of entities) {
      const pending = shiftPending(record.pending, deps.clock.timeOf(leftAt));
      // The envelope may be the sender's own, which it keeps until the ack, and these two are changed in place.
      const player = record.player && structuredClone(record.player);
      const answers = record.answers && structuredClone(record.answers);
      const entity = deps.lifecycle.admit(
        { ...record, pending, player, answers },
        { arrival: login ? 'jump' : arrival, behind },
      );
      if (entity.status === 'present') deps.router.arrived(entity.id, entity.epoch, disowned ? undefined : sender);
      if (!deps.siblings.isSibling(from))
        deps.ports.observe({
          type: 'handover',
          id: entity.id,
          from: from?.id ?? null,
          to: deps.place.id,
          lateTicks: login ? 0 : deps.clock.tick - leftAt,
          ms: Math.max(0, deps.ports.meshTime() - deps.clock.timeOf(tick)),
        });
      for (const system of deps.systems) system.arrived?.(entity, arrival);
      if (!arrival && deps.land.isFrozen) deps.frozenMail.rouse(entity);
      if (login && entity.player && !entity.traits.erasure) deps.dispatcher.hook(entity, 'login');
      if (entity.player && deps.placement.isDiscarded(deps.place.scopeKey)) deps.players.evict(entity);
    }
    // They were on their way when their instance was discarded.
    if (life !== undefined && life < deps.placement.lifeOf(deps.place.scopeKey))
      this.dismiss(entities.flatMap(({ id }) => deps.entities.byId.get(id) ?? []));
  }

  /**
   * The leader, then its riders and those of its companions that are here and free to go, then theirs. A pawn is
   * never taken along as a companion.
   */
  partyOf(
    leader: Entity,
    isTaken: (companion: Entity) => boolean = () => true,
    companionsOf = (member: Entity): readonly string[] => member.traits.companions ?? [],
  ): Entity[] {
    const { entities, riding } = this.deps;
    const party = riding.withRiders(leader);
    let companions = 0;
    for (const member of party) {
      for (const id of companionsOf(member)) {
        const other = entities.byId.get(id);
        if (!other || other.player || other.seat || other.traits.pinned || party.includes(other) || !isTaken(other))
          continue;
        if (companions++ < limits.companions) party.push(...riding.withRiders(other));
      }
    }
    return party;
  }

  /** A seam must not part a companion from its leader, or a logout or a portal just then would leave it behind. */
  #isFollowing(entity: Entity, atAnyDistance: boolean): boolean {
    const { place, entities, escorts } = this.deps;
    if (entity.player || entity.traits.pinned || place.removed) return false;
    const leadsIt = (leader: Entity): boolean =>
      leader !== entity &&
      leader.status === 'present' &&
      this.#followersOf(leader).includes(entity.id) &&
      (atAnyDistance || isClose(leader, entity)) &&
      // Those that lead each other would otherwise all wait.
      (this.#followersOf(entity).length === 0 || !this.#newOwner(leader));
    for (const leader of entities.leaders) if (leadsIt(leader)) return true;
    for (const leader of escorts.keys()) if (leadsIt(leader)) return true;
    return false;
  }

  /** Its own companions, and those that a portal which it is near has named for it. */
  #followersOf(leader: Entity): readonly string[] {
    const own = leader.traits.companions ?? [];
    return this.deps.escorts.get(leader)?.concat(own) ?? own;
  }

  #clearGoal(entity: Entity): void {
    entity.traits = { ...entity.traits, goal: undefined };
    this.deps.changed(entity);
  }

  readonly #newOwner = (entity: Entity): Place | undefined => {
    const { place, siblings, summons } = this.deps;
    if (place.shape === 'shard') return undefined;
    const point = this.deps.positionOf(entity);
    const container = this.#newContainer(entity, point);
    if (container) return siblings.destinationIn(container, entity, point);
    const sibling = siblings.ownerOf(entity, point, entity.unplaced ? 0 : hysteresisMetres);
    return sibling && !summons.holds(entity) ? sibling : undefined;
  };

  /** As the game sees it, which is as if nothing were split. */
  #newContainer(entity: Entity, point: Vec3): Place | undefined {
    const { placement } = this.deps;
    const place = this.deps.place.whole;
    const owner = place.removed ? placement.landingAt(place.scopeKey, point) : placement.ownerAt(place.scopeKey, point);
    if (!owner || owner.key === place.key) return undefined;
    const isOutside = place.shape === 'outside';
    if (place.removed || (!isOutside && !holds(place, point, entity.unplaced ? 0 : hysteresisMetres))) return owner;
    const isDeeper = owner.shape === 'box' && (isOutside || volume(owner) < volume(place));
    return isDeeper && (entity.unplaced || isWellInside(owner, point, entity.velocity)) ? owner : undefined;
  }

  /** Carries out a teleport or a logout, if its destination is ready. */
  #pursue(leader: Entity, goal: Goal): boolean {
    const deps = this.deps;
    if (goal.ride !== undefined) {
      const outcome = deps.riding.pursue(leader, goal);
      return typeof outcome === 'boolean' ? outcome : this.#shift([leader], outcome);
    }
    if (deps.summons.awaitsFor(leader)) return false;
    if (isSessionKey(goal.to)) return this.#leaveWorld(leader, goal);
    // If the teleport is called off, the entity's hook may despawn it.
    if (goal.instance && !deps.entries.prepare(leader, goal)) return leader.status !== 'present';
    if (!deps.placement.places.has(goal.to) && deps.placement.knowsKey(goal.to)) {
      // Its instance was discarded while the entity waited.
      this.#clearGoal(leader);
      return false;
    }
    const container = deps.placement.places.get(goal.to);
    const to = container && deps.siblings.destinationIn(container, leader, add(container.center, goal.position!));
    const isHere = to?.key === deps.place.key;
    if ((!isHere && !deps.neighbourhood.isReachable(to?.key ?? goal.to)) || !to) return false;
    const party = this.partyOf(leader);
    const positions = party.map((entity) => add(goal.position!, subtract(entity.position, leader.position)));
    if (!isHere && !deps.overhang.makeRoom(to, positions)) return false;
    this.#clearGoal(leader);
    deps.riding.leave(leader);
    const travellers = party.map((entity, index) => {
      const position = positions[index];
      const rotation = entity === leader ? (goal.rotation ?? entity.rotation) : entity.rotation;
      return { entity, position, rotation, pose: poseOf(position, entity.velocity, rotation) };
    });
    if (!isHere) {
      this.send(to.key, travellers, { arrival: 'jump' });
      if (to.layer === deps.place.layer) for (const entity of party) deps.proximity.leaving.set(entity.id, entity);
      return true;
    }
    for (const { entity, position, rotation } of travellers) {
      Object.assign(entity, { position, rotation, sweepFrom: undefined, hasFollowed: false });
      deps.publisher.place(entity, 'jump');
      deps.changed(entity);
    }
    // It may have landed where another container is deeper, which the next tick finds out.
    deps.keptAwake.add(leader);
    return true;
  }

  #leaveWorld(pawn: Entity, goal: Goal): boolean {
    const deps = this.deps;
    if (!deps.ports.commitsFlow() || deps.channel.isFull(goal.to) || pawn.traits.hooks) return false;
    this.#clearGoal(pawn);
    if (!pawn.traits.erasure && !deps.dispatcher.tryHook(pawn, 'logout')) {
      pawn.traits = { ...pawn.traits, goal };
      deps.waits.defer(
        pawn,
        'logout',
        () => pawn.status === 'present' && pawn.traits.goal === goal && this.#leaveWorld(pawn, goal),
      );
      return false;
    }
    // Nothing that is stored offline rides or carries, since the other party would not be there on its return.
    for (const member of [pawn, ...(pawn.traits.companions ?? []).flatMap((id) => deps.entities.byId.get(id) ?? [])]) {
      if (member === pawn || !member.player) deps.riding.leave(member);
    }
    for (const member of this.partyOf(pawn)) deps.riding.unload(member);
    deps.players.dropInput(pawn);
    const location = locationIn(deps.place, pawn.position, pawn.rotation);
    const life = goal.evicted ? -1 : deps.placement.lifeOf(deps.place.scopeKey);
    const travellers = this.partyOf(pawn).map((entity) => ({ entity, pose: entity.pose }));
    this.send(goal.to, travellers, { logout: { location, life } });
    return true;
  }
}
