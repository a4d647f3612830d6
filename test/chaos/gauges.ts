import type { NatsRig } from './rig.ts';

const maxSeriesLength = 20;

export function median(values: readonly number[]): number | null {
  const sorted = values.toSorted((a, b) => a - b);
  return sorted.length === 0 ? null : (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** Compares a series' second quarter, which is past the warm-up, with its last. */
export function level(series: readonly number[], maxGrowth = 1.3) {
  const quarter = Math.ceil(series.length / 4);
  const [early, late] = [median(series.slice(quarter, 2 * quarter)), median(series.slice(-quarter))];
  return { early, late, isLevel: early !== null && late! <= maxGrowth * early };
}

/** Samples the hosts' memory and the stream's size. */
export class Gauges {
  readonly #samples: { second: number; rssMb: number[]; storedBytes: number }[] = [];
  readonly #startedAt = performance.now();
  readonly #timer: NodeJS.Timeout;

  constructor(private readonly rig: NatsRig) {
    // A sample fails while a process is down, and is left out.
    this.#timer = setInterval(() => void this.#sample().catch(() => {}), 1000);
  }

  stop() {
    clearInterval(this.#timer);
    const samples = this.#samples;
    const stride = Math.ceil(samples.length / maxSeriesLength);
    return {
      // The largest host is as a rule the one that has run longest, and so the one that a leak would show in.
      rssMb: level(samples.map(({ rssMb }) => Math.max(...rssMb))),
      // Trimming lags on a busy machine. With no trimming at all, the last quarter would have 2.3 times the second.
      storedBytes: level(
        samples.map(({ storedBytes }) => storedBytes),
        1.6,
      ),
      series: samples.filter((_, index) => index % stride === 0),
    };
  }

  async #sample(): Promise<void> {
    const { hosts, nats } = this.rig;
    const { state } = await nats.stream();
    const resident = await Promise.all(hosts.map((host) => host.residentBytes()));
    this.#samples.push({
      second: Math.round((performance.now() - this.#startedAt) / 1000),
      rssMb: resident.map((bytes) => Math.round(bytes / 2 ** 20)),
      storedBytes: state.bytes,
    });
  }
}
