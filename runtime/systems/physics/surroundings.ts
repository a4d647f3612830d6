import type { ActorKey } from '../../base/actor-key.ts';
import { type Entity, poseLength } from '../../entity/entity.ts';
import { add, identity, lengthOf, scale, subtract, type Vec3 } from '../../math/vector.ts';
import type { Replica } from '../../replication/replica.ts';
import { coastSeconds } from '../../replication/track.ts';
import type { KindModel } from '../../schema/model.ts';
import { reachOf } from '../../schema/physics-spec.ts';
import type { Uses } from '../../simulation/parts.ts';
import type { Place } from '../../topology/place.ts';
import type { Auras, Reaches } from './auras.ts';
import { type Aura, type Figure, figureOf, rangeOf } from './figure.ts';

export type SurroundingsDeps = Uses<'entities' | 'neighbourhood'>;

/** A body that another container simulates, where it is thought to be before this tick's movement. */
export interface Ghost extends Figure {
  readonly kind: KindModel;
  /** The container that has it, or that it is on its way to. */
  readonly owner: ActorKey;
  /** For how many seconds its position has been guessed, since its container last vouched for it. */
  readonly age: number;
  /** The last tick that its container has vouched for. */
  readonly heardAt: number;
  /** It cannot be handed over, so others must come to it. */
  readonly isAnchored: boolean;
}

/** The own bodies in one square of the ground, as the box around their auras. */
interface BodyGroup {
  readonly low: number[];
  readonly high: number[];
  needsNeighbours: boolean;
}

/** Bodies are taken together by squares of this side, so that the containers around are not looked up for each. */
const groupMetres = 32;
/** A body that has been sent away stands in for its ghost for at most this long. */
const transitSeconds = 2;
const recallSeconds = 0.5;

/** Finds the bodies of other containers that own ones can touch, by their extents, and fetches the streams for that. */
export class Surroundings {
  /** Those near an own body, by id. */
  ghosts = new Map<string, Ghost>();
  /** The containers that may have such a body. */
  watched = new Set<ActorKey>();
  /** Rises when `watched` changes. */
  changes = 0;
  /** Whether any of them has yet to be heard from. */
  hasUnseen = false;
  /** Where bodies were in ticks that this container did not see. Whoever reads it empties it. */
  readonly missed: Figure[] = [];
  #surveyedAt = Infinity;
  readonly #sent = new Map<string, { readonly ghost: Ghost; readonly epoch: number }>();
  readonly #ahead: Aura;
  /** By kind. */
  readonly #reachOfKind: number[] = [];

  constructor(
    private readonly deps: SurroundingsDeps,
    auras: Auras,
    private readonly reaches: Reaches,
  ) {
    this.#ahead = { seconds: Math.max(0.5, auras.keep.seconds), metres: auras.keep.metres };
    for (const { index, body } of deps.world.kinds.values()) this.#reachOfKind[index] = body ? reachOf(body.solid) : 0;
  }

  /** `needsNeighbours` says whether the containers around a body must be loaded. `also` are watched in any case. */
  survey(own: Iterable<Entity>, needsNeighbours: (entity: Entity) => boolean, also: Iterable<ActorKey>): void {
    const groups = this.#groupsOf(own, needsNeighbours);
    this.#watch(groups, also);
    const before = this.ghosts;
    this.ghosts = new Map();
    const take = (ghost: Ghost | undefined): void => {
      if (ghost && groups.some((group) => overlaps(group, ghost.position, rangeOf(ghost, this.#ahead))))
        this.ghosts.set(ghost.id, ghost);
    };
    const { center } = this.deps.place;
    const { tick } = this.deps.clock;
    for (const replica of this.#replicas()) {
      const { track } = replica;
      const position = subtract(replica.positionAt(tick - 1), center);
      const travel = lengthOf(track.velocity(this.deps.world.tickRate)) * this.#ahead.seconds;
      const range = reachOf(replica.kind.body!.solid) + travel + this.#ahead.metres;
      const ghost = groups.some((group) => overlaps(group, position, range)) && this.#ghostOf(replica);
      if (!ghost) continue;
      this.ghosts.set(ghost.id, ghost);
      this.#recall(replica, ghost, before.get(ghost.id)?.heardAt ?? this.#surveyedAt - 1);
    }
    this.#surveyedAt = tick;
    // One that is between two streams is in neither.
    for (const id of before.keys()) {
      const replica = this.ghosts.has(id) ? undefined : this.deps.replicas.find(id);
      if (replica?.isLost) take(this.#ghostOf(replica));
    }
    for (const id of this.#sent.keys()) take(this.#sentGhost(id));
  }

  /** Every body in the watched containers, however far from those here. */
  everyGhost(): Ghost[] {
    const far = [...this.#replicas()].filter(({ id }) => !this.ghosts.has(id));
    return [...this.ghosts.values(), ...far.flatMap((replica) => this.#ghostOf(replica) ?? [])];
  }

  /** Whether a container has yet to be heard from whose bodies, reaching `reach`, could be within `range` of a point. */
  isBlind(position: Vec3, range: number, reach: number): boolean {
    if (!this.hasUnseen || reach < 0) return false;
    return this.#around(position, range + reach).some(({ key }) => !this.#isSeen(key));
  }

  /** Loads the containers whose bodies may be touching this one. */
  loadAround({ position, kind }: Entity): void {
    for (const { key } of this.#around(position, reachOf(kind.body!.solid) + this.reaches.any))
      this.deps.neighbourhood.need(key);
  }

  /** For a body that is going over a seam. */
  send(entity: Entity, owner: ActorKey): void {
    const { id, model, position, rotation, velocity } = figureOf(entity);
    const { kind, epoch } = entity;
    const heardAt = this.deps.clock.tick;
    const ghost = { id, model, position, rotation, velocity, kind, owner, age: 0, heardAt, isAnchored: false };
    this.#sent.set(id, { ghost, epoch });
  }

  /** For every body on every tick, so it reads their poses in place. */
  #groupsOf(own: Iterable<Entity>, needsNeighbours: (entity: Entity) => boolean): BodyGroup[] {
    const { poses } = this.deps.entities;
    const { seconds, metres } = this.#ahead;
    const groups = new Map<number, BodyGroup>();
    for (const entity of own) {
      const at = entity.slot * poseLength;
      const key = Math.round(poses[at] / groupMetres) * 2 ** 26 + Math.round(poses[at + 2] / groupMetres);
      let group = groups.get(key);
      if (!group)
        groups.set(key, (group = { low: [...entity.position], high: [...entity.position], needsNeighbours: false }));
      group.needsNeighbours ||= needsNeighbours(entity);
      const speed = Math.sqrt(poses[at + 3] ** 2 + poses[at + 4] ** 2 + poses[at + 5] ** 2);
      const travel = seconds * (entity.drive ? Math.max(speed, lengthOf(entity.drive)) : speed);
      const range = this.#reachOfKind[entity.kind.index] + travel + metres;
      for (let axis = 0; axis < 3; axis++) {
        group.low[axis] = Math.min(group.low[axis], poses[at + axis] - range);
        group.high[axis] = Math.max(group.high[axis], poses[at + axis] + range);
      }
    }
    return [...groups.values()];
  }

  #watch(groups: readonly BodyGroup[], also: Iterable<ActorKey>): void {
    const watched = new Set(also);
    for (const group of groups) {
      const [low, high] = [group.low, group.high] as unknown as Vec3[];
      const radius = lengthOf(subtract(high, low)) / 2 + this.reaches.any;
      for (const { key } of this.#around(scale(add(low, high), 0.5), radius)) {
        watched.add(key);
        if (group.needsNeighbours) this.deps.neighbourhood.need(key);
      }
    }
    const keys = [...watched];
    if (watched.size !== this.watched.size || keys.some((key) => !this.watched.has(key))) this.changes++;
    this.watched = watched;
    this.hasUnseen = keys.some((key) => !this.#isSeen(key));
  }

  #around(position: Vec3, radius: number): Place[] {
    const { place, neighbourhood } = this.deps;
    return neighbourhood.within(add(place.center, position), radius).filter(({ key }) => key !== place.key);
  }

  /** What was last heard of a container will do, so that bodies play on while it is unloaded or fails over. */
  #isSeen(key: ActorKey): boolean {
    return (this.deps.replicas.streams.get(key)?.tick ?? 0) > 0;
  }

  *#replicas(): Iterable<Replica> {
    for (const key of this.watched) yield* this.deps.replicas.streams.get(key)?.bodies ?? [];
  }

  /** Notes where the ghost was after `since`. A sleeping container skips ticks, and packets can come two at a time. */
  #recall({ past, track }: Replica, ghost: Ghost, since: number): void {
    if (track.isStill && track.tick <= since) return;
    const { place, world } = this.deps;
    const first = Math.max(since + 1, ghost.heardAt - Math.ceil(recallSeconds * world.tickRate));
    for (let tick = first; tick < ghost.heardAt; tick++) {
      const leg = past!.findLast((each) => each.track.tick <= tick);
      if (leg?.place.layer !== place.layer) continue;
      const position = subtract(add(leg.place.center, leg.track.positionAt(tick)), place.center);
      this.missed.push({ ...ghost, position });
    }
  }

  #ghostOf(replica: Replica): Ghost | undefined {
    const { entities, replicas, place, clock, world } = this.deps;
    const { id, kind, track } = replica;
    if (replica.slot < 0 || replica.gone || replica.carrier !== undefined || entities.byId.has(id)) return undefined;
    if (replica.place.layer !== place.layer || replica.epoch <= (this.#sent.get(id)?.epoch ?? -1)) return undefined;
    this.#sent.delete(id);
    const model = kind.body!;
    const heardAt = replica.isLost ? track.tick : (replicas.streams.get(replica.place.key)?.tick ?? track.tick);
    return {
      id,
      kind,
      model,
      position: subtract(replica.positionAt(clock.tick - 1), place.center),
      rotation: model.type === 'character' ? identity : track.rotation,
      velocity: track.velocity(world.tickRate),
      owner: replicas.destinationOf(replica) ?? replica.place.key,
      age: Math.min(coastSeconds, (clock.tick - 1 - heardAt) / world.tickRate),
      heardAt,
      isAnchored: replica.isAnchored,
    };
  }

  #sentGhost(id: string): Ghost | undefined {
    const { entities, clock, world } = this.deps;
    const { ghost } = this.#sent.get(id)!;
    const seconds = (clock.tick - 1 - ghost.heardAt) / world.tickRate;
    if (seconds > transitSeconds || entities.byId.has(id)) return void this.#sent.delete(id);
    const age = Math.min(coastSeconds, seconds);
    return { ...ghost, position: add(ghost.position, scale(ghost.velocity, age)), age };
  }
}

const overlaps = ({ low, high }: BodyGroup, position: Vec3, range: number): boolean =>
  position.every((metres, axis) => metres + range >= low[axis] && metres - range <= high[axis]);
