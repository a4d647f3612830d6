import type { Problem } from '../../runtime/base/error.ts';

const windowMs = 5000;
const maxPerWindow = 200;

/** A handler that throws on every tick for every entity is one problem, and must not bury the log or fill the disk. */
export function throttled(report: (problem: Problem) => void): (problem: Problem) => void {
  const repeats = new Map<string, { readonly first: Problem; count: number }>();
  let others = 0;
  const sumUp = (): void => {
    for (const { first, count } of repeats.values()) {
      if (count > 0)
        report({ level: first.level, address: first.address, message: `${count} more times: ${first.message}` });
    }
    if (others > 0) report({ level: 'warn', address: 'mesh', message: `${others} more problems were not logged.` });
    repeats.clear();
    others = 0;
  };
  return (problem) => {
    const known = repeats.get(problem.message);
    if (known) {
      known.count++;
    } else if (repeats.size >= maxPerWindow) {
      others++;
    } else {
      if (repeats.size === 0) setTimeout(sumUp, windowMs).unref();
      repeats.set(problem.message, { first: problem, count: 0 });
      report(problem);
    }
  };
}
