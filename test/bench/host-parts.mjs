// What the benchmarks of a growing world measure at each size. It is plain JavaScript, so that a start is timed with no
// loader in it.

import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from 'seamline/client';
import { DevHosts } from '../../dist/api/host/dev-hosts.js';
import { openHostProcess } from '../../dist/api/host-process.js';

export async function openHost(game, options) {
  const lineTo = (local) => new DevHosts(local, 1);
  const running = await openHostProcess({ port: 0, ...options }, { killable: true, lineTo });
  await running.line.run(game['~model']);
  const ask = (to, name, payload) => running.line.ask(to, name, payload, { timeoutSeconds: 60 });
  const url = `${running.url}/play`;
  const logIn = (token) => connect(game.world, { url, token, predict: false, timeoutSeconds: 60 });
  return { ask, logIn, close: () => running.close() };
}

export async function heapMB() {
  // What the first collection finds dead is finalised in a later turn.
  globalThis.gc();
  await sleep(100);
  globalThis.gc();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return Math.round((heapUsed + arrayBuffers) / 1e5) / 10;
}

export function cpuMs() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** From the start of the process until a player has been shown an entity of this kind. */
export async function start(mesh, token, kind) {
  const client = await mesh.logIn(token);
  while (client.all(kind).length === 0) await sleep(2);
  const [startMs, startCpuMs] = [performance.now(), cpuMs()];
  const result = { startMs, startCpuMs, heapMB: await heapMB(), rssMB: process.memoryUsage.rss() / 1e6 };
  await client.logout();
  await mesh.close();
  return result;
}

/** From killing the host of a player's container, which also leads, until that player's command is acknowledged. */
export async function failover(mesh, token) {
  const client = await mesh.logIn(token);
  await mesh.ask('mesh', 'sys.addHost');
  await sleep(500);
  const killedAt = performance.now();
  await mesh.ask('host/host-1', 'sys.kill');
  await client.command('ping');
  const failoverMs = performance.now() - killedAt;
  await client.logout();
  await mesh.close();
  return { failoverMs };
}
