import { expect, test } from 'vitest';
import { limits } from '../../api/index.ts';
import { containerKey } from '../../runtime/base/actor-key.ts';
import { sleep } from '../../transport/clock/clock.ts';
import { onBus, onStore } from '../support/faults.ts';
import { market, pay } from './market.ts';

const lagged = (ms) =>
  onBus((bus, { clock }) => ({ publish: (subject, bytes) => clock.setTimeout(() => bus.publish(subject, bytes), ms) }));

async function offline(mesh) {
  const client = await mesh.connect({ identity: 'seller' });
  const { id } = client.me;
  await client.logout();
  await mesh.run(30);
  return id;
}

const lenders = {
  'in the same container': (mesh) => mesh.west(),
  'on another host': (mesh) => mesh.east(),
  'that is keyed': async () => 'guild:owls',
  'that is logged out': offline,
};

test.each(Object.keys(lenders))('a handler changes an entity %s, and is undone whole if it throws', async (where) => {
  function act(self, to) {
    pay(self, { to, gold: 5 });
    throw new Error('Changed my mind');
  }
  const mesh = await market({ act });
  const [buyer, seller] = [await mesh.west(), await lenders[where](mesh)];
  expect(await mesh.ask(`entity/${buyer}`, 'pay', { to: seller, gold: 3 })).toBe(true);
  expect(await mesh.gold(buyer, seller)).toEqual([7, 13]);
  await expect(mesh.ask(`entity/${buyer}`, 'do', seller)).rejects.toThrow('Changed my mind');
  await expect(mesh.ask(`entity/${buyer}`, 'pay', { to: seller, gold: -14 })).rejects.toThrow(/borrowed \w+'s state/);
  expect(await mesh.gold(buyer, seller)).toEqual([7, 13]);
  expect((await mesh.describe(seller)).lentTo).toBeNull();
  expect(mesh.takeProblems()).toHaveLength(2);
});

test('a keyed entity that was borrowed and not changed is not kept', async () => {
  const mesh = await market();
  await expect(mesh.ask(`entity/${await mesh.west()}`, 'pay', { to: 'guild:new', gold: 11 })).rejects.toThrow(
    'Too dear',
  );
  await mesh.run(1);
  expect((await mesh.census()).map(({ kind }) => kind)).toEqual(['trader']);
});

test('a player finds what was paid while they were away, in any section', async () => {
  const act = (self, to) => void (self.borrow(to).ownerState.gold += 5);
  const mesh = await market({ act });
  await mesh.ask(`entity/${await mesh.east()}`, 'do', await offline(mesh));
  expect((await mesh.connect({ identity: 'seller' })).me.ownerState.gold).toBe(15);
});

test('of two players on different hosts who take one stack, one is told that it is gone', async () => {
  function act(self, chest) {
    const { state } = self.borrow(chest);
    const taken = state.gold;
    [state.gold, self.state.gold] = [0, self.state.gold + taken];
    return taken;
  }
  const mesh = await market({ act });
  const [ann, bob] = [await mesh.connect(), await mesh.connect()];
  await mesh.ask(`entity/${bob.me.id}`, 'sys.teleport', { container: 'c-1-0', position: [0, 0, 0] });
  await mesh.run(1);
  const taken = await mesh.settle(Promise.all([ann, bob].map((each) => each.command('do', 'guild:chest'))));
  expect(taken.toSorted()).toEqual([0, 10]);
  await mesh.run(0.5);
  expect(ann.me.state.gold + bob.me.state.gold).toBe(30);
});

test('what has despawned or never was is undefined, and other mistakes are named', async () => {
  let kept;
  const acts = {
    bad: (self) => self.borrow(7),
    unborn: (self) => self.borrow(self.spawn('trader')),
    many: (self) => self.borrow(Array.from({ length: 257 }, (_, index) => `guild:${index}`)),
    keep: (self) => void (kept = self.borrow('guild:owls')),
    late: () => kept.state.gold++,
    own: (self) => ++self.borrow(self.id).state.gold + self.state.gold,
  };
  const mesh = await market({ act: (self, name) => acts[name](self) });
  const [buyer, gone] = [await mesh.west(), await mesh.east()];
  await mesh.ask(`entity/${gone}`, 'sys.despawn');
  for (const to of [
    gone,
    'trader:nobody',
    `${gone.slice(0, -4)}0000`,
    `player:${gone.slice(7, -17)}s${'0'.repeat(16)}`,
  ])
    expect(await mesh.ask(`entity/${buyer}`, 'pay', { to, gold: 1 })).toBe(false);
  const act = (name) => mesh.ask(`entity/${buyer}`, 'do', name);
  await expect(act('bad')).rejects.toThrow("must be an entity's id");
  await expect(act('unborn')).rejects.toThrow('exists only once it returns');
  await expect(act('many')).rejects.toThrow('may borrow 256 entities');
  await act('keep');
  await expect(act('late')).rejects.toThrow('ended with the handler that borrowed it');
  expect(await act('own')).toBe(22);
  expect(mesh.takeProblems()).toHaveLength(4);
});

test('a handler draws the same numbers and ids on each try', async () => {
  function act(self) {
    const names = [`guild:${self.random()}`, `guild:${self.spawn('trader')}`];
    for (const name of names) self.borrow(name).state.gold++;
    return names;
  }
  const mesh = await market({ act, wrap: lagged(80) });
  const buyer = await mesh.west();
  const names = [
    ...(await mesh.ask(`entity/${buyer}`, 'do', null)),
    ...(await mesh.ask(`entity/${buyer}`, 'do', null)),
  ];
  expect(new Set(names).size).toBe(4);
  expect(await mesh.gold(...names, names[1].slice(6))).toEqual([11, 11, 11, 11, 10]);
});

test('one handler borrows as many as the limit, together or one by one', async () => {
  const guilds = Array.from({ length: 256 }, (_, index) => `guild:${index}`);
  function act(self, isTogether) {
    const all = isTogether ? self.borrow(guilds) : guilds.map((id) => self.borrow(id));
    return all.reduce((sum, { state }) => sum + ++state.gold, 0);
  }
  const mesh = await market({ act });
  const auditor = await mesh.west();
  expect(await mesh.ask(`entity/${auditor}`, 'do', true)).toBe(256 * 11);
  expect(await mesh.ask(`entity/${auditor}`, 'do', false)).toBe(256 * 12);
});

test.each([0, 40])('rings and opposite pairs all finish, with %d ms between hosts', async (ms) => {
  function act(self, ids) {
    for (const to of ids) pay(self, { to, gold: 1 });
    return null;
  }
  const mesh = await market({ act, wrap: lagged(ms) });
  const ids: string[] = ['guild:a', 'guild:b'];
  for (let count = 0; count < 2; count++) ids.push(await mesh.west(), await mesh.east());
  const others = (index) => [...ids.slice(index + 1), ...ids.slice(0, index)];
  const begun = ids.flatMap((id, index) => [others(index), others(index).toReversed()].map((all) => [id, all]));
  await mesh.settle(Promise.all(begun.map(([id, all]) => mesh.begin(id, 'do', all))));
  expect(await mesh.gold(...ids)).toEqual(ids.map(() => 10));
});

test('an entity that others borrow all the time still runs its own handlers, and theirs still obey commands', async () => {
  const tick = (self) => self.kind !== 'guild' && self.borrow('guild:hot').state.gold++;
  const mesh = await market({ rules: { tick }, wrap: lagged(40) });
  for (let count = 0; count < 4; count++) await (count % 2 ? mesh.west() : mesh.east());
  const client = await mesh.connect();
  await mesh.run(2);
  const began = mesh.now();
  expect(await mesh.ask('entity/guild:hot', 'pay', { to: 'guild:cold', gold: 11 })).toBe(true);
  expect(await mesh.settle(client.command('pay', { to: 'guild:cold', gold: 1 }))).toBe(true);
  await client.logout();
  expect(mesh.now() - began).toBeLessThan(5);
});

test('a pawn that others queue to borrow runs all its waiting commands together', async () => {
  let target;
  const mesh = await market({
    act: (self) => (self.state.gold++, self.now),
    rules: { tick: (self) => target && self.kind === 'trader' && self.borrow(target).ownerState.gold++ },
    wrap: lagged(40),
  });
  for (let count = 0; count < 4; count++) await mesh.east();
  const client = await mesh.connect();
  target = client.me.id;
  await mesh.run(2);
  const times: number[] = await mesh.settle(Promise.all(Array.from({ length: 10 }, () => client.command('do', null))));
  expect(Math.max(...times) - Math.min(...times)).toBeLessThan(0.1);
  const before = await mesh.describe(target);
  expect(before.state.gold).toBe(20);
  await mesh.run(1);
  expect((await mesh.describe(target)).ownerState.gold).toBeGreaterThan(before.ownerState.gold);
});

test('more handlers than may queue for one entity all get their turn', async () => {
  const act = (self, count) => Array.from({ length: count }, () => self.spawn('trader')).length;
  const spawned = (self) => self.kind === 'trader' && self.after(0.5, 'payLater', { to: 'guild:hot', gold: 1 });
  const mesh = await market({ act, rules: { spawned } });
  await mesh.ask(`entity/${await mesh.west()}`, 'do', limits.waitersPerLoan + 50);
  await mesh.run(3);
  expect(await mesh.gold('guild:hot')).toEqual([10 + limits.waitersPerLoan + 51]);
});

test('a handler that borrows and sends itself a message still runs once a tick', async () => {
  let runs = 0;
  function act(self) {
    self.borrow('guild:hot').state.gold++;
    runs++;
    for (let count = self.state.gold++ === 10 ? 2 : 1; count > 0; count--) self.send(self.id, 'do', null);
    return null;
  }
  const mesh = await market({ act });
  await mesh.ask(`entity/${await mesh.west()}`, 'do', null);
  await mesh.step(10);
  expect(runs).toBeGreaterThan(15);
  expect(runs).toBeLessThan(24);
});

/** A borrower in the west holds a loan, and waits for a second that cannot come until `open` is called. */
async function stuck() {
  const gate = { stalled: [] as string[] };
  const wrap = onStore((store, { clock }) => ({
    async append(journal, ...rest) {
      while (gate.stalled.some((start) => journal.startsWith(start))) await sleep(clock, 50);
      return store.append(journal, ...rest);
    },
  }));
  const act = (self, ids) => ids.map((to) => pay(self, { to, gold: 1 }));
  const mesh = await market({ act, wrap });
  const away = await offline(mesh);
  const [buyer, seller] = [await mesh.west(), await mesh.east({ position: [-5, 0, 0] })];
  gate.stalled.push('s');
  const begin = () => mesh.begin(buyer, 'do', [seller, away]);
  return { mesh, buyer, seller, away, begin, gate, open: () => gate.stalled.shift() };
}

test('a lent entity is handed over, and only its handlers that use its state wait', async () => {
  const { mesh, buyer, seller, away, begin, open } = await stuck();
  const done = begin();
  await mesh.run(0.5);
  await mesh.ask(`entity/${seller}`, 'sys.teleport', { container: 'c-0-0', position: [0, 0, 0] });
  await mesh.run(2);
  const noted = mesh.begin(seller, 'note', 'after');
  await mesh.run(1);
  expect(await mesh.describe(seller)).toMatchObject({
    lentTo: buyer,
    location: { containerId: 'c-0-0' },
    serverState: { notes: [] },
  });
  open();
  await mesh.settle(Promise.all([done, noted]));
  expect(await mesh.gold(buyer, seller, away)).toEqual([8, 11, 11]);
  expect((await mesh.describe(seller)).serverState.notes).toEqual(['after']);
});

test('a lent entity despawns only after its loan', async () => {
  const { mesh, buyer, seller, begin, open } = await stuck();
  const done = begin();
  await mesh.run(0.5);
  const despawned = mesh.begin(seller, 'sys.despawn');
  await mesh.run(3);
  expect((await mesh.describe(seller)).lentTo).toBe(buyer);
  open();
  expect((await mesh.settle(Promise.all([done, despawned])))[0]).toEqual([true, true]);
  await expect(mesh.describe(seller)).rejects.toThrow('no entity');
});

test.each(['host-2', 'host-3'])('a loan is whole when %s dies in the middle of it', async (host) => {
  const { mesh, buyer, seller, away, begin, open } = await stuck();
  const done = begin();
  await mesh.run(0.5);
  mesh.killHost(host);
  await mesh.run(1);
  open();
  await mesh.settle(done);
  expect(await mesh.gold(buyer, seller, away)).toEqual([8, 11, 11]);
  mesh.takeProblems();
});

test('a handler that waits in vain gives back what it holds, and says what it lacked', async () => {
  const { mesh, buyer, seller, away, begin, open } = await stuck();
  await expect(mesh.settle(begin())).rejects.toThrow(`waited 20 s in vain for a loan of "${away}"`);
  expect(await mesh.describe(seller)).toMatchObject({ lentTo: null, state: { gold: 10 } });
  open();
  await mesh.run(5);
  expect(await mesh.ask(`entity/${buyer}`, 'pay', { to: away, gold: 1 })).toBe(true);
  mesh.takeProblems();
});

test('an entity stays lent while its borrower’s container is down, and is whole afterwards', async () => {
  const { mesh, buyer, seller, away, begin, open, gate } = await stuck();
  const done = begin();
  await mesh.run(0.5);
  gate.stalled.push(containerKey('c-0-0'));
  mesh.killHost('host-2');
  open();
  await expect(mesh.settle(mesh.begin(seller, 'note', 'too soon'))).rejects.toThrow(
    `its own state, which is lent to "${buyer}" in the container "c-0-0"`,
  );
  gate.stalled.length = 0;
  await mesh.settle(done);
  expect(await mesh.gold(buyer, seller, away)).toEqual([8, 11, 11]);
  mesh.takeProblems();
});

test('spawned hooks may borrow, and an entity is lent only once its own has run', async () => {
  function spawned(self) {
    if (self.kind !== 'guild' || self.id === 'guild:mint') return;
    self.borrow('guild:mint').state.gold--;
    self.state.gold = 1;
  }
  const mesh = await market({ rules: { spawned } });
  await mesh.ask(`entity/${await mesh.west()}`, 'pay', { to: 'guild:new', gold: 5 });
  expect(await mesh.gold('guild:new', 'guild:mint')).toEqual([6, 9]);
});
