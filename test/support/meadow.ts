// A small game that most tests of the mesh share: two containers side by side, meeting at x = 0.

import { defineEntity, defineWorld, grid } from 'seamline';
import { z } from 'zod';

const walkerId = z.templateLiteral(['walker:', z.string()]);
const playerId = z.templateLiteral(['player:', z.string()]);
const itemId = z.templateLiteral(['item:', z.string()]);
const vec3 = z.tuple([z.number(), z.number(), z.number()]);

export const player = defineEntity({
  state: z.object({ name: z.string().default('') }),
  ownerState: z.object({ coins: z.int().default(10), log: z.array(z.string()).default([]) }),
  serverState: z.object({ secret: z.string().default('server-only') }),
  input: z.object({ x: z.number().min(-50).max(50), z: z.number().min(-50).max(50).default(0) }),
  move(body, { x, z }) {
    body.velocity = [x, 0, z];
  },
  commands: {
    note: { payload: z.string(), reply: z.int() },
    take: z.object({ item: itemId }),
    give: z.object({ to: playerId }),
    fail: {},
  },
  messages: { coin: {}, told: z.string() },
  events: { waved: z.string(), whispered: z.string() },
});

export const walker = defineEntity({
  state: z.object({ count: z.int().default(0), firedAt: z.array(z.number()).default([]) }),
  serverState: z.object({ returned: z.array(z.string()).default([]) }),
  messages: {
    add: { payload: z.int(), reply: z.int() },
    steer: vec3,
    alarm: z.number(),
    ring: {},
    relay: z.object({ to: walkerId, times: z.int().default(1), amount: z.int().default(1) }),
    look: { payload: z.number(), reply: z.array(z.string()) },
  },
});

const item = defineEntity({
  messages: { claim: z.object({ by: playerId }) },
  serverState: z.object({ taken: z.boolean().default(false) }),
});

export function meadowWorld(settings = {}) {
  return defineWorld({
    tickRate: 20,
    entities: { player, walker, item },
    pawn: 'player',
    containers: grid({ id: 'field', cells: [2, 1], size: [100, 20, 100] }),
    ...settings,
  });
}

export const west = 'container/field-0-0';
export const east = 'container/field-1-0';

export function meadow(settings = {}, rules = {}) {
  const log = (self, line) => {
    self.ownerState.log = [...self.ownerState.log, line];
  };
  return meadowWorld(settings).implement({
    firstJoin: (identity) => ({ container: 'field-0-0', position: [45, 0, 0], state: { name: identity } }),
    entities: {
      player: {
        commands: {
          note(self, line) {
            log(self, line);
            return self.ownerState.log.length;
          },
          take: (self, { item }) => self.send(item, 'claim', { by: self.id }),
          give(self, { to }) {
            self.ownerState.coins--;
            self.send(to, 'coin');
          },
          fail(self) {
            self.ownerState.coins = 0;
            throw new Error('the password is swordfish');
          },
        },
        messages: {
          coin(self) {
            self.ownerState.coins++;
          },
          told(self, line) {
            log(self, line);
            self.emit('waved', line);
            self.emit('whispered', line, 'owner');
          },
        },
        undeliverable(self, { message }) {
          if (message === 'player.coin') self.ownerState.coins++;
          else log(self, 'too late');
        },
      },
      walker: {
        messages: {
          add(self, amount) {
            self.state.count += amount;
            if (amount === 13) throw new Error('unlucky');
            return self.state.count;
          },
          steer(self, velocity) {
            self.velocity = velocity;
          },
          alarm: (self, seconds) => self.after(seconds, 'ring'),
          ring(self) {
            self.state.firedAt = [...self.state.firedAt, self.now];
          },
          relay(self, { to, times, amount }) {
            for (let sent = 0; sent < times; sent++) self.send(to, 'add', amount);
          },
          look: (self, radius) => self.near('walker', radius).map(({ id }) => id),
        },
        undeliverable(self, { reason }) {
          self.serverState.returned = [...self.serverState.returned, reason];
        },
      },
      item: {
        messages: {
          claim(self, { by }) {
            self.send(by, 'told', 'won');
            self.despawn();
          },
        },
      },
    },
    ...rules,
  });
}
