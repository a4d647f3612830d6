import { distance, rotate, yaw } from 'seamline';
import { areaOf, doors } from '../../examples/town/layout.ts';

const tickRate = 30;
/** Replicas are drawn three ticks late, and a stall can use that up within one frame. A longer stall is measured. */
const slackSeconds = 0.12;

/** Where a pose would be if the rooms stood in the town, behind their doors. */
export function inTown({ scopeKey, position, heading }) {
  const door = doors[areaOf(scopeKey)];
  if (!door) return { position, heading };
  const turned = rotate(yaw(door.heading), position);
  return { position: turned.map((metres, axis) => metres + door.position[axis]), heading: heading + door.heading };
}

/** The frames in which something was missing, or moved or turned further than it can. */
export function jumpsOf(frames, id, { metresPerSecond, radiansPerSecond = Infinity }) {
  return frames.slice(1).flatMap((frame, index) => {
    const before = frames[index];
    if (!before.poses[id] || !frame.poses[id]) return [`frame ${index}: not drawn`];
    const [from, to] = [inTown(before.poses[id]), inTown(frame.poses[id])];
    const slack = Math.max(slackSeconds, (frame.silenceMs ?? 0) / 1000);
    const seconds = Math.max((frame.at - before.at) / 1000, (frame.tick - before.tick) / tickRate) + slack;
    const metres = distance(from.position, to.position);
    const radians = Math.acos(Math.cos(to.heading - from.heading));
    const isJump = metres > metresPerSecond * seconds || radians > radiansPerSecond * seconds + 0.01;
    return isJump ? [`frame ${index}: ${metres} m and ${radians} rad in ${seconds} s`] : [];
  });
}

/** The values that a field of something's pose went through. */
export const routeOf = (frames, id, field) =>
  frames.map(({ poses }) => poses[id]?.[field]).filter((value, index, all) => index === 0 || value !== all[index - 1]);
