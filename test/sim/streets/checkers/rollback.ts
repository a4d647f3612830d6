import { containerKey } from '../../../../runtime/base/actor-key.ts';
import type { Run } from '../../run.ts';
import { tickMs } from '../world.ts';

const promisedMs = 1000;

/** One owner's run of a counting entity. */
interface Spell {
  readonly host: string;
  readonly container: string;
  readonly epoch: number;
  readonly first: number;
  /** When it ran each tick from `first` on, in truth and by its host's clock. */
  readonly times: { real: number; own: number }[];
}

/** A container's next owner starts at most a second behind its last, plus the time that the store was stalled. */
export class Rollbacks {
  /** Each owner gives an entity a new `self`. */
  readonly #spells = new WeakMap<object, Spell>();
  readonly #byEntity = new Map<string, Spell[]>();

  ticked(self, count: number, now: Spell['times'][number], epochOf: (container: string) => number) {
    if (!this.#spells.has(self)) {
      const container = self.location.containerId;
      const spell = { host: self.host, container, epoch: epochOf(container), first: count, times: [] };
      this.#spells.set(self, spell);
      this.#byEntity.set(self.id, [...(this.#byEntity.get(self.id) ?? []), spell]);
    }
    this.#spells.get(self)!.times.push(now);
  }

  /** Each change of owner that lost ticks. */
  get all() {
    return [...this.#byEntity.values()].flatMap((unsorted) => {
      // An owner that was paused can start after the one that has replaced it.
      const spells = unsorted.toSorted((a, b) => a.epoch - b.epoch);
      return spells
        .slice(0, -1)
        .map((spell, index) => ({ ...spell, ticks: spell.first + spell.times.length - spells[index + 1].first }))
        .filter(({ ticks }) => ticks > 0);
    });
  }

  check({ weather, pauses: pausesByHost }: Run) {
    return this.all.flatMap(({ host, container, times, ticks }) => {
      const [kept, last] = [times.at(-ticks - 1) ?? times[0], times.at(-1)!];
      // A paused host shows no play, and waits for no store.
      const pauses = (pausesByHost.get(host) ?? []).filter(({ from, to }) => from >= kept.real && to <= last.real);
      const whileRunning = (measure: (from: number, to: number) => number) =>
        pauses.reduce((ms, { from, to }) => ms - measure(from, to), measure(kept.real, last.real));
      const stalledMs = whileRunning((from, to) => weather.stalledMs(host, containerKey(container), from, to));
      const ranMs = whileRunning((from, to) => to - from);
      // A host that catches up, or whose clock stands still or jumps, runs more ticks than the time has room for.
      const lostMs = Math.floor(Math.min(ticks * tickMs, last.own - kept.own, ranMs));
      return lostMs > promisedMs + stalledMs
        ? [`${container} lost ${lostMs} ms from ${host}, whose store was stalled for ${stalledMs} ms`]
        : [];
    });
  }
}
