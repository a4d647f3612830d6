import { Worker } from 'node:worker_threads';

const pollMs = 2000;

/** Given as text, so that it runs the same from the sources and from the build. An orphan gets a new parent. */
const threadSource = `
  const parent = require('node:worker_threads').workerData;
  setInterval(() => process.ppid === parent || process.kill(process.pid, 'SIGKILL'), ${pollMs});`;

/** Kills this process once its parent has gone. The check runs on a thread of its own, in case the main one is frozen. */
export function dieWithParent(): void {
  new Worker(threadSource, { eval: true, execArgv: [], workerData: process.ppid }).unref();
}
