import { messageOf, type Problem } from '../../runtime/base/error.ts';

/**
 * Logs the errors that nothing caught, such as that of a promise or a timer which a handler left behind. Node would
 * end the process, and the command that caused it would be sent again to the next host. Returns the function that
 * gives Node its default back.
 */
export function logStrayErrors(report: (problem: Problem) => void): () => void {
  const log = (what: string, cause: unknown): void =>
    report({ level: 'error', address: 'mesh', message: `${what}, and the host goes on: ${messageOf(cause)}`, cause });
  const rejected = (cause: unknown): void => log('A promise was rejected with nothing to catch it', cause);
  const thrown = (cause: unknown, origin: NodeJS.UncaughtExceptionOrigin): void => {
    if (origin === 'uncaughtException') return log('An error was thrown with nothing to catch it', cause);
    // Only a failure of the program's own top level comes this way, and that should end the program as it always does.
    stop();
    void Promise.reject(cause as Error);
  };
  const stop = (): void => void process.off('unhandledRejection', rejected).off('uncaughtException', thrown);
  process.on('unhandledRejection', rejected).on('uncaughtException', thrown);
  return stop;
}
