// A host that has yet to hear of a new container or piece would not look into it. So no entity may go there before it has.

import { expect, test } from 'vitest';
import { deafToOrders } from '../support/faults.ts';
import { middle, townBox, townOf } from './town.ts';

/** Sixteen stones in the town, and a walker who counts them from a hill whose host can be made deaf to the coordinator. */
async function lookout() {
  const hill = { id: 'hill', center: [middle[0] + 80, 0, middle[2]], size: [32, 40, 32] };
  const seen = new Set<number>();
  const line = { isDeaf: false };
  const wrap = deafToOrders((host) => line.isDeaf && host === 'host-3');
  const costOf = (self) => (seen.add(self.near('stone', 200).length), 0);
  const mesh = await townOf({ hosts: 3, wrap, costOf, world: { containers: [townBox, hill] } });
  await mesh.crowd({ kind: 'stone' });
  await mesh.spawn('container/hill', 'walker');
  await mesh.move('town', 'host-1');
  await mesh.move('hill', 'host-3');
  await mesh.run(2);
  return { mesh, line, seen };
}

test('a split waits for a host that has not heard of its pieces', async () => {
  const { mesh, line, seen } = await lookout();
  line.isDeaf = true;
  await mesh.ask('mesh', 'sys.split', { container: 'town' });
  await mesh.run(8);
  expect([...seen]).toEqual([16]);

  line.isDeaf = false;
  await mesh.until(() => mesh.holdings().town === undefined);
  await mesh.run(1);
  expect([...seen]).toEqual([16]);
});

test('a split waits for a host that has not heard that its pieces run', async () => {
  const { mesh, line, seen } = await lookout();
  const { context } = mesh.virtual.host('host-3').node;
  const stop = context.placementChanged.listen(() => {
    line.isDeaf ||= context.placement.splits.piecesOf(context.placement.byId('town')).length > 0;
  });
  await mesh.ask('mesh', 'sys.split', { container: 'town' });
  await mesh.run(3);
  expect([line.isDeaf, ...seen]).toEqual([true, 16]);

  stop();
  line.isDeaf = false;
  await mesh.until(() => mesh.holdings().town === undefined);
  await mesh.run(1);
  expect([...seen]).toEqual([16]);
});

test('a created container takes no entity before every host has heard of it', async () => {
  const { mesh, line, seen } = await lookout();
  line.isDeaf = true;
  const { id } = await mesh.ask('mesh', 'sys.createContainer', { name: 'fair', center: middle, size: [64, 20, 64] });
  await mesh.run(8);
  expect([...seen]).toEqual([16]);

  line.isDeaf = false;
  await mesh.until(() => mesh.holdings()[id]?.length === 4);
  await mesh.run(1);
  expect([...seen]).toEqual([16]);
});
