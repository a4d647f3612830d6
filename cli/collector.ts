import { setFlagsFromString } from 'node:v8';

/** V8 guesses both of these from how a process starts, and a host's start is nothing like the rest of its life. */
const flags = {
  // What loading and logins allocate survives, so V8 would make frames and packets in its old generation ever after.
  'allocation-site-pretenuring': '--no-allocation-site-pretenuring',
  // Its guess runs from a tenth, with a full collection every few seconds, to four times what is live.
  'heap-growing-percent': '--heap-growing-percent=50',
};

/** Sets up the garbage collector for a process that is ours to tune. A flag that Node was started with stands. */
export function tuneCollector(): void {
  const given = process.execArgv.join(' ').replaceAll('_', '-');
  for (const [name, flag] of Object.entries(flags)) if (!given.includes(name)) setFlagsFromString(flag);
}
