import type { Pacing } from '../../runtime/placement/capacity.ts';

const windowMs = 1000;
/** Shorter trouble is a spike, which says nothing of the load. */
const windowsKept = 5;
/** A host is slow once every window kept is below the first speed, and until their mean is above the second. */
const slowSpeed = 0.95;
const recoveredSpeed = 0.98;
/** Loading and compiling are not the world's load. A start lasts until the host has nothing left to load, within these. */
const startWindows = { min: 10, max: 120 };

const hundredths = (value: number): number => Math.round(value * 100) / 100;
const median = (values: number[]): number => values.sort((a, b) => a - b)[values.length >> 1];

/** Whether a host keeps up with its ticks, and how much of a core they take. */
export class Pace {
  reading: Pacing = { load: 0, speed: 1, isStarting: true };
  readonly #windows: { speed: number; load: number }[] = [];
  #count = 0;
  #since: number | undefined;
  #ticks = 0;
  #workMs = 0;

  constructor(private readonly tickRate: number) {}

  /** For the work of a tick, and of its frames. */
  charge(ms: number): void {
    this.#workMs += ms;
  }

  /** Call it as each tick begins, with mesh time. */
  tick(now: number, isLoading: () => boolean): void {
    const elapsedMs = now - (this.#since ??= now);
    if (elapsedMs >= windowMs) {
      const worldMs = (this.#ticks * 1000) / this.tickRate;
      const speed = worldMs / elapsedMs;
      // A host that falls behind has no time to spare, whatever it was spent on.
      this.#close(speed, Math.max(this.#workMs / worldMs, speed < slowSpeed ? 1 / speed : 0), isLoading);
      this.#since = now;
      this.#ticks = this.#workMs = 0;
    }
    this.#ticks++;
  }

  #close(latestSpeed: number, latestLoad: number, isLoading: () => boolean): void {
    const windows = this.#windows;
    if (windows.push({ speed: latestSpeed, load: latestLoad }) > windowsKept) windows.shift();
    const count = ++this.#count;
    const isStarting =
      this.reading.isStarting && (count < startWindows.min || (count < startWindows.max && isLoading()));
    if (this.reading.isStarting && !isStarting) {
      windows.length = 0;
      this.reading = { ...this.reading, isStarting };
      return;
    }
    const speeds = windows.map(({ speed }) => speed);
    const mean = speeds.reduce((sum, speed) => sum + speed, 0) / speeds.length;
    const isBehind = !isStarting && speeds.length === windowsKept && speeds.every((speed) => speed < slowSpeed);
    const isSlow = this.reading.speed < 1 ? mean < recoveredSpeed : isBehind;
    this.reading = {
      load: hundredths(median(windows.map(({ load }) => load))),
      speed: isSlow ? Math.max(0.01, hundredths(Math.min(recoveredSpeed, median(speeds)))) : 1,
      isStarting,
    };
  }
}
