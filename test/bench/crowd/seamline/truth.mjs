// Reads what the containers and views really hold, after the measured window, by hooking into them.

// oxlint-disable typescript/unbound-method -- each is called with its own `this`
import { Viewer } from '../../../../dist/actors/session/viewer.js';
import { Simulation } from '../../../../dist/runtime/simulation/simulation.js';
import { poseLength } from '../../../../dist/runtime/entity/entity.js';
import { TICK_HZ, toYawByte, VERIFIERS } from '../common/workload.mjs';

/** From now on, `ticks` gets each tick's poses and counts. A pose that this process did not simulate stays NaN. */
export function recordInto(ticks, size) {
  const at = (tick) => {
    const blank = () => new Float64Array(size).fill(Number.NaN);
    if (!ticks.has(tick))
      ticks.set(tick, { tick, x: blank(), z: blank(), yaw: blank(), hp: blank(), sentCounts: [], coasting: 0 });
    return ticks.get(tick);
  };
  // This runs inside the tick, so it reads the poses as they lie: getters would slow a large crowd's tick by half.
  const record = (truth, { entities: { poses }, place }, { slot, state: { n, hp } }, ticksAhead) => {
    const pose = slot * poseLength;
    truth.x[n] = place.center[0] + poses[pose] + (ticksAhead * poses[pose + 3]) / TICK_HZ;
    truth.z[n] = place.center[2] + poses[pose + 2] + (ticksAhead * poses[pose + 5]) / TICK_HZ;
    truth.hp[n] = hp;
    truth.yaw[n] = toYawByte(2 * Math.atan2(poses[pose + 7], poses[pose + 9]));
  };
  const { step } = Simulation.prototype;
  Simulation.prototype.step = function () {
    const { parts } = this;
    const { entities } = parts;
    const { tick } = parts.clock;
    // No container had an entity in the ticks that its handover was late by. The world had it coasting, as its ghost.
    for (const entity of entities.slots) {
      for (let ahead = 1; entity && ahead <= entity.behind; ahead++) {
        const truth = at(tick - 1 - entity.behind + ahead);
        record(truth, parts, entity, ahead);
        truth.coasting++;
      }
    }
    step.call(this);
    const now = at(tick);
    for (const entity of entities.slots) {
      const isHere = entity && (entity.status === 'present' || entity.leftAtTick === tick);
      if (isHere && entity.kind.name !== 'sleeper') record(now, parts, entity, 0);
    }
  };
  const { frame } = Viewer.prototype;
  Viewer.prototype.frame = function (tick, ...rest) {
    frame.call(this, tick, ...rest);
    if (Number(this.identity) < VERIFIERS) at(tick).sentCounts[Number(this.identity)] = this.heldCount;
  };
}
