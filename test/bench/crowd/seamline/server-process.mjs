// The measured process: one Seamline host, which runs its own loop and its own simulation.

import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startHost } from 'seamline/host';
import { tuneCollector } from '../../../../dist/cli/collector.js';
import { serveRunner } from '../common/ipc.mjs';
import { crowdGame } from './game.mjs';
import { recordInto } from './truth.mjs';

// As `seamline host` does.
tuneCollector();

let size;
let host;
let data;
let window = null;
let afterTick = null;
let isOver = false;

const nextTick = () => new Promise((resolve) => (afterTick = resolve));

const meter = {
  tick(tick, ms) {
    window?.tickMs.push(ms);
    afterTick?.(tick);
  },
  frame(_bytes, entities) {
    if (window) window.updates += entities;
  },
  event({ type, lateTicks }) {
    if (!window || type !== 'handover') return;
    window.handovers++;
    if (lateTicks === 0) window.handoversOnTime++;
  },
};

/** The store is taken away from under the hosts at the end, and what they say of that is no news. */
const onProblem = ({ address, message }) => isOver || console.error(`${address}: ${message}`);

serveRunner({
  async listen({ nats, name, roles, ...options }) {
    size = options.npcs + options.clients;
    data = nats ? undefined : mkdtempSync(join(tmpdir(), 'seamline-bench-'));
    host = await startHost(crowdGame(options), { port: 0, meter, name, roles, nats, data, onProblem });
    return { port: host.url && Number(new URL(host.url).port), slack: 0 };
  },

  /** Waits until the containers have started and spread out, and those that nobody needs have unloaded. */
  async play() {
    for (;;) {
      const { containers, hosts } = await host.ask('mesh', 'sys.describe');
      const shares = hosts.filter(({ roles }) => roles.includes('worker')).map((each) => each.containers);
      const isSettled = containers.every(({ id, state }) => state === (id.startsWith('far') ? 'Unloaded' : 'Running'));
      if (isSettled && Math.min(...shares) >= 0.6 * Math.max(...shares)) return;
      await sleep(500);
    }
  },

  async openWindow() {
    await nextTick();
    window = {
      openedAt: performance.now(),
      cpu: process.cpuUsage(),
      tickMs: [],
      updates: 0,
      handovers: 0,
      handoversOnTime: 0,
    };
  },

  async closeWindow() {
    await nextTick();
    const { openedAt, cpu, ...counts } = window;
    window = null;
    const { user, system } = process.cpuUsage(cpu);
    const seconds = (performance.now() - openedAt) / 1000;
    return { seconds, userMs: user / 1000, systemMs: system / 1000, rss: process.memoryUsage.rss(), ...counts };
  },

  async recordTruth(count) {
    const ticks = new Map();
    recordInto(ticks, size);
    const seen = [];
    while (seen.length < count + 4) seen.push(await nextTick());
    return seen.slice(2, -2).map((tick) => ticks.get(tick));
  },

  end() {
    isOver = true;
    if (data) rmSync(data, { recursive: true });
  },
});
