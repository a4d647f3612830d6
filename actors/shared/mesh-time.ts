import type { Clock } from '../../transport/clock/clock.ts';

const samplesKept = 10;
const toleranceMs = 3;
/** Per heartbeat: a tenth of the time between two, so a correction never stops or races the world. */
const maxSlewMs = 20;
const stepMs = 1000;

/**
 * The coordinator's clock as this host estimates it, which is ahead of the machine's if that has been set back.
 * Ticks and timers use it; no guarantee depends on it.
 */
export class MeshTime {
  readonly #samples: number[] = [];
  #offsetMs = 0;

  constructor(private readonly clock: Clock) {}

  now(): number {
    return this.clock.now() + this.#offsetMs;
  }

  /** Steps forward to a time that the world has already seen. */
  reach(time: number): void {
    this.#offsetMs += Math.max(0, time - this.now());
  }

  /** For the coordinator. A host that is far ahead has restored a container from a later time, and cannot go back. */
  hearFollower(time: number): void {
    if (time - this.now() > stepMs) this.reach(time);
  }

  /** A heartbeat can only be late, so the best of the recent ones is the one that says the latest time. */
  hear(leaderTime: number, isTicking: boolean): void {
    if (this.#samples.push(leaderTime - this.clock.now()) > samplesKept) this.#samples.shift();
    const error = Math.max(...this.#samples) - this.#offsetMs;
    if (Math.abs(error) <= toleranceMs) return;
    if (!isTicking || error > stepMs) this.#offsetMs += error;
    // Heartbeats that waited out a pause all look late, so it takes a full set of samples to slow the clock.
    else if (error > 0 || this.#samples.length === samplesKept)
      this.#offsetMs += Math.max(-maxSlewMs, Math.min(maxSlewMs, error));
  }
}
