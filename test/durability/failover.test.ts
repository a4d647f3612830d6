import { grid } from 'seamline';
import { describe, expect, test } from 'vitest';
import { containerKey } from '../../runtime/base/actor-key.ts';
import { sleep } from '../../transport/clock/clock.ts';
import { unpack } from '../../transport/wire/pack.ts';
import { storedWorld } from '../sim/census.ts';
import { onBus, onStore } from '../support/faults.ts';
import { east, meadow, west } from '../support/meadow.ts';
import { meshOf } from '../support/mesh.ts';

/** West on host-2 and east on host-3, with host-1 leading and left to ask through. */
async function apart(options = {}, game = meadow()) {
  const mesh = await meshOf(game, { hosts: 3, ...options });
  await mesh.move('field-0-0', 'host-2');
  await mesh.move('field-1-0', 'host-3');
  await mesh.run(1);
  return mesh;
}

const walkers = async (mesh) => (await mesh.census()).filter(({ kind }) => kind === 'walker');

test.each(['host-1', 'host-2'])(
  'the death of %s, coordinator or not, stops its entities for under 2 s and rolls back under 1',
  async (victim) => {
    const mesh = await meshOf(meadow(), { hosts: 3 });
    await mesh.move('field-0-0', victim);
    const client = await mesh.connect({ host: 'host-3' });
    const id = await mesh.spawn(west, 'walker', { velocity: [1, 0, 0] });
    await mesh.run(3.3);
    await mesh.ask(`entity/${id}`, 'add', 1);
    await mesh.run(0.8);
    const [killedAt, x] = [mesh.now(), client.get(id).latestPosition[0]];
    mesh.killHost(victim);
    await mesh.until(() => client.get(id).velocity[0] === 0);
    await mesh.until(() => client.get(id).velocity[0] > 0);
    expect(mesh.now() - killedAt).toBeLessThan(2);
    expect(x - client.get(id).latestPosition[0]).toBeLessThan(1);
    expect(client.get(id).state.count).toBe(1);
  },
);

test('a host is stalled for 10 s while an item passes to it, and both ends are acted on: one item', async () => {
  const mesh = await apart();
  const id = await mesh.spawn(west, 'walker', { position: [49.9, 0, 0], velocity: [10, 0, 0] });
  const stalled = mesh.virtual.host('host-3');
  mesh.pauseHost('host-3');
  await mesh.step(1);
  expect((await storedWorld(mesh.virtual.store)).all('outbox')).toMatchObject([{ type: 'handover' }]);
  const onStalled = stalled.node.asker.ask(`entity/${id}`, 'add', 10, { timeoutSeconds: 30 });
  await mesh.ask(`entity/${id}`, 'add', 1);
  await mesh.ask(`entity/${id}`, 'steer', [0, 0, 0]);
  await mesh.run(10);
  mesh.resumeHost('host-3');
  await mesh.settle(onStalled);
  await mesh.run(3);
  expect(await walkers(mesh)).toMatchObject([{ id, state: { count: 11 } }]);
  expect((await storedWorld(mesh.virtual.store)).entities).toHaveLength(1);
});

describe('a handover survives', () => {
  const steps = ['sender appends', 'handover', 'receipt', 'receiver appends', 'final receipt', 'whereabouts'];
  const faults = [
    'drop',
    'delay',
    'repeat',
    'kill sender before',
    'kill sender after',
    'kill receiver before',
    'kill receiver after',
  ];
  const cases = steps.flatMap((step) => faults.map((fault) => [fault, step]));

  test.each(cases)('%s at: %s', async (fault, step) => {
    let isArmed = false;
    let strikes = 0;
    /** Does `action`, or whatever the fault makes of it if this is the step. */
    function attempt(name, clock, action) {
      if (!isArmed || name !== step || strikes++ > 0) return action();
      const kill = () => mesh.killHost(fault.includes('sender') ? 'host-2' : 'host-3');
      if (fault === 'drop') return name.endsWith('appends') ? Promise.reject(new Error('timed out')) : undefined;
      if (fault === 'delay') return sleep(clock, 3000).then(action);
      if (fault === 'repeat') clock.setTimeout(action, 3000);
      if (fault.endsWith('before')) kill();
      const isDead =
        fault.endsWith('before') && fault.includes('sender') === (name === 'handover' || name === 'sender appends');
      const result = isDead ? new Promise(() => {}) : action();
      if (fault.endsWith('after')) kill();
      return result;
    }
    const nameOf = (subject, bytes) => {
      const signal: any = /^(handover|entity\.inbox)/.test(subject) && unpack(bytes);
      if (signal.type === 'receipt') return signal.committed < signal.applied ? 'receipt' : 'final receipt';
      return signal.type === 'mail' && signal.letters[0].type;
    };
    const sides = { [containerKey('field-0-0')]: 'sender appends', [containerKey('field-1-0')]: 'receiver appends' };
    const bus = onBus((inner, { clock }) => ({
      publish: (subject, bytes) => attempt(nameOf(subject, bytes), clock, () => inner.publish(subject, bytes)),
    }));
    const store = onStore((inner, { clock }) => ({
      append: (journal, ...rest) => attempt(sides[journal], clock, () => inner.append(journal, ...rest)),
    }));
    const containers = grid({ id: 'field', cells: [3, 1], size: [100, 20, 100], center: [50, 0, 0] });
    const mesh = await apart({ wrap: (adapters, host) => bus(store(adapters, host), host) }, meadow({ containers }));

    // It is born in a third container, since a home that is the sender or the receiver needs no telling.
    const id = await mesh.spawn('container/field-2-0', 'walker');
    await mesh.ask(`entity/${id}`, 'sys.teleport', { position: [-0.1, 0, 0] });
    await mesh.run(4);
    await mesh.ask(`entity/${id}`, 'add', 7);
    await mesh.ask(`entity/${id}`, 'steer', [10, 0, 0]);
    isArmed = true;
    await mesh.run(4);
    await mesh.ask(`entity/${id}`, 'steer', [0, 0, 0]);
    await mesh.run(6);

    const stored = await storedWorld(mesh.virtual.store);
    expect(strikes).toBeGreaterThan(0);
    expect(await walkers(mesh)).toMatchObject([{ id, state: { count: 7 }, location: { containerId: 'field-1-0' } }]);
    expect([stored.entities.length, stored.all('outbox')]).toEqual([1, []]);
    mesh.takeProblems();
  });
});

test.each(['walks off', 'is destroyed in mid-handover', 'loses its host'])(
  'an NPC that %s leaves no frozen replica or ghost',
  async (fate) => {
    const mesh = await apart({}, meadow({ interest: { viewRadius: 15, exitMargin: 1 } }));
    const client = await mesh.connect({ host: 'host-1' });
    const looker = await mesh.spawn(west, 'walker', { position: [49, 0, 3] });
    const id = await mesh.spawn(west, 'walker', { position: [49.9, 0, 0], velocity: [10, 0, 0] });
    await mesh.step(2);
    expect(client.get(id)).toBeDefined();
    if (fate.includes('destroyed')) await mesh.ask(`entity/${id}`, 'sys.despawn');
    if (fate.includes('host')) mesh.killHost('host-3');
    await mesh.run(6);
    expect(client.get(id)).toBeUndefined();
    expect(await mesh.ask(`entity/${looker}`, 'look', 20)).toEqual([]);
    expect(await walkers(mesh)).toHaveLength(fate.includes('destroyed') ? 1 : 2);
  },
);

test('while the store is stalled, entities play on past the border, and nothing gated gets out', async () => {
  let stalledUntil = 0;
  const wrap = onStore((store, { clock }) => ({
    append: async (...args) => sleep(clock, Math.max(0, stalledUntil - clock.now())).then(() => store.append(...args)),
  }));
  const mesh = await apart({ wrap });
  const client = await mesh.connect();
  const [from, to] = [
    await mesh.spawn(west, 'walker', { position: [45, 0, 0], velocity: [2, 0, 0] }),
    await mesh.spawn(east, 'walker'),
  ];
  stalledUntil = mesh.virtual.clock.now() + 6000;
  let isAnswered = false;
  void mesh.virtual.serving[0].node.asker.ask(`entity/${from}`, 'relay', { to }).then(() => (isAnswered = true));
  await mesh.run(5);
  expect(client.get(from).latestPosition[0]).toBeCloseTo(5, 1);
  expect([client.get(from).location.containerId, client.get(to).state.count, isAnswered]).toEqual([
    'field-0-0',
    0,
    false,
  ]);
  await mesh.run(1.5);
  expect([client.get(from).location.containerId, client.get(to).state.count, isAnswered]).toEqual([
    'field-1-0',
    1,
    true,
  ]);
});

test('a pause of the whole bus, or of the coordinator, moves nothing that was healthy', async () => {
  let isDown = false;
  const mesh = await apart({ wrap: onBus((bus) => ({ publish: (...args) => isDown || bus.publish(...args) })) });
  const epochs = async () => (await mesh.status()).containers.filter(({ id }) => id).map(({ epoch }) => epoch);
  const before = await epochs();
  isDown = true;
  await mesh.run(5);
  isDown = false;
  await mesh.run(2);
  mesh.pauseHost('host-1');
  await mesh.run(5);
  mesh.resumeHost('host-1');
  await mesh.run(2);
  expect(await epochs()).toEqual(before);
  expect((await mesh.status()).coordinator).toBe('host-2');
});

test('with a slow store, one standby is left to take the lead', async () => {
  let claims = 0;
  let delayMs = 0;
  const wrap = onStore((store, { clock }) => ({
    last: (journal) => {
      if (journal === 'mesh') claims++;
      return store.last(journal);
    },
    read: (...args) => sleep(clock, delayMs).then(() => store.read(...args)),
  }));
  const mesh = await apart({ wrap });
  [claims, delayMs] = [0, 1500];
  mesh.killHost('host-1');
  await mesh.run(10);
  expect([(await mesh.status()).coordinator, claims]).toEqual(['host-2', 1]);
});
