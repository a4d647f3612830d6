// The simulator's world: a small one in which everything happens all the time, until `haltAt`.

import { defineEntity, defineWorld, grid, yaw } from 'seamline';
import { z } from 'zod';

export const startingCoins = 10;
export const tradersPerContainer = 3;
export const parties = ['red', 'blue'];
export const door = 'portal/street-1-0/door';
/** Mesh time, in seconds. */
export const startAt = 1_893_456_000;
export const haltAt = startAt + 10;

const anyId = z.string();
const purse = { coins: z.int().default(0) };
const coin = {};
/** Its top is where a player who stands at y = 0 has their feet. */
const floor = (x) => [{ box: [400, 2, 400], position: [x, -1.92, 0] }] as const;

const world = defineWorld({
  tickRate: 10,
  reconnectSeconds: 3,
  unloadSeconds: 2,
  pawn: 'player',
  entities: {
    player: defineEntity({
      state: z.object(purse),
      ownerState: z.object({ notes: z.array(z.string()).default([]) }),
      body: { radius: 0.4, height: 1.8 },
      input: z.object({ x: z.number(), z: z.number() }),
      move(body, { x, z }) {
        body.velocity = [x, 0, z];
      },
      commands: { note: z.string(), pay: anyId },
      messages: { coin },
    }),
    pet: defineEntity({ state: z.object({ owner: z.string() }) }),
    trader: defineEntity({
      state: z.object({ ...purse, name: z.string(), beats: z.int().default(0), done: z.boolean().default(false) }),
      serverState: z.object({
        marks: z.array(z.string()).default([]),
        known: z.array(anyId).default([]),
        misfires: z.int().default(0),
      }),
      messages: { coin, beat: z.int(), mark: z.string(), audited: z.int(), steer: {} },
    }),
    crate: defineEntity({
      state: z.object({ ...purse, name: z.string() }),
      body: { box: [1, 1, 1] },
      messages: { coin, steer: {} },
    }),
    cart: defineEntity({
      state: z.object({ name: z.string() }),
      interior: { size: [2, 2, 2] },
      messages: { steer: {} },
    }),
    mayfly: defineEntity({ state: z.object(purse), messages: { coin, die: {} } }),
    bank: defineEntity({ keyed: true, state: z.object(purse), messages: { coin } }),
  },
  tasks: { audit: { payload: z.int(), reply: z.int() } },
  containers: grid({
    id: 'street',
    cells: [3, 1],
    size: [12, 20, 24],
    portals: {
      'street-1-0': [
        { id: 'door', position: [0, 0, 2], aperture: { halfWidth: 5, halfHeight: 5 }, far: { template: 'vault' } },
      ],
      'street-2-0': [
        {
          id: 'arch',
          position: [0, 0, 2],
          aperture: { halfWidth: 3, halfHeight: 5 },
          far: { scope: 'plaza', origin: [500, 0, 0], rotation: yaw(Math.PI) },
        },
      ],
    },
  }),
  geometry: floor(0),
  templates: {
    vault: {
      geometry: floor(0),
      containers: [
        { id: 'porch', center: [0, 0, 1.5], size: [40, 20, 3] },
        { id: 'room', center: [0, 0, 13], size: [40, 20, 20] },
      ],
    },
  },
  scopes: { plaza: { geometry: floor(500), containers: [{ id: 'square', center: [500, 0, 0], size: [40, 20, 40] }] } },
});

function pay(self, to) {
  if (self.state.coins === 0) return;
  self.state.coins--;
  self.send(to, 'coin');
}

function collect(self) {
  self.state.coins++;
}

const refund = (self, { message }) => (message.endsWith('.coin') ? collect(self) : undefined);
const pick = (self, list) => list[Math.floor(self.random() * list.length)];

/** Turns back towards the middle of whatever scope it is in. */
function roam(self) {
  const [x, , z] = self.position;
  const middle = self.location.scopeKey === 'plaza' ? 500 : 0;
  const towards = (offset, reach) => (Math.abs(offset) > reach ? -Math.sign(offset) : self.random() * 2 - 1) * 7;
  self.velocity = [towards(x - middle, 17), 0, towards(z - 1, 4)];
}

function steer(self) {
  if (self.now > haltAt) return void (self.velocity = [0, 0, 0]);
  roam(self);
  self.after(0.5 + self.random(), 'steer');
}

function beat(self, number) {
  if (number !== ++self.state.beats) self.serverState.misfires++;
  if (self.now > haltAt) {
    self.velocity = [0, 0, 0];
    self.state.done = true;
    // A teleport that is still waiting takes it off its cart at the cart's velocity, which it must lose again.
    if (self.carrier) self.after(10, 'steer');
    return;
  }
  roam(self);
  const seen = ['trader', 'player', 'mayfly', 'crate'].flatMap((kind) => self.near(kind, 8)).map(({ id }) => id);
  // It remembers some, so that coins also go to entities that are far away, offline or gone.
  if (seen.length > 0) self.serverState.known = [...self.serverState.known.slice(-3), pick(self, seen)];
  pay(self, pick(self, [...self.serverState.known, 'bank:town']));
  const luck = self.random();
  if (luck < 0.1 && self.state.coins > 0) {
    self.state.coins--;
    self.spawn('mayfly', { velocity: [6, 0, 0], state: { coins: 1 } });
  } else if (luck < 0.15) {
    self.run('audit', number, 'audited');
  } else if (luck < 0.2) {
    self.teleport(pick(self, ['street-0-0', 'street-2-0']), [0, 0, 0]);
  } else if (luck < 0.3) {
    self.open('portal/street-2-0/arch', { party: 'all' });
  } else if (luck < 0.6) {
    self.ride(self.carrier ? null : (self.near('cart', 6)[0]?.id ?? null));
  }
  self.after(0.3 + self.random(), 'beat', number + 1);
}

export const game = world.implement({
  firstJoin: () => ({ container: 'street-1-0', position: [0, 0, 0], state: { coins: startingCoins } }),
  populate(container) {
    for (let index = 0; index < tradersPerContainer && container.id.startsWith('street'); index++) {
      const state = { name: `${container.id}/${index}`, coins: startingCoins };
      container.spawn('trader', { state, party: parties[index % parties.length] });
    }
    if (container.id !== 'street-1-0') return;
    for (const party of parties) {
      container.spawn('crate', {
        position: [party.length - 3.5, 0, -2 * party.length],
        state: { name: `${party} crate` },
        party,
      });
      container.spawn('cart', { state: { name: `${party} cart` }, party });
    }
  },
  tasks: { audit: async (number) => number },
  entities: {
    player: {
      spawned(self) {
        self.companions = [self.spawn('pet', { state: { owner: self.identity! } })];
        self.party = pick(self, parties);
      },
      commands: {
        note(self, line) {
          self.ownerState.notes = [...self.ownerState.notes, line];
        },
        pay,
      },
      messages: { coin: collect },
      undeliverable: refund,
    },
    trader: {
      spawned: (self) => self.after(self.random(), 'beat', 1),
      messages: {
        coin: collect,
        beat,
        mark(self, mark) {
          self.serverState.marks = [...self.serverState.marks, mark];
        },
        audited() {},
        steer,
      },
      undeliverable: refund,
    },
    crate: { spawned: steer, messages: { coin: collect, steer } },
    cart: { spawned: steer, messages: { steer } },
    mayfly: {
      spawned: (self) => self.after(1.5, 'die'),
      messages: {
        coin: collect,
        die(self) {
          while (self.state.coins > 0) pay(self, 'bank:town');
          self.despawn();
        },
      },
    },
    bank: { messages: { coin: collect } },
  },
});
