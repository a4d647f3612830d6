// Compares what the verifying clients decoded with the server's world, tick by tick, by brute force.

import { ENTER_RADIUS, EXIT_RADIUS } from './workload.mjs';

const POSITION_TOLERANCE = 0.01;

/** `slack` is how far an entity can cross a radius before the server next looks. */
export function verify({ truths, views, npcs, slack, exactWithin }) {
  const faults = { lostFrames: 0, missing: 0, extra: 0, wrong: 0, miscounted: 0 };
  let checked = 0;
  for (const { tick, x, z, yaw, sentCounts } of truths) {
    views.forEach((viewsByTick, client) => {
      const view = viewsByTick.get(tick);
      if (!view) return faults.lostFrames++;
      if (view.size !== sentCounts[client]) faults.miscounted++;
      const pawn = npcs + client;
      for (let id = 0; id < x.length; id++) {
        const distance = Math.hypot(x[id] - x[pawn], z[id] - z[pawn]);
        const seen = view.get(id);
        if (Number.isNaN(distance)) faults.wrong++;
        if (!seen) {
          if (distance <= ENTER_RADIUS - slack) faults.missing++;
          continue;
        }
        checked++;
        if (distance > EXIT_RADIUS + slack) faults.extra++;
        if (distance > exactWithin) continue;
        const error = Math.hypot(seen.x - x[id], seen.y, seen.z - z[id]);
        if (!(error <= POSITION_TOLERANCE) || seen.yaw !== yaw[id]) faults.wrong++;
      }
    });
  }
  return { ok: checked > 0 && Object.values(faults).every((count) => count === 0), checked, ...faults };
}
