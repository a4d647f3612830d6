import { defineEntity, defineWorld, grid } from 'seamline';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { meshOf } from '../support/mesh.ts';

const messages = { ride: z.string().nullable() };
const rider = { messages: { ride: (self, carrier) => void self.ride(carrier) } };
const lake = defineWorld({
  pawn: 'player',
  entities: {
    player: defineEntity({
      messages,
      input: z.object({ x: z.number() }),
      move: (body, { x }) => void (body.velocity = [x, 0, 0]),
    }),
    crate: defineEntity({ messages }),
    raft: defineEntity({ interior: { size: [4, 4, 4] } }),
  },
  containers: grid({ id: 'lake', cells: [1, 1], size: [200, 20, 200] }),
}).implement({ firstJoin: () => ({ container: 'lake-0-0' }), entities: { player: rider, crate: rider } });

test('a pawn with no input stands where it gets off a moving carrier, and cargo slides on', async () => {
  const mesh = await meshOf(lake, { hosts: 1 });
  const client = await mesh.connect();
  const riders = [client.me.id, await mesh.spawn('container/lake-0-0', 'crate')];
  const raft = await mesh.spawn('container/lake-0-0', 'raft', { velocity: [5, 0, 0] });
  const speedsAfterRiding = async (carrier) => {
    for (const id of riders) await mesh.ask(`entity/${id}`, 'ride', carrier);
    await mesh.run(0.5);
    return Promise.all(riders.map(async (id) => Math.round((await mesh.describe(id)).velocity[0])));
  };
  expect(await speedsAfterRiding(raft)).toEqual([5, 5]);
  expect(await speedsAfterRiding(null)).toEqual([0, 5]);
});
