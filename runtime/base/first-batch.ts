/** The longest run from the start of `items` that is within `maxBytes`, but at least one, so that none is stuck. */
export function firstBatch<T>(items: readonly T[], maxBytes: number, bytesOf: (item: T) => number): T[] {
  if (items.length <= 1) return [...items];
  let bytes = 0;
  const over = items.findIndex((item) => (bytes += bytesOf(item)) > maxBytes);
  return items.slice(0, over < 0 ? undefined : Math.max(1, over));
}

/** The first `count` items, without going through the rest. */
export function take<T>(items: Iterable<T>, count: number): T[] {
  const taken: T[] = [];
  for (const item of items) if (taken.push(item) === count) break;
  return taken;
}
