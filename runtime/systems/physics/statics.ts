import type { ActorKey } from '../../base/actor-key.ts';
import type { Entity } from '../../entity/entity.ts';
import { type StaticBody, staticBodyOf, StaticIndex, type StaticSource } from '../../entity/static-index.ts';
import type { Box } from '../../math/box.ts';
import { lengthOf, type Vec3 } from '../../math/vector.ts';
import { reachOf } from '../../schema/physics-spec.ts';
import { isStatic, staticReachOf } from '../../schema/static-shape.ts';
import type { Uses } from '../../simulation/parts.ts';
import type { System } from '../../simulation/system.ts';

type Deps = Uses<'entities' | 'neighbourhood'>;

/** A body that has been sent over a seam stands in for its replica for at most this long. */
const transitMs = 2000;

/**
 * The solid static bodies that a container knows of: its own, and those in the streams that its host has. It is only an
 * index, so they cost nothing until something moves near them, when `StaticRegions` gives them colliders.
 */
export class Statics implements System, StaticSource {
  /** How far from its middle one can reach. */
  readonly reach: number;
  readonly #own = new StaticIndex();
  readonly #sent = new Map<string, { readonly epoch: number; readonly to: ActorKey; readonly until: number }>();
  /** How far from its middle a body can reach that may rest on one. */
  readonly #loadReach: number;

  constructor(private readonly deps: Deps) {
    const models = [...deps.world.kinds.values()].flatMap(({ body }) => body ?? []);
    const falling = models.filter(({ type }) => type === 'dynamic' || type === 'character');
    this.reach = staticReachOf(deps.world);
    this.#loadReach = Math.max(...falling.map(({ solid }) => reachOf(solid)));
  }

  get hasChores(): boolean {
    return this.#sent.size > 0;
  }

  get version(): number {
    return this.#own.version + this.deps.replicas.statics.version;
  }

  /** `scopeKey` is that of another scope, for a query through a portal. */
  within(box: Box, scopeKey = this.deps.place.scopeKey): StaticBody[] {
    const { replicas, place } = this.deps;
    const found = scopeKey === place.scopeKey ? this.#own.within(box) : [];
    for (const body of replicas.statics.in(scopeKey).within(box)) if (this.#isElsewhere(body.id)) found.push(body);
    return found;
  }

  stampOf(box: Box): number {
    const { replicas, place } = this.deps;
    // With an irrational weight, a rise in one cannot cancel a fall in the other.
    return Math.SQRT2 * this.#own.stampOf(box) + replicas.statics.in(place.scopeKey).stampOf(box);
  }

  /** Whether every container whose static bodies can reach into the box has been heard from. They are asked for. */
  isKnownIn({ center, size }: Box): boolean {
    const { neighbourhood, replicas, placement, place } = this.deps;
    // Around its upright axis, since a sphere around a tall box would take in far too many.
    const end = (side: number): Vec3 => [center[0], center[1] + (side * size[1]) / 2, center[2]];
    const radius = lengthOf([size[0], 0, size[2]]) / 2 + this.reach;
    const places = placement.reaching(place.scopeKey, end(-1), end(1), radius).filter(({ key }) => key !== place.key);
    for (const { key } of places) neighbourhood.need(key);
    return places.every(({ key }) => (replicas.streams.get(key)?.tick ?? 0) > 0);
  }

  added(entity: Entity): void {
    if (!isStatic(entity.kind)) return;
    this.#sent.delete(entity.id);
    this.#index(entity);
  }

  changed(entity: Entity): void {
    if (!isStatic(entity.kind) || entity.status !== 'present') return;
    const [before, version] = [this.#own.get(entity.id), this.#own.version];
    this.#index(entity);
    if (this.#own.version !== version) this.#loadAround(before);
  }

  departing({ id, kind, epoch }: Entity, to: ActorKey | undefined): void {
    if (to && isStatic(kind)) this.#sent.set(id, { epoch, to, until: this.deps.clock.now + transitMs });
  }

  removed({ id, kind }: Entity): void {
    if (!isStatic(kind) || this.#sent.has(id)) return;
    this.#loadAround(this.#own.get(id));
    this.#own.delete(id);
  }

  endStep(): void {
    if (this.#sent.size === 0) return;
    const { replicas, neighbourhood, clock } = this.deps;
    for (const [id, { epoch, to, until }] of this.#sent) {
      if (clock.now < until && (replicas.find(id)?.epoch ?? -1) <= epoch) neighbourhood.need(to);
      else if (this.#sent.delete(id)) this.#own.delete(id);
    }
  }

  #index(entity: Entity): void {
    const { id, kind, state, rotation, traits } = entity;
    if (traits.passable) this.#own.delete(id);
    else this.#own.set(staticBodyOf(id, kind, state, this.deps.positionOf(entity), rotation));
  }

  /** What rested on it must fall, even in a container that is not loaded. */
  #loadAround(body: StaticBody | undefined): void {
    if (!body || this.#loadReach < 0) return;
    const { neighbourhood, place } = this.deps;
    for (const { key } of neighbourhood.within(body.position, reachOf(body.model.solid) + this.#loadReach))
      if (key !== place.key) neighbourhood.need(key);
  }

  /** This container's own stream is a tick behind what it knows itself. */
  #isElsewhere(id: string): boolean {
    const { replicas, entities, place } = this.deps;
    const replica = entities.byId.has(id) || this.#sent.has(id) ? undefined : replicas.find(id);
    return replica !== undefined && (replica.place.key !== place.key || replicas.destinationOf(replica) !== undefined);
  }
}
