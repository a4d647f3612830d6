// A small market on two containers, which the tests put on different hosts.

import { z } from 'zod';
import { defineEntity, defineWorld, grid, SeamlineError } from '../../api/index.ts';
import { meshOf } from '../support/mesh.ts';

const purse = z.object({ gold: z.int().min(0).default(10) });
const payment = z.object({ to: z.string(), gold: z.int() });
const calls = { pay: { payload: payment, reply: z.boolean() }, do: { payload: z.any(), reply: z.any() } };
const messages = { ...calls, payLater: payment, note: z.string() };

export function pay(self, { to, gold }) {
  const payee = self.borrow(to);
  if (!payee) return false;
  if (self.state.gold < gold) throw new SeamlineError('Refused', 'Too dear.');
  self.state.gold -= gold;
  payee.state.gold += gold;
  return true;
}

/** `act` is the handler of the message and the command `do`, and `rules` are every kind's other hooks. */
export async function market({ act = () => null, rules = {}, ...options }: any = {}) {
  const kind = { state: purse, serverState: z.object({ notes: z.array(z.string()).default([]) }), messages };
  const world = defineWorld({
    tickRate: 20,
    unloadSeconds: 5,
    pawn: 'player',
    entities: {
      trader: defineEntity(kind),
      guild: defineEntity({ ...kind, keyed: true }),
      player: defineEntity({ ...kind, ownerState: purse, commands: calls }),
    },
    containers: grid({ id: 'c', cells: [2, 1], size: [20, 20, 20] }),
  });
  const note = (self, line) => void (self.serverState.notes = [...self.serverState.notes, line]);
  const handlers = { ...rules, messages: { pay, payLater: (self, what) => void pay(self, what), do: act, note } };
  const game = world.implement({
    firstJoin: () => ({ container: 'c-0-0' }),
    entities: { trader: handlers, guild: handlers, player: { ...handlers, commands: { pay, do: act } } },
  });
  const mesh = await meshOf(game, { hosts: 3, ...options });
  await mesh.move('c-0-0', 'host-2');
  await mesh.move('c-1-0', 'host-3');
  return Object.assign(mesh, {
    west: (init?) => mesh.spawn('container/c-0-0', 'trader', init),
    east: (init?) => mesh.spawn('container/c-1-0', 'trader', init),
    gold: async (...ids) => {
      const amounts: number[] = [];
      for (const id of ids) amounts.push((await mesh.describe(id)).state.gold);
      return amounts;
    },
    /** Does not move the clock, so several can be under way at once. */
    begin: (id, name, payload?) =>
      mesh.virtual.host('host-1').node.asker.ask(`entity/${id}`, name, payload, { timeoutSeconds: 60 }),
  });
}
