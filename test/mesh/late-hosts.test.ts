// Each frame shows its own tick, whether a worker or the gateway is late for it.

import { defineEntity, defineWorld, grid } from 'seamline';
import { expect, test } from 'vitest';
import { lateStreams } from '../support/faults.ts';
import { meshOf } from '../support/mesh.ts';

const tickRate = 20;
const speedAt = (tick) => (tick % 2 === 0 ? 4 : -4);

/** A shuttle turns round on every tick, so a track that is a tick early or late puts it 0.4 m out. */
const shuttles = defineWorld({
  tickRate,
  pawn: 'player',
  entities: { player: defineEntity({}), shuttle: defineEntity({}) },
  containers: grid({ id: 'cell', cells: [2, 1], size: [20, 20, 20] }),
}).implement({
  firstJoin: () => ({ container: 'cell-0-0', position: [5, 0, 0] }),
  populate: (container) => void container.spawn('shuttle'),
  entities: {
    shuttle: {
      tick(self) {
        self.velocity = [0, 0, speedAt(Math.round(self.now * tickRate))];
      },
    },
  },
});

async function watching() {
  const delay = { ms: 0 };
  const mesh = await meshOf(shuttles, { wrap: lateStreams('host-2', delay) });
  expect(await mesh.hostOf('cell-0-0')).not.toBe(await mesh.hostOf('cell-1-0'));
  const client = await mesh.connect({ host: 'host-1' });
  await mesh.run(1);

  const frames: { tick: number; lateMs: number; at: number[] }[] = [];
  client.onFrame((tick) => {
    const at = [...client.all('shuttle')].map(({ latestPosition }) => latestPosition[2]);
    frames.push({ tick, lateMs: mesh.virtual.clock.now() - (tick * 1000) / tickRate, at });
  });
  await mesh.step(4);
  const isWrong = ({ tick, at }) =>
    frames.find((early) => early.tick % 2 === tick % 2)!.at.some((z, index) => !(Math.abs(z - at[index]) < 0.01));
  expect(frames[0].at).toHaveLength(2);
  return {
    mesh,
    delay,
    frames,
    wrong: () => frames.filter(isWrong),
    skipped: () => frames.filter(({ tick }, index) => tick !== frames[0].tick + index),
  };
}

test('frames wait for a worker that is more than a tick late', async () => {
  const { mesh, delay, frames, wrong, skipped } = await watching();
  delay.ms = 70;
  await mesh.run(2);
  expect(frames.length).toBeGreaterThan(40);
  expect([wrong(), skipped()]).toEqual([[], []]);
});

test('a gateway that has stalled does not put later packets in the frames that it makes up', async () => {
  const { mesh, frames, wrong, skipped } = await watching();
  const { process } = mesh.virtual.host('host-1');
  process.pause();
  await mesh.step(3);
  process.resume();
  await mesh.run(1);
  expect(frames.length).toBeGreaterThan(24);
  expect([wrong(), skipped()]).toEqual([[], []]);
});

test('a worker that is too late to wait for costs no frame, and soon delays none', async () => {
  const { mesh, delay, frames, skipped } = await watching();
  const usualMs = frames[0].lateMs;
  delay.ms = 200;
  await mesh.run(2);
  expect(skipped()).toEqual([]);
  expect(Math.max(...frames.map(({ lateMs }) => lateMs))).toBeLessThanOrEqual(usualMs + 100);
  expect(Math.max(...frames.slice(-30).map(({ lateMs }) => lateMs))).toBeLessThan(usualMs + 1);
});
