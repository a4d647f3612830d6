// A game for the tests of erasure and expiry. Its hook `bequeath` leaves an erased player's coins to the bank.

import { defineEntity, defineWorld, grid } from 'seamline';
import { z } from 'zod';
import { listJournals } from '../../transport/store/store.ts';
import { handlers, log, messages, note } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';
import { addRunTime } from '../support/run-time.ts';

const state = z.object({ coins: z.int().default(10), secret: z.string().default('') });

const kind = { state, serverState: log, messages: { ...messages, gift: z.string() } };

const world = defineWorld({
  tickRate: 10,
  unloadSeconds: 3,
  pawn: 'player',
  entities: {
    player: defineEntity(kind),
    pet: defineEntity(kind),
    bank: defineEntity({ ...kind, keyed: true }),
  },
  containers: grid({ id: 'f', cells: [3, 1], size: [1000, 10, 1000] }),
}) as any;

export function bequeath(self, { reason }) {
  self.borrow('bank:town').state.coins += self.state.coins;
  self.send('bank:town', 'gift', reason);
}

export function game(erase?, rules = {}) {
  const messages = { ...handlers, gift: note };
  return world.implement({
    firstJoin: () => ({ container: 'f-0-0' }),
    entities: {
      player: { messages, erase },
      pet: { messages },
      bank: { messages, undeliverable: (self, { payload }) => note(self, `returned ${payload}`) },
    },
    ...rules,
  });
}

export const bank = (mesh) => mesh.describe('bank:town');

export const sessions = async (mesh) => (await listJournals(mesh.virtual.store)).filter((name) => name.startsWith('s'));

/** Of those days, the world has run for `daysRun`. */
export async function daysLater(mesh, days, theGame?, daysRun = days) {
  await mesh.stop();
  const { store, clock } = mesh.virtual;
  await addRunTime(store, daysRun);
  const later = await meshOf(theGame, { store, hosts: 1, startMs: clock.now() + days * 86_400_000 });
  await later.run(5);
  return later;
}
