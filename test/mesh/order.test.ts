import { expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { defineEntity, defineWorld, grid, SeamlineError } from '../../api/index.ts';
import { limits } from '../../runtime/base/limits.ts';
import { seededRandom } from '../../runtime/base/random.ts';
import { shiftPending } from '../../runtime/entity/pending.ts';
import { ReliableChannel } from '../../runtime/messaging/reliable-channel.ts';
import { storedWorld } from '../sim/census.ts';
import { Weather } from '../sim/weather.ts';
import { meshOf } from '../support/mesh.ts';

/** For each id, the numbers in the order that they came, as spans from a first to a last. */
const numbers = z.record(z.string(), z.array(z.array(z.int()))).default({});
const talker = {
  serverState: z.object({
    /** Whom it writes to in each tick, how many times, and how many messages each is to get. */
    plan: z.object({ to: z.array(z.string()), rate: z.int(), total: z.int(), isLast: z.boolean() }).optional(),
    sent: z.int().default(0),
    heard: numbers,
    back: numbers,
  }),
  messages: {
    count: z.object({ from: z.string(), number: z.int(), stuffing: z.string().optional() }),
    plan: z.any(),
    run: z.number(),
    stuff: { payload: z.string(), reply: z.int() },
  },
};

const cells = ['cell-0-0', 'cell-1-0', 'cell-2-0', 'cell-3-0'];
const world = defineWorld({
  tickRate: 20,
  pawn: 'player',
  entities: {
    player: defineEntity(talker),
    walker: defineEntity(talker),
    guild: defineEntity({ ...talker, keyed: true }),
  },
  containers: grid({ id: 'cell', cells: [4, 1], size: [6, 20, 20] }),
});

const refusesEach = 17;

function append(self, field, id, number) {
  const spans = self.serverState[field][id] ?? [];
  const [first, last] = spans.at(-1) ?? [];
  const grown = last === number - 1 ? spans.with(-1, [first, number]) : [...spans, [number, number]];
  self.serverState[field] = { ...self.serverState[field], [id]: grown };
}

function gameOf({ isFussy = false } = {}) {
  const rules = {
    tick(self) {
      const { plan, sent } = self.serverState;
      if (!self.id.startsWith('guild') && self.position[0] * Math.sign(self.velocity[0]) > 10)
        self.velocity = [-self.velocity[0], 0, 0];
      if (!plan || sent >= plan.total) return;
      const last = (self.serverState.sent = Math.min(plan.total, sent + plan.rate));
      // Before its last messages, which must follow the others all the same.
      if (plan.isLast && last === plan.total) self.despawn();
      for (let number = sent + 1; number <= last; number++)
        for (const to of plan.to) self.send(to, 'count', { from: self.id, number });
    },
    messages: {
      count(self, { from, number }) {
        if (isFussy && number % refusesEach === 0) throw new SeamlineError('Refused', 'not that one');
        append(self, 'heard', from, number);
      },
      plan: (self, plan) => void (self.serverState.plan = plan),
      run: (self, speed) => void (self.velocity = [speed, 0, 0]),
      stuff(self, to) {
        const stuffing = 'x'.repeat(250_000);
        for (let left = 20; left > 0; left--)
          self.send(to, 'count', { from: self.id, number: ++self.serverState.sent, stuffing });
        return self.serverState.sent;
      },
    },
    undeliverable: (self, { to, payload }) => append(self, 'back', to, payload.number),
  };
  return world.implement({
    firstJoin: () => ({ container: cells[1] }),
    entities: { player: rules, walker: rules, guild: rules },
  } as any);
}

const upTo = (last: number) => Array.from({ length: last }, (_, index) => index + 1);
const listed = (spans: number[][]) => spans.flatMap(([first, last]) => upTo(last).slice(first - 1));
const tell = (mesh, id, name, payload) => mesh.ask(`entity/${id}`, name, payload);
const stateOf = async (mesh, id) => (await mesh.describe(id)).serverState;

async function expectNothingLeft(mesh) {
  const stored = await storedWorld(mesh.virtual.store);
  expect([...stored.all('outgoing'), ...stored.all('lingering')]).toEqual([]);
  expect(stored.all('away').flatMap(({ parked = [] }) => parked)).toEqual([]);
  expect(stored.entities.filter((entity) => entity.outgoing)).toEqual([]);
  const away = stored.journals.flatMap(({ image }) => [...(image.get('away')?.keys() ?? [])]);
  expect(away.filter((id) => !stored.entities.some((entity) => entity.id === id))).toEqual([]);
  return stored;
}

test.each(upTo(6))('messages keep their order through moves and faults: seed %i', async (seed) => {
  const random = seededRandom(`order ${seed}`);
  const pick = <T>(list: readonly T[]): T => list[Math.floor(random() * list.length)];
  const weather = new Weather(random, () => {});
  const mesh = await meshOf(gameOf({ isFussy: true }), { hosts: 3, seed, wrap: weather.wrap });
  const identities = ['ann', 'bob'];
  const clients = new Map<string, any>();
  for (const identity of identities) clients.set(identity, await mesh.connect({ identity, host: 'host-1' }));
  const pawns = [...clients.values()].map((client) => client.me.id);
  const walkers: string[] = [];
  for (const cell of cells) walkers.push(await mesh.spawn(`container/${cell}`, 'walker'));
  const doomed = walkers.slice(2);
  const receivers = [...pawns, ...walkers.slice(0, 2), 'guild:owls'];
  const senders = [...receivers, ...doomed];
  const total = 120;
  const plans = new Map(
    senders.map((id) => {
      const to = receivers.filter(() => random() < 0.6);
      return [id, { to, rate: pick([1, 1, 2, 3]), total, isLast: doomed.includes(id) }];
    }),
  );
  for (const id of [...pawns, ...walkers]) await tell(mesh, id, 'run', pick([-25, -9, 9, 25]));
  for (const [id, plan] of plans) await tell(mesh, id, 'plan', plan);

  Object.assign(weather, { latencyMs: pick([0, 30, 120]), loss: pick([0, 0.05]), late: pick([0, 0.1]), repeat: 0.05 });
  let [hosts, victim] = [3, 2];
  const [{ node }] = mesh.virtual.serving;
  for (let round = 0; round < 20; round++) {
    const luck = random();
    const identity = pick(identities);
    if (luck < 0.4) {
      const asked = node.asker.ask(`entity/${pick([...pawns, ...walkers])}`, 'sys.teleport', {
        container: pick(cells),
        position: [0, 0, 0],
      });
      asked.catch(() => {});
    } else if (luck < 0.7 && clients.has(identity)) {
      clients
        .get(identity)
        .logout()
        .catch(() => {});
      clients.delete(identity);
    } else if (luck < 0.8 && !clients.has(identity)) {
      clients.set(identity, await mesh.connect({ identity, host: 'host-1' }));
    } else if (luck > 0.9) {
      mesh.killHost(`host-${victim++}`);
      weather.skewMs.set(`host-${++hosts}`, (random() - 0.5) * 400);
      mesh.virtual.addHost(`host-${hosts}`);
    }
    await mesh.run(0.3);
  }
  weather.clear();
  await mesh.run(3);
  for (const identity of identities) if (!clients.has(identity)) await mesh.connect({ identity, host: 'host-1' });
  await mesh.run(8);
  for (const id of [...pawns, ...walkers.slice(0, 2)]) await tell(mesh, id, 'run', 0);
  await mesh.run(4);

  const stored = await expectNothingLeft(mesh);
  const kept = (id) => stored.entities.find((entity) => entity.id === id)?.serverState;
  const refused = upTo(total).filter((number) => number % refusesEach === 0);
  for (const [from, { to: all, isLast }] of plans) {
    expect(kept(from) === undefined).toBe(isLast);
    for (const to of all) {
      expect(listed(kept(to).heard[from])).toEqual(upTo(total).filter((number) => !refused.includes(number)));
      if (!isLast) expect(listed(kept(from).back[to]).toSorted((a, b) => a - b)).toEqual(refused);
    }
  }
  // Hosts tell of each other's deaths, and of what was refused after its sender had despawned.
  expect(mesh.takeProblems().filter((message) => /failed(?!: not that one)|assert/i.test(message))).toEqual([]);
});

async function pair(latencyMs = 0) {
  const weather = new Weather(seededRandom('pair'), () => {});
  const mesh = await meshOf(gameOf(), { wrap: weather.wrap });
  const from = await mesh.spawn(`container/${cells[0]}`, 'walker');
  const to = await mesh.spawn(`container/${cells[3]}`, 'walker');
  await mesh.move(cells[0], 'host-1');
  await mesh.move(cells[3], 'host-2');
  weather.latencyMs = latencyMs;
  return { mesh, weather, from, to };
}

test('a stream of 100 a tick keeps up with a runner 120 ms away', async () => {
  const { mesh, from, to } = await pair(120);
  await tell(mesh, to, 'run', 9);
  await tell(mesh, from, 'plan', { to: [to], rate: 100, total: 8000, isLast: false });
  await mesh.run(4 + 1.5);
  expect((await stateOf(mesh, to)).heard[from]).toEqual([[1, 8000]]);
  await tell(mesh, to, 'run', 0);
  await mesh.run(3);
  await expectNothingLeft(mesh);
});

test('what one handler sends arrives together, without a round trip', async () => {
  const { mesh, from, to } = await pair();
  await tell(mesh, from, 'plan', { to: [to], rate: 5, total: 5, isLast: false });
  await mesh.step(2);
  expect((await stateOf(mesh, to)).heard[from]).toEqual([[1, 5]]);
});

test.each(['teleports', 'logs out'])('a message that is due late after its pawn %s is not overtaken', async (how) => {
  // As when the pawn leaves with ticks still to make up, for a host whose clock is behind.
  const write: any = Reflect.get(ReliableChannel.prototype, 'write');
  const spy = vi.spyOn(ReliableChannel.prototype, 'write').mockImplementation(function (this: unknown, to, mail: any) {
    const entities = mail.entities?.map((record) => ({ ...record, pending: shiftPending(record.pending, 400) }));
    write.call(this, to, entities ? { ...mail, entities } : mail);
  });
  onTestFinished(() => spy.mockRestore());
  const mesh = await meshOf(gameOf());
  const client = await mesh.connect({ identity: 'ann' });
  const to = client.me.id;
  const from = await mesh.spawn(`container/${cells[1]}`, 'walker');
  await tell(mesh, from, 'plan', { to: [to], rate: 1, total: 40, isLast: false });
  await mesh.step(5);
  if (how === 'logs out') await client.logout();
  else await tell(mesh, to, 'sys.teleport', { container: cells[3], position: [0, 0, 0] });
  await mesh.run(3);
  if (how === 'logs out') await mesh.connect({ identity: 'ann' });
  await mesh.run(2);
  expect((await stateOf(mesh, to)).heard[from]).toEqual([[1, 40]]);
});

test('messages to an entity that is gone all come back', async () => {
  const { mesh, from, to } = await pair(60);
  await tell(mesh, to, 'sys.despawn', {});
  await tell(mesh, from, 'plan', { to: [to], rate: 3, total: 60, isLast: false });
  await mesh.run(4);
  expect((await stateOf(mesh, from)).back[to]).toEqual([[1, 60]]);
  await expectNothingLeft(mesh);
});

test('what waits with its sender counts towards the limit on undelivered mail', async () => {
  const { mesh, weather, from, to } = await pair();
  const [{ node }] = mesh.virtual.serving;
  weather.storeless.add('host-2');
  const stuff = () => mesh.virtual.settle(node.asker.ask(`entity/${from}`, 'stuff', to));
  let sent = 0;
  await expect(async () => {
    while (sent < 400) sent = await stuff();
  }).rejects.toThrow(/too much undelivered mail/);

  weather.clear();
  await mesh.run(8);
  // The handler that passed the limit had the rest of its messages back.
  const [[first, last], ...others] = (await stateOf(mesh, to)).heard[from];
  expect([first, others]).toEqual([1, []]);
  expect(Math.abs(last * 250_000 - limits.outboxBytes)).toBeLessThan(250_000);
  expect((await stateOf(mesh, from)).back[to]).toEqual([[last + 1, sent]]);
  expect(mesh.takeProblems().filter((message) => !message.startsWith('The store'))).toEqual([
    expect.stringContaining('too much undelivered mail'),
  ]);
  await expectNothingLeft(mesh);
});
