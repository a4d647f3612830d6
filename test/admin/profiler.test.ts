import { expect, test } from 'vitest';
import { costsBetween } from '../../actors/admin/profile.ts';
import { Profiler } from '../../actors/shared/profiler.ts';

test('a handler is not charged for one that runs inside it, and labels are bounded', () => {
  let now = 0;
  const profiler = new Profiler({ now: () => now } as any);
  const outer = profiler.begin();
  now += 2;
  const inner = profiler.begin();
  now += 5;
  profiler.end('pet', 'spawned', inner);
  now += 1;
  profiler.end('player', 'adopt', outer);
  expect(profiler.totals).toEqual([
    { kind: 'pet', handler: 'spawned', calls: 1, ms: 5 },
    { kind: 'player', handler: 'adopt', calls: 1, ms: 3 },
  ]);
  for (let index = 0; index < 1000; index++) profiler.end('pet', `trick${index}`, profiler.begin());
  expect(profiler.totals.slice(500)).toEqual([{ kind: '(other)', handler: '(other)', calls: 502, ms: 0 }]);
});

test('costs are rates, summed over the hosts that were there throughout', () => {
  const total = (handler, calls, ms) => ({ kind: 'npc', handler, calls, ms });
  const before = [
    { host: 'a', at: 0, totals: [total('tick', 100, 50), total('idle', 1, 1)] },
    { host: 'b', at: 5000, totals: [] },
  ];
  const after = [
    { host: 'a', at: 2000, totals: [total('tick', 140, 54), total('idle', 1, 1), total('hit', 2, 30)] },
    { host: 'b', at: 6000, totals: [total('tick', 10, 1)] },
    { host: 'new', at: 9, totals: [total('tick', 999, 999)] },
  ];
  expect(costsBetween(before, after)).toEqual([
    { kind: 'npc', handler: 'hit', callsPerSecond: 1, msPerSecond: 15 },
    { kind: 'npc', handler: 'tick', callsPerSecond: 30, msPerSecond: 3 },
  ]);
});
