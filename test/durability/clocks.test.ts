import { defineEntity, defineWorld } from 'seamline';
import { expect, test } from 'vitest';
import { rowsOf } from '../../runtime/durable/ledger.ts';
import { replayOf } from '../../transport/store/archive.ts';
import { MemoryStore } from '../../transport/store/memory-store.ts';
import { listJournals } from '../../transport/store/store.ts';
import { onClock, onStore } from '../support/faults.ts';
import { meshOf } from '../support/mesh.ts';
import { writeJournal } from './journals.ts';

const year = 365 * 86_400;

/** `beats` has the time of each timer, and `ticks` of each tick of a watcher, which writes nothing. */
function clockwork({ tickRate = 10, beatSeconds = 0.5 } = {}) {
  const [beats, ticks]: number[][] = [[], []];
  const game = defineWorld({
    tickRate,
    entities: { heart: defineEntity({ messages: { beat: {} } }), watcher: defineEntity({}) },
    containers: [{ id: 'hall', center: [0, 0, 0], size: [9, 9, 9] }],
  }).implement({
    entities: {
      heart: {
        spawned: (self) => self.after(beatSeconds, 'beat'),
        messages: {
          beat(self) {
            beats.push(self.now);
            self.after(beatSeconds, 'beat');
          },
        },
      },
      watcher: { tick: (self) => void ticks.push(self.now) },
    },
  });
  return { game, beats, ticks };
}

const stepsBack = (times) => times.filter((time, index) => time < times[index - 1]);
const reopen = (mesh, game, shiftSeconds, store = mesh.virtual.store) =>
  meshOf(game, { store, startMs: Math.round(mesh.now() + shiftSeconds) * 1000 });
const crash = (mesh) => mesh.hosts.forEach(mesh.killHost);

/** The same world with nothing that 0.4.0 did not store. */
async function unstamped({ store }) {
  const copy = new MemoryStore();
  for (const name of await listJournals(store)) {
    const { image, epoch } = await replayOf(store, name);
    const rows = rowsOf(image).filter(([table]) => !['clock', 'horizon'].includes(table));
    await writeJournal(copy, name, rows, epoch);
  }
  return copy;
}

test.each(['stop', 'crash'].flatMap((end) => [3, 50, year].map((seconds) => [end, seconds] as const)))(
  'after a %s, with the clock set back %d s, timers go on and time does not go back',
  async (end, seconds) => {
    const { game, beats } = clockwork();
    const first = await meshOf(game);
    await first.spawn('container/hall', 'heart');
    await first.run(20);
    // Its answer waits for a commit, so no beat is rolled back.
    await first.spawn('container/hall', 'watcher');
    await (end === 'stop' ? first.stop() : crash(first));
    const count = beats.length;
    const second = await reopen(first, game, -seconds);
    await second.run(4);
    expect(stepsBack(beats)).toEqual([]);
    expect(beats.length - count).toBeGreaterThanOrEqual(5);
    expect(beats[count] - beats[count - 1]).toBeLessThan(end === 'stop' ? 1 : 33);
    expect(second.takeProblems()).toEqual(seconds < 5 ? [] : [expect.stringContaining("behind the stored world's")]);
  },
);

test('times that no commit recorded do not come again after a crash, and cost two writes a minute', async () => {
  const { game, ticks } = clockwork();
  let writes = 0;
  const wrap = onStore((store) => ({ append: (...args) => (writes++, store.append(...args)) }));
  const first = await meshOf(game, { wrap });
  await first.spawn('container/hall', 'watcher');
  await first.run(80);
  writes = 0;
  await first.run(60);
  expect(writes).toBe(2);
  crash(first);
  const count = ticks.length;
  const second = await reopen(first, game, -50);
  await second.run(3);
  expect([stepsBack(ticks), ticks.length > count]).toEqual([[], true]);
  second.takeProblems();
});

test.each([
  [3, 5],
  [50, 82],
])('a clock set back %d s leaves mesh time at most %d s ahead, however many crashes follow', async (back, most) => {
  const { game, ticks } = clockwork();
  let mesh = await meshOf(game);
  await mesh.spawn('container/hall', 'watcher');
  const leads: number[] = [];
  for (const shift of [-back, 1, 1, 1]) {
    crash(mesh);
    mesh = await reopen(mesh, game, shift);
    await mesh.run(3);
    leads.push(ticks.at(-1)! - mesh.now());
    mesh.takeProblems();
  }
  expect(stepsBack(ticks)).toEqual([]);
  expect(Math.max(...leads)).toBeLessThanOrEqual(most + 0.1);
  expect(leads.at(-1)).toBeLessThanOrEqual(leads[0] + 0.1);
});

test('ticks that a host makes up after a pause count towards the second that a crash may lose', async () => {
  const counts: number[] = [];
  const game = defineWorld({
    tickRate: 10,
    entities: { runner: defineEntity({}) },
    containers: [{ id: 'hall', center: [0, 0, 0], size: [999, 9, 9] }],
  }).implement({ entities: { runner: { tick: (self) => void counts.push(self.position[0]) } } });
  const first = await meshOf(game, { hosts: 1 });
  await first.spawn('container/hall', 'runner', { velocity: [1, 0, 0] });
  // The first pause is skipped, and one that follows a skip is made up.
  for (const seconds of [0.5, 1.4]) {
    first.pauseHost('host-1');
    await first.run(seconds);
    first.resumeHost('host-1');
    await first.run(0.5);
  }
  crash(first);
  const seen = counts.splice(0).at(-1)!;
  await (await reopen(first, game, 1)).run(3);
  expect(seen - counts[0]).toBeLessThanOrEqual(1);
});

test('with a clock that is right, a crash leaves mesh time with it', async () => {
  const { game, ticks } = clockwork();
  const first = await meshOf(game);
  await first.spawn('container/hall', 'watcher');
  crash(first);
  const second = await reopen(first, game, 1);
  await second.run(3);
  expect(ticks.at(-1)).toBeCloseTo(second.now(), 0);
});

test.each([-50, 50])(
  'a newcomer whose clock is out by %d s wins an election, and time goes on evenly',
  async (skew) => {
    const { game, ticks } = clockwork();
    const wrap = onClock((clock, host) => ({ now: () => clock.now() + (host === 'a-newcomer' ? skew * 1000 : 0) }));
    const mesh = await meshOf(game, { wrap });
    await mesh.spawn('container/hall', 'watcher');
    mesh.killHost('host-1');
    await mesh.addHost({ name: 'a-newcomer' });
    await mesh.move('hall', 'a-newcomer');
    await mesh.run(2);
    expect([(await mesh.status()).coordinator, stepsBack(ticks)]).toEqual(['a-newcomer', []]);
    expect(ticks.at(-1)).toBeCloseTo(mesh.now(), 0);
  },
);

test.each([0.5, 100])('a world of 0.4.0, with a timer of %d s, goes on from its own time', async (beatSeconds) => {
  const { game, beats } = clockwork({ beatSeconds });
  const first = await meshOf(game);
  await first.spawn('container/hall', 'heart');
  await first.run(90);
  await first.stop();
  const count = beats.length;
  const second = await reopen(first, game, -86_400, await unstamped(first.virtual));
  await second.run(beatSeconds + 1);
  expect([stepsBack(beats), beats.length > count]).toEqual([[], true]);
});

test('a world of 0.4.0 that had a higher tick rate is not taken to be from the future', async () => {
  const first = await meshOf(clockwork({ tickRate: 30 }).game);
  await first.spawn('container/hall', 'watcher');
  await first.stop();
  const { game, ticks } = clockwork();
  const second = await reopen(first, game, 5, await unstamped(first.virtual));
  await second.run(1);
  expect(ticks.at(-1)).toBeCloseTo(second.now(), 0);
});
