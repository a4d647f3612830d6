import { distance, type Vec3 } from 'seamline';
import type { OwnReplica } from 'seamline/client';
import { MathUtils, Matrix4, Vector3 } from 'three';
import { areaOf, doors, gatehouse, middleHeights } from '../layout.ts';
import type { Town } from '../world.ts';
import { type Doorway, inDoorway, isAbreast, matrixOf } from './doorways.ts';

export interface Eye {
  readonly scopeKey: string;
  readonly pose: Matrix4;
}

const up = new Vector3(0, 1, 0);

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
  const pose = new Matrix4().lookAt(eye, target, up).setPosition(eye);

  for (const doorway of doorways) {
    if (doorway.from !== scopeKey) continue;
    const [start, end] = [inDoorway(doorway, head), inDoorway(doorway, eye)];
    // The player is drawn between two ticks, so it too may still be short of the side that it has reached.
    const isBehind = start.z > 0 && start.z < gatehouse.depth && isAbreast(start);
    const isThrough = start.z <= 0 && isAbreast(start.clone().lerp(end, start.z / (start.z - end.z)));
    if (end.z > 0 && (isBehind || isThrough)) return { scopeKey: doorway.to, pose: pose.premultiply(doorway.through) };
  }
  return { scopeKey, pose };
}
