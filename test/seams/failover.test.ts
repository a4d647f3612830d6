// An entity that is between two containers when a host dies is in neither's stream for a while.

import { defineEntity, defineWorld, grid } from 'seamline';
import { expect, test } from 'vitest';
import { sleep } from '../../transport/clock/clock.ts';
import { onBus, onStore } from '../support/faults.ts';
import { meshOf } from '../support/mesh.ts';

const world = defineWorld({
  tickRate: 10,
  entities: { jogger: defineEntity({ messages: { turn: {} } }), scout: defineEntity({}) },
  containers: grid({ id: 'c', cells: [3, 1], size: [20, 20, 20] }),
});

/**
 * What two scouts count on each tick, while a jogger keeps crossing a seam of the middle container. Its host goes unheard
 * for `lossyTicks`, and dies. Handovers are lost on the bus until it has failed over.
 */
async function countsThroughDeath(deathTick: number, { storeMs, busMs, hosts, lossyTicks }) {
  const counts = new Set<number>();
  let isLossy = false;
  function turn(self) {
    self.velocity = [self.position[0] > -10 ? -8 : 8, 0, 0];
    self.after(0.3, 'turn');
  }
  const game = world.implement({
    entities: {
      jogger: { spawned: turn, messages: { turn } },
      scout: { tick: (self) => void counts.add(self.near('jogger', 60).length) },
    },
  });
  const slowStore = onStore((store, { clock }) => ({
    append: (...record) => sleep(clock, storeMs).then(() => store.append(...record)),
  }));
  const badBus = onBus((bus, { clock, host }) => ({
    publish: (subject, bytes) =>
      (isLossy && (host === 'host-2' || subject.startsWith('handover.'))) ||
      clock.setTimeout(() => bus.publish(subject, bytes), busMs),
  }));
  const mesh = await meshOf(game, { hosts: 3, wrap: (adapters, host) => badBus(slowStore(adapters, host), host) });
  await mesh.spawn('container/c-1-0', 'jogger', { position: [-9, 0, 0] });
  for (const column of [1, 2]) await mesh.spawn(`container/c-${column}-0`, 'scout');
  for (let column = 0; column < 3; column++) await mesh.move(`c-${column}-0`, `host-${hosts[column]}`);
  await mesh.step(20 + deathTick);
  isLossy = true;
  await mesh.step(lossyTicks);
  mesh.killHost('host-2');
  await mesh.run(2.5);
  isLossy = false;
  await mesh.run(2);
  return [...counts];
}

test.each([
  ['with an arrival that it has not committed', { storeMs: 5, busMs: 1, hosts: [3, 2, 1], lossyTicks: 0 }],
  ['with a handover that its successor sends at once', { storeMs: 0, busMs: 0, hosts: [1, 2, 1], lossyTicks: 4 }],
])('a look finds the entity, though a host dies %s', async (_, conditions) => {
  for (let deathTick = 0; deathTick < 7; deathTick++)
    expect(await countsThroughDeath(deathTick, conditions), `at tick ${deathTick}`).toEqual([1]);
});
