import { type ChildProcess, spawn } from 'node:child_process';

/**
 * Kills `child` when this process ends, however it ends. An exit handler would miss a SIGKILL, and a paused child
 * cannot look after itself, so a shell waits for its pipe from this process to close.
 */
export function tether<Child extends ChildProcess>(child: Child): Child {
  if (child.pid === undefined) return child;
  const watcher = spawn('sh', ['-c', 'read -r _ || kill -KILL "$0"', String(child.pid)], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  watcher.unref();
  // Its id may be given to another process from here on.
  child.once('exit', () => watcher.stdin.end('\n'));
  return child;
}
