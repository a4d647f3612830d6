import type { Entity } from '../../entity/entity.ts';
import { isLive, type Links } from '../../schema/portal-link.ts';
import type { Uses } from '../../simulation/parts.ts';
import type { Wanted } from '../../simulation/ports.ts';
import type { Sensing, System } from '../../simulation/system.ts';
import { type Face, linksThrough, otherFace, placesBehind, type Portal } from '../../topology/face.ts';
import type { ProxyCounts } from '../portals/readiness.ts';
import { Bodies, type BodiesDeps } from './bodies.ts';
import { Queries, type QueriesDeps } from './queries.ts';
import { sensingOf } from './sensing.ts';

type Deps = BodiesDeps & QueriesDeps & Uses<'players'> & { readonly linksOf: (portal: Portal) => Links };

/** A container's bodies and its queries of them, as a system. */
export class Physics implements System {
  readonly sensing: Sensing;
  readonly #queries: Queries;
  /** Made when the first body comes. */
  #bodies: Bodies | undefined;
  #keepsHistory = false;
  #linkChanges = 0;

  constructor(private readonly deps: Deps) {
    this.#queries = new Queries(deps, () => this.#bodies?.own.keys() ?? []);
    this.sensing = sensingOf(deps, this.#queries);
  }

  get isBusy(): boolean {
    return this.#bodies?.isBusy === true;
  }

  get hasChores(): boolean {
    return this.#bodies !== undefined;
  }

  added(entity: Entity): void {
    if (entity.seat || !entity.kind.body) return;
    this.deps.entities.physics = this.#bodies ??= new Bodies(this.deps);
    this.#bodies.add(entity);
  }

  removed(entity: Entity): void {
    this.#bodies?.remove(entity);
  }

  beforeRecord(entity: Entity): void {
    this.#bodies?.readSpin(entity);
  }

  move(isChoreTime: boolean): void {
    this.#bodies?.step(isChoreTime);
  }

  /** A dynamic body goes without, since Rapier steps all of its bodies or none. */
  moveLate(entity: Entity): boolean {
    const type = entity.kind.body?.type;
    if (type === 'character') this.#bodies!.walk(entity);
    return type === 'character' || type === 'dynamic';
  }

  wantsChanged(): boolean {
    const { place, replicas, neighbourhood, players } = this.deps;
    // Its own stream is where a container's history of poses is kept, and players are who look back.
    const keepsHistory = players.count > 0 || neighbourhood.needs(place.key);
    const haveLinksChanged = replicas.linkChanges !== this.#linkChanges && neighbourhood.faces.length > 0;
    const hasChanged = haveLinksChanged || keepsHistory !== this.#keepsHistory;
    this.#linkChanges = replicas.linkChanges;
    this.#keepsHistory = keepsHistory;
    return hasChanged;
  }

  /** The containers whose bodies can be in a doorway here, or be hit through one. */
  addWanted(wanted: Wanted): void {
    const { place, placement, neighbourhood, linksOf } = this.deps;
    const beyond = neighbourhood.faces.flatMap((face) =>
      linksThrough(face, linksOf(face.portal))
        .filter(isLive)
        .flatMap((link) => placesBehind(placement, otherFace(face, link))),
    );
    for (const { key } of beyond) if (key !== place.key && !wanted.has(key)) wanted.set(key, false);
    if (this.#keepsHistory) wanted.set(place.key, false);
  }

  blockers(face: Face): string[] {
    return this.#queries.blockers(face);
  }

  countsOf(portal: Portal): ProxyCounts | undefined {
    return this.#bodies?.countsOf(portal);
  }

  free(): void {
    this.#bodies?.free();
    this.#queries.free();
    this.#bodies = this.deps.entities.physics = undefined;
  }
}
