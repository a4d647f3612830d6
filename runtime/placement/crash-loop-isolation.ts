/**
 * By a container's strikes: how many suspects a host may try together with it. The groups shrink, so that those which
 * only shared its hosts are cleared, and start large, so that a few crashes do not keep a large world down for long.
 */
const groupSizes = [Infinity, Infinity, Infinity, 64, 8, 1, 1];

export const quarantineStrikes = groupSizes.length;

const groupSize = (strikes: number): number => groupSizes[Math.min(strikes, groupSizes.length - 1)];

/** The containers that are suspected of killing their owners, and that each host is trying now. */
export class CrashLoopIsolation {
  readonly #hosts = new Map<string, { readonly count: number; readonly limit: number }>();

  add(host: string, strikes = 0): void {
    if (groupSize(strikes) === Infinity) return;
    const { count, limit } = this.#hosts.get(host) ?? { count: 0, limit: Infinity };
    this.#hosts.set(host, { count: count + 1, limit: Math.min(limit, groupSize(strikes)) });
  }

  /** The hosts that cannot take a container with this many strikes. */
  fullFor(strikes = 0): Set<string> | undefined {
    if (groupSize(strikes) === Infinity) return undefined;
    const full = [...this.#hosts].filter(([, { count, limit }]) => count >= Math.min(limit, groupSize(strikes)));
    return new Set(full.map(([host]) => host));
  }
}
