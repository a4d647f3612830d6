import { distance, type Vec3 } from 'seamline';
import type { OwnReplica } from 'seamline/client';
import { Box3, MathUtils, Matrix4, Ray, Vector3 } from 'three';
import { areaOf, doors, gatehouse, groundY, middleHeights } from '../layout.ts';
import type { Town } from '../world.ts';
import { type Doorway, inDoorway, isAbreast, matrixOf } from './doorways.ts';

export interface Eye {
  readonly scopeKey: string;
  readonly pose: Matrix4;
}

const up = new Vector3(0, 1, 0);

/** A gatehouse in its door's frame, with room beside and behind it for the camera's near plane. */
const building = new Box3(
  new Vector3(-gatehouse.halfWidth - 0.3, groundY, 0),
  new Vector3(gatehouse.halfWidth + 0.3, groundY + gatehouse.height, gatehouse.depth + 0.3),
);

/** Brings the eye nearer to the pivot, until no gatehouse is between them. */
function keepOutside(pivot: Vector3, eye: Vector3): void {
  for (const { position, heading } of Object.values(doors)) {
    const frame = new Matrix4().makeRotationY(heading).setPosition(new Vector3(...position));
    const ray = new Ray(pivot.clone()).lookAt(eye).applyMatrix4(frame.clone().invert());
    const hit = building.containsPoint(ray.origin) ? null : ray.intersectBox(building, new Vector3());
    if (hit && hit.distanceTo(ray.origin) < eye.distanceTo(pivot)) eye.copy(hit.applyMatrix4(frame));
  }
}

function metresToDoor(scopeKey: string, position: Vec3): number {
  if (areaOf(scopeKey) !== 'town') return Math.hypot(...position);
  return Math.min(...Object.values(doors).map((door) => distance(door.position, position)));
}

/**
 * Behind the player, whose pose a portal turns, so the camera turns with it. It comes down near a door so as to fit
 * through, and for a few steps after a crossing it is still in the scope that the player has left.
 */
export function eyeBehind(me: OwnReplica<Town>, doorways: readonly Doorway[]): Eye {
  const { position, rotation, scopeKey } = me;
  const lift = MathUtils.smoothstep(metresToDoor(scopeKey, position), 5, 20);
  const body = matrixOf({ origin: [position[0], position[1] - middleHeights.player, position[2]], rotation });
  const head = new Vector3(0, 1.6, 0).applyMatrix4(body);
  const eye = new Vector3(0, 3 + 6 * lift, -5 - 7 * lift).applyMatrix4(body);
  const target = new Vector3(0, 1.4, 4).applyMatrix4(body);
  const pose = (): Matrix4 => new Matrix4().lookAt(eye, target, up).setPosition(eye);

  for (const doorway of doorways) {
    if (doorway.from !== scopeKey) continue;
    const [start, end] = [inDoorway(doorway, head), inDoorway(doorway, eye)];
    // The player is drawn between two ticks, so it too may still be short of the side that it has reached.
    const isBehind = start.z > 0 && start.z < gatehouse.depth && isAbreast(start);
    const isThrough = start.z <= 0 && isAbreast(start.clone().lerp(end, start.z / (start.z - end.z)));
    if (end.z > 0 && (isBehind || isThrough))
      return { scopeKey: doorway.to, pose: pose().premultiply(doorway.through) };
  }
  if (areaOf(scopeKey) === 'town') keepOutside(new Vector3(0, 3, 0).applyMatrix4(body), eye);
  return { scopeKey, pose: pose() };
}
