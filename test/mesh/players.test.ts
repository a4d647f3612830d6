import { expect, test } from 'vitest';
import { containerKey } from '../../runtime/base/actor-key.ts';
import { subjects } from '../../transport/bus/subjects.ts';
import { onBus } from '../support/faults.ts';
import { meadow, west } from '../support/meadow.ts';
import { meshOf } from '../support/mesh.ts';

test('state goes to all, ownerState and owner events to the owner, and serverState to nobody', async () => {
  const mesh = await meshOf(meadow());
  const [ann, bob] = [await mesh.wire({ identity: 'ann' }), await mesh.wire({ identity: 'bob' })];
  await mesh.step(2);
  const heard: string[] = [];
  for (const [name, { client }] of Object.entries({ ann, bob })) {
    for (const event of ['waved', 'whispered'])
      client.get(ann.client.me.id).on(event, () => heard.push(`${name} ${event}`));
  }
  await mesh.settle(ann.client.command('note', 'my diary'));
  await mesh.ask(`entity/${ann.client.me.id}`, 'told', 'hello');
  await mesh.step(2);
  expect(heard.sort()).toEqual(['ann waved', 'ann whispered', 'bob waved']);
  const found = ({ bytes }) => ['ann', 'my diary', 'server-only'].filter((text) => Buffer.concat(bytes).includes(text));
  expect([found(ann), found(bob)]).toEqual([['ann', 'my diary'], ['ann']]);
});

test('enter, change, watch and leave are called in order, once each', async () => {
  const mesh = await meshOf(meadow());
  const early = await mesh.spawn(west, 'walker');
  const client = await mesh.connect();
  const calls: string[] = [];
  client.onEnter('walker', (walker) => {
    calls.push(`enter ${walker.id === early ? 'early' : 'late'}`);
    walker.watch('count', (count, before) => calls.push(`count ${before}>${count}`));
    return () => calls.push('undo');
  });
  client.onChange('walker', (walker, before) => calls.push(`change ${before.count}>${walker.state.count}`));
  client.onLeave('walker', () => calls.push('leave'));
  await mesh.spawn(west, 'walker', { state: { count: 4 } });
  await mesh.step(1);
  await mesh.ask(`entity/${early}`, 'add', 2);
  await mesh.ask(`entity/${early}`, 'sys.despawn');
  await mesh.step(2);
  expect(calls).toEqual([
    'enter early',
    'count undefined>0',
    'enter late',
    'count undefined>4',
    'count 0>2',
    'change 0>2',
    'undo',
    'leave',
  ]);
});

test('when its gateway dies, a client resumes through another with the same replicas, input and commands', async () => {
  const mesh = await meshOf(meadow(), { hosts: 3 });
  const id = await mesh.spawn(west, 'walker');
  const { client, lines } = await mesh.wire();
  const [replica, statuses] = [client.get(id), [] as string[]];
  client.onStatus((status) => statuses.push(status));
  client.onLeave('walker', () => statuses.push('left'));
  client.input({ x: 1 });
  await mesh.run(1);
  const sent = client.command('note', 'before');
  mesh.killHost(lines[0].host);
  expect(await mesh.settle(Promise.all([sent, client.command('note', 'during')]))).toEqual([1, 2]);
  await mesh.run(3);
  expect(statuses).toEqual(['reconnecting', 'playing']);
  expect(client.get(id)).toBe(replica);
  expect(client.me.velocity[0]).toBeCloseTo(1, 2);
});

test('a pawn that had just set off stops, though its host and its gateway both die', async () => {
  const mesh = await meshOf(meadow(), { hosts: 3 });
  const { client, lines } = await mesh.wire();
  const { id } = client.me;
  await mesh.run(2);
  client.input({ x: 0.1 });
  await mesh.run(1.5);
  for (const host of new Set([lines[0].host, (await mesh.describe(id)).host])) mesh.killHost(host);
  client.close();
  await mesh.run(6);
  const { position, velocity, host } = await mesh.describe(id);
  expect([velocity, host]).toEqual([[0, 0, 0], expect.any(String)]);
  expect(position[0]).toBeGreaterThan(client.me.position[0] - 0.1);
});

test('a client leaves a gateway that is frozen with its socket open', async () => {
  const mesh = await meshOf(meadow(), { hosts: 3 });
  const { client, lines } = await mesh.wire({ url: ['host-3', 'host-1'] });
  mesh.pauseHost('host-3');
  await mesh.run(4);
  expect([client.status, lines.map(({ host }) => host)]).toEqual(['playing', ['host-3', 'host-1']]);
  mesh.resumeHost('host-3');
  await mesh.run(4);
  expect(await mesh.settle(client.command('note', 'fine'))).toBe(1);
});

test.each(['closes', 'dies with its gateway'])(
  'when a client %s, its pawn stands for 30 s and then logs out',
  async (how) => {
    const mesh = await meshOf(meadow(), { hosts: 3 });
    const { client, lines } = await mesh.wire({ url: 'host-3' });
    client.input({ x: 1 });
    await mesh.run(1);
    if (how !== 'closes') mesh.killHost(lines[0].host);
    client.close();
    await mesh.run(27);
    expect(await mesh.describe(client.me.id)).toMatchObject({ velocity: [0, 0, 0], host: expect.any(String) });
    await mesh.run(6);
    expect((await mesh.describe(client.me.id)).host).toBeNull();
  },
);

test('a client that was replaced while it was cut off does not take the session back', async () => {
  const mesh = await meshOf(meadow());
  const old = await mesh.wire({ identity: 'ann', latencyMs: 400, timeoutSeconds: 5 });
  old.lines[0].cut();
  const fresh = await mesh.connect({ identity: 'ann' });
  expect((await mesh.settle(old.client.closed)).reason).toBe('Replaced');
  expect(await mesh.settle(fresh.command('note', 'mine'))).toBe(1);
});

test('authenticate names the player, and a client cannot', async () => {
  const authenticate = async (token) => (token.startsWith('good ') ? { identity: `user/${token.slice(5)} .*>` } : null);
  const mesh = await meshOf(meadow({}, { authenticate }));
  const client = await mesh.connect({ token: async () => 'good 7' });
  expect([client.identity, client.me.state.name, client.token]).toEqual(['user/7 .*>', 'user/7 .*>', undefined]);
  await expect(mesh.connect({ token: 'bad' })).rejects.toMatchObject({
    code: 'Refused',
    cause: 'Unauthorized',
    message: expect.stringContaining('The token was not accepted.'),
  });
  await expect(mesh.connect()).rejects.toThrow(/needs a token/);
  await expect(mesh.connect({ identity: 'user/7 .*>' })).rejects.toThrow('not accepted');
});

test('a firstJoin that names no container refuses the login, and says why in the log', async () => {
  const mesh = await meshOf(meadow({}, { firstJoin: () => ({ container: 'feild' }) }));
  await expect(mesh.connect()).rejects.toThrow(/could not make or load the pawn/);
  expect(mesh.takeProblems()).toEqual([expect.stringMatching(/firstJoin gave the container "feild".*"field-0-0"/)]);
});

test('a command that throws by accident is undone and logged, and its player is not told the cause', async () => {
  const mesh = await meshOf(meadow());
  const { client, bytes } = await mesh.wire();
  const error = await mesh.settle(client.command('fail')).catch((thrown) => thrown);
  expect(error).toMatchObject({ code: 'HandlerFailed', message: expect.stringContaining('failed on the server') });
  expect(mesh.takeProblems()).toEqual([expect.stringContaining('swordfish')]);
  expect([error.message.includes('swordfish'), Buffer.concat(bytes).includes('swordfish')]).toEqual([false, false]);
  expect(await mesh.settle(client.command('note', 'carries on'))).toBe(1);
  expect(client.me.ownerState.coins).toBe(10);
});

test('a burst of commands is paced, not punished', async () => {
  const mesh = await meshOf(meadow());
  const client = await mesh.connect();
  const replies = await mesh.settle(Promise.all(Array.from({ length: 600 }, () => client.command('note', ''))));
  expect(replies.at(-1)).toBe(600);
});

test('after the page stalls, replicas are drawn on time again at once', async () => {
  const mesh = await meshOf(meadow());
  const id = await mesh.spawn(west, 'walker', { velocity: [1, 0, 0] });
  const { client, lines } = await mesh.wire();
  lines[0].pause();
  await mesh.run(1.2);
  lines[0].resume();
  await mesh.run(0.3);
  expect(client.get(id).latestPosition[0] - client.get(id).position[0]).toBeLessThan(0.21);
});

test("a host takes a container's stream from the bus only while the container runs elsewhere", async () => {
  const heard = new Set<string>();
  const wrap = onBus((bus, { host }) => ({
    subscribe: (subject, receive) =>
      bus.subscribe(subject, (bytes) => {
        if (subject === subjects.stream(containerKey('field-0-0'))) heard.add(host);
        receive(bytes);
      }),
  }));
  const mesh = await meshOf(meadow(), { wrap });
  const clients = [await mesh.connect({ host: 'host-1' }), await mesh.connect({ host: 'host-2' })];
  const id = await mesh.spawn(west, 'walker', { velocity: [1, 0, 0] });
  for (const [owner, other] of [
    ['host-1', 'host-2'],
    ['host-2', 'host-1'],
    ['host-1', 'host-2'],
  ]) {
    await mesh.ask('mesh', 'sys.move', { container: 'field-0-0', host: owner });
    await mesh.run(1);
    heard.clear();
    await mesh.ask(`entity/${id}`, 'add', 1);
    await mesh.run(1);
    expect([...heard]).toEqual([other]);
  }
  expect(clients.map((client) => client.get(id).state.count)).toEqual([3, 3]);
});
