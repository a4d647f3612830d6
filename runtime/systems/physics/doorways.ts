import type { Entity } from '../../entity/entity.ts';
import { dot, identity } from '../../math/vector.ts';
import type { PortalLink } from '../../schema/portal-link.ts';
import type { Uses } from '../../simulation/parts.ts';
import { depthPoint, inwardOf, isAbreast } from '../../topology/face-sweep.ts';
import { type Face, inBand } from '../../topology/face.ts';
import type { Admission, Verdict } from '../portals/admission.ts';
import type { Crossings } from '../portals/crossings.ts';
import { skinMetres } from './hull.ts';
import { bodyGroups, Group, groupOf, groups } from './rapier.ts';
import { extentAlong } from './solid.ts';
import type { Presence } from './tile.ts';
import type { Tiles } from './tiles.ts';

export type DoorwaysDeps = Uses<'publisher' | 'neighbourhood'> & {
  readonly admission: Admission;
  readonly crossings: Crossings;
};

/** A body that leans on a shut door more gently than this, in metres a second, is not being refused. */
const minPushSpeed = 0.05;

/** The collision group of a link's proxies. */
type LaneOf = (face: Face, link: PortalLink) => number;

interface Approach {
  readonly entity: Entity;
  readonly face: Face;
  readonly verdict: Verdict;
  /** It is in front of the face, and not admitted. One that has just come through is left to get clear. */
  readonly isShutOut: boolean;
}

/** Makes each aperture solid for the bodies that are not admitted to it, by the face that each is nearest. */
export class Doorways {
  readonly #approaches = new Map<Entity, Approach>();
  readonly #refused: [Entity, Approach][] = [];
  #faces: readonly Face[];

  constructor(
    private readonly deps: DoorwaysDeps,
    private readonly own: ReadonlyMap<Entity, Presence>,
    private readonly tiles: Tiles,
    private readonly laneOf: LaneOf,
  ) {
    this.#faces = deps.neighbourhood.faces;
  }

  /** The bodies here that are admitted to a face, each with that face and its link. */
  get passages(): Approach[] {
    return [...this.#approaches.values()].filter(({ verdict }) => !verdict.refusal);
  }

  groupsOf(entity: Entity): number {
    const approach = this.#approaches.get(entity);
    const door = approach?.isShutOut ? Group.aperture : 0;
    const lane = approach && !approach.verdict.refusal ? this.laneOf(approach.face, approach.verdict.link) : 0;
    return groups(
      groupOf(entity.kind.body!),
      Group.terrain | Group.underside | Group.block | bodyGroups | Group.trigger | door | lane,
    );
  }

  /** A link can close, or a policy change its mind, while a body sleeps in the doorway. */
  begin(isChoreTime: boolean): void {
    const { faces } = this.deps.neighbourhood;
    if (faces !== this.#faces) {
      this.#faces = faces;
      this.tiles.setApertures(faces);
    }
    if (isChoreTime) for (const entity of this.#approaches.keys()) if (entity.awakeIndex < 0) this.approach(entity);
  }

  /** Call it before the body moves. Returns whether an aperture is solid for it. */
  approach(entity: Entity): boolean {
    const deps = this.deps;
    if (this.#faces.length === 0) return false;
    const face = deps.crossings.nearestFace(entity);
    if (!face && !this.#approaches.has(entity)) return false;
    const position = deps.positionOf(entity);
    const verdict = face && deps.admission.judge(entity, face);
    const isShutOut = verdict?.refusal !== undefined && !entity.sweepFrom && depthPoint(face!, position)[2] < 0;
    const approach = face && { entity, face, verdict: verdict!, isShutOut };
    if (approach) this.#approaches.set(entity, approach);
    else this.#approaches.delete(entity);
    if (entity.kind.body!.type === 'dynamic') entity.stepFrom = approach && position;
    this.#tell(entity, approach && !verdict!.refusal && inBand(face, position) ? verdict!.link.party : undefined);

    const { collider, body, tile } = this.own.get(entity)!;
    const wanted = this.groupsOf(entity);
    if (collider.collisionGroups() !== wanted) {
      collider.setCollisionGroups(wanted);
      body.wakeUp();
      tile.isDisturbed = true;
    }
    if (approach?.isShutOut && this.#isAboutToHit(entity, face!)) this.#refused.push([entity, approach]);
    return isShutOut;
  }

  /** The aperture stops these before their roots reach the face, so it is here that they are told. */
  end(): void {
    for (const [entity, { face, verdict }] of this.#refused.splice(0))
      this.deps.crossings.refused(entity, face, verdict);
  }

  forget(entity: Entity): void {
    this.#approaches.delete(entity);
    this.#tell(entity, undefined);
  }

  /** The other side makes proxies only of the bodies that are in its own link's doorway. */
  #tell(entity: Entity, party: string | undefined): void {
    if (entity.doorway === party) return;
    entity.doorway = party;
    this.deps.publisher.touch(entity);
  }

  #isAboutToHit(entity: Entity, face: Face): boolean {
    const { solid, type } = entity.kind.body!;
    const inward = inwardOf(face);
    const speed = dot(entity.drive ?? entity.velocity, inward);
    const point = depthPoint(face, this.deps.positionOf(entity));
    const reach = extentAlong(solid, type === 'character' ? identity : entity.rotation, inward) + skinMetres;
    return (
      speed > minPushSpeed && point[2] + reach + speed / this.deps.world.tickRate >= 0 && isAbreast(face, point, 0)
    );
  }
}
