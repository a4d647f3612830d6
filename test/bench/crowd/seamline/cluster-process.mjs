// Stands in for the server process, over two workers, a gateway and a nats-server, and adds up what they use.

import { readFileSync } from 'node:fs';
import { tsImport } from 'tsx/esm/api';
import { serveRunner, startChild } from '../common/ipc.mjs';

const { startNats } = await tsImport('../../../support/nats.ts', import.meta.url);
const nats = await startNats();
const parts = [
  { name: 'gateway', roles: ['gateway'] },
  { name: 'worker-1', roles: ['worker'] },
  { name: 'worker-2', roles: ['worker'] },
];
const hosts = parts.map(() => startChild(new URL('./server-process.mjs', import.meta.url)));
const all = (method, argument) => Promise.all(hosts.map((host) => host(method, argument)));

/** Linux counts a process's CPU in hundredths of a second. */
function brokerCpuMs() {
  const fields = readFileSync(`/proc/${nats.nodes[0].pid}/stat`, 'utf8').split(') ')[1].split(' ');
  return { userMs: 10 * Number(fields[11]), systemMs: 10 * Number(fields[12]) };
}

let brokerBefore;

serveRunner({
  async listen(options) {
    const [gateway] = await Promise.all(
      hosts.map((host, index) => host('listen', { ...options, ...parts[index], nats: { servers: nats.servers } })),
    );
    await hosts[0]('play');
    return gateway;
  },

  play: () => hosts[0]('play'),

  async openWindow() {
    await all('openWindow');
    brokerBefore = brokerCpuMs();
  },

  async closeWindow() {
    const counts = await all('closeWindow');
    const after = brokerCpuMs();
    const broker = { userMs: after.userMs - brokerBefore.userMs, systemMs: after.systemMs - brokerBefore.systemMs };
    const sum = (field) => [...counts, broker].reduce((total, each) => total + (each[field] ?? 0), 0);
    const summed = ['userMs', 'systemMs', 'rss', 'handovers', 'handoversOnTime'].map((field) => [field, sum(field)]);
    const cpuOf = ({ userMs, systemMs }) => Math.round((userMs + systemMs) / counts[0].seconds);
    const cpuByProcess = {
      ...Object.fromEntries(parts.map(({ name }, index) => [name, cpuOf(counts[index])])),
      nats: cpuOf(broker),
    };
    return { ...counts[0], ...Object.fromEntries(summed), cpuByProcess };
  },

  async recordTruth(count) {
    const [gateway, ...workers] = await all('recordTruth', count + 10);
    const truths = gateway
      .filter(({ tick }) => workers.every((ticks) => ticks.some((each) => each.tick === tick)))
      .slice(0, count);
    for (const truth of truths) {
      for (const part of workers.map((ticks) => ticks.find(({ tick }) => tick === truth.tick))) {
        truth.coasting += part.coasting;
        for (const field of ['x', 'z', 'yaw', 'hp'])
          part[field].forEach((value, id) => Number.isNaN(value) || (truth[field][id] = value));
      }
    }
    return truths;
  },

  async end() {
    await all('end');
    await nats.stop();
  },
});
