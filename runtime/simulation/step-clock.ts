/** Which tick it is, for a container's rules. */
export class StepClock {
  /** How many ticks back the clock is set, while an entity that came late makes them up. */
  replaying = 0;
  /** Whether this tick's movement is still to come. */
  isBeforeMove = false;

  constructor(
    private readonly host: { tick(): number },
    private readonly tickRate: number,
  ) {}

  get tick(): number {
    return this.host.tick();
  }

  /** Mesh time at the latest tick, in milliseconds. */
  get now(): number {
    return this.timeOf(this.tick - this.replaying);
  }

  /** The tick that the poses here are for: handlers run before their tick's movement. */
  get posedTick(): number {
    return this.isBeforeMove ? this.tick - 1 : this.tick;
  }

  timeOf(tick: number): number {
    return (tick * 1000) / this.tickRate;
  }
}

/** An entity that comes late makes up at most this much. It is more than a replica coasts, so none steps back. */
export const catchUpSeconds = 0.5;
