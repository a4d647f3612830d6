import type { LoadMap } from '../topology/rows.ts';

/** Each piece has borders to pay for, so a cut makes few. */
const maxPiecesInCut = 4;
/** A cut that is within this share of its aim is not improved on. */
const tolerance = 0.1;

export type Cut = readonly (readonly [path: string, ms: number])[];

/**
 * The few squares within `path` whose load comes nearest to `aimMs`. Of two with the same load it takes the larger, which
 * a crowd will not walk out of so soon. It gives none if they would not bring the hosts much closer.
 */
export function chooseCut(load: LoadMap, path: string, aimMs: number, isFree: (path: string) => boolean): Cut {
  const sums = new Map<string, number>();
  for (const [leaf, ms] of load) {
    for (let depth = path.length + 1; depth <= leaf.length; depth++)
      sums.set(leaf.slice(0, depth), (sums.get(leaf.slice(0, depth)) ?? 0) + ms);
  }
  let squares = [...sums].filter(([square]) => isFree(square));
  const cut: [string, number][] = [];
  let missingMs = aimMs;
  while (cut.length < maxPiecesInCut && missingMs > tolerance * aimMs) {
    // Too much cannot be made up for by a further square, and too little can.
    const error = ([, ms]: [string, number]): number => (ms > missingMs ? 3 * (ms - missingMs) : missingMs - ms);
    const [best] = squares
      .filter(([, ms]) => ms < 2 * missingMs && ms > (tolerance * aimMs) / 2)
      .sort((a, b) => error(a) - error(b) || a[0].length - b[0].length);
    if (!best) break;
    cut.push(best);
    missingMs -= best[1];
    squares = squares.filter(([square]) => !square.startsWith(best[0]) && !best[0].startsWith(square));
  }
  return Math.abs(missingMs) <= 0.7 * aimMs ? cut : [];
}
