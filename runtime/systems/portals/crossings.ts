import { parseAddress } from '../../base/address.ts';
import { freeze } from '../../base/value.ts';
import { Habit } from '../../entity/entity-table.ts';
import { type Entity, poseLength } from '../../entity/entity.ts';
import { poseOf } from '../../entity/record.ts';
import { carry, outOfFrame, type Passage, turnOf } from '../../math/frame.ts';
import { add, distance, multiply, normalise, rotate, scale, subtract, type Vec3 } from '../../math/vector.ts';
import { approachDistance, crossDepth } from '../../schema/portal-constants.ts';
import type { Crossing, PortalLink } from '../../schema/portal-link.ts';
import type { Traveller } from '../../simulation/handovers.ts';
import { faceRangeMetres } from '../../simulation/neighbourhood.ts';
import type { Simulation } from '../../simulation/simulation.ts';
import {
  distanceTo,
  firstReached,
  inwardOf,
  type Reach,
  reachedAhead,
  resweepMetres,
  stopAt,
} from '../../topology/face-sweep.ts';
import { type Face, nearFace, otherFace, type Portal, reachOf } from '../../topology/face.ts';
import type { Place } from '../../topology/place.ts';
import { judge, linkFor, type Verdict } from './admission.ts';
import { companionRefusal, companionsOf } from './companions.ts';

interface Approach {
  readonly entity: Entity;
  readonly faces: readonly Face[];
  /** By the portal's id, since each may name its own. */
  readonly companions: ReadonlyMap<string, readonly string[]>;
}

/** Takes entities through the faces that their steps pass, or stops them there. */
export class Crossings {
  /** Whom each entity near a face is to take through one, as of this step. */
  readonly named = new Map<Entity, readonly string[]>();
  readonly #sim: Simulation;
  #faces: readonly Face[] = [];
  /** For each face: its origin in this container, and how near to that an entity is tracked. */
  #spheres = new Float64Array(0);
  /** For each slot: a point, and how far from it along any axis no face is tracked. */
  #clear = new Float64Array(0);

  constructor(sim: Simulation) {
    this.#sim = sim;
  }

  /** Call it after the awake entities have moved. */
  step(): void {
    const sim = this.#sim;
    if (this.named.size > 0) this.named.clear();
    if (!sim.neighbourhood.hasPortals) return;
    if (this.#faces !== sim.neighbourhood.faces) this.#measureFaces();
    const { awake, awakeCount, slots, habits } = sim.entities;
    const approaching: Entity[] = [];
    for (let index = 0; index < awakeCount; index++) {
      const slot = awake[index];
      if (habits[slot] & Habit.unsettled || this.#mayReachFace(slot * poseLength)) approaching.push(slots[slot]!);
    }
    if (approaching.length > 0) this.sweep(approaching);
  }

  sweep(entities: readonly Entity[]): void {
    const sim = this.#sim;
    // A rider crosses with its carrier, wherever in it it stands.
    const approaches = entities.filter(({ seat }) => !seat).map((entity) => this.#approach(entity));
    const led = new Set<string>();
    for (const { entity, companions } of approaches) {
      if (companions.size === 0) continue;
      const ids = [...companions.values()].flat();
      if (ids.length === 0) continue;
      this.named.set(entity, ids);
      sim.motion.keepAwake(entity);
      if (!led.has(entity.id)) for (const id of ids) led.add(id);
    }
    for (const approach of approaches) {
      if (approach.entity.status === 'present') this.#pass(approach, led.has(approach.entity.id));
    }
  }

  /** `crossed` runs on arrival, so that it sees the entity on the far side. */
  welcome(entity: Entity, crossing: Crossing): void {
    const { portal, from, to, passage } = crossing;
    this.#sim.ports.observe({ type: 'crossed', id: entity.id, portal, from, to });
    const { portal: id } = parseAddress(portal) as { portal: string };
    this.#raise(entity, id, 'crossed', freeze({ ...crossing, turn: turnOf(passage) }));
  }

  refused(entity: Entity, { portal }: Face, { link, refusal }: Verdict): void {
    this.#sim.ports.observe({ type: 'refused', id: entity.id, portal: portal.address, reason: refusal! });
    this.#raise(entity, portal.id, 'refused', { portal: portal.address, link, reason: refusal });
  }

  /** The face that the entity is approaching, if any. */
  nearestFace(entity: Entity): Face | undefined {
    if (this.#faces !== this.#sim.neighbourhood.faces) this.#measureFaces();
    return this.#mayReachFace(entity.slot * poseLength) ? this.#facesNear(entity)[0] : undefined;
  }

  /** Whether the entity would go in by this link. One in another container is given the benefit of the doubt. */
  mayUse(id: string, portal: Portal, link: PortalLink): boolean {
    const entity = this.#sim.entities.byId.get(id);
    return !entity || linkFor(this.#sim, entity, nearFace(portal)).link?.party === link.party;
  }

  #approach(entity: Entity): Approach {
    const faces = this.#facesNear(entity);
    const companions = new Map<string, readonly string[]>();
    for (const face of faces)
      if (!companions.has(face.portal.id)) companions.set(face.portal.id, companionsOf(this.#sim, entity, face));
    return { entity, faces, companions };
  }

  #measureFaces(): void {
    const { neighbourhood, place } = this.#sim;
    this.#faces = neighbourhood.faces;
    this.#clear.fill(0);
    this.#spheres = Float64Array.from(
      this.#faces.flatMap(({ frame, portal }) => [
        ...subtract(frame.origin, place.center),
        reachOf(portal.spec) + approachDistance,
      ]),
    );
  }

  #mayReachFace(at: number): boolean {
    const { entities, world, place } = this.#sim;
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
    const sim = this.#sim;
    const position = sim.positionOf(entity);
    const stride = Math.max(
      distance(position, this.#startOf(entity)),
      Math.hypot(...entity.velocity) / sim.world.tickRate,
    );
    const isVia = (face: Face): number => Number(face.portal.address === entity.traits.via);
    const near: { face: Face; away: number }[] = [];
    for (const face of sim.ports.placement.scope(sim.place.scopeKey).faces) {
      const range = reachOf(face.portal.spec) + approachDistance + stride;
      if (Math.abs(face.frame.origin[0] - position[0]) > range) continue;
      if (distance(face.frame.origin, position) <= range) near.push({ face, away: distanceTo(face, position) });
    }
    return near.sort((a, b) => a.away - b.away || isVia(b.face) - isVia(a.face)).map(({ face }) => face);
  }

  #stepOf(entity: Entity): Vec3 {
    return scale(entity.velocity, 1 / this.#sim.world.tickRate);
  }

  #startOf(entity: Entity): Vec3 {
    return entity.sweepFrom ?? entity.stepFrom ?? subtract(this.#sim.positionOf(entity), this.#stepOf(entity));
  }

  #pass(approach: Approach, isLed: boolean): void {
    const sim = this.#sim;
    const { entity, faces } = approach;
    const position = sim.positionOf(entity);
    const reaches = firstReached(faces, this.#startOf(entity), position);
    if (entity.sweepFrom) sim.entities.save(entity);
    entity.sweepFrom = entity.stepFrom = undefined;
    if (reaches.length > 0) {
      // A companion that gets there first waits at the face for its leader.
      if (isLed) return this.#stop(entity, reaches[0]);
      const { reach, verdict, landing } = this.#choose(entity, reaches, position);
      if (!landing) {
        this.#stop(entity, reach);
        return this.refused(entity, reach.face, verdict);
      }
      if (reach.depth >= crossDepth)
        return this.#cross(approach, reach, verdict.link!, landing, reach.depth > resweepMetres);
    }
    const step = this.#stepOf(entity);
    const next = add(position, step);
    const ahead = reachedAhead(faces, position, step);
    if (isLed || ahead.length === 0) return;
    const { reach, verdict, landing } = this.#choose(entity, ahead, next);
    if (landing) this.#cross(approach, reach, verdict.link!, landing, true);
  }

  /** The first of the faces that lets the entity through to `end`, or else why the first of them does not. */
  #choose(
    entity: Entity,
    reaches: readonly Reach<Face>[],
    end: Vec3,
  ): { reach: Reach<Face>; verdict: Verdict; landing?: Place } {
    const sim = this.#sim;
    let refused: { reach: Reach<Face>; verdict: Verdict } | undefined;
    for (const reach of reaches) {
      let verdict = judge(sim, entity, reach.face);
      if (!verdict.refusal) {
        const exit = otherFace(reach.face, verdict.link);
        const { placement } = sim.ports;
        const landings = [
          carry({ from: reach.face.frame, to: exit.frame }, end),
          add(exit.frame.origin, scale(inwardOf(exit), -crossDepth)),
        ]
          .map((point) => placement.landingAt(exit.scopeKey, point))
          .filter((place) => place !== undefined && !placement.isDiscarded(place.scopeKey));
        // A very long step may end in a container that is not loaded. The one at the face passes the entity on.
        const landing = landings.find((place) => sim.neighbourhood.isReachable(place!.key));
        if (landing) return { reach, verdict, landing };
        verdict = { link: verdict.link, refusal: 'NoDestination' };
      }
      refused ??= { reach, verdict };
    }
    return refused!;
  }

  #stop(entity: Entity, reach: Reach<Face>): void {
    const { position, velocity } = stopAt(reach, entity.velocity);
    entity.position = subtract(position, this.#sim.place.center);
    entity.velocity = velocity;
  }

  #cross(
    { entity: leader, companions }: Approach,
    { face, at }: Reach<Face>,
    link: PortalLink,
    landing: Place,
    resweep: boolean,
  ): void {
    const sim = this.#sim;
    const { portal } = face;
    const exit = otherFace(face, link);
    const frameOf = ({ frame }: Face): Passage['from'] => ({ origin: frame.origin, rotation: frame.rotation });
    const passage: Passage = { from: frameOf(face), to: frameOf(exit) };
    const crossing: Crossing = freeze({
      portal: portal.address,
      party: link.party,
      from: face.scopeKey,
      to: exit.scopeKey,
      passage,
    });
    const turn = turnOf(passage);

    const group = sim.carriers.withRiders(leader);
    for (const id of companions.get(portal.id)!) {
      const reason = companionRefusal(sim, id, face, link);
      if (reason)
        this.#raise(leader, portal.id, 'companionLeftBehind', { portal: portal.address, companion: id, reason });
      else group.push(...sim.carriers.withRiders(sim.entities.byId.get(id)!));
    }
    const travellers = group
      .filter((entity) => entity.status === 'present')
      .map((entity): Traveller => {
        const position = subtract(carry(passage, sim.positionOf(entity)), landing.center);
        const pose = poseOf(position, rotate(turn, entity.velocity), normalise(multiply(turn, entity.rotation)));
        entity.traits = { ...entity.traits, via: face.inward > 0 ? portal.address : undefined };
        return { entity, pose, turn, sweepFrom: resweep && entity === leader ? outOfFrame(exit.frame, at) : undefined };
      });
    if (travellers.length > 0) sim.handovers.send(landing.key, travellers, { arrival: crossing });
  }

  #raise(entity: Entity, portalId: string, event: 'crossed' | 'refused' | 'companionLeftBehind', detail: object): void {
    const hook = this.#sim.game.portals.get(portalId)?.[event];
    if (hook && entity.status === 'present') this.#sim.dispatch(entity, event, hook, detail);
  }
}
