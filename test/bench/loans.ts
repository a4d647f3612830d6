// Two worker processes, a gateway and a real nats-server: how long a loan takes, and how many transfers fit in a second.
// The payers are in `home`. `next` is on the same host, and `far` is on the other.

import { fork } from 'node:child_process';
import { once } from 'node:events';
import { loadavg } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { defineEntity, defineWorld } from 'seamline';
import { connect } from 'seamline/client';
import { startHost } from 'seamline/host';
import { z } from 'zod';
import { freePorts } from '../support/free-port.ts';
import { startNats } from '../support/nats.ts';
import { until } from '../support/until.ts';
import { quantile, report, round } from './report.ts';

const [tickRate, samples, seconds, pairs, rivals] = [30, 100, 5, 500, 100];
const tickMs = 1000 / tickRate;
const hostOf = { home: 'a', next: 'a', far: 'b' };

/** Everyone starts with no gold, and may go into debt. The times are those of the first and last payment. */
const count = z.number().default(0);
const serverState = z.object({ gold: count, firstAt: count, lastAt: count, isDone: z.boolean().default(false) });
const order = z.object({ to: z.string(), byLoan: z.boolean(), endAt: z.number() });
const start = z.object({ routes: z.array(z.tuple([z.string(), z.string()])), byLoan: z.boolean() });
const world = defineWorld({
  tickRate,
  pawn: 'player',
  entities: {
    player: defineEntity({ serverState, commands: { pay: z.string(), mark: {} } }),
    account: defineEntity({ serverState, messages: { start, pay: order, credit: {} } }),
  },
  containers: Object.keys(hostOf).map((id, index) => ({ id, center: [1000 * index, 0, 0], size: [20, 20, 20] })),
});

function book({ serverState: books }, gold, now) {
  books.gold += gold;
  books.firstAt ||= now;
  books.lastAt = now;
}

function transfer(self, to) {
  book(self.borrow(to), 1, self.now);
  book(self, -1, self.now);
}

const game = world.implement({
  firstJoin: () => ({ container: 'home' }),
  entities: {
    player: { commands: { pay: transfer, mark: (self) => book(self, 0, self.now) } },
    account: {
      messages: {
        start(self: any, { routes, byLoan }) {
          for (const [from, to] of routes) self.send(from, 'pay', { to, byLoan, endAt: self.now + seconds });
        },
        pay(self: any, { to, byLoan, endAt }) {
          if (self.now >= endAt) return void (self.serverState.isDone = true);
          if (byLoan) transfer(self, to);
          else {
            book(self, -1, self.now);
            self.send(to, 'credit');
          }
          self.send(self.id, 'pay', { to, byLoan, endAt });
        },
        credit: (self) => book(self, 1, self.now),
      },
    },
  },
});

/** Tells the parent of each loan to a player. */
async function serve(name, servers) {
  const event = (each) => each.type === 'loan' && each.id.startsWith('player:') && process.send!(each);
  await startHost(game, { name, roles: ['worker'], nats: { servers }, meter: { event } });
  process.on('disconnect', () => process.exit());
  process.send!('ready');
}

const gold = (accounts) => accounts.reduce((sum, each) => sum + each.serverState.gold, 0);
const spawn = (script, container, length): Promise<string[]> =>
  Promise.all(
    Array.from(
      { length },
      async () => (await script.ask(`container/${container}`, 'sys.spawn', { kind: 'account' })).id,
    ),
  );

function spread(times: number[]) {
  const [median, worst] = [quantile(times, 0.5), Math.max(...times)];
  return {
    medianMs: round(median, 1),
    worstMs: round(worst, 1),
    medianTicks: round(median / tickMs, 1),
    worstTicks: round(worst / tickMs, 1),
  };
}

/** The cases take turns, so that a change in the machine's load falls on all alike. */
async function latency(script, url, loans: { of: string[]; ms: number }[]) {
  const client: any = await connect(world, { url });
  const [[home], [next], [far]] = await Promise.all(Object.keys(hostOf).map((id) => spawn(script, id, 1)));
  const cases = Object.entries({ noLoan: undefined, oneContainer: home, oneHost: next, twoHosts: far });
  const trips = cases.map((): number[] => []);
  const warmUp = 10;
  for (let sample = -warmUp; sample < samples; sample++) {
    for (const [index, [, to]] of cases.entries()) {
      // Or each command would be sent at the same point in a tick.
      await sleep(Math.random() * tickMs);
      const before = performance.now();
      await (to ? client.command('pay', to) : client.command('mark'));
      if (sample >= 0) trips[index].push(performance.now() - before);
    }
  }
  const [pawn, ...payees] = await Promise.all(
    [client.me.id, home, next, far].map((id) => script.ask(`entity/${id}`, 'sys.describe')),
  );
  client.close();
  const waits = (to) => loans.filter(({ of }) => of[0] === to).map(({ ms }) => ms);
  const rows = cases.map(([name, to], index) => [
    name,
    { loan: to && spread(waits(to).slice(warmUp)), command: spread(trips[index]) },
  ]);
  const isSound = payees.every((each) => gold([each]) === warmUp + samples) && gold([pawn, ...payees]) === 0;
  return { ...Object.fromEntries(rows), isSound };
}

/** Each payer pays again on the tick after its last payment. */
async function throughput(script, payerCount, payeeCount, container, byLoan) {
  const [payers, payees] = [await spawn(script, 'home', payerCount), await spawn(script, container, payeeCount)];
  const routes = payers.map((id, index) => [id, payees[index % payeeCount]]);
  const read = async (where, ids) =>
    (await script.ask(`container/${where}`, 'sys.entities')).filter(({ id }) => ids.includes(id));
  await script.ask(`entity/${payers[0]}`, 'start', { routes, byLoan });
  await sleep(seconds * 1000);
  const { from, to } = await until('the payers to finish, and all that they paid to arrive', async () => {
    await sleep(500);
    const [from, to] = [await read('home', payers), await read(container, payees)];
    return from.every((each) => each.serverState.isDone) && gold([...from, ...to]) === 0 && { from, to };
  });
  const books = [...from, ...to].map((each) => each.serverState);
  const took =
    Math.max(...books.map(({ lastAt }) => lastAt)) - Math.min(...books.map(({ firstAt }) => firstAt || Infinity));
  return round(gold(to) / (took + 1 / tickRate), 0);
}

async function measure(servers) {
  const loans: any[] = [];
  for (const name of ['a', 'b']) {
    const child = fork(import.meta.filename, [name, ...servers], { stdio: ['ignore', 2, 2, 'ipc'] });
    await once(child, 'message');
    child.on('message', (loan) => loans.push(loan));
  }
  const [port] = await freePorts(1);
  const script: any = await startHost(game, { name: 'script', roles: ['gateway'], port, nats: { servers } });
  const isPlaced = async () => {
    const { containers } = await script.ask('mesh', 'sys.describe');
    return Object.entries(hostOf).every(([id, host]) => containers.find((each) => each.id === id)?.host === host);
  };
  for (const [container, host] of Object.entries(hostOf)) {
    await spawn(script, container, 1);
    await script.ask('mesh', 'sys.move', { container, host });
  }
  await until('the containers to move', isPlaced);

  const { isSound, ...times } = await latency(script, `ws://127.0.0.1:${port}/play`, loans);
  let isApart = await isPlaced();
  const workloads = {
    pairsOnTwoHosts: [pairs, pairs, 'far', true],
    contendedOnTwoHosts: [rivals, 1, 'far', true],
    contendedInOneContainer: [rivals, 1, 'home', true],
    messagesOnTwoHosts: [rivals, 1, 'far', false],
  } as const;
  const perSecond: Record<string, number> = {};
  for (const [name, [payers, payees, container, byLoan]] of Object.entries(workloads)) {
    perSecond[name] = await throughput(script, payers, payees, container, byLoan);
    isApart &&= await isPlaced();
  }
  return {
    tickRate,
    samples,
    ...times,
    pairs,
    rivals,
    perSecond,
    loadAverage: round(loadavg()[0], 1),
    isSound,
    isApart,
  };
}

const [name, ...servers] = process.argv.slice(2);
if (name) await serve(name, servers);
else {
  const nats = await startNats();
  const result = await measure(nats.servers).finally(() => nats.stop());
  report(result, result.isSound && result.isApart);
}
