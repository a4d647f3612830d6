import { limits } from '../../base/limits.ts';
import { freeze } from '../../base/value.ts';
import type { Entity } from '../../entity/entity.ts';
import type { StaticBody } from '../../entity/static-index.ts';
import { crosses, cubeAround } from '../../math/box.ts';
import { carry, type Frame, frameOf, type Passage, turnOf } from '../../math/frame.ts';
import { add, distance, identity, lerp, rotate, scale, type Vec3, vectorOf, zero } from '../../math/vector.ts';
import type { Replica } from '../../replication/replica.ts';
import type { KindModel } from '../../schema/model.ts';
import { type BodyModel, reachOf, type Solid } from '../../schema/physics-spec.ts';
import { bandDepth } from '../../schema/portal-constants.ts';
import { isStatic } from '../../schema/static-shape.ts';
import { nearestFirst, roundingMetres } from '../../simulation/nearest-first.ts';
import type { Uses } from '../../simulation/parts.ts';
import type { Cast, Found } from '../../simulation/system.ts';
import { facesNear } from '../../topology/added-portals.ts';
import { depthPoint, firstReached, isAbreast } from '../../topology/face-sweep.ts';
import { type Face, otherFace, placesBehind } from '../../topology/face.ts';
import type { Place } from '../../topology/place.ts';
import type { Admission } from '../portals/admission.ts';
import { intersect } from './intersect.ts';
import { landscapeOf } from './landscape.ts';
import { castAt, gapTo } from './solid.ts';
import type { Statics } from './statics.ts';
import { Terrain } from './terrain.ts';

export type QueriesDeps = Uses<'neighbourhood' | 'proximity'> & {
  readonly admission: Admission;
  readonly riders: ReadonlySet<Entity>;
  readonly statics: Statics | undefined;
};

export interface Query {
  readonly asker: Entity;
  readonly kinds: readonly KindModel[];
  readonly from: Vec3;
  readonly radius: number;
  /** The tick, with a fraction, to look at; nothing for now. */
  readonly at: number | undefined;
}

type Candidate = Omit<Found, 'distance'> & { readonly model: BodyModel };

/** The cached worlds of geometry are centred on a grid of this spacing. */
const terrainSpacing = 256;
const maxTerrains = 16;

/** Rays, sweeps and overlaps, over the bodies of a scope and of the far side of one portal. */
export class Queries {
  readonly #terrains = new Map<string, Terrain>();

  constructor(
    private readonly deps: QueriesDeps,
    private readonly ownBodies: () => Iterable<Entity>,
  ) {}

  get hasTerrains(): boolean {
    return this.#terrains.size > 0;
  }

  cast(query: Query, direction: Vec3, range: number): Cast {
    const deps = this.deps;
    const { scopeKey } = deps.place;
    const { from } = query;
    const end = add(from, scale(direction, range));
    const [reach] = firstReached(facesNear(deps.placement, scopeKey, cubeAround(from, range), 0), from, end);
    const toFace = reach ? reach.fraction * range : range;
    const near = this.#leg(query, scopeKey, from, direction, toFace, 0);
    const exit = reach && !near.hit && near.clearance === toFace ? this.#exitFor(query.asker, reach.face) : undefined;
    if (!exit) return near;
    const passage: Passage = { from: reach.face.frame, to: exit.frame };
    const start = carry(passage, add(from, scale(direction, toFace)));
    const heading = rotate(turnOf(passage), direction);
    // The ray ends at the next face that it meets, open or not.
    const ahead = add(start, scale(heading, range - toFace));
    const [next] = firstReached(facesNear(deps.placement, exit.scopeKey, cubeAround(start, range), 0), start, ahead);
    return this.#leg(query, exit.scopeKey, start, heading, (range - toFace) * (next?.fraction ?? 1), toFace);
  }

  /** Nearest first. Geometry does not hide anything from it. */
  overlap(query: Query): Found[] {
    const deps = this.deps;
    const { from, radius, asker } = query;
    const within = (scopeKey: string, center: Vec3, isBeyond?: (position: Vec3) => boolean): Found[] =>
      this.#candidates(query, scopeKey, center, center)
        .filter((each) => isBeyond?.(each.position) !== false)
        .filter((each) => gapTo(each.model.solid, poseOf(each), center) <= radius + roundingMetres)
        .map((each) => foundOf(each, distance(each.position, center)));
    const found = within(deps.place.scopeKey, from);
    const face = this.#facesWithin(from, radius).find((each) => {
      const point = depthPoint(each, from);
      return point[2] <= 0 && point[2] >= -radius && isAbreast(each, point, Math.sqrt(radius ** 2 - point[2] ** 2));
    });
    const exit = face && this.#exitFor(asker, face);
    if (exit) {
      const center = carry({ from: face.frame, to: exit.frame }, from);
      const beyond = within(exit.scopeKey, center, (position) => depthPoint(exit, position)[2] <= bandDepth);
      found.push(...beyond.filter(({ id }) => !found.some((other) => other.id === id)));
    }
    return found.sort(nearestFirst);
  }

  /** The bodies, the asker's too, that one of this shape would overlap. Nearest first. */
  obstacles(asker: Entity, solid: Solid, pose: Frame): Found[] {
    const { world, place } = this.deps;
    const { origin: from } = pose;
    const kinds = [...world.kinds.values()].filter(({ body }) => body && body.type !== 'trigger');
    return this.#candidates(
      { asker, kinds, from, radius: reachOf(solid), at: undefined },
      place.scopeKey,
      from,
      from,
      true,
    )
      .filter((each) => gapTo(each.model.solid, poseOf(each), from) < reachOf(solid))
      .filter((each) => intersect(solid, pose, each.model.solid, poseOf(each)))
      .map((each) => foundOf(each, distance(each.position, from)))
      .sort(nearestFirst);
  }

  blockers(face: Face): string[] {
    return this.#terrain(face.scopeKey, face.frame.origin).blockers(face, bandDepth);
  }

  /** Frees the geometry that no query has needed for a while. */
  prune(): void {
    for (const [key, terrain] of this.#terrains) {
      if (terrain.prune(this.deps.clock.now)) terrain.reveal();
      if (terrain.isEmpty && this.#terrains.delete(key)) terrain.free();
    }
  }

  free(): void {
    for (const terrain of this.#terrains.values()) terrain.free();
    this.#terrains.clear();
  }

  /** The part of a cast that lies in one scope. `before` is how far it has come already. */
  #leg(query: Query, scopeKey: string, from: Vec3, direction: Vec3, range: number, before: number): Cast {
    let clearance = this.#terrain(scopeKey, from).clearance(from, direction, query.radius, range);
    for (const each of this.#statics(scopeKey, from, add(from, scale(direction, clearance)), query.radius)) {
      if (each.id === query.asker.id || query.kinds.includes(each.kind)) continue;
      clearance = stopAt(each, from, direction, query.radius, clearance);
    }
    let hit: Found | undefined;
    for (const each of this.#candidates(query, scopeKey, from, add(from, scale(direction, clearance)))) {
      const along = castAt(each.model.solid, poseOf(each), from, direction, query.radius, clearance);
      const found = along === undefined ? undefined : foundOf(each, before + along);
      if (found && (!hit || nearestFirst(found, hit) < 0)) hit = found;
    }
    return { hit, clearance: hit?.distance ?? before + clearance };
  }

  /** A query goes where the asker's own link does, while that is open. */
  #exitFor(asker: Entity, face: Face): Face | undefined {
    this.deps.neighbourhood.require([face.portal.place]);
    const { link } = this.deps.admission.linkFor(asker, face);
    if (link?.state !== 'Open' || face.portal.spec.observationOnly) return undefined;
    const exit = otherFace(face, link);
    this.deps.neighbourhood.requireScope(exit.scopeKey);
    return exit;
  }

  #facesWithin(point: Vec3, range: number): Face[] {
    const isNear = ({ frame, aperture }: Face): boolean =>
      distance(frame.origin, point) <= range + aperture.halfWidth + aperture.halfHeight;
    return facesNear(this.deps.placement, this.deps.place.scopeKey, cubeAround(point, range), 0).filter(isNear);
  }

  /** Where else a body may be by now that a rewound query should still find. */
  #escapes(asker: Entity): Place[] {
    const { neighbourhood, placement } = this.deps;
    const exits = neighbourhood.faces.flatMap((face) => this.#exitFor(asker, face) ?? []);
    return [...neighbourhood.neighbours, ...exits.flatMap((exit) => placesBehind(placement, exit))];
  }

  /** The bodies in a scope that can reach to within the query's radius of a line, and perhaps more. */
  #candidates(query: Query, scopeKey: string, from: Vec3, to: Vec3, hasAsker = false): Candidate[] {
    const { asker, kinds, radius } = query;
    const statics = kinds.some(isStatic) ? this.#statics(scopeKey, from, to, radius) : [];
    const asked = statics.filter(({ kind }) => kinds.includes(kind)).map((each) => candidateOf(each, scopeKey));
    const moving = this.#moving({ ...query, kinds: kinds.filter((kind) => !isStatic(kind)) }, scopeKey, from, to);
    return [...asked, ...moving].filter(({ id }) => hasAsker || id !== asker.id);
  }

  /** Game code waits until every container that may have one has been heard from. */
  #statics(scopeKey: string, from: Vec3, to: Vec3, radius: number): StaticBody[] {
    const { statics, proximity } = this.deps;
    if (!statics) return [];
    const margin = radius + roundingMetres;
    proximity.lookAlong(scopeKey, from, to, radius + statics.reach);
    const size = vectorOf((axis) => Math.abs(to[axis] - from[axis]) + 2 * margin);
    const around = statics.within({ center: lerp(from, to, 0.5), size }, scopeKey);
    return around.filter(({ bounds }) => crosses(bounds, from, to, margin));
  }

  #moving({ asker, kinds, radius, at }: Query, scopeKey: string, from: Vec3, to: Vec3): Candidate[] {
    const deps = this.deps;
    const { replicas } = deps;
    if (kinds.length === 0) return [];
    const reach = Math.max(...kinds.map(({ body }) => reachOf(body!.solid)));
    const places = deps.proximity.lookAlong(scopeKey, from, to, radius + reach);
    if (at !== undefined) places.push(...this.#escapes(asker));
    const streams = [...new Set(places)].map(({ key }) => replicas.streams.get(key)?.bodies ?? []);
    const byId = new Map<string, Candidate>();
    for (const bodies of [replicas.inTransit, ...streams]) {
      for (const seen of bodies) {
        if (kinds.includes(seen.kind) && deps.proximity.isElsewhere(seen))
          byId.set(seen.id, this.#recall(seen, at ?? deps.clock.posedTick));
      }
    }
    for (const entity of [...deps.proximity.leaving.values(), ...this.ownBodies(), ...deps.riders]) {
      if (!kinds.includes(entity.kind)) continue;
      const seen = at === undefined ? undefined : replicas.find(entity.id);
      const now = (): Candidate => ({
        ...deps.proximity.localOther(entity),
        scopeKey: deps.place.scopeKey,
        model: entity.kind.body!,
      });
      byId.set(entity.id, seen ? this.#recall(seen, at!) : now());
    }
    return [...byId.values()].filter((each) => each.scopeKey === scopeKey);
  }

  /** An entity's past is its tracks, each in the container that it was then in: exactly what clients were shown. */
  #recall({ id, kind, state, past }: Replica, tick: number): Candidate {
    const { track, place } = past!.findLast((leg) => leg.track.tick <= tick) ?? past![0];
    return {
      id,
      kind: kind.name,
      model: kind.body!,
      state,
      scopeKey: place.scopeKey,
      position: add(place.center, track.positionAt(Math.max(tick, track.tick))),
      velocity: track.velocity(this.deps.world.tickRate),
      rotation: track.rotation,
    };
  }

  #terrain(scopeKey: string, point: Vec3): Terrain {
    const landscape = landscapeOf(this.deps);
    const origin = vectorOf((axis) => Math.round(point[axis] / terrainSpacing) * terrainSpacing);
    const key = `${origin.join()} ${landscape.keyOf(scopeKey)}`;
    if (!this.#terrains.has(key)) {
      if (this.#terrains.size >= maxTerrains) this.free();
      this.#terrains.set(key, new Terrain(landscape, scopeKey, origin, terrainSpacing + limits.queryMetres));
    }
    return this.#terrains.get(key)!;
  }
}

/** As with geometry, a sphere that starts out touching the body is stopped only if it goes towards it. */
function stopAt(body: StaticBody, from: Vec3, direction: Vec3, radius: number, range: number): number {
  const { model } = body;
  const pose = frameOf(body);
  const along = castAt(model.solid, pose, from, direction, radius, range) ?? range;
  if (along > 0 || radius === 0) return along;
  const closing = gapTo(model.solid, pose, from) - gapTo(model.solid, pose, add(from, scale(direction, 0.01)));
  return closing > 1e-6 ? 0 : range;
}

function candidateOf({ id, kind, model, state, position, rotation }: StaticBody, scopeKey: string): Candidate {
  return { id, kind: kind.name, model, state, scopeKey, position, velocity: zero, rotation };
}

const poseOf = ({ position, rotation, model }: Candidate): Frame => ({
  origin: position,
  rotation: model.type === 'character' ? identity : rotation,
});

const foundOf = ({ model: _, ...other }: Candidate, away: number): Found => freeze({ ...other, distance: away });
