import { expect, test } from 'vitest';
import { containerKey, sessionKey } from '../../runtime/base/actor-key.ts';
import { limits } from '../../runtime/base/limits.ts';
import { seededRandom } from '../../runtime/base/random.ts';
import { Ledger } from '../../runtime/durable/ledger.ts';
import { answerOnce } from '../../runtime/messaging/answers.ts';
import { Router } from '../../runtime/messaging/router.ts';
import { claimJournal } from '../durability/journals.ts';
import { storedWorld } from '../sim/census.ts';
import { depot, north, numbers, parcel, south, stateOf, west } from '../support/depot.ts';
import { onBus } from '../support/faults.ts';
import { as } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';

const fits = Math.floor(limits.pendingBytesPerEntity / 250_100);

test('an offline pawn keeps what fits, the rest comes back, and it logs in', async () => {
  const mesh = await meshOf(depot());
  const ann = await mesh.connect({ identity: 'ann' });
  await ann.logout();
  const sender = await mesh.spawn(south, 'box');
  await as(mesh, sender, (self) => numbers(40).forEach((number) => self.send(ann.me.id, 'parcel', parcel(number))));
  await mesh.run(3);
  await expect(mesh.ask(`entity/${ann.me.id}`, 'parcel', parcel(0))).rejects.toMatchObject({ code: 'LimitReached' });
  await mesh.connect({ identity: 'ann' });
  await mesh.run(1);
  expect((await stateOf(mesh, ann.me.id)).got).toEqual(numbers(fits));
  expect((await stateOf(mesh, sender)).back).toBe(40 - fits);
});

test('a pawn that was stored with more mail than the bus carries logs in, and gets it all', async () => {
  const first = await meshOf(depot(), { hosts: 1 });
  const ann = await first.connect({ identity: 'ann' });
  await ann.logout();
  await first.run(3);
  await first.stop();
  const { store, clock } = first.virtual;
  const journal = await claimJournal(store, sessionKey('ann'));
  const record: any = (await journal.replay()).get('stored')!.get(ann.me.id);
  const pending = numbers(280).map((number) => ({ due: 0, name: 'parcel', payload: parcel(number) }));
  await journal.write('commit', { rows: [['stored', ann.me.id, { ...record, pending }]] });

  const mesh = await meshOf(depot(), { store, startMs: clock.now() + 1e6 });
  const url = (await mesh.hostOf('north')) === 'host-1' ? 'host-2' : 'host-1';
  await mesh.wire({ identity: 'ann', url });
  await mesh.run(1);
  expect((await stateOf(mesh, ann.me.id)).got).toEqual(numbers(280));
});

test('a group whose timers outweigh a batch is handed over whole', async () => {
  let largest = 0;
  const wrap = onBus((bus) => ({
    publish(subject, bytes) {
      largest = Math.max(largest, bytes.length);
      bus.publish(subject, bytes);
    },
  }));
  const mesh = await meshOf(depot(), { wrap });
  await mesh.move('north', 'host-1');
  await mesh.move('south', 'host-2');
  const group = [await mesh.spawn(north, 'box'), await mesh.spawn(north, 'box'), await mesh.spawn(north, 'box')];
  for (const id of group) await as(mesh, id, (self) => numbers(8).forEach((n) => self.after(3, 'parcel', parcel(n))));
  await as(mesh, group[0], (self) => {
    self.companions = group.slice(1);
    self.teleport('south', [0, 0, 0]);
  });
  await mesh.run(4);
  for (const id of group)
    expect(await mesh.describe(id)).toMatchObject({
      location: { containerId: 'south' },
      serverState: { got: numbers(8) },
    });
  expect(largest).toBeLessThan(3e6);
});

test.each([
  ['timers', fits, (self) => self.after(60, 'parcel', parcel(0)), /timers would pass 4194304 bytes/],
  ['tasks', 134, (self) => self.run('save', parcel(0)), /unfinished tasks, of 33554432 bytes/],
  ['events', 33, (self) => self.emit('shout', parcel(0)), /8388608 bytes in a tick/],
  ['small timers', limits.pendingPerEntity, (self) => self.after(60, 'count'), /10000 messages and timers/],
])('one handler has room for so many %s, and then fails whole', async (_, room, act, message) => {
  const mesh = await meshOf(depot(), { hosts: 1 });
  const id = await mesh.spawn(north, 'box');
  const times = (count) => as(mesh, id, (self) => numbers(count).forEach(() => act(self)));
  await expect(times(room + 1)).rejects.toMatchObject({ code: 'LimitReached' });
  expect(mesh.takeProblems()).toEqual([expect.stringMatching(message)]);
  await times(room);
});

test('the sends of one handler are limited by bytes, and dead letters too', async () => {
  const mesh = await meshOf(depot({ hooks: { undeliverable: undefined } }), { hosts: 1 });
  const [id, gone] = [await mesh.spawn(north, 'box'), await mesh.spawn(north, 'box')];
  await mesh.ask(`entity/${gone}`, 'sys.despawn');
  const send = (count) => as(mesh, id, (self) => numbers(count).forEach((n) => self.send(gone, 'parcel', parcel(n))));
  await expect(send(135)).rejects.toThrow(/One handler may send, spawn and emit 33554432 bytes/);
  await send(40);
  const kept = await mesh.ask(north, 'sys.deadLetters');
  expect(kept.map(({ payload }) => payload.trim())).toEqual(numbers(40).slice(-33));
  expect(mesh.takeProblems()).toEqual([expect.stringContaining('failed'), expect.stringContaining('dead letter')]);
});

test('cancelling and running timers gives their room back', async () => {
  const mesh = await meshOf(depot(), { hosts: 1 });
  const id = await mesh.spawn(north, 'box');
  const fill = () => as(mesh, id, (self) => numbers(fits).forEach((n) => self.after(1, 'parcel', parcel(n))));
  await fill();
  await as(mesh, id, (self) => self.cancel('parcel'));
  await fill();
  await mesh.run(2);
  await fill();
  expect((await stateOf(mesh, id)).got).toEqual(numbers(fits));
});

test('a receiver that cannot be reached holds up only its own mail', async () => {
  let isCut = false;
  const wrap = onBus((bus) => ({
    publish: (subject, bytes) => (isCut && subject.includes(containerKey('south'))) || bus.publish(subject, bytes),
  }));
  const mesh = await meshOf(depot(), { wrap, hosts: 3 });
  for (const [id, host] of Object.entries({ north: 1, west: 3, south: 2 })) await mesh.move(id, `host-${host}`);
  const [sender, far, near] = [
    await mesh.spawn(north, 'box'),
    await mesh.spawn(north, 'box'),
    await mesh.spawn(west, 'box'),
  ];
  await mesh.ask(`entity/${far}`, 'sys.teleport', { container: 'south', position: [0, 0, 0] });
  const ann = await mesh.connect({ identity: 'ann' });
  await mesh.run(2);
  isCut = true;
  const send = (count) => as(mesh, sender, (self) => numbers(count).forEach(() => self.send(far, 'hit', parcel(0))));
  await send(130);
  await send(10);
  await expect(send(1)).rejects.toMatchObject({ code: 'LimitReached' });
  expect(mesh.takeProblems()).toEqual([expect.stringContaining(`on the way to "${far}"`)]);

  // North is the far entity's home, so it is asked to forward this.
  await as(mesh, near, (self) => self.send(far, 'count'));
  await as(mesh, sender, (self) => {
    self.send(near, 'count');
    self.teleport('west', [0, 0, 0]);
  });
  await ann.logout();
  await mesh.run(2);
  expect(await stateOf(mesh, near)).toMatchObject({ count: 1, back: 1 });
  expect(await mesh.describe(sender)).toMatchObject({ location: { containerId: 'west' }, serverState: { back: 5 } });
  expect((await mesh.describe(ann.me.id)).host).toBeNull();
});

test('mail that is parked for an entity on the move is limited by bytes', () => {
  const key = containerKey('north');
  const [id, sender] = ['1', '2'].map((digit) => `box:${digit.repeat(26)}-${key}`);
  const delivered: any[] = [];
  let here = sender;
  const residents = { has: (to) => to === here, deliver: (mail) => delivered.push(mail), now: () => 0, report() {} };
  const router = new Router(depot()['~model'].world, new Ledger(new Map()), { key } as never, residents);
  router.departed(id, { at: containerKey('south'), epoch: 1 });
  for (const number of numbers(fits + 2))
    router.route({ type: 'message', to: id, name: 'parcel', payload: parcel(number), from: sender, tried: 1 });
  expect(delivered.splice(0).map(({ to }) => to)).toEqual([sender, sender]);
  here = id;
  router.arrived(id, 2);
  expect(delivered.map(({ payload }) => payload.trim())).toEqual(numbers(fits));
});

test('remembered answers are limited by bytes, until their askers are done with them', () => {
  const answers = {};
  const ask = (asker, number, floor, now = 0) =>
    answerOnce(answers, { asker, number, floor }, now, () => ({ value: parcel(0) }));
  for (let number = 0; number < 200; number++) expect(ask('script', number, number).error).toBeUndefined();
  const refused = numbers(70).filter((key) => ask(key, 0, 0).error?.code === 'LimitReached');
  expect(refused).toEqual(['67', '68', '69']);
  expect([ask('5', 0, 0).error, ask('late', 0, 0, 601_000).error]).toEqual([undefined, undefined]);
});

test('a long list of timers is journaled by its changes, and reads back the same', async () => {
  let written = 0;
  const mesh = await meshOf(depot(), { hosts: 1, meter: { commit: (_, bytes) => (written += bytes) } });
  const id = await mesh.spawn(north, 'box');
  const random = seededRandom('timers');
  const dues: number[] = [];
  const set = (count) =>
    as(mesh, id, (self) => {
      for (let left = count; left > 0; left--) {
        const seconds = random() * 30;
        dues.push(self.now * 1000 + seconds * 1000);
        self.after(seconds, 'count');
      }
    });
  await set(2000);
  const once = written;
  for (let round = 0; round < 30; round++) {
    await set(3);
    await mesh.step(2);
  }
  await mesh.stop();
  const [{ pending, serverState }] = (await storedWorld(mesh.virtual.store)).entities;
  expect(pending.map(({ due }) => due)).toEqual(
    dues
      .sort((a, b) => a - b)
      .slice(serverState.count)
      .map((due) => expect.closeTo(due, 1)),
  );
  expect(serverState.count).toBeGreaterThan(50);
  expect([once > 20_000, written < 3 * once]).toEqual([true, true]);
});
