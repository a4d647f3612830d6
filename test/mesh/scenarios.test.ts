// Faults that other systems of this kind have shipped.

import { sameLocation } from 'seamline';
import { expect, test } from 'vitest';
import { KillableProcess } from '../../transport/process/killable-process.ts';
import { seededRandom } from '../../runtime/base/random.ts';
import { lateStreams } from '../support/faults.ts';
import { east, meadow, west } from '../support/meadow.ts';
import { meshOf } from '../support/mesh.ts';

test('two players in different containers take one item on the same tick: one wins and the other is told', async () => {
  const mesh = await meshOf(meadow());
  const [ann, bob] = [await mesh.connect({ identity: 'ann' }), await mesh.connect({ identity: 'bob' })];
  await mesh.ask(`entity/${bob.me.id}`, 'sys.teleport', { position: [2, 0, 0] });
  const item = await mesh.spawn(west, 'item', { position: [49, 0, 0] });
  await mesh.run(0.5);
  expect([ann.me.location.containerId, bob.me.location.containerId]).toEqual(['field-0-0', 'field-1-0']);

  await mesh.settle(Promise.all([ann.command('take', { item }), bob.command('take', { item })]));
  await mesh.run(3);
  expect([...ann.me.ownerState.log, ...bob.me.ownerState.log].sort()).toEqual(['too late', 'won']);
  expect(ann.get(item)).toBeUndefined();
});

test('numbered commands to a pawn that keeps crossing a seam apply once each, in order', async () => {
  const mesh = await meshOf(meadow());
  const client = await mesh.connect({ latencyMs: 20 });
  client.input(() => ({ x: client.me.latestPosition[0] > 0 ? -30 : 30 }));
  const replies: Promise<number>[] = [];
  for (let tick = 0; tick < 150; tick++) {
    replies.push(client.command('note', `${2 * tick}`), client.command('note', `${2 * tick + 1}`));
    await mesh.step(1);
  }
  const counts = await mesh.settle(Promise.all(replies));
  const pawn = await mesh.describe(client.me.id);
  expect(pawn.epoch).toBeGreaterThan(25);
  expect(pawn.ownerState.log).toEqual(replies.map((_, index) => `${index}`));
  expect(counts).toEqual(replies.map((_, index) => index + 1));
});

test('no observer sees a step backwards while the old container’s updates come late', async () => {
  // Whatever the other host streams reaches host-1 three ticks late, behind what host-1 streams itself.
  const mesh = await meshOf(meadow(), { wrap: lateStreams('host-2', { ms: 150 }) });
  expect(await mesh.hostOf('field-0-0')).not.toBe(await mesh.hostOf('field-1-0'));
  const client = await mesh.connect({ host: 'host-1' });
  const id = await mesh.spawn(west, 'walker', { position: [44, 0, 0] });
  await mesh.run(1);
  let leaves = 0;
  client.onLeave('walker', () => leaves++);

  for (const direction of [1, -1]) {
    await mesh.ask(`entity/${id}`, 'steer', [4 * direction, 0, 0]);
    await mesh.run(0.7);
    const steps: number[] = [];
    for (let x = client.get(id).position[0]; steps.length < 160; x = client.get(id).position[0]) {
      await mesh.virtual.clock.runUntil(mesh.virtual.clock.now() + 12.5);
      steps.push((client.get(id).position[0] - x) * direction);
    }
    expect(Math.min(...steps)).toBeGreaterThan(0.04);
    expect(Math.max(...steps)).toBeLessThan(0.06);
    expect(client.get(id).location.containerId).toBe(direction > 0 ? 'field-1-0' : 'field-0-0');
  }
  expect(leaves).toBe(0);
});

test('an entity leaves a paused client’s view, changes and returns: one replica, current and still updating', async () => {
  const mesh = await meshOf(meadow({ interest: { viewRadius: 20, exitMargin: 2 } }));
  const process = new KillableProcess(mesh.virtual.clock);
  const { client, lines } = await mesh.wire({ process });
  const id = await mesh.spawn(west, 'walker', { position: [45, 0, 5] });
  await mesh.run(0.5);

  process.pause();
  lines[0].pause();
  await mesh.ask(`entity/${id}`, 'steer', [15, 0, 0]);
  await mesh.run(4);
  await mesh.ask(`entity/${id}`, 'add', 7);
  await mesh.ask(`entity/${id}`, 'steer', [-15, 0, 0]);
  await mesh.run(4);
  await mesh.ask(`entity/${id}`, 'steer', [0, 0, 0]);
  process.resume();
  lines[0].resume();
  await mesh.run(1);

  expect(lines).toHaveLength(1);
  expect(client.all('walker').map((each) => each.state.count)).toEqual([7]);
  expect(sameLocation(client.get(id).location, (await mesh.describe(id)).location)).toBe(true);
  await mesh.ask(`entity/${id}`, 'add', 1);
  await mesh.step(2);
  expect(client.get(id).state.count).toBe(8);
});

test('once quiet, those who joined during heavy change see what an early joiner does', async () => {
  const mesh = await meshOf(meadow(), { hosts: 3 });
  const random = seededRandom('joins');
  const clients = [await mesh.connect()];
  const ids: string[] = [];
  for (let tick = 0; tick < 120; tick++) {
    ids.push(
      await mesh.spawn(random() < 0.5 ? west : east, 'walker', { position: [random() * 90 - 45, 0, random() * 20] }),
    );
    const pick = () => `entity/${ids[Math.floor(random() * ids.length)]}`;
    await mesh.ask(pick(), 'steer', [random() * 16 - 8, 0, random() * 4 - 2]);
    await mesh.ask(pick(), 'add', 1);
    if (random() < 0.3) await mesh.ask(`entity/${ids.splice(Math.floor(random() * ids.length), 1)[0]}`, 'sys.despawn');
    if (random() < 0.08) clients.push(await mesh.connect());
    await mesh.step(1);
  }
  for (const id of ids) await mesh.ask(`entity/${id}`, 'steer', [0, 0, 0]);
  await mesh.run(2);

  const view = (entities) =>
    entities
      .filter(({ position }) => Math.hypot(position[0] + 5, position[2]) < 119)
      .map(({ id, state, location }) => ({ id, state, location }))
      .sort((a, b) => (a.id < b.id ? -1 : 1));
  const truth = view((await mesh.census()).filter(({ kind }) => kind === 'walker'));
  expect(clients.length).toBeGreaterThan(4);
  expect(truth.length).toBeGreaterThan(50);
  for (const client of clients) expect(view(client.all('walker'))).toEqual(truth);
});

test('a resume with a wrong token changes nothing, and one with the right token works', async () => {
  const mesh = await meshOf(meadow());
  const first = await mesh.connect();
  await mesh.settle(first.command('note', 'mine'));
  first.close();
  await mesh.run(1);
  const before = await mesh.describe(first.me.id);

  const forged = first.token.replace(/^[^.]*/, Buffer.from('someone else').toString('base64url'));
  for (const token of [forged, `${first.token.slice(0, -2)}xx`, 'nonsense']) {
    await expect(mesh.connect({ token })).rejects.toThrow(/not issued by this world/);
  }
  expect(await mesh.census()).toEqual([before]);
  expect((await mesh.ask(`session/${first.identity}`, 'sys.describe')).state).toBe('Reconnecting');

  const second = await mesh.connect({ token: first.token });
  expect(second.me.id).toBe(first.me.id);
  expect(second.me.ownerState.log).toEqual(['mine']);
});

test('a login through a second gateway, with the first socket half open, leaves one pawn', async () => {
  const mesh = await meshOf(meadow({ reconnectSeconds: 3 }));
  const old = await mesh.wire({ identity: 'ann', url: 'host-1' });
  old.lines[0].pause();
  const fresh = await mesh.connect({ identity: 'ann', host: 'host-2' });
  expect(fresh.me.id).toBe(old.client.me.id);

  old.lines[0].resume();
  expect(await mesh.settle(old.client.closed)).toEqual({
    reason: 'Replaced',
    message: expect.stringMatching(/somewhere else/),
  });
  old.lines[0].reap();
  await mesh.run(6);
  expect((await mesh.census()).map(({ id }) => id)).toEqual([fresh.me.id]);
  expect(await mesh.settle(fresh.command('note', 'still here'))).toBe(1);
});

test('all hosts start at once on an empty store: one owner each, and populate runs once', async () => {
  for (let seed = 1; seed <= 10; seed++) {
    const populate = (container) => void container.spawn('walker');
    const mesh = await meshOf(meadow({}, { populate }), { hosts: 5, seed });
    await mesh.run(2);
    const { hosts, containers } = await mesh.status();
    expect(hosts.filter(({ leading }) => leading)).toHaveLength(1);
    expect((await mesh.census()).map(({ location }) => location.containerId).sort()).toEqual([
      'field-0-0',
      'field-1-0',
    ]);
    const running = mesh.virtual.serving.flatMap(({ node }) => node.work.reconciler.actors.map(({ id }) => id));
    expect(running.sort()).toEqual(containers.map(({ id }) => `container/${id}`).sort());
  }
});

test.each(['nothing', 'field-0-0', 'field-1-0'])(
  'a 5 s timer, handed over at 2 s, fires once at 5 s when %s crashes',
  async (victim) => {
    const mesh = await meshOf(meadow(), { hosts: 3 });
    const id = await mesh.spawn(west, 'walker', { position: [48.4, 0, 0], velocity: [1, 0, 0] });
    const setAt = Math.floor(mesh.now() * 20) / 20;
    await mesh.ask(`entity/${id}`, 'alarm', 5);
    await mesh.run(2.05);
    expect((await mesh.describe(id)).location.containerId).toBe('field-1-0');
    if (victim !== 'nothing') mesh.killHost(await mesh.hostOf(victim));
    await mesh.run(8);
    const { firedAt } = (await mesh.describe(id)).state;
    expect(firedAt).toHaveLength(1);
    expect(firedAt[0] - setAt).toBeCloseTo(5, 3);
  },
);
