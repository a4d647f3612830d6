// What the control plane costs each host, in a mesh of virtual hosts and in one of a tenth the size: while nothing
// changes, and through the coordinator's death. The containers are empty, so all the work is the control plane's.

import { parseArgs } from 'node:util';
import { defineEntity, defineWorld, grid } from '../../api/index.ts';
import { type Adapters, VirtualMesh } from '../../api/testing/virtual-mesh.ts';
import { quantile, report, round } from './report.ts';

const { values } = parseArgs({
  options: { hosts: { type: 'string', default: '64' }, containers: { type: 'string', default: '50000' } },
});
const roomsPerInstance = 4;
/** Two rounds of the slowest periodic work, which is the renewal of subscriptions. */
const phaseMs = 10_000;
const failureTimeoutMs = 1200;

const game = defineWorld({
  tickRate: 10,
  unloadSeconds: 3600,
  entities: { rock: defineEntity({}) },
  containers: [{ id: 'town', center: [0, 0, 0], size: [9, 9, 9] }],
  templates: { den: { containers: grid({ id: 'room', cells: [2, 2], size: [20, 9, 20] }) } },
}).implement({});

/** All hosts share one thread, so the CPU time until the next host's callback is charged to this one's. */
class Meter {
  readonly usage = new Map<string, { cpuMs: number; bytes: number; longestMs: number; largestBytes: number }>();
  #host = '';
  #since = 0;

  of(host: string) {
    if (!this.usage.has(host)) this.usage.set(host, { cpuMs: 0, bytes: 0, longestMs: 0, largestBytes: 0 });
    return this.usage.get(host)!;
  }

  enter(host: string) {
    const { user, system } = process.cpuUsage();
    const [usage, ms] = [this.of(this.#host), (user + system) / 1000 - this.#since];
    usage.cpuMs += ms;
    usage.longestMs = Math.max(usage.longestMs, ms);
    this.#since += ms;
    this.#host = host;
  }

  readonly wrap = ({ clock, bus, store }: Adapters, host: string): Adapters => {
    const timed = (run) => (given?) => (this.enter(host), run(given));
    const count = (subject: string, { length }: Uint8Array) => {
      if (!subject.startsWith('ownership.') && !subject.startsWith('entity.up.')) return;
      this.of(host).bytes += length;
      this.of(host).largestBytes = Math.max(this.of(host).largestBytes, length);
    };
    // What follows a store's answer, such as the replay of a journal, is this host's work too.
    const calls = ['append', 'last', 'read', 'trim', 'remove', 'list', 'close'].map((name) => [
      name,
      (...given) => store[name](...given).finally(() => this.enter(host)),
    ]);
    return {
      store: Object.fromEntries(calls),
      clock: {
        now: () => clock.now(),
        stopwatch: () => clock.stopwatch(),
        setTimeout: (run, ms) => clock.setTimeout(timed(run), ms),
        clearTimeout: (timer) => clock.clearTimeout(timer),
        soon: (run) => clock.soon(timed(run)),
      },
      bus: {
        publish: (subject, bytes) => (count(subject, bytes), bus.publish(subject, bytes)),
        subscribe: (subject, receive) =>
          bus.subscribe(
            subject,
            timed((bytes) => (count(subject, bytes), receive(bytes))),
          ),
        close: () => bus.close(),
      },
    };
  };
}

async function measure(hosts: number, containers: number) {
  const meter = new Meter();
  const problems: string[] = [];
  const mesh = new VirtualMesh(game['~model'], {
    seed: 1,
    wrap: meter.wrap,
    report: ({ message }) => problems.push(message),
  });
  const run = (ms: number) => mesh.clock.runUntil(mesh.clock.now() + ms);
  const running = () => mesh.serving.reduce((sum, { node }) => sum + node.work.reconciler.running.size, 0);
  const leader = () => mesh.serving.find(({ node }) => node.work.coordinator.leading)!;
  await mesh.settle(Promise.all(Array.from({ length: hosts }, (_, index) => mesh.addHost(`host-${index}`).node.ready)));

  const instances = Math.round(containers / roomsPerInstance);
  for (let first = 0; first < instances; first += 2500) {
    const keys = Array.from({ length: Math.min(2500, instances - first) }, (_, index) => `scope/den/${first + index}`);
    await mesh.settle(Promise.all(keys.map((key) => leader().node.asker.ask(key, 'sys.activate'))));
  }
  await run(4000);
  const loaded = running();

  const phase = async (start = () => {}) => {
    meter.enter('');
    meter.usage.clear();
    start();
    await run(phaseMs);
    meter.enter('');
    const coordinator = leader().node.name;
    const others = mesh.serving.flatMap(({ node }) => (node.name === coordinator ? [] : meter.of(node.name)));
    const rates = ({ cpuMs, bytes }) => ({
      cpuMsPerSecond: round((1000 * cpuMs) / phaseMs, 1),
      bytesPerSecond: Math.round((1000 * bytes) / phaseMs),
    });
    const median = (field: string) =>
      quantile(
        others.map((usage) => usage[field]),
        0.5,
      );
    const mean = (field: string) =>
      mesh.serving.reduce((sum, { node }) => sum + meter.of(node.name)[field], 0) / mesh.serving.length;
    const { longestMs, largestBytes } = meter.of(coordinator);
    return {
      host: rates({ cpuMs: median('cpuMs'), bytes: median('bytes') }),
      mean: rates({ cpuMs: mean('cpuMs'), bytes: mean('bytes') }),
      coordinator: { ...rates(meter.of(coordinator)), longestMs: Math.round(longestMs), largestBytes },
    };
  };
  const steady = await phase();
  const dead = leader();
  const kept = [...mesh.tables!.owned].filter(([, { host }]) => host !== dead.node.context.id);
  const election = await phase(() => dead.process.kill());
  const disturbed = kept.filter(([key, { epoch }]) => mesh.tables!.leaseOf(key).epoch !== epoch).length;
  const failedOver = loaded - kept.length;
  const isSound =
    failedOver > loaded / hosts / 2 &&
    problems.length === 0 &&
    loaded > instances * roomsPerInstance &&
    running() === loaded;
  for (const { process } of mesh.serving) process.kill();
  return { hosts, loaded, steady, election, failedOver, disturbed, isSound };
}

const [hosts, containers] = [Number(values.hosts), Number(values.containers)];
// The first run only warms the compiler, which would otherwise make the small mesh look costly.
await measure(4, 1000);
const small = await measure(Math.round(hosts / 10), containers / 10);
const large = await measure(hosts, containers);
const growthOf = (who: string) =>
  Object.fromEntries(
    ['steady', 'election'].map((phase) => {
      const ratio = (field: string) => round(large[phase][who][field] / small[phase][who][field], 2);
      return [phase, { cpu: ratio('cpuMsPerSecond'), bytes: ratio('bytesPerSecond') }];
    }),
  );
const growth = { host: growthOf('host'), mean: growthOf('mean'), coordinator: growthOf('coordinator') };
const isFlat = [growth.host, growth.mean].flatMap(Object.values).every(({ cpu, bytes }) => cpu < 2 && bytes < 2);
const isSmooth = large.election.coordinator.longestMs < failureTimeoutMs;
report({ small, large, growth }, small.isSound && large.isSound && isFlat && isSmooth);
