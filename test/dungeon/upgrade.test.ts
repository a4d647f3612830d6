import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { createDungeon } from '../../examples/dungeon/server.ts';
import { offerSeconds } from '../../examples/dungeon/world.ts';
import { importWorld } from '../../transport/store/archive.ts';
import { MemoryStore } from '../../transport/store/memory-store.ts';
import { meshOf } from '../support/mesh.ts';

// Release 0.4.0 wrote this file, so it never changes. Its host was killed with Ada and Bob playing, Eve logged out with
// rosters and an offer waiting, four offered items out of their bags, and Bob's payment for one of them under way.
const stored = fileURLToPath(new URL('stored-by-0.4.0.seamline', import.meta.url));
const stoppedAtMs = 1_893_456_002_434;

test("the last release's dungeon keeps its party and its board, and gives back what was in escrow", async () => {
  const store = new MemoryStore();
  await importWorld(store, stored);
  const mesh = await meshOf(
    createDungeon(async () => 1),
    { store, startMs: stoppedAtMs + 1000 },
  );
  const [ada, bob] = [await mesh.connect({ identity: 'Ada' }), await mesh.connect({ identity: 'Bob' })];
  await mesh.run(offerSeconds + 1);
  const eve = await mesh.connect({ identity: 'Eve' });
  await mesh.run(1);

  for (const client of [ada, bob, eve]) {
    expect(client.me.ownerState).toMatchObject({ bag: { potion: 2, torch: 1, key: 0, crown: 0 }, offers: [] });
    expect(client.get('party:Owls').state.members.map(({ name }) => name)).toEqual(['Eve', 'Ada', 'Bob']);
    expect(client.get('board:gold').state.top).toEqual([{ id: ada.me.id, name: 'Ada', gold: 10 }]);
  }
  for (const id of [`${ada.me.id}#1`, `${ada.me.id}#2`, `${ada.me.id}#3`, `${bob.me.id}#1`])
    expect((await mesh.describe(encodeURIComponent(`trade:${id}`))).host).toBeNull();

  const offer = await mesh.settle(ada.command('offer', { to: eve.me.id, give: 'torch', want: 'potion' }));
  await mesh.until(() => eve.me.ownerState.offers.length);
  await mesh.settle(eve.command('accept', offer));
  await mesh.until(() => ada.me.ownerState.bag.potion === 3);
});
