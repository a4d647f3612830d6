// Compares what the verifying clients decoded with the server's world, tick by tick, by brute force.

import { ENTER_RADIUS, EXIT_RADIUS, FULL_HP, HIT_TICKS, TICK_HZ, WORKLOADS } from './workload.mjs';

const POSITION_TOLERANCE = 0.01;

/** A few find nobody in reach, and a busy machine can move some of a brawl's hits out of so short a time. */
const LEAST_SHARE_OF_HITS = 0.8;

/** The hits that were taken over those ticks, and how many the workload deals if everybody has a foe. */
function hitsIn(truths, { workload, npcs, clients }) {
  const { npcsFight, playersFight } = WORKLOADS[workload];
  const [first, last] = [truths[0], truths.at(-1)];
  const hits = first.hp.reduce((sum, hp, id) => sum + ((hp - last.hp[id] + FULL_HP + 1) % (FULL_HP + 1) || 0), 0);
  const perTick = (npcsFight ? npcs / HIT_TICKS : 0) + (playersFight ? clients / TICK_HZ : 0);
  return { hits, hitsDue: Math.round(perTick * (last.tick - first.tick)) };
}

/** `slack` is how far an entity can cross a radius before the server next looks. */
export function verify({ truths, views, options, slack, exactWithin }) {
  const { npcs } = options;
  const faults = { lostFrames: 0, missing: 0, extra: 0, wrong: 0, wrongHp: 0, miscounted: 0 };
  let checked = 0;
  for (const { tick, x, z, yaw, hp, sentCounts } of truths) {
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
        if (seen.hp !== hp[id]) faults.wrongHp++;
      }
    });
  }
  const work = hitsIn(truths, options);
  const isRight = Object.values(faults).every((count) => count === 0);
  return { ok: checked > 0 && isRight && work.hits >= LEAST_SHARE_OF_HITS * work.hitsDue, checked, ...faults, ...work };
}
