import { fileURLToPath } from 'node:url';
import { defineEntity, defineWorld, edit } from 'seamline';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { importWorld } from '../../transport/store/archive.ts';
import { MemoryStore } from '../../transport/store/memory-store.ts';
import { meshOf } from '../support/mesh.ts';

// Release 0.4.0 wrote this file, so it never changes. Its host was killed with Ada and Bob playing, Eve logged out with
// rosters and an offer waiting, four offered items held by `trade` entities, and Bob's payment for one of them under way.
const stored = fileURLToPath(new URL('escrow-0.4.0.seamline', import.meta.url));
const stoppedAtMs = 1_893_456_002_434;
const offerSeconds = 30;

const member = z.object({ id: z.string(), name: z.string() });
const deal = z.object({ seller: member, buyer: z.string(), give: z.string(), want: z.string() });
const keyed = { keyed: true, version: 2 } as const;

const world: any = defineWorld({
  entities: {
    player: defineEntity({
      version: 2,
      state: z.object({ name: z.string().default('') }),
      ownerState: z.object({ bag: z.record(z.string(), z.int().min(0)).default({}) }),
      commands: { give: z.string() },
      messages: { outdated: {} },
    }),
    goblin: defineEntity({ state: z.object({ health: z.int().default(5) }), messages: { claw: {}, rise: {} } }),
    loot: defineEntity({ state: z.object({ item: z.string(), gold: z.int() }) }),
    party: defineEntity({ ...keyed, state: z.object({ members: z.array(member).default([]) }) }),
    board: defineEntity({ ...keyed, state: z.object({ top: z.array(member.extend({ gold: z.int() })).default([]) }) }),
    trade: defineEntity({
      keyed: true,
      serverState: z.object({ deal: deal.optional() }),
      messages: { open: deal, pay: z.object({ by: z.string(), item: z.string() }), expire: {} },
    }),
  },
  pawn: 'player',
  containers: [
    { id: 'hall', center: [-10, 0, 0], size: [20, 10, 20] },
    { id: 'crypt', center: [10, 0, 0], size: [20, 10, 20] },
  ],
});

const add = (owner, item, count) => edit(owner.ownerState, 'bag', (bag: any) => void (bag[item] += count));

function refund(self, to, item) {
  add(self.borrow(to), item, 1);
  if (!self.serverState.deal) self.despawn();
}

/** The game's next version, which watches where it had copies by mail, and borrows where it had escrow. */
const game = world.implement({
  firstJoin: () => ({ container: 'hall' }),
  entities: {
    player: {
      migrations: {
        2: ({ state: { name }, ownerState: { bag }, pending }) => ({
          state: { name },
          ownerState: { bag },
          serverState: {},
          pending: pending.map(() => ({ name: 'outdated' })),
        }),
      },
      tick(self) {
        for (const id of ['board:gold', `party:${self.party}`]) self.watch(id);
        self.sleep();
      },
      commands: {
        give(self, to) {
          add(self, 'torch', -1);
          add(self.borrow(to), 'torch', 1);
        },
      },
      messages: { outdated() {} },
    },
    goblin: { messages: { claw() {}, rise() {} } },
    party: { migrations: { 2: ({ serverState: { members } }) => ({ state: { members }, serverState: {} }) } },
    board: { migrations: { 2: ({ serverState }) => ({ state: serverState, serverState: {} }) } },
    trade: {
      messages: {
        open: (self, { seller, give }) => refund(self, seller.id, give),
        pay: (self, { by, item }) => refund(self, by, item),
        expire(self) {
          const { seller, give } = self.serverState.deal;
          self.serverState.deal = undefined;
          refund(self, seller.id, give);
        },
      },
    },
  },
});

test('a game that 0.4.0 stored in mid-trade keeps its party and its board, and gives back what was in escrow', async () => {
  const store = new MemoryStore();
  await importWorld(store, stored);
  const mesh = await meshOf(game, { store, startMs: stoppedAtMs + 1000 });
  const [ada, bob] = [await mesh.connect({ identity: 'Ada' }), await mesh.connect({ identity: 'Bob' })];
  await mesh.run(offerSeconds + 1);
  const eve = await mesh.connect({ identity: 'Eve' });
  await mesh.run(1);

  for (const client of [ada, bob, eve]) {
    expect(client.me.ownerState).toEqual({ bag: { potion: 2, torch: 1, key: 0, crown: 0 } });
    expect(client.get('party:Owls').state.members.map(({ name }) => name)).toEqual(['Eve', 'Ada', 'Bob']);
    expect(client.get('board:gold').state.top).toEqual([{ id: ada.me.id, name: 'Ada', gold: 10 }]);
  }
  for (const id of [`${ada.me.id}#1`, `${ada.me.id}#2`, `${ada.me.id}#3`, `${bob.me.id}#1`])
    expect((await mesh.describe(encodeURIComponent(`trade:${id}`))).host).toBeNull();

  await mesh.settle(ada.command('give', eve.me.id));
  await mesh.until(() => eve.me.ownerState.bag.torch === 2);
});
