import { expect, test } from 'vitest';
import { seededRandom } from '../../runtime/base/random.ts';
import { Balance } from '../../runtime/placement/balance.ts';

test('with noisy costs, balancing settles and does not flap', () => {
  const random = seededRandom('noise');
  const costs = Array.from({ length: 40 }, () => random() ** 3 * 80);
  const hosts = costs.map(() => 'a');
  const moves: number[] = [];
  for (let round = 0; round < 300; round++) {
    const loads = costs.map((cost, index) => ({
      key: `${index}`,
      host: hosts[index],
      cost: cost * (0.85 + 0.3 * random()),
      follows: false,
      movable: true,
      partners: () => [],
    }));
    const moved = new Balance(['a', 'b', 'c', 'd'], loads).nextMove();
    if (!moved) continue;
    hosts[Number(moved.key)] = moved.host!;
    moves.push(round);
  }
  const totals = ['a', 'b', 'c', 'd'].map((host) =>
    costs.reduce((sum, cost, index) => sum + (hosts[index] === host ? cost + 10 : 0), 0),
  );
  expect(Math.max(...totals) / Math.min(...totals)).toBeLessThan(1.25);
  expect(moves.filter((round) => round > 100)).toEqual([]);
});

test.each([
  [[300, 300], 2],
  [[400, 150], 2],
  [[100, 100], 2],
  [[300, 300, 300], 3],
  [[200, 200, 200, 200], 2],
])('crowds that cost %j on one of %d hosts are spread, and stay so', (crowds, hostCount) => {
  const random = seededRandom('crowds');
  const names = ['a', 'b', 'c'].slice(0, hostCount);
  const hosts = Array.from({ length: 64 }, (_, index) => names[Math.floor((index * hostCount) / 64)]);
  const moves: { round: number; index: number }[] = [];
  for (let round = 0; round < 300; round++) {
    const loads = hosts.map((host, index) => ({
      key: `${index}`,
      host,
      cost: (crowds[index] ?? 0.5) * (0.85 + 0.3 * random()),
      follows: false,
      movable: true,
      partners: () => [`${index - 1}`, `${index + 1}`],
    }));
    const moved = new Balance(names, loads).nextMove();
    if (!moved) continue;
    hosts[Number(moved.key)] = moved.host!;
    moves.push({ round, index: Number(moved.key) });
  }
  const perHost = crowds.length / hostCount;
  expect(names.map((name) => crowds.filter((_, index) => hosts[index] === name).length)).toEqual(
    names.map(() => perHost),
  );
  expect(moves.filter(({ index }) => index < crowds.length)).toHaveLength(crowds.length - perHost);
  expect(moves.filter(({ round }) => round > 100)).toEqual([]);
});

test('cells that load one by one along four paths stay in patches, on all the hosts', () => {
  const balance = new Balance(['a', 'b', 'c', 'd']);
  const hostOf = (path, step, side) => balance.get(`${path} ${step} ${side}`)?.host;
  let seams = 0;
  for (let step = 0; step < 40; step++) {
    for (let cell = 0; cell < 20; cell++) {
      const [path, side] = [Math.floor(cell / 5), cell % 5];
      const partners = () => [`${path} ${step - 1} ${side}`, `${path} ${step} ${side - 1}`];
      const load = { key: `${path} ${step} ${side}`, host: null, cost: 0, follows: false, isCell: true, movable: true };
      balance.place(balance.add({ ...load, partners }));
      if (side > 0 && hostOf(path, step, side) !== hostOf(path, step, side - 1)) seams++;
    }
  }
  expect([seams, new Set([0, 1, 2, 3].map((path) => hostOf(path, 39, 0))).size]).toEqual([0, 4]);
  expect(balance.nextMove()).toBeUndefined();
});

test('of heavy containers that cost about the same, the one on the border moves', () => {
  const costs = [240, 210, 220, 200, 200];
  const loads = costs.map((cost, index) => ({
    key: `${index}`,
    host: index < 4 ? 'a' : 'b',
    cost,
    follows: false,
    movable: true,
    partners: () => [`${index - 1}`, `${index + 1}`],
  }));
  expect(new Balance(['a', 'b'], loads).nextMove()?.key).toBe('3');
});
