// Many clients, some of them slow, among entities that come, go and turn: every way for a client to fall behind.

import { defineEntity, defineWorld, grid, sameLocation } from 'seamline';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { KillableProcess } from '../../transport/process/killable-process.ts';
import { seededRandom } from '../../runtime/base/random.ts';
import { meshOf } from '../support/mesh.ts';

function swarm(interest, clock) {
  const within = (self, reach) => (self.random() * 2 - 1) * reach;
  function act(self) {
    if (clock.isHalted) return void (self.velocity = [0, 0, 0]);
    const luck = self.random();
    const [x, , z] = self.position;
    self.after(self.random() ** 2, 'act');
    if (luck < 0.1) {
      self.spawn('gnat');
      self.despawn();
    } else if (luck < 0.15) self.teleport([within(self, 45), 0, within(self, 45)]);
    else if (luck < 0.25) self.priority = ['Normal', 'High', 'Low', 'Background'][Math.floor(self.random() * 4)];
    else if (luck < 0.4) self.state.mood++;
    else if (luck < 0.5) self.velocity = [0, 0, 0];
    else self.velocity = [within(self, 12) - x / 5, 0, within(self, 12) - z / 5];
  }
  return defineWorld({
    tickRate: 10,
    pawn: 'player',
    entities: {
      player: defineEntity({}),
      gnat: defineEntity({ state: z.object({ mood: z.int().default(0) }), messages: { act: {} } }),
    },
    containers: grid({ id: 'cell', cells: [2, 2], size: [100, 20, 100] }),
    interest: {
      viewRadius: 30,
      exitMargin: 4,
      nearRadius: 10,
      farRadius: 20,
      midDivisor: 2,
      farDivisor: 5,
      ...interest,
    },
  }).implement({
    firstJoin: (identity) => ({ container: 'cell-0-0', position: [20 + Number(identity), 0, 45] }),
    populate(container) {
      for (let count = 0; count < 20; count++) container.spawn('gnat');
    },
    entities: { gnat: { spawned: act, messages: { act } } },
  });
}

test.each([
  ['with bytes to spare', {}],
  ['on a short budget', { bytesPerSecond: 1024 }],
])('40 clients end with just what is in range of them, %s', async (_, interest) => {
  const clock = { isHalted: false };
  const mesh = await meshOf(swarm(interest, clock), { hosts: 1 });
  const random = seededRandom('crowd');
  const join = async (number) => {
    const process = new KillableProcess(mesh.virtual.clock);
    return { process, ...(await mesh.wire({ identity: String(number), process })) };
  };
  const players: any[] = [];
  for (let number = 0; number < 40; number++) players.push(await join(number));

  for (let round = 0; round < 4; round++) {
    const slow = players.filter(() => random() < 0.3);
    for (const { process, lines } of slow) for (const part of [process, lines[0]]) part.pause();
    await mesh.run(6);
    for (const { process, lines } of slow) for (const part of [process, lines[0]]) part.resume();
    // A newcomer takes the place, and the bits, of one who has left.
    players[round * 11].client.close();
    players[round * 11] = await join(-1 - round);
  }
  clock.isHalted = true;
  await mesh.run(15);

  const gnats = (await mesh.census()).filter(({ kind }) => kind === 'gnat');
  let held = 0;
  for (const { client } of players) {
    const awayOf = ({ position }) => Math.hypot(...position.map((part, axis) => part - client.me.latestPosition[axis]));
    const lacking = gnats.filter((gnat) => awayOf(gnat) < 30 && !client.get(gnat.id));
    const wrong = client.all('gnat').filter(({ id, state, location }) => {
      const truth = gnats.find((gnat) => gnat.id === id);
      return !truth || awayOf(truth) > 34 || truth.state.mood !== state.mood || !sameLocation(truth.location, location);
    });
    expect([lacking.length, wrong.length, client.status]).toEqual([0, 0, 'playing']);
    held += client.all('gnat').length;
  }
  expect(held).toBeGreaterThan(400);
});

test('in a brawl, every frame has each turn and each change of state of all that its client holds', async () => {
  const truths = new Map<string, unknown>();
  const game = defineWorld({
    tickRate: 10,
    pawn: 'player',
    entities: { player: defineEntity({}), gnat: defineEntity({ state: z.object({ hp: z.int().default(0) }) }) },
    containers: [{ id: 'ring', center: [0, 0, 0], size: [200, 20, 200] }],
    interest: { viewRadius: 25, midDivisor: 1, farDivisor: 1 },
  }).implement({
    firstJoin: (identity) => ({ container: 'ring', position: [Number(identity), 0, 0] }),
    populate(ring) {
      for (let count = 0; count < 150; count++) ring.spawn('gnat', { position: [ring.random() * 60 - 10, 0, 0] });
    },
    entities: {
      gnat: {
        tick(self) {
          if (self.random() < 0.7) self.velocity = [self.random() - 0.5, 0, self.random() - 0.5];
          if (self.random() < 0.3) self.state.hp++;
          truths.set(`${self.id} ${Math.round(self.now * 10)}`, [self.state.hp, self.velocity[0]]);
        },
      },
    },
  });
  const mesh = await meshOf(game, { hosts: 1 });
  const tally = { right: 0, wrong: 0 };
  const clients: any[] = [];
  for (let number = 0; number < 34; number++) clients.push((await mesh.wire({ identity: String(number) })).client);
  for (const client of clients) {
    client.onFrame((tick) => {
      for (const { id, state, velocity } of client.all('gnat')) {
        const [hp, speed] = truths.get(`${id} ${tick}`) as number[];
        tally[state.hp === hp && Math.abs(velocity[0] - speed) < 0.001 ? 'right' : 'wrong']++;
      }
    });
  }
  await mesh.run(1);
  expect(tally.wrong).toBe(0);
  expect(tally.right).toBeGreaterThan(30_000);
});
