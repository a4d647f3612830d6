import { defineEntity, defineWorld, grid } from 'seamline';
import { expect, test } from 'vitest';
import { meshOf } from '../support/mesh.ts';

const game = defineWorld({
  entities: { crate: defineEntity({}) },
  containers: grid({ id: 'cell', cells: [2, 1], size: [20, 20, 20] }),
}).implement({ populate: (container) => void container.spawn('crate') });

test('a host that drains while nobody leads gives its leases back, and is not taken for crashed', async () => {
  const mesh = await meshOf(game);
  const { coordinator } = await mesh.status();
  await mesh.drainHost(coordinator);
  await mesh.step(0);
  const [last] = mesh.hosts;
  expect(mesh.virtual.host(last).node.context.detector.leader).toBeUndefined();
  await mesh.drainHost(last);

  const next = await mesh.addHost();
  await mesh.until(async () => (await mesh.census()).length === 2);
  expect(mesh.virtual.host(next).node.work.coordinator.leading.failovers).toBe(0);
});
