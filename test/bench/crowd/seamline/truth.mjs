// Reads what the containers and views really hold, after the measured window, by hooking into them.

// oxlint-disable typescript/unbound-method -- each is called with its own `this`
import { Viewer } from '../../../../dist/actors/session/viewer.js';
import { Simulation } from '../../../../dist/runtime/container/simulation.js';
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
    const missed = this.entities.slots.map((entity) => entity?.behind ?? 0);
    step.call(this);
    for (const entity of this.entities.slots) {
      if (!entity || entity.kind.name === 'sleeper' || (entity.status !== 'present' && entity.leftAtTick !== this.tick))
        continue;
      const [x, , z] = this.positionOf(entity);
      const { velocity, rotation, state } = entity;
      // One that came late has just made up the ticks that it was in transit for.
      for (let back = 0; back <= (missed[entity.slot] ?? 0); back++) {
        const truth = at(this.tick - back);
        truth.x[state.n] = x - (back * velocity[0]) / TICK_HZ;
        truth.z[state.n] = z - (back * velocity[2]) / TICK_HZ;
        truth.yaw[state.n] = toYawByte(2 * Math.atan2(rotation[1], rotation[3]));
      }
    }
  };
  const { frame } = Viewer.prototype;
  Viewer.prototype.frame = function (tick, ...rest) {
    frame.call(this, tick, ...rest);
    if (Number(this.identity) < VERIFIERS) at(tick).sentCounts[Number(this.identity)] = this.heldCount;
  };
}
