import { expect, test, vi } from 'vitest';
import { LoadMapper } from '../../runtime/simulation/load-mapper.ts';
import { townOf } from './town.ts';

const tickRate = 30;

/** Has each host freeze for as long as its work would have taken, so that it falls behind and skips ticks as a real one does. */
function takeTime({ log, virtual }) {
  const freezes: number[] = [];
  const owed = new Map<string, number>();
  log.spend = (ms, host) => {
    virtual.clock.spend(ms);
    if (!owed.has(host)) virtual.clock.soon(() => freeze(host));
    owed.set(host, (owed.get(host) ?? 0) + ms);
  };
  function freeze(host: string) {
    const { process } = virtual.host(host);
    process.pause();
    virtual.clock.setTimeout(() => process.resume(), owed.get(host));
    freezes.push(owed.get(host)!);
    owed.delete(host);
  }
  return freezes;
}

test.each([
  [1700, 30],
  [2600, 22],
])(
  'a crowd that needs %i ms a second runs at %i ticks on two hosts, with no stall and no leave',
  async (cost, rate) => {
    const mesh = await townOf({ world: { tickRate }, looks: 4 });
    const client = await mesh.connect();
    const ids = await mesh.crowd({ side: 8, metres: 80, at: [-9, -9], cost, velocity: [0.3, 0, 0.2] });
    const freezes = takeTime(mesh);
    const left: string[] = [];
    client.onLeave('walker', ({ id }) => left.push(id));
    const ticks = () => ids.reduce((sum, id) => sum + (mesh.log.ticks.get(id) ?? 0), 0) / ids.length;
    const rates: number[] = [];
    for (let second = 0; second < 10; second++) {
      const before = ticks();
      await mesh.run(1);
      rates.push(Math.round(ticks() - before));
    }
    const unsplit = (tickRate * 1000) / cost;
    expect(rates[1]).toBeLessThan(unsplit + 1);
    expect(Math.min(...rates)).toBeGreaterThan(unsplit - 2);
    expect(Math.min(...rates.slice(-3))).toBeGreaterThanOrEqual(rate);
    expect(Math.max(...freezes)).toBeLessThan((5 * cost) / tickRate);
    expect([left, client.all('walker').length]).toEqual([[], ids.length]);
  },
);

test('handlers are not timed for a split while no host has room for a piece', async () => {
  const mesh = await townOf({ world: { tickRate } });
  await mesh.crowd({ side: 8, cost: 3000 });
  takeTime(mesh);
  const timed = vi.spyOn(LoadMapper.prototype, 'time');
  await mesh.run(20);
  expect(timed.mock.calls.length).toBeGreaterThan(0);
  timed.mockClear();
  await mesh.run(5);
  expect(timed.mock.calls.length).toBe(0);
  expect(mesh.problems.splice(0).filter(({ message }) => !/overloaded|is full/.test(message))).toEqual([]);
});
