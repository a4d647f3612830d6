/** How fast the two clocks may drift apart, which is how fast what is known of their difference goes stale. */
const maxDrift = 0.001;
/** How much faster or slower than real time it runs while it adjusts. */
const maxSlew = 0.1;
/** An error above this is a new start: the clock jumps forward, or waits for the mesh to catch up. */
const stepMs = 500;

/** Mesh time, as the client estimates it. All times are in milliseconds, and offsets are from the local clock. */
export class MeshClock {
  /** The true offset lies between these two. */
  #least = -Infinity;
  #most = Infinity;
  /** What a message is taken to have spent on its way here. */
  #wayMs = 0;
  #heardAt = 0;
  #offset = -Infinity;
  #readAt = 0;
  #shown = 0;

  constructor(private readonly local: () => number) {}

  /** It never goes back. */
  get now(): number {
    return this.#advance();
  }

  #advance(): number {
    const local = this.local();
    const target = this.#least + this.#wayMs;
    const error = target - this.#offset;
    const slack = maxSlew * (local - this.#readAt);
    this.#readAt = local;
    this.#offset = Math.abs(error) <= stepMs ? this.#offset + Math.max(-slack, Math.min(slack, error)) : target;
    return (this.#shown = Math.max(this.#shown, local + this.#offset));
  }

  /** The gateway read `time` before now, and if this is a pong, after the local time `sentAt`. */
  hear(time: number, sentAt = -Infinity): void {
    // The time that has passed counts towards the old estimate, so how often a page reads the clock changes nothing.
    this.#advance();
    const local = this.local();
    const drift = maxDrift * (local - this.#heardAt);
    this.#heardAt = local;
    this.#least = Math.max(this.#least - drift, time - local);
    this.#most = Math.min(this.#most + drift, time - sentAt);
    // One of the clocks has been set, so only this message still counts.
    if (this.#least > this.#most) [this.#least, this.#most] = [time - local, time - sentAt];
    if (this.#most < Infinity) this.#wayMs = (this.#most - this.#least) / 2;
  }
}
