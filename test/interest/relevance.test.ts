import { defineEntity, defineWorld, sameLocation, updateDivisor, yaw } from 'seamline';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { KillableProcess } from '../../transport/process/killable-process.ts';
import { onBus } from '../support/faults.ts';
import { meshOf } from '../support/mesh.ts';

const settings = { nearRadius: 30, farRadius: 80, midDivisor: 2, farDivisor: 6 };
const bands = (priority, given: any = settings) =>
  [0, 30, 30.01, 80, 80.01].map((metres) => updateDivisor(priority, metres, given));

test('each priority shifts the distance bands, whose edges are inclusive', () => {
  expect(bands('High')).toEqual([1, 1, 1, 1, 2]);
  expect(bands('Normal')).toEqual([1, 1, 2, 2, 6]);
  expect(bands('Low')).toEqual([2, 2, 6, 6, 6]);
  expect(bands('Background')).toEqual([2, 2, 0, 0, 0]);
});

test('a priority’s own tiers replace its row and no other', () => {
  const own = {
    ...settings,
    tiers: { Low: { nearRadius: 10, farRadius: 30.01, nearDivisor: 3, midDivisor: 9, farDivisor: 0 } },
  };
  expect([bands('Low', own), bands('Normal', own)]).toEqual([[3, 9, 9, 0, 0], bands('Normal')]);
});

/** Spinners turn back and forth, which no track foresees, so each tick has an update that a client may or may not get. */
function fair(world = {}, rules = {}) {
  const state = z.object({
    hidden: z.boolean().default(false),
    spins: z.boolean().default(true),
    text: z.string().default(''),
  });
  const kind = { state, messages: { set: z.record(z.string(), z.any()) } };
  const behaviour = {
    tick(self) {
      if (self.state.spins) self.rotation = yaw((self.now % 100) * 3 + (Math.round(self.now * 30) % 2));
    },
    messages: {
      set(self, { state, ...rest }) {
        Object.assign(Object.assign(self, rest).state, state);
      },
    },
  };
  return defineWorld({
    pawn: 'player',
    entities: {
      player: defineEntity(kind),
      spinner: defineEntity(kind),
      spy: defineEntity(kind),
      boss: defineEntity({ ...kind, alwaysRelevant: true }),
    },
    containers: [0, 1, 2, 3, 4, 5].map((index) => ({
      id: `c${index}`,
      center: [index * 200, 0, 0],
      size: [200, 20, 200],
    })),
    ...world,
  } as any).implement({
    firstJoin: () => ({ container: 'c0' }),
    entities: {
      player: behaviour,
      spinner: behaviour,
      boss: behaviour,
      spy: { ...behaviour, visibleTo: (spy, viewer) => !spy.state.hidden || viewer.identity === 'handler' },
    },
    ...rules,
  } as any);
}

const set = (mesh, id, fields) => mesh.ask(`entity/${id}`, 'set', fields);
const spawn = (mesh, x, init = {}, kind = 'spinner') =>
  mesh.spawn('container/c0', kind, { position: [x, 0, 0], ...init });

/** For each entity, the ticks out of the next 60 on which the client got an update. */
async function updates(mesh, client, ids) {
  await mesh.run(0.5);
  const ticks = ids.map(() => [] as number[]);
  for (let tick = 0; tick < 60; tick++) {
    const before = ids.map((id) => client.get(id).track);
    await mesh.step(1);
    ids.forEach((id, index) => client.get(id).track !== before[index] && ticks[index].push(tick));
  }
  return ticks;
}

const counts = async (mesh, client, ids) => (await updates(mesh, client, ids)).map((ticks) => ticks.length);

test('by default a client gets 30, 15 and 5 Hz by distance, its own pawn everything, and a priority can change', async () => {
  const mesh = await meshOf(fair());
  const client = await mesh.connect();
  const ids = [await spawn(mesh, 20), await spawn(mesh, 50), await spawn(mesh, 90)];
  const expected = { Normal: [60, 30, 10], High: [60, 60, 30], Low: [30, 10, 10], Background: [30, 0, 0] };
  for (const [priority, rates] of Object.entries(expected)) {
    for (const id of [...ids, client.me.id]) await set(mesh, id, { priority });
    expect(await counts(mesh, client, [...ids, client.me.id])).toEqual([...rates, 60]);
  }
});

test('a world’s own tiers are what its clients get', async () => {
  const tiers = { Low: { nearRadius: 5, farRadius: 10, nearDivisor: 1, midDivisor: 4, farDivisor: 20 } };
  const mesh = await meshOf(fair({ interest: { tiers } }));
  const client = await mesh.connect();
  const ids = [await spawn(mesh, 4), await spawn(mesh, 8), await spawn(mesh, 12)];
  for (const id of ids) await set(mesh, id, { priority: 'Low' });
  expect(await counts(mesh, client, ids)).toEqual([60, 15, 3]);
});

test('windows are staggered by entity, and an interval of 6 under a divisor of 4 gives one update in 6 ticks', async () => {
  const mesh = await meshOf(fair({ interest: { midDivisor: 4 } }));
  const client = await mesh.connect();
  const ids = [await spawn(mesh, 50), await spawn(mesh, 51), await spawn(mesh, 52), await spawn(mesh, 53)];
  expect((await updates(mesh, client, ids)).map(([first]) => first).sort()).toEqual([0, 1, 2, 3]);
  for (const id of ids) await set(mesh, id, { updateInterval: 6 });
  expect(await counts(mesh, client, ids)).toEqual([10, 10, 10, 10]);
});

test('a Background entity goes from near to far to out of view: its resting pose arrives, and then it leaves', async () => {
  const mesh = await meshOf(fair());
  const client = await mesh.connect();
  const id = await spawn(mesh, 20, { state: { spins: false }, velocity: [10, 0, 0] });
  await set(mesh, id, { priority: 'Background' });
  const left: string[] = [];
  client.onLeave('spinner', (spinner) => left.push(spinner.id));
  const x = () => client.get(id).latestPosition[0];
  await mesh.run(0.5);
  expect(x()).toBeCloseTo(25, 2);

  await mesh.run(3);
  expect(x()).toBeGreaterThan(30);
  expect(x()).toBeLessThan(32.5);
  await set(mesh, id, { velocity: [0, 0, 0], state: { text: 'state is not held back' } });
  await mesh.step(3);
  expect(sameLocation(client.get(id).location, (await mesh.describe(id)).location)).toBe(true);
  expect(client.get(id).state.text).toBe('state is not held back');

  await set(mesh, id, { velocity: [10, 0, 0] });
  await mesh.ask(`entity/${id}`, 'sys.teleport', { position: [90, 0, 0] });
  await mesh.run(0.5);
  expect(x()).toBe(90);
  await mesh.run(1);
  expect([client.get(id).location.containerId, Math.round(x())]).toEqual(['c1', 101]);
  await mesh.run(3);
  expect(left).toEqual([]);
  await mesh.run(0.5);
  expect(left).toEqual([id]);
});

test('an entity enters at the view radius, and leaves only past the margin', async () => {
  const mesh = await meshOf(fair());
  const client = await mesh.connect();
  const id = await spawn(mesh, 0);
  const held: boolean[] = [];
  for (const x of [135.9, 136.1, 120.1, 119.9]) {
    await mesh.ask(`entity/${id}`, 'sys.teleport', { position: [x, 0, 0] });
    await mesh.run(0.5);
    held.push(client.get(id) !== undefined);
  }
  expect(held).toEqual([true, false, false, true]);
});

test('a gateway subscribes to the streams near its clients, and drops them a while after they are needed', async () => {
  const mesh = await meshOf(fair(), { hosts: 1 });
  const gateway = await mesh.addHost({ roles: ['gateway'] });
  const streams = () =>
    [...mesh.virtual.host(gateway).node.context.replicas.streams.values()].map(({ place }) => place.id).sort();
  expect(streams()).toEqual([]);
  const client = await mesh.connect({ host: gateway });
  expect(streams()).toEqual(['', 'c0', 'c1']);
  await mesh.ask(`entity/${client.me.id}`, 'sys.teleport', { position: [1000, 0, 0] });
  await mesh.run(1);
  expect(streams()).toEqual(['', 'c0', 'c1', 'c4', 'c5']);
  await mesh.run(2);
  expect(streams()).toEqual(['', 'c4', 'c5']);
});

test('a gateway that misses packets, the last before a silence included, catches up by itself', async () => {
  let isDeaf = false;
  const wrap = onBus((bus, { host }) => ({
    subscribe: (subject, receive) =>
      bus.subscribe(subject, (bytes) => (isDeaf && host === 'host-2' && subject.includes('stream')) || receive(bytes)),
  }));
  const mesh = await meshOf(fair({}, { firstJoin: () => ({ container: 'c0', state: { spins: false } }) }), {
    hosts: 1,
    wrap,
  });
  const client = await mesh.connect({ host: await mesh.addHost({ roles: ['gateway'] }) });
  const id = await spawn(mesh, 5, { state: { spins: false } });
  await mesh.run(1);
  isDeaf = true;
  await set(mesh, id, { state: { text: 'missed' } });
  await mesh.step(2);
  isDeaf = false;
  expect(client.get(id).state.text).toBe('');
  await mesh.run(0.4);
  expect(client.get(id).state.text).toBe('missed');
});

test('an always-relevant entity is held at any distance, through a handover', async () => {
  const mesh = await meshOf(fair());
  const client = await mesh.connect({ host: await mesh.addHost({ roles: ['gateway'] }) });
  const id = await mesh.spawn('container/c3', 'boss', { position: [60, 0, 0], velocity: [10, 0, 0] });
  await mesh.spawn('container/c3', 'spinner');
  await mesh.run(2);
  const replica = client.get(id);
  await mesh.run(8);
  expect(client.get(id)).toBe(replica);
  expect([replica.location.containerId, client.all('spinner')]).toEqual(['c4', []]);
  expect(replica.latestPosition[0]).toBeCloseTo(760, 0);
});

test('visibleTo hides an entity before the state that hid it is sent', async () => {
  const mesh = await meshOf(fair());
  const [handler, other] = [await mesh.wire({ identity: 'handler' }), await mesh.wire()];
  const id = await spawn(mesh, 5, {}, 'spy');
  const holders = async () => mesh.run(0.3).then(() => [handler, other].map(({ client }) => client.all('spy').length));
  expect(await holders()).toEqual([1, 1]);
  await set(mesh, id, { state: { hidden: true, text: 'the plans' } });
  expect(await holders()).toEqual([1, 0]);
  expect([handler, other].map(({ bytes }) => Buffer.concat(bytes).includes('the plans'))).toEqual([true, false]);
  await set(mesh, id, { state: { hidden: false } });
  expect(await holders()).toEqual([1, 1]);
});

test('a byte budget holds, is spent on the nearest first, and starves nobody', async () => {
  const interest = { bytesPerSecond: 6000, midDivisor: 1, farDivisor: 1 };
  const populate = (container) => {
    for (let x = 1; x <= 99 && container.id === 'c0'; x++) container.spawn('spinner', { position: [x, 0, 0] });
  };
  const mesh = await meshOf(fair({ interest }, { populate }));
  const { client, bytes } = await mesh.wire();
  await mesh.run(15);
  const ids = client
    .all('spinner')
    .sort((a, b) => a.latestPosition[0] - b.latestPosition[0])
    .map(({ id }) => id);
  expect(ids).toHaveLength(99);
  bytes.length = 0;
  const [own, ...rates] = await counts(mesh, client, [client.me.id, ...ids]);
  expect(Buffer.concat(bytes).length / 2.5).toBeLessThan(6000 * 1.05);
  expect([own, rates[0]]).toEqual([60, 60]);
  expect(rates[98]).toBeGreaterThan(3);
  expect(rates[98]).toBeLessThan(rates[20] / 2);
});

test.each([20, 60])(
  'one client in a crowd stops reading for %d s: it is sent nothing more, and the others keep their rate',
  async (seconds) => {
    const mesh = await meshOf(fair({ tickRate: 10 }), { hosts: 1 });
    const process = new KillableProcess(mesh.virtual.clock);
    const [slow, steady] = [await mesh.wire({ process }), await mesh.connect()];
    const id = await spawn(mesh, 5);
    await mesh.step(0);
    let frames = 0;
    steady.onFrame(() => frames++);
    process.pause();
    slow.lines[0].pause();
    await mesh.run(5);
    const backlog = slow.bytes.length;
    await set(mesh, id, { state: { text: 'fresh' } });
    await mesh.run(seconds - 5);
    expect(frames).toBe(seconds * 10);
    const later = slow.bytes.slice(backlog).map((bytes) => Buffer.from(bytes).toString());
    expect(later).toEqual(seconds > 30 ? [expect.stringContaining('TooSlow')] : []);

    process.resume();
    slow.lines[0].resume();
    await mesh.run(1);
    expect([slow.client.status, slow.client.get(id).state.text]).toEqual(['playing', 'fresh']);
  },
);
