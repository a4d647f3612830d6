import { type Clock, sleep } from '../../transport/clock/clock.ts';
import type { MeshTime } from './mesh-time.ts';

/** A host that is further behind than this skips ticks, and its world runs slow, rather than fall behind for ever. */
const maxBacklogMs = 250;
/**
 * A skip sends every track again, which in a crowd can take so long that it causes the next skip, and so on for ever.
 * So for a while after one, the host may fall further behind, and catches up instead.
 */
const afterSkip = { forMs: 5000, maxBacklogMs: 1500 };
/** After a tick that overran, sockets, the store and heartbeats get this share of the excess, before the next begins. */
const rest = { share: 0.25, maxMs: 100 };
const slackMs = 0.01;

/** Ticks are numbered from mesh time, so all hosts run the same tick at about the same moment. */
export class TickLoop {
  /** The latest, which is running or has run. */
  tick = 0;
  isRunning = false;
  /** How long the last one took. */
  tookMs = 0;
  readonly #tickMs: number;
  #timer: unknown;
  #skippedTo = -Infinity;

  constructor(
    private readonly clock: Clock,
    private readonly meshTime: MeshTime,
    private readonly tickRate: number,
  ) {
    this.#tickMs = 1000 / tickRate;
  }

  /** Mesh time at the latest tick, or before the first, now. */
  get time(): number {
    return this.isRunning ? (this.tick * 1000) / this.tickRate : this.meshTime.now();
  }

  start(run: () => void): void {
    this.isRunning = true;
    this.tick = this.#dueTick();
    const fire = (): void => {
      const due = this.#dueTick();
      let restMs = 0;
      if (due > this.tick) {
        const isRecovering = (due - this.#skippedTo) * this.#tickMs < afterSkip.forMs;
        const skips = (due - this.tick) * this.#tickMs > (isRecovering ? afterSkip.maxBacklogMs : maxBacklogMs);
        this.tick = skips ? (this.#skippedTo = due) : this.tick + 1;
        const startedAt = this.clock.stopwatch();
        run();
        this.tookMs = this.clock.stopwatch() - startedAt;
        restMs = Math.min(rest.maxMs, (this.tookMs - this.#tickMs) * rest.share);
      }
      // Even a tick that is overdue goes through a timer, so that sockets and the store are served between two.
      const waitMs = Math.ceil((this.tick + 1) * this.#tickMs - this.meshTime.now() - slackMs);
      if (this.isRunning) this.#timer = this.clock.setTimeout(fire, Math.max(1, waitMs, Math.floor(restMs)));
    };
    fire();
  }

  /** Moves mesh time on to `time` if it is behind, and resolves once the ticks have got there. */
  async reach(time: number): Promise<void> {
    while (this.isRunning && this.time < time) {
      this.meshTime.reach(time);
      await sleep(this.clock, this.#tickMs);
    }
  }

  stop(): void {
    this.isRunning = false;
    this.clock.clearTimeout(this.#timer);
  }

  #dueTick(): number {
    return Math.floor((this.meshTime.now() + slackMs) / this.#tickMs);
  }
}
