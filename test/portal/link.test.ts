import { closeTimeoutSeconds } from 'seamline';
import { expect, test } from 'vitest';
import { sleep } from '../../transport/clock/clock.ts';
import { onStore } from '../support/faults.ts';
import { as, door, hall, linkOf, lob, open, yard } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';
import { room } from './helpers.ts';

/** A promise that the test resolves. */
function deferred() {
  let resolve!: () => void;
  const promise = new Promise<void>((done) => (resolve = done));
  return Object.assign(promise, { resolve });
}

/** Delays each call of these methods of the store by `ms`. */
const slowStore = (ms, methods) =>
  onStore((store, { clock }) =>
    Object.fromEntries(
      methods.map((method) => [method, (...args) => sleep(clock, ms).then(() => store[method](...args))]),
    ),
  );

/** A mesh that notes each state and wait that its links go through. */
async function watched(settings = {}, options = {}) {
  const seen: string[] = [];
  const event = ({ type, link }: any) => {
    const line = type === 'link' && `${link.state} ${link.wait ?? ''}`.trim();
    if (line && seen.at(-1) !== line) seen.push(line);
  };
  return { mesh: await meshOf(hall(settings), { meter: { event }, ...options }), seen };
}

test('a link waits in turn for the scope, the far host, its content, its entities and its member', async () => {
  const [onHost, onClient] = [deferred(), deferred()];
  const wrap = slowStore(20, ['append', 'last', 'read', 'trim']);
  const loaded: unknown[] = [];
  const load = (done) => (scope) => (scope.template ? (loaded.push(scope), done) : undefined);
  const { mesh, seen } = await watched({ rules: { loadContent: load(onHost) } }, { wrap });
  const client = await mesh.connect({ loadContent: load(onClient) });
  await mesh.ask(door, 'sys.open', { party: 'a', members: [client.me.id] });

  await mesh.run(1);
  const first = await linkOf(mesh, 'a');
  onHost.resolve();
  await mesh.run(1);
  const second = await linkOf(mesh, 'a');
  onClient.resolve();
  await mesh.run(0.2);

  const waits = [
    'FarScopeActivating',
    'FarWorkerHandshake',
    'FarWorkerContent',
    'FarEntitiesRestoring',
    'ClientWarming',
  ];
  expect(seen).toEqual([...waits.map((wait) => `Preparing ${wait}`), 'Open']);
  expect([first.progress, second.progress, (await linkOf(mesh, 'a')).progress]).toEqual([0.4, 0.8, 1]);
  expect(second.warming).toEqual([client.me.id]);
  expect(loaded).toEqual([
    { scopeKey: 'vault/a', template: 'vault' },
    { scopeKey: 'vault/a', template: 'vault' },
  ]);
});

test.each(['host', 'client'])('a loader that fails on the %s shows on the link, and is tried again', async (side) => {
  let tries = 0;
  const loadContent = ({ template }) => {
    if (template && ++tries === 1) throw new Error('no such model');
  };
  const mesh = await meshOf(hall({ rules: side === 'host' ? { loadContent } : {} }));
  const client = await mesh.connect(side === 'client' ? { loadContent } : {});
  await mesh.ask(door, 'sys.open', { party: 'a', members: [client.me.id] });
  await mesh.run(1);
  expect(await linkOf(mesh, 'a')).toMatchObject({
    state: 'Preparing',
    error: expect.stringContaining(`failed on the ${side}: no such model`),
  });
  await mesh.run(2);
  expect(await linkOf(mesh, 'a')).toMatchObject({ state: 'Open', error: null });
  expect(mesh.takeProblems()).toHaveLength(side === 'host' ? 1 : 0);
});

test.each(['host', 'client'])('a loader that never ends on the %s shows on the link after 10 s', async (side) => {
  const loadContent = ({ template }) => template && deferred();
  const mesh = await meshOf(hall({ rules: side === 'host' ? { loadContent } : {} }));
  const client = await mesh.connect(side === 'client' ? { loadContent } : {});
  await mesh.ask(door, 'sys.open', { party: 'a', members: [client.me.id] });
  await mesh.run(9);
  expect((await linkOf(mesh, 'a')).error).toBeNull();
  await mesh.run(1.5);
  expect((await linkOf(mesh, 'a')).error).toMatch(
    new RegExp(`Not open after 10 s: loadContent has not ended on .*${side}`),
  );
  expect((await lob(mesh, { party: 'a' })).serverState.log).toEqual(['LinkNotOpen']);
});

test('a late member warms without closing the link, and is refused until warm', async () => {
  const slow = deferred();
  const { mesh, seen } = await watched();
  const late = await mesh.connect({ loadContent: () => slow });
  await open(mesh, 'a');
  seen.length = 0;
  expect(await mesh.ask(door, 'sys.addMember', { party: 'a', pawn: late.me.id })).toBe(true);
  late.input({ z: 4 });
  await mesh.run(2);
  expect(await linkOf(mesh, 'a')).toMatchObject({ state: 'Open', warming: [late.me.id] });
  expect((await mesh.describe(late.me.id)).serverState.log[0]).toBe('NotAdmitted');
  slow.resolve();
  await mesh.until(() => late.me.scopeKey === 'vault/a');
  expect(seen).toEqual(['Open', 'Open ClientWarming', 'Open']);
});

test('a member who is removed, or has no client, stops holding the link back', async () => {
  const mesh = await meshOf(hall());
  const [stuck, gone] = [await mesh.connect({ loadContent: deferred }), await mesh.connect()];
  await gone.logout();
  await mesh.ask(door, 'sys.open', { party: 'a', members: [stuck.me.id] });
  await mesh.ask(door, 'sys.open', { party: 'b', members: [gone.me.id] });
  await mesh.run(6);
  expect([(await linkOf(mesh, 'a')).wait, (await linkOf(mesh, 'b')).state]).toEqual(['ClientWarming', 'Open']);
  await mesh.ask(door, 'sys.removeMember', { party: 'a', pawn: stuck.me.id });
  expect((await linkOf(mesh, 'a')).state).toBe('Open');
});

test('a member who logs in again has to warm again', async () => {
  const mesh = await meshOf(hall());
  const first = await mesh.connect({ identity: 'ann' });
  await open(mesh, 'ann', [first.me.id]);
  const second = await mesh.connect({ identity: 'ann', loadContent: deferred });
  second.input({ z: 4 });
  await mesh.run(3);
  expect([second.me.scopeKey, (await linkOf(mesh, 'ann')).warming]).toEqual(['', [first.me.id]]);
});

test('closing a link that is preparing closes it at once, and closing none says so', async () => {
  const mesh = await meshOf(hall({ rules: { loadContent: ({ template }) => template && deferred() } }));
  expect(await mesh.ask(door, 'sys.close', { party: 'a' })).toBe(false);
  await mesh.ask(door, 'sys.open', { party: 'a' });
  expect(await mesh.ask(door, 'sys.close', { party: 'a' })).toBe(true);
  expect(await mesh.ask(door, 'sys.describe')).toMatchObject({ links: [{ party: 'a', state: 'Closed', wait: null }] });
});

test('a closing link holds, then waits for the band, and those in the band finish while others are refused', async () => {
  const { mesh, seen } = await watched({ portal: { closeHoldSeconds: 0.5 } });
  await open(mesh, 'a');
  seen.length = 0;
  const straddler = await mesh.spawn(yard, 'crate', { position: [0, 0, -1.5], velocity: [0, 0, 1.5] });
  await mesh.ask(door, 'sys.close', { party: 'a' });
  expect((await lob(mesh, { party: 'a' })).serverState.log).toEqual(['LinkNotOpen']);
  await mesh.run(1.5);
  expect((await mesh.describe(straddler)).location.scopeKey).toBe('vault/a');
  expect(seen).toEqual(['Closing CloseHold', 'Closing BandOccupied', 'Closed']);
});

test.each([
  [1.4, closeTimeoutSeconds],
  [1.6, 0],
])('with something parked %d m to the side of the centre, the link closes after %d s', async (x, seconds) => {
  const mesh = await meshOf(hall());
  await open(mesh, 'a');
  const parked = await mesh.spawn(yard, 'crate', { position: [x, 0, -1.9] });
  const closedAt = mesh.now();
  await mesh.ask(door, 'sys.close', { party: 'a' });
  expect((await linkOf(mesh, 'a')).occupants).toEqual(seconds > 0 ? [parked] : []);
  await mesh.until(async () => (await linkOf(mesh, 'a')).state === 'Closed');
  expect(mesh.now() - closedAt).toBeCloseTo(seconds, 0.5);
});

test('an occupant may leave a closing link, and opening it again keeps its members', async () => {
  const mesh = await meshOf(hall({ portal: { closeHoldSeconds: 99 } }));
  const client = await mesh.connect();
  await open(mesh, 'a', [client.me.id]);
  const { id } = await lob(mesh);
  await mesh.ask(door, 'sys.close', { party: 'a' });
  await mesh.ask(`entity/${id}`, 'steer', [0, 0, -4]);
  await mesh.run(4.7);
  expect((await mesh.describe(id)).location.scopeKey).toBe('');
  expect((await linkOf(mesh, 'a')).wait).toBe('CloseHold');
  expect(await mesh.ask(door, 'sys.open', { party: 'a' })).toMatchObject({ state: 'Open', members: [client.me.id] });
  await mesh.run(6);
  expect((await linkOf(mesh, 'a')).state).toBe('Open');
});

test('a fixed far side that is an instance is never activated by the portal', async () => {
  const mesh = await meshOf(hall({ portal: { far: { scope: 'vault/a', origin: [0, 0, 0] } } }));
  await mesh.ask(door, 'sys.open', { party: 'all' });
  await mesh.run(2);
  expect((await linkOf(mesh, 'all')).wait).toBe('FarScopeRetired');
  await mesh.ask('scope/vault/a', 'sys.activate');
  await mesh.run(0.5);
  expect((await lob(mesh)).location.scopeKey).toBe('vault/a');
});

test('a link waits while its own container is being moved, and an open one stays open through the move', async () => {
  const { mesh, seen } = await watched({}, { wrap: slowStore(100, ['read']) });
  const other = async () => ((await mesh.hostOf('yard')) === 'host-1' ? 'host-2' : 'host-1');
  await mesh.ask(door, 'sys.open', { party: 'a' });
  await mesh.move('yard', await other());
  await mesh.run(1);
  expect(seen).toContain('Preparing NearContainerMoving');
  expect(seen.at(-1)).toBe('Open');

  seen.length = 0;
  await mesh.move('yard', await other());
  await mesh.run(2);
  expect(seen).toEqual([]);
  expect((await lob(mesh)).location.scopeKey).toBe('vault/a');
});

test.each(['yard', room('a')])(
  'an open link comes back through Preparing after the host of %s dies',
  async (victim) => {
    const slow = ({ template }) => template && sleep(mesh.virtual.clock, 1000);
    const { mesh, seen } = await watched({ rules: { loadContent: slow } }, { hosts: 3 });
    const client = await mesh.connect({ identity: 'a', host: 'host-1' });
    await open(mesh, 'a', [client.me.id]);
    await mesh.move('yard', 'host-2');
    await mesh.move(room('a'), 'host-3');
    await mesh.run(1);
    seen.length = 0;
    mesh.killHost(await mesh.hostOf(victim));
    await mesh.run(5);
    expect([seen[0].split(' ')[0], seen.at(-1)]).toEqual(['Preparing', 'Open']);
    client.input({ z: 4 });
    await mesh.until(() => client.me.scopeKey === 'vault/a');
  },
);

test('linkChanged is a handler on the portal’s container', async () => {
  const linkChanged = (container, { state, members, observers }) =>
    void container.spawn('crate', {
      position: [50, 0, 0],
      state: { label: `${state} ${members.length} ${observers.length}` },
    });
  const mesh = await meshOf(hall({ hooks: { linkChanged } }));
  const client = await mesh.connect();
  await open(mesh, 'a');
  await mesh.ask(door, 'sys.addObserver', { party: 'a', pawn: client.me.id });
  await as(mesh, client.me.id, (self) => self.close(door, { party: 'a' }));
  await mesh.run(0.5);
  const labels = (await mesh.ask(yard, 'sys.entities')).flatMap(({ state }) => state.label ?? []);
  expect([labels[0], ...labels.slice(-4)]).toEqual([
    'Preparing 0 0',
    'Open 0 0',
    'Open 0 1',
    'Closing 0 1',
    'Closed 0 0',
  ]);
});

test('linkChanged is told that a late member is warming, on a link that stays open', async () => {
  const changes: unknown[] = [];
  const mesh = await meshOf(hall({ hooks: { linkChanged: (_, { state, wait }) => void changes.push([state, wait]) } }));
  const content = deferred();
  const { me } = await mesh.connect({ loadContent: () => content });
  await open(mesh, 'a');
  await mesh.ask(door, 'sys.addMember', { party: 'a', pawn: me.id });
  await mesh.run(1);
  expect(changes.at(-1)).toEqual(['Open', 'ClientWarming']);
  content.resolve();
  await mesh.run(1);
  expect(changes.at(-1)).toEqual(['Open', null]);
});
