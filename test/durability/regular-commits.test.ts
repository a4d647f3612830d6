import { expect, test } from 'vitest';
import { sleep } from '../../transport/clock/clock.ts';
import { storedWorld } from '../sim/census.ts';
import { onStore } from '../support/faults.ts';
import { meadow, west } from '../support/meadow.ts';
import { meshOf } from '../support/mesh.ts';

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
