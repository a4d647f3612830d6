import type { PieceSpec, Vec3 } from 'seamline';
import type { Client } from 'seamline/client';
import { Box3, Line3, MathUtils, Matrix4, PerspectiveCamera, Quaternion, Ray, Vector3 } from 'three';
import { pieces } from '../../catalog.ts';
import { caveGeometry } from '../../terrain.ts';
import type { Wilds } from '../../world.ts';
import type { Controls } from '../controls.ts';
import { groundAt } from './borders.ts';

/** How far the camera keeps from what is solid, whose drawn faces are rougher than its box. */
const clearMetres = 0.35;
const steepest = 1.5;

const boxAt = (middle: Vec3, size: Vec3): Box3 =>
  new Box3().setFromCenterAndSize(new Vector3(...middle), new Vector3(...size));

export const boxesOf = (geometry: readonly PieceSpec[]): Box3[] =>
  geometry.flatMap((piece) => ('box' in piece && piece.box ? boxAt(piece.position as Vec3, piece.box) : []));

const caveBoxes = boxesOf(caveGeometry);

/** Follows the player. Where a wall or a hill is in the way it rises, and if that is not enough, comes closer. */
export class Camera extends PerspectiveCamera {
  /** The player's head. */
  readonly subject = new Vector3();
  /** The rock in the cells that are drawn. */
  readonly rocks = new Set<Box3[]>();
  metres = 11;
  #pitch = 0.3;

  follow(client: Client<Wilds>, controls: Controls, isOverview: boolean, seconds: number): void {
    const { position, scopeKey } = client.me;
    const wanted = isOverview ? { pitch: Math.min(1.3, controls.pitch + 0.18), metres: 4 * controls.metres } : controls;
    const boxes = this.#obstacles(client);
    this.subject.set(position[0], position[1] + 0.7, position[2]);
    const rayAt = (pitch: number): Ray =>
      new Ray(this.subject, new Vector3().setFromSphericalCoords(1, Math.PI / 2 - pitch, controls.heading + Math.PI));
    const roomAt = (pitch: number): number => roomAlong(rayAt(pitch), wanted.metres, boxes, scopeKey);

    let pitch = wanted.pitch;
    while (pitch < steepest && roomAt(pitch) < Math.min(wanted.metres, 6)) pitch += 0.1;
    this.#pitch = MathUtils.damp(this.#pitch, pitch < steepest ? pitch : wanted.pitch, 5, seconds);
    const eased = MathUtils.damp(this.metres, wanted.metres, 4, seconds);
    const ray = rayAt(this.#pitch);
    this.metres = roomAlong(ray, eased, boxes, scopeKey);
    ray.at(this.metres, this.position);
    this.lookAt(this.subject.clone().sub(ray.direction));
    // Tilted up a little, to show more of what lies ahead.
    this.rotateX(0.1);
    this.updateMatrixWorld();
  }

  /** Whether a ball would hide the player, or fill the picture. */
  isBlockedBy(middle: Vector3, radius: number): boolean {
    const sightLine = new Line3(this.position, this.subject.clone().lerp(this.position, Math.min(1, 3 / this.metres)));
    const nearest = sightLine.closestPointToPoint(middle, true, new Vector3());
    return nearest.distanceTo(middle) < radius || this.position.distanceTo(middle) < radius + 3;
  }

  #obstacles(client: Client<Wilds>): Box3[] {
    const posed = (origin: Vec3, rotation: readonly number[], size: Vec3): Box3 =>
      boxAt([0, 0, 0], size).applyMatrix4(
        new Matrix4().makeRotationFromQuaternion(new Quaternion(...rotation)).setPosition(...origin),
      );
    // The camera stays in the player's scope, so a portal is a wall to it.
    const doorways = client.portals.map(({ face, aperture }) =>
      posed(face.origin, face.rotation, [2 * aperture.halfWidth, 2 * aperture.halfHeight, 0]),
    );
    if (client.me.scopeKey !== '') return [...caveBoxes, ...doorways];
    const built = client
      .all('piece')
      .filter(({ solid }) => solid)
      .map(({ position, rotation, state }) => posed(position, rotation, pieces[state.type].box));
    return [...[...this.rocks].flat(), ...built, ...doorways];
  }
}

/** How far the camera can go along the ray, up to `metres`. */
function roomAlong(ray: Ray, metres: number, boxes: readonly Box3[], scopeKey: string): number {
  const point = new Vector3();
  const padded = new Box3();
  let room = metres;
  for (const box of boxes) {
    // A player who leans on a wall is nearer to it than the camera would keep.
    padded.copy(box).expandByScalar(Math.min(clearMetres, box.distanceToPoint(ray.origin) - 0.02));
    if (!box.containsPoint(ray.origin) && ray.intersectBox(padded, point))
      room = Math.min(room, point.distanceTo(ray.origin));
  }
  for (let reached = 0; reached < room; reached += 0.5) {
    const { x, y, z } = ray.at(Math.min(room, reached + 0.5), point);
    if (y < groundAt(scopeKey, x, z) + clearMetres) return reached;
  }
  return room;
}
