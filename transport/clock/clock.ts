/** Time, in the shape that XState takes for its delayed transitions. */
export interface Clock {
  /** Milliseconds since 1970. Never goes backwards. */
  now(): number;
  /** For timing work: milliseconds since any fixed moment. */
  stopwatch(): number;
  setTimeout(run: () => void, delayMs: number): unknown;
  clearTimeout(timer: unknown): void;
  /** Runs after the current task and its promises, in the order of the calls, with no time passing. */
  soon(run: () => void): void;
}

export const sleep = (clock: Clock, ms: number): Promise<void> =>
  new Promise((resolve) => {
    clock.setTimeout(resolve, ms);
  });

/** Runs `run` every `ms` until the returned function is called. */
export function every(clock: Clock, ms: number, run: () => void): () => void {
  const fire = (): void => {
    timer = clock.setTimeout(fire, ms);
    run();
  };
  let timer = clock.setTimeout(fire, ms);
  return () => clock.clearTimeout(timer);
}
