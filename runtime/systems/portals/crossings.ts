import { parseAddress } from '../../base/address.ts';
import { freeze } from '../../base/value.ts';
import { Habit } from '../../entity/entity-table.ts';
import { type Arrival, type Entity, poseLength } from '../../entity/entity.ts';
import { poseOf } from '../../entity/record.ts';
import { cubeAround } from '../../math/box.ts';
import { carry, type Frame, outOfFrame, type Passage, turnOf } from '../../math/frame.ts';
import { add, distance, multiply, normalise, rotate, scale, subtract, type Vec3 } from '../../math/vector.ts';
import { approachDistance, crossDepth } from '../../schema/portal-constants.ts';
import type { Crossing, PortalLink, PortalRefusal } from '../../schema/portal-link.ts';
import type { Traveller } from '../../simulation/handovers.ts';
import { faceRangeMetres } from '../../simulation/neighbourhood.ts';
import type { Uses } from '../../simulation/parts.ts';
import type { System, SystemParts } from '../../simulation/system.ts';
import { facesNear } from '../../topology/added-portals.ts';
import { distanceTo, inwardOf, meetFaces, type Reach, stopAt } from '../../topology/face-sweep.ts';
import { apertureReach, type Face, otherFace } from '../../topology/face.ts';
import type { Place } from '../../topology/place.ts';
import type { Admission, Verdict } from './admission.ts';
import { companionRefusal, companionsOf } from './companions.ts';

type Deps = Uses<'entities' | 'keptAwake' | 'escorts' | 'dispatcher' | 'neighbourhood' | 'riding' | 'waits'> & {
  readonly admission: Admission;
  readonly handOver: SystemParts['handOver'];
};

interface Approach {
  readonly entity: Entity;
  readonly faces: readonly Face[];
  /** By the portal's id, since each may name its own. */
  readonly companions: ReadonlyMap<string, readonly string[]>;
  /** What a policy that was asked for those has to wait for. */
  readonly missing: string | undefined;
}

/** `through` is the container that the entity would land in. One that only waits for its leader has no verdict. */
type Choice = { reach: Reach<Face>; verdict?: Verdict; through?: Place };

/** Takes entities through the faces that their steps pass, or stops them there. */
export class Crossings implements System {
  #faces: readonly Face[] = [];
  /** For each face: its origin in this container, and how near to that an entity is tracked. */
  #spheres = new Float64Array(0);
  /** For each slot: a point, and how far from it along any axis no face is tracked. */
  #clear = new Float64Array(0);

  constructor(private readonly deps: Deps) {}

  moved(): void {
    const deps = this.deps;
    if (deps.escorts.size > 0) deps.escorts.clear();
    if (!deps.neighbourhood.hasPortals) return;
    if (this.#faces !== deps.neighbourhood.faces) this.#measureFaces();
    const { awake, awakeCount, slots, habits } = deps.entities;
    const approaching: Entity[] = [];
    for (let index = 0; index < awakeCount; index++) {
      const slot = awake[index];
      if (habits[slot] & Habit.unsettled || this.#mayReachFace(slot * poseLength)) approaching.push(slots[slot]!);
    }
    if (approaching.length > 0) this.#sweep(approaching);
  }

  /** A dynamic body makes up no ticks, so it has no step to sweep. */
  movedLate(entity: Entity): void {
    if (entity.kind.body?.type !== 'dynamic') this.#sweep([entity]);
  }

  #sweep(entities: readonly Entity[]): void {
    const deps = this.deps;
    // A rider crosses with its carrier, wherever in it it stands.
    const approaches = entities.filter(({ seat }) => !seat).map((entity) => this.#approach(entity));
    const led = new Set<string>();
    for (const { entity, companions } of approaches) {
      if (companions.size === 0) continue;
      const ids = [...companions.values()].flat();
      if (ids.length === 0) continue;
      deps.escorts.set(entity, ids);
      deps.keptAwake.add(entity);
      if (!led.has(entity.id)) for (const id of ids) led.add(id);
    }
    for (const approach of approaches) {
      if (approach.entity.status === 'present') this.#pass(approach, led.has(approach.entity.id));
    }
  }

  /** `crossed` runs on arrival, so that it sees the entity on the far side. */
  arrived(entity: Entity, crossing: Arrival | undefined): void {
    if (typeof crossing !== 'object') return;
    const { portal, from, to, passage } = crossing;
    this.deps.ports.observe({ type: 'crossed', id: entity.id, portal, from, to });
    const { portal: id } = parseAddress(portal) as { portal: string };
    this.#raise(entity, id, 'crossed', freeze({ ...crossing, turn: turnOf(passage) }));
  }

  refused(entity: Entity, { portal }: Face, { link, refusal }: Verdict): void {
    this.deps.ports.observe({ type: 'refused', id: entity.id, portal: portal.address, reason: refusal! });
    this.#raise(entity, portal.id, 'refused', { portal: portal.address, link, reason: refusal });
  }

  /** The face that the entity is approaching, if any. */
  nearestFace(entity: Entity): Face | undefined {
    if (this.#faces !== this.deps.neighbourhood.faces) this.#measureFaces();
    return this.#mayReachFace(entity.slot * poseLength) ? this.#facesNear(entity)[0] : undefined;
  }

  #approach(entity: Entity): Approach {
    const { waits } = this.deps;
    const faces = this.#facesNear(entity);
    for (const face of faces) this.#lookBehind(entity, face);
    waits.missing = undefined;
    const companions = new Map<string, readonly string[]>();
    for (const face of faces)
      if (!companions.has(face.portal.id)) companions.set(face.portal.id, companionsOf(this.deps, entity, face));
    return { entity, faces, companions, missing: waits.missing };
  }

  /** The portal's own container holds the instance that it leads to. Any other must ask in time. */
  #lookBehind(entity: Entity, face: Face): void {
    const { place, placement, admission } = this.deps;
    if (face.portal.place.key === place.key) return;
    for (const link of admission.likelyLinks(entity, face)) placement.knows(otherFace(face, link).scopeKey);
  }

  #measureFaces(): void {
    const { neighbourhood, place } = this.deps;
    this.#faces = neighbourhood.faces;
    this.#clear.fill(0);
    this.#spheres = Float64Array.from(
      this.#faces.flatMap(({ frame, portal }) => [
        ...subtract(frame.origin, place.center),
        apertureReach(portal.spec) + approachDistance,
      ]),
    );
  }

  #mayReachFace(at: number): boolean {
    const { entities, world, place } = this.deps;
    const { poses } = entities;
    const spheres = this.#spheres;
    const x = poses[at];
    const y = poses[at + 1];
    const z = poses[at + 2];
    const stride = (Math.abs(poses[at + 3]) + Math.abs(poses[at + 4]) + Math.abs(poses[at + 5])) / world.tickRate;
    const { size } = place;
    const overhang = Math.max(Math.abs(x) - size[0] / 2, Math.abs(y) - size[1] / 2, Math.abs(z) - size[2] / 2);
    // It may be near a face that is not among this container's own.
    if (place.shape === 'box' && stride + overhang > faceRangeMetres / 2) return true;
    // Faces are gone through again only once it has left the cube that was last found to be clear of them.
    const cube = (at / poseLength) * 4;
    const clear = (this.#clear = cube < this.#clear.length ? this.#clear : new Float64Array(2 * cube + 64));
    const strayed = Math.max(Math.abs(x - clear[cube]), Math.abs(y - clear[cube + 1]), Math.abs(z - clear[cube + 2]));
    if (strayed + stride < clear[cube + 3]) return false;
    let gap = Infinity;
    for (let index = 0; index < spheres.length; index += 4) {
      const away = Math.max(
        Math.abs(x - spheres[index]),
        Math.abs(y - spheres[index + 1]),
        Math.abs(z - spheres[index + 2]),
      );
      gap = Math.min(gap, away - spheres[index + 3]);
    }
    clear[cube] = x;
    clear[cube + 1] = y;
    clear[cube + 2] = z;
    clear[cube + 3] = gap;
    return gap <= stride;
  }

  /** Nearest aperture first, and among faces in one spot, the one that the entity came by. */
  #facesNear(entity: Entity): Face[] {
    const deps = this.deps;
    const position = deps.positionOf(entity);
    const stride = Math.max(
      distance(position, this.#startOf(entity)),
      Math.hypot(...entity.velocity) / deps.world.tickRate,
    );
    const isVia = (face: Face): number => Number(face.portal.address === entity.traits.via);
    const near: { face: Face; away: number }[] = [];
    for (const face of facesNear(deps.placement, deps.place.scopeKey, cubeAround(position, stride), approachDistance)) {
      const range = apertureReach(face.portal.spec) + approachDistance + stride;
      if (Math.abs(face.frame.origin[0] - position[0]) > range) continue;
      if (distance(face.frame.origin, position) <= range) near.push({ face, away: distanceTo(face, position) });
    }
    return near.sort((a, b) => a.away - b.away || isVia(b.face) - isVia(a.face)).map(({ face }) => face);
  }

  #stepOf(entity: Entity): Vec3 {
    return scale(entity.velocity, 1 / this.deps.world.tickRate);
  }

  #startOf(entity: Entity): Vec3 {
    return entity.sweepFrom ?? entity.stepFrom ?? subtract(this.deps.positionOf(entity), this.#stepOf(entity));
  }

  #pass(approach: Approach, isLed: boolean): void {
    const deps = this.deps;
    const { entity, faces } = approach;
    const position = deps.positionOf(entity);
    const start = this.#startOf(entity);
    if (entity.sweepFrom) deps.entities.save(entity);
    entity.sweepFrom = entity.stepFrom = undefined;
    deps.waits.missing = approach.missing;
    // A companion that gets there first waits at the face for its leader.
    const met = meetFaces(
      faces,
      start,
      position,
      this.#stepOf(entity),
      (reaches, end): Choice => (isLed ? { reach: reaches[0] } : this.#choose(entity, reaches, end)),
    );
    if (!met) return;
    const { reach, verdict, through, resweep } = met;
    const { face } = reach;
    const refusals =
      through &&
      approach.companions
        .get(face.portal.id)!
        .map((id) => [id, companionRefusal(deps, id, face, verdict!.link!)] as const);
    if (deps.waits.missing !== undefined && deps.waits.mayRetry(entity, 'policy')) {
      // A policy is waiting, so the entity takes this step again.
      entity.position = subtract(start, deps.place.center);
      return;
    }
    deps.waits.ended(entity, 'policy');
    if (through) return this.#cross(entity, refusals!, reach, verdict!.link!, through, resweep);
    this.#stop(entity, reach);
    if (verdict) this.refused(entity, reach.face, verdict);
  }

  /** The first of the faces that lets the entity through to `end`, or else why the first of them does not. */
  #choose(entity: Entity, reaches: readonly Reach<Face>[], end: Vec3): Choice {
    const deps = this.deps;
    let refused: Choice | undefined;
    for (const reach of reaches) {
      let verdict = deps.admission.judge(entity, reach.face);
      if (!verdict.refusal) {
        const exit = otherFace(reach.face, verdict.link);
        const { placement } = deps;
        const landings = [
          carry({ from: reach.face.frame, to: exit.frame }, end),
          add(exit.frame.origin, scale(inwardOf(exit), -crossDepth)),
        ].flatMap((point) => {
          const place = placement.landingAt(exit.scopeKey, point);
          return place && !placement.isDiscarded(place.scopeKey) ? [placement.splits.pieceAt(place, point), place] : [];
        });
        // A very long step may end in a container that is not loaded. The one at the face passes the entity on.
        const landing = landings.find((place) => deps.neighbourhood.isReachable(place.key));
        if (landing) return { reach, verdict, through: landing };
        verdict = { link: verdict.link, refusal: 'NoDestination' };
      }
      refused ??= { reach, verdict };
    }
    return refused!;
  }

  #stop(entity: Entity, reach: Reach<Face>): void {
    const { position, velocity } = stopAt(reach, entity.velocity);
    entity.position = subtract(position, this.deps.place.center);
    entity.velocity = velocity;
  }

  #cross(
    leader: Entity,
    companions: readonly (readonly [id: string, refusal: PortalRefusal | undefined])[],
    { face, at }: Reach<Face>,
    link: PortalLink,
    landing: Place,
    resweep: boolean,
  ): void {
    const deps = this.deps;
    const { portal } = face;
    const exit = otherFace(face, link);
    // A far face's frame has its scope's key too, which is no part of a passage.
    const frameOf = ({ frame }: Face): Frame => ({ origin: frame.origin, rotation: frame.rotation });
    const passage: Passage = { from: frameOf(face), to: frameOf(exit) };
    const crossing: Crossing = freeze({
      portal: portal.address,
      party: link.party,
      from: face.scopeKey,
      to: exit.scopeKey,
      passage,
    });
    const turn = turnOf(passage);

    const group = deps.riding.withRiders(leader);
    for (const [id, reason] of companions) {
      if (reason)
        this.#raise(leader, portal.id, 'companionLeftBehind', { portal: portal.address, companion: id, reason });
      else group.push(...deps.riding.withRiders(deps.entities.byId.get(id)!));
    }
    const travellers = group
      .filter((entity) => entity.status === 'present')
      .map((entity): Traveller => {
        const position = subtract(carry(passage, deps.positionOf(entity)), landing.center);
        const pose = poseOf(position, rotate(turn, entity.velocity), normalise(multiply(turn, entity.rotation)));
        entity.traits = { ...entity.traits, via: face.inward > 0 ? portal.address : undefined };
        return { entity, pose, turn, sweepFrom: resweep && entity === leader ? outOfFrame(exit.frame, at) : undefined };
      });
    if (travellers.length > 0) deps.handOver(landing.key, travellers, { arrival: crossing });
  }

  #raise(entity: Entity, portalId: string, event: 'crossed' | 'refused' | 'companionLeftBehind', detail: object): void {
    this.deps.dispatcher.hook(entity, event, detail, portalId);
  }
}
