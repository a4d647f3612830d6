/** Resolves on the first SIGINT or SIGTERM. A second, a moment later, ends the process at once. */
export function stopRequested(): Promise<void> {
  return new Promise((resolve) => {
    let firstAt: number | undefined;
    for (const signal of ['SIGINT', 'SIGTERM'] as const) {
      process.on(signal, () => {
        firstAt ??= performance.now();
        // A terminal and npm can each pass on the same Ctrl-C.
        if (performance.now() - firstAt > 500) process.exit(130);
        resolve();
      });
    }
  });
}
