import type { Adapters } from '../../api/testing/virtual-mesh.ts';
import type { VirtualClock } from '../../transport/clock/virtual-clock.ts';
import { KillableProcess } from '../../transport/process/killable-process.ts';

/** Gives each virtual host one core: work that it `spend`s takes time, in which its timers, bus and store wait. */
export class Cpus {
  #spend: (ms: number) => void = () => {};

  /** For the host whose timer is running. */
  readonly spend = (ms: number) => this.#spend(ms);

  readonly wrap = ({ clock, bus, store }: Adapters, _: string, outer: VirtualClock): Adapters => {
    const core = new KillableProcess(outer);
    const held = core.clock(clock);
    let freeAt = 0;
    const busyMs = () => Math.max(0, freeAt - outer.now());
    const resume = () => (busyMs() > 0 ? void outer.setTimeout(resume, busyMs()) : core.resume());
    const spend = (ms: number) => {
      if (ms === 0) return;
      outer.spend(ms);
      freeAt = outer.now() + busyMs() + ms;
      if (core.state === 'running') outer.setTimeout(resume, ms);
      core.pause();
    };
    return {
      bus: core.bus(bus),
      store: core.store(store),
      clock: {
        ...held,
        now: () => clock.now() + busyMs(),
        setTimeout: (run, ms) =>
          held.setTimeout(() => {
            this.#spend = spend;
            run();
            this.#spend = () => {};
          }, ms + busyMs()),
      },
    };
  };
}
