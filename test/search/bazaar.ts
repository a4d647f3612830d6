// The two examples of docs/search.md, and a few things to change them with.

import { defineEntity, defineWorld, grid } from '../../api/index.ts';
import { z } from 'zod';

const patch = z.record(z.string(), z.any());
const messages = { set: patch, end: z.null(), go: z.string(), give: z.string(), rank: z.null(), ranked: z.any() };

const spotIn = (containerId) => ({ scopeKey: '', containerId, localPosition: [0, 0, 0], localRotation: [0, 0, 0, 1] });

export function bazaar({ extra = {}, crates = false as any } = {}) {
  const world = defineWorld({
    tickRate: 10,
    unloadSeconds: 2,
    pawn: 'player',
    entities: {
      player: defineEntity({
        state: z.object({ name: z.string().default(''), ...extra }),
        ownerState: z.object({ coins: z.int().default(0) }),
        search: { index: ['coins'] },
        messages,
      }),
      listing: defineEntity({
        keyed: true,
        state: z.object({
          item: z.string().default(''),
          unitPrice: z.number().default(0),
          tags: z.array(z.string()).default([]),
          id: z.string().nullable().default(null),
        }),
        serverState: patch,
        search: { index: ['item', 'unitPrice', 'tags'] },
        messages,
      }),
      crate: defineEntity({ state: z.object({ weight: z.int().default(1) }), search: crates, messages }),
    },
    containers: grid({ id: 'c', cells: [2, 1], size: [20, 20, 20] }),
    templates: { cave: { containers: [{ id: 'room', center: [0, 0, 0], size: [10, 10, 10] }] } },
    tasks: { richest: { payload: z.int(), reply: z.any() } },
  }) as any;
  const handlers = {
    messages: {
      set: (self, fields) => void Object.assign(self.state, fields),
      end: (self) => self.despawn(),
      go: (self, container) => self.teleport(spotIn(container)),
      give: (self, id) => void (self.borrow(id).ownerState.coins += 5),
      rank: (self) => self.run('richest', 2, 'ranked'),
      ranked: (self, names) => void (self.state.tags = names),
    },
  };
  return world.implement({
    firstJoin: (name) => ({ container: 'c-0-0', state: { name }, ownerState: { coins: name.length } }),
    entities: { player: handlers, listing: handlers, crate: handlers },
    tasks: {
      richest: async (count, { query }) =>
        (await query('select name from player order by coins desc limit $1', [count])).map(({ name }) => name),
    },
  });
}

export const game = bazaar();
