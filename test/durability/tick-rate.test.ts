import { defineEntity, defineWorld } from 'seamline';
import { expect, test } from 'vitest';
import { meshOf } from '../support/mesh.ts';

const gameAt = (tickRate: number) =>
  defineWorld({
    tickRate,
    unloadSeconds: 1,
    entities: { candle: defineEntity({ messages: { out: {} } }) },
    containers: [{ id: 'yard', center: [0, 0, 0], size: [9, 9, 9] }],
    templates: { vault: { containers: [{ id: 'room', center: [0, 0, 0], size: [9, 9, 9] }] } },
  }).implement({
    populate(container) {
      if (container.part) container.spawn('candle');
    },
    entities: { candle: { spawned: (self) => self.after(10, 'out'), messages: { out: (self) => self.despawn() } } },
  });

test.each([10, 60])(
  "a retired instance's timer has the same time left after the tick rate changes to %d",
  async (rate) => {
    const before = await meshOf(gameAt(30), { hosts: 1 });
    await before.ask('scope/vault%2Fa', 'sys.activate');
    await before.until(async () => (await before.ask('scope/vault%2Fa', 'sys.describe')).state === 'Retired');
    await before.stop();

    const { store, clock } = before.virtual;
    const mesh = await meshOf(gameAt(rate), { hosts: 1, store, startMs: clock.now() + 60_000 });
    const [room] = (await mesh.ask('scope/vault%2Fa', 'sys.activate')).containers;
    const burning: number[] = [];
    for (let second = 0; second < 12; second++) {
      burning.push((await mesh.ask(`container/${room.id}`, 'sys.entities')).length);
      for (const _ of [1, 2]) await mesh.run(0.5).then(() => mesh.ask(`container/${room.id}`, 'sys.entities'));
    }

    expect(burning.slice(0, 7)).toEqual([1, 1, 1, 1, 1, 1, 1]);
    expect(burning.at(-1)).toBe(0);
  },
);
