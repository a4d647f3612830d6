import { defineEntity, defineWorld } from 'seamline';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { MemoryStore } from '../../transport/store/memory-store.ts';
import { storedWorld } from '../sim/census.ts';
import { meadow, west } from '../support/meadow.ts';
import { meshOf } from '../support/mesh.ts';

test.each([20, 120])(
  'at %d Hz, the journal gives a pose that the entity had, to the bit, and its timers',
  async (tickRate) => {
    const mesh = await meshOf(meadow({ tickRate }), { hosts: 1 });
    const id = await mesh.spawn(west, 'walker', { velocity: [0.1, 0.01, -1 / 3] });
    for (const seconds of [1.3, 2.9, 1000]) await mesh.ask(`entity/${id}`, 'alarm', seconds);
    const [{ sim }] = mesh.virtual.serving[0].node.work.reconciler.actors
      .map((actor) => actor.getSnapshot().context.work)
      .filter(({ place }) => place.id === 'field-0-0');
    const lived: string[] = [];
    for (let tick = 0; tick < 6 * tickRate; tick++) {
      await mesh.step(1);
      lived.push(String(sim.entities.byId.get(id).pose));
    }
    const [{ pose, pending, state }] = (await storedWorld(mesh.virtual.store)).entities;
    expect(lived.slice(-tickRate)).toContain(String(pose));
    expect([state.firedAt.length, pending]).toEqual([2, [expect.objectContaining({ name: 'ring', isTimer: true })]]);
  },
);

test('an entity that keeps its velocity costs its journal a byte a commit', async () => {
  const sizes: number[] = [];
  const mesh = await meshOf(meadow(), { hosts: 1, meter: { commit: (_, bytes) => sizes.push(bytes) } });
  for (let count = 0; count < 200; count++) await mesh.spawn(west, 'walker', { velocity: [0.1, 0, 0] });
  await mesh.run(5);
  sizes.length = 0;
  await mesh.run(5);
  expect(sizes.length).toBeGreaterThan(4);
  expect(sizes.sort((a, b) => a - b)[2]).toBeLessThan(300);
});

test('a migration whose result a timer has acted on is not run again', async () => {
  let runs = 0;
  const game = (version) =>
    defineWorld({
      entities: {
        clock: defineEntity({ version, state: z.object({ serial: z.int().default(0) }), messages: { tock: {} } }),
      },
      containers: [{ id: 'hall', center: [0, 0, 0], size: [9, 9, 9] }],
    }).implement({
      populate: (container) => void container.spawn('clock'),
      entities: {
        clock: {
          ...(version > 1 && { migrations: { 2: () => ({ state: { serial: ++runs } }) } }),
          spawned: (self) => self.after(1, 'tock'),
          messages: { tock: (self) => self.after(1, 'tock') },
        },
      },
    });
  const store = new MemoryStore();
  const serials: number[] = [];
  for (const [start, version] of [1, 2, 2].entries()) {
    const mesh = await meshOf(game(version), { hosts: 1, store, startMs: (start + 1) * 1e6 });
    await mesh.run(3);
    await mesh.stop();
    serials.push((await storedWorld(store)).ofKind('clock')[0].state.serial);
  }
  // The first run is the trial of the new release, whose result is thrown away.
  expect([runs, serials]).toEqual([2, [0, 2, 2]]);
});
