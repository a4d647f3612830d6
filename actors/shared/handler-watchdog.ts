/** How long one handler may run. The other hosts wait this long, and a little more, for a host that is inside one. */
export const handlerLimitMs = 5000;

/** Keeps game code that never returns from taking its host with it. */
export interface HandlerWatchdog {
  /**
   * Runs `work` on each item. If a handler has to be cut off, the rest of that item's work is cut off with it and no
   * `finally` runs, so `cutOff` must discard whatever the work was changing. The other items go on.
   */
  each<T>(items: Iterable<T>, work: (item: T) => void, cutOff: (item: T) => void): void;
  /** Calls `listener` from inside a handler that is holding up the thread. Returns the function that ends that. */
  onStall(listener: () => void): () => void;
}

/** For a virtual mesh, where handlers take no time. */
export const noWatchdog: HandlerWatchdog = {
  each(items, work) {
    for (const item of items) work(item);
  },
  onStall: () => () => {},
};
