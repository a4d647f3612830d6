import type { Clock } from '../../transport/clock/clock.ts';

/** Returns a function that schedules `run` to happen soon. However often it is called before then, `run` runs once. */
export function coalesce(clock: Pick<Clock, 'soon'>, run: () => void): () => void {
  let isQueued = false;
  const flush = (): void => {
    isQueued = false;
    run();
  };
  return () => {
    if (isQueued) return;
    isQueued = true;
    clock.soon(flush);
  };
}
