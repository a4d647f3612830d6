// Two fields in which purses wander and pay each other, with a keyed bank and players who come and go.

import { z } from 'zod';
import { defineEntity, defineWorld, grid } from '../../../api/index.ts';
import { crowKind, crowRules } from './crows.ts';
import { denKinds, denRules, denTemplates, populateDen, visit } from './dens.ts';
import { secretOf } from './erasures.ts';

export const fields = ['f-0-0', 'f-1-0'];

/** `changes` only ever rises, so that a copy of the state shows how old it is. */
const state = z.object({ coins: z.int().default(10), changes: z.int().default(0) });

export const spec: any = {
  tickRate: 10,
  unloadSeconds: 2,
  reconnectSeconds: 2,
  pawn: 'player',
  claims: z.object({ login: z.int().default(0) }),
  entities: {
    player: defineEntity({
      state,
      serverState: z.object({ secret: z.string().default('') }),
      search: true,
      commands: { pay: z.string(), mint: z.null(), cross: z.string(), visit: z.string() },
    }),
    purse: defineEntity({ state, search: true, messages: { turn: z.null() } }),
    crow: crowKind,
    ...denKinds,
    bank: defineEntity({
      state,
      serverState: z.object({ estates: z.array(z.string()).default([]) }),
      search: true,
      keyed: true,
    }),
  },
  templates: denTemplates,
  containers: grid({ id: 'f', cells: [2, 1], size: [10, 10, 10] }),
};

/** What pages are built with. Hosts have more kinds, which patches.ts adds. */
export const world = defineWorld(spec) as any;

const spotIn = (containerId) => ({ scopeKey: '', containerId, localPosition: [0, 0, 0], localRotation: [0, 0, 0, 1] });

function pay(self, to: string, coins = 1) {
  const payee = to !== self.id && self.borrow(to);
  if (!payee) return false;
  for (const [party, gain] of [
    [self, -coins],
    [payee, coins],
  ]) {
    party.state.coins += gain;
    party.state.changes++;
  }
  return true;
}

export const rules = {
  firstJoin: () => ({ container: fields[0] }),
  populate(box) {
    populateDen(box);
    if (box.id === fields[0]) box.spawn('crow', { position: [3.5, 0, 0] });
  },
  entities: {
    crow: crowRules,
    ...denRules,
    player: {
      spawned: (self) => void (self.serverState.secret = secretOf(self.id)),
      erase(self) {
        pay(self, 'bank:town', self.state.coins);
        const { serverState } = self.borrow('bank:town');
        serverState.estates = [...serverState.estates, self.id];
      },
      commands: {
        pay: (self, to) => void pay(self, to),
        mint: (self) => void self.spawn('purse', { position: self.position, state: { coins: 0 } }),
        visit,
        cross: (self, container) => self.teleport(spotIn(container)),
      },
    },
    purse: {
      spawned: (self) => self.after(0.2, 'turn', null),
      messages: {
        turn(self) {
          if (self.state.changes > 5) return pay(self, 'bank:town', self.state.coins) ? self.despawn() : undefined;
          self.state.changes++;
          self.teleport(spotIn(fields[self.state.changes % 2]));
          self.after(0.3, 'turn', null);
        },
      },
    },
  },
};
