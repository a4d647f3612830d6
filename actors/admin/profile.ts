import type { HandlerTotal, Profiler } from '../shared/profiler.ts';
import type { HandlerCost } from './protocol.ts';

/** One host's totals at one moment of its own clock. */
export interface Reading {
  readonly host: string;
  readonly at: number;
  readonly totals: readonly HandlerTotal[];
}

export function read(profiler: Profiler, host: string, at: number, keepOnMs: number): Reading {
  if (keepOnMs > 0) profiler.keepOn(keepOnMs);
  return { host, at, totals: profiler.totals };
}

/** The sum over the hosts that gave both readings, the costliest first. */
export function costsBetween(before: readonly Reading[], after: readonly Reading[]): HandlerCost[] {
  const costs = new Map<string, HandlerCost>();
  for (const { host, at, totals } of after) {
    const first = before.find((reading) => reading.host === host);
    if (!first) continue;
    const seconds = (at - first.at) / 1000;
    for (const [index, { kind, handler, calls, ms }] of totals.entries()) {
      // A host only ever appends to its totals.
      const earlier = first.totals[index] ?? { calls: 0, ms: 0 };
      if (calls === earlier.calls) continue;
      const key = `${kind} ${handler}`;
      const { callsPerSecond = 0, msPerSecond = 0 } = costs.get(key) ?? {};
      costs.set(key, {
        kind,
        handler,
        callsPerSecond: callsPerSecond + (calls - earlier.calls) / seconds,
        msPerSecond: msPerSecond + (ms - earlier.ms) / seconds,
      });
    }
  }
  return [...costs.values()].sort((a, b) => b.msPerSecond - a.msPerSecond);
}
