import type { ActorKey } from '../../base/actor-key.ts';
import type { Arrival, Entity } from '../../entity/entity.ts';
import { isLive, type Links } from '../../schema/portal-link.ts';
import type { Envelope } from '../../simulation/envelope.ts';
import type { Uses } from '../../simulation/parts.ts';
import type { Wanted } from '../../simulation/ports.ts';
import type { Claim, Sensing, System } from '../../simulation/system.ts';
import { type Face, linksThrough, otherFace, placesBehind, type Portal } from '../../topology/face.ts';
import type { Place } from '../../topology/place.ts';
import { strayMetres } from '../../topology/placement-view.ts';
import type { ProxyCounts } from '../portals/readiness.ts';
import { reachesOf } from './auras.ts';
import { Bodies, type BodiesDeps } from './bodies.ts';
import { landscapeOf } from './landscape.ts';
import { Queries, type QueriesDeps } from './queries.ts';
import type { Seams } from './seams.ts';
import { sensingOf } from './sensing.ts';

type Deps = BodiesDeps & QueriesDeps & Uses<'players'> & { readonly linksOf: (portal: Portal) => Links };

/** A container watches its neighbours in advance for solid bodies that reach up to this far from their middles. */
const maxWallMetres = 64;
/** It watches so much further, for a character that is outside its box or about to be. */
const walkInMetres = strayMetres + 4;

/** A container's bodies and its queries of them, as a system. */
export class Physics implements System {
  readonly sensing: Sensing;
  readonly #queries: Queries;
  /** Made when the first body comes. */
  #bodies: Bodies | undefined;
  #keepsHistory = false;
  /** The scopes behind its faces that this host has asked about, and not yet heard of. */
  #unknownScopes: readonly string[] = [];
  #linkChanges = 0;
  #surveys = 0;

  constructor(private readonly deps: Deps) {
    this.#queries = new Queries(deps, () => this.#bodies?.own.keys() ?? []);
    this.sensing = sensingOf(deps, this.#queries);
  }

  get isBusy(): boolean {
    return this.#bodies?.isBusy === true;
  }

  get hasChores(): boolean {
    return this.#bodies !== undefined || this.#queries.hasTerrains || this.#unknownScopes.length > 0;
  }

  added(entity: Entity): void {
    if (entity.seat || !entity.kind.body || entity.kind.body.type === 'static') return;
    this.deps.entities.physics = this.#bodies ??= new Bodies(this.deps);
    this.#bodies.add(entity);
  }

  removed(entity: Entity): void {
    this.#bodies?.remove(entity);
  }

  move(isChoreTime: boolean): void {
    this.#bodies?.step(isChoreTime);
  }

  endStep(isChoreTime: boolean): void {
    if (isChoreTime) this.#queries.prune();
    const { cells } = landscapeOf(this.deps);
    const { clock, ports, address } = this.deps;
    cells.buildAhead(clock.tick);
    for (const { message, cause } of cells.takeErrors()) ports.report({ level: 'error', address, message, cause });
  }

  /** A dynamic body makes up all of its ticks in the next `move`, with the others that it may touch. */
  moveLate(entity: Entity): boolean {
    const type = entity.kind.body?.type;
    if (type === 'character') this.#bodies!.walkLate(entity);
    if (type === 'dynamic') this.#bodies!.seams.owe(entity, 1);
    return type === 'character' || type === 'dynamic';
  }

  claim(entity: Entity, homeOf: (entity: Entity) => Place | undefined): Claim | undefined {
    return entity.kind.body?.type === 'dynamic' ? this.#seamsOf(entity)?.gathering.claim(entity, homeOf) : undefined;
  }

  departing(entity: Entity, to: ActorKey | undefined): void {
    this.#seamsOf(entity)?.depart(entity, to);
  }

  arrived(entity: Entity, arrival: Arrival | undefined): void {
    if (this.#seamsOf(entity)) this.#bodies!.arrive(entity, !arrival);
  }

  /** What rested on it must fall, even in a container that is not loaded. */
  despawning(entity: Entity): void {
    this.#seamsOf(entity)?.surroundings.loadAround(entity);
  }

  open(envelope: Envelope, from: ActorKey): void {
    if (envelope.type === 'knock') this.#bodies?.seams.knocks.hear(from);
  }

  wantsChanged(): boolean {
    const { place, replicas, neighbourhood, players } = this.deps;
    // Its own stream is where a container's history of poses is kept, and players are who look back.
    const keepsHistory = players.count > 0 || neighbourhood.needs(place.key);
    const haveLinksChanged = replicas.linkChanges !== this.#linkChanges && neighbourhood.faces.length > 0;
    const surveys = this.#bodies?.seams.surroundings.changes ?? 0;
    const hasChanged = haveLinksChanged || surveys !== this.#surveys || keepsHistory !== this.#keepsHistory;
    this.#linkChanges = replicas.linkChanges;
    this.#keepsHistory = keepsHistory;
    this.#surveys = surveys;
    return hasChanged || this.#unknownScopes.some((scopeKey) => this.deps.placement.knows(scopeKey));
  }

  /** The containers whose bodies can touch those here, be in a doorway here, or be hit through one. */
  addWanted(wanted: Wanted): void {
    const { place, placement, neighbourhood, linksOf } = this.deps;
    const exits = neighbourhood.faces.flatMap((face) =>
      linksThrough(face, linksOf(face.portal))
        .filter(isLive)
        .map((link) => otherFace(face, link)),
    );
    const beyond = exits.flatMap((exit) => placesBehind(placement, exit));
    this.#unknownScopes = exits.map(({ scopeKey }) => scopeKey).filter((scopeKey) => !placement.knows(scopeKey));
    // A player who walks in must not have to wait for word of a wall that reaches here.
    const reach = Math.min(maxWallMetres, reachesOf(this.deps.world).stopsCharacter);
    const isBox = place.shape === 'box' && reach > 0;
    const walled = isBox ? placement.touching(place.scopeKey, place.bounds, reach + walkInMetres) : [];
    const keys = [...[...beyond, ...walled].map(({ key }) => key), ...(this.#bodies?.seams.surroundings.watched ?? [])];
    for (const key of keys) if (key !== place.key && !wanted.has(key)) wanted.set(key, false);
    if (this.#keepsHistory) wanted.set(place.key, false);
  }

  blockers(face: Face): string[] {
    return this.#queries.blockers(face);
  }

  countsOf(portal: Portal): ProxyCounts | undefined {
    return this.#bodies?.countsOf(portal);
  }

  #seamsOf(entity: Entity): Seams | undefined {
    return this.#bodies?.own.has(entity) ? this.#bodies.seams : undefined;
  }

  free(): void {
    this.#bodies?.free();
    this.#queries.free();
    this.#bodies = this.deps.entities.physics = undefined;
  }
}
