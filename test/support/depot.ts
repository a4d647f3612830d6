// A game for the tests of queues and timers, in three containers that do not touch.

import { defineEntity, defineWorld } from 'seamline';
import { z } from 'zod';
import { handlers, messages } from './hall.ts';

export const [north, south, west] = ['container/north', 'container/south', 'container/west'];

const kind = {
  serverState: z.object({ got: z.array(z.string()).default([]), count: z.int().default(0), back: z.int().default(0) }),
  messages: { ...messages, parcel: z.string(), count: {}, nth: z.int(), hit: z.string(), fail: {} },
  events: { shout: z.string() },
};

/** 250 kB, which its receiver notes by its number. */
export const parcel = (number) => String(number).padEnd(250_000);
export const numbers = (count) => Array.from({ length: count }, (_, index) => String(index));

export function depot({ hit = (_self, _from) => {}, hooks = {}, save = async () => {} }: any = {}) {
  const behaviour = {
    messages: {
      ...handlers,
      hit: (self, from) => void hit(self, from),
      parcel: (self, text) => void (self.serverState.got = [...self.serverState.got, text.trim()]),
      count: (self) => void (self.serverState.count += 1),
      nth: (self, number) => void (self.serverState.count += Number(number === self.serverState.count)),
      fail(self) {
        self.serverState.count++;
        throw new Error('jammed');
      },
    },
    undeliverable: (self) => void (self.serverState.back += 1),
    ...hooks,
  };
  return defineWorld({
    pawn: 'player',
    entities: { player: defineEntity(kind), box: defineEntity(kind) },
    tasks: { save: { payload: z.string() } },
    containers: ['north', 'south', 'west'].map((id, index) => ({
      id,
      center: [index * 1000, 0, 0],
      size: [99, 9, 99],
    })),
  } as any).implement({
    firstJoin: () => ({ container: 'north' }),
    tasks: { save },
    entities: { player: behaviour, box: behaviour },
  } as any);
}

export const stateOf = async (mesh, id) => (await mesh.describe(id)).serverState;
