import { expect, test } from 'vitest';
import { sleep } from '../../transport/clock/clock.ts';
import { storedWorld } from '../sim/census.ts';
import { onStore } from '../support/faults.ts';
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

test('motion is still stored within a second when asks keep a commit in flight on every tick', async () => {
  const wrap = onStore((store, { clock }) => ({
    append: (...args) => sleep(clock, 37).then(() => store.append(...args)),
  }));
  const mesh = await meshOf(meadow(), { hosts: 1, wrap });
  const asked = await mesh.spawn(west, 'walker');
  const id = await mesh.spawn(west, 'walker', { position: [0, 0, 0], velocity: [1, 0, 0] });
  const startedAt = mesh.now();
  const { clock, store, serving } = mesh.virtual;
  let mostLost = 0;
  while (mesh.now() < startedAt + 5) {
    void serving[0].node.asker.ask(`entity/${asked}`, 'add', 1);
    await clock.runUntil(clock.now() + 20);
    const { pose } = (await storedWorld(store)).entities.find((entity) => entity.id === id);
    mostLost = Math.max(mostLost, mesh.now() - startedAt - pose[0]);
  }
  expect(mostLost).toBeLessThan(1);
});
