// Reads what the containers and views really hold, after the measured window, by hooking into them.

// oxlint-disable typescript/unbound-method -- each is called with its own `this`
import { Viewer } from '../../../../dist/actors/session/viewer.js';
import { Simulation } from '../../../../dist/runtime/container/simulation.js';
import { poseLength } from '../../../../dist/runtime/entity/entity.js';
import { TICK_HZ, toYawByte, VERIFIERS } from '../common/workload.mjs';

/** From now on, `ticks` gets each tick's poses and counts. A pose that this process did not simulate stays NaN. */
export function recordInto(ticks, size) {
  const at = (tick) => {
    const blank = () => new Float64Array(size).fill(Number.NaN);
    if (!ticks.has(tick)) ticks.set(tick, { tick, x: blank(), z: blank(), yaw: blank(), sentCounts: [] });
    return ticks.get(tick);
  };
  const { step } = Simulation.prototype;
  Simulation.prototype.step = function () {
    const { slots } = this.entities;
    const missed = slots.map((entity) => entity?.behind ?? 0);
    step.call(this);
    // This runs inside the tick, so it reads the poses as they lie: getters would make handovers late in a large crowd.
    const { poses } = this.entities;
    const { tick, place } = this;
    const now = at(tick);
    slots.forEach((entity, slot) => {
      if (!entity || entity.kind.name === 'sleeper' || (entity.status !== 'present' && entity.leftAtTick !== tick))
        return;
      const { n } = entity.state;
      const pose = slot * poseLength;
      // One that came late has just made up the ticks that it was in transit for.
      for (let back = 0; back <= (missed[slot] ?? 0); back++) {
        const truth = back === 0 ? now : at(tick - back);
        truth.x[n] = place.center[0] + poses[pose] - (back * poses[pose + 3]) / TICK_HZ;
        truth.z[n] = place.center[2] + poses[pose + 2] - (back * poses[pose + 5]) / TICK_HZ;
        truth.yaw[n] = toYawByte(2 * Math.atan2(poses[pose + 7], poses[pose + 9]));
      }
    });
  };
  const { frame } = Viewer.prototype;
  Viewer.prototype.frame = function (tick, ...rest) {
    frame.call(this, tick, ...rest);
    if (Number(this.identity) < VERIFIERS) at(tick).sentCounts[Number(this.identity)] = this.heldCount;
  };
}
