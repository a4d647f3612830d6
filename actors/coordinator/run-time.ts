import { heartbeatMs } from '../../runtime/placement/failure-detector.ts';
import type { PlacementTable } from '../../runtime/placement/placement-table.ts';
import { runTimeStepMs } from '../../runtime/topology/signing-keys.ts';
import type { Clock } from '../../transport/clock/clock.ts';

/** A longer gap between two rounds is a frozen process or a jump of the clock, in which nobody could log in. */
const maxRoundMs = 5 * heartbeatMs;

/**
 * The time by which guests, their tokens and earlier keys run out. It starts at the world's mesh time, and from then on
 * advances only while the world runs. So no wrong clock, long outage or old export can end a guest.
 */
export class RunTime {
  #unsavedMs = 0;
  #roundAt: number | undefined;

  constructor(
    private readonly flags: PlacementTable['flags'],
    private readonly clock: Pick<Clock, 'now'>,
  ) {}

  /** As the hosts have it. */
  get now(): number {
    return this.flags.get('runTime') as number;
  }

  start(meshTime: number): void {
    if (!this.flags.get('runTime')) this.flags.set('runTime', Math.floor(meshTime));
  }

  /** Call it once a round. */
  advance(): void {
    const now = this.clock.now();
    this.#unsavedMs += Math.max(0, Math.min(maxRoundMs, now - (this.#roundAt ?? now)));
    this.#roundAt = now;
    if (this.#unsavedMs < runTimeStepMs) return;
    this.#unsavedMs -= runTimeStepMs;
    this.flags.set('runTime', this.now + runTimeStepMs);
  }
}
