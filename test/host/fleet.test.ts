import { expect, test } from 'vitest';
import { Fleet } from '../../api/supervisor/fleet.ts';
import { VirtualClock } from '../../transport/clock/virtual-clock.ts';

/** Hosts that take 100 ms to join, or to fail while the code is broken. */
async function startFleet(size: number) {
  const clock = new VirtualClock(0);
  const code = { isBroken: false };
  const startedAt: number[] = [];
  const spawn = () => {
    let end!: (fault: string | undefined) => void;
    const ended = new Promise<string | undefined>((resolve) => (end = resolve));
    const { isBroken } = code;
    const joined = new Promise<void>((resolve, reject) => {
      clock.setTimeout(() => (isBroken ? end('A typo.') : resolve()), 100);
      void ended.then((fault) => reject(new Error(fault)));
    });
    const pulse = { state: 'Serving', unreadiness: undefined } as const;
    return { name: `h${startedAt.push(clock.now())}`, pulse, joined, ended, end, stop: async () => end(undefined) };
  };
  const fleet = new Fleet({ size, clock, spawn, log() {} });
  const pass = (ms: number) => clock.runUntil(clock.now() + ms);
  await Promise.all([fleet.start(), pass(100)]);
  const kill = () => [...fleet.members][0].end('Killed.');
  return { fleet, code, startedAt, pass, kill, clock, names: () => [...fleet.members].map(({ name }) => name) };
}

test('a crash loop backs off up to 10 s, and a host that lasts ends it', async () => {
  const { fleet, startedAt, pass, kill, clock } = await startFleet(1);
  const waitAfterKill = async () => {
    const [killedAt, count] = [clock.now(), startedAt.length];
    kill();
    await clock.runUntil(killedAt + 60_000, () => startedAt.length > count);
    await pass(200);
    return startedAt.at(-1)! - killedAt;
  };
  const waits: number[] = [];
  while (waits.length < 9) waits.push(await waitAfterKill());
  expect(waits).toEqual([0, 250, 500, 1000, 2000, 4000, 8000, 10_000, 10_000]);
  await pass(10_000);
  expect([await waitAfterKill(), fleet.deaths]).toEqual([0, 10]);
});

test('code that cannot start is tried for as long as any host plays on, and ends the fleet after that', async () => {
  const { fleet, code, pass, kill } = await startFleet(2);
  let failure = '';
  fleet.failed.catch((error: Error) => (failure = error.message));
  code.isBroken = true;
  kill();
  await pass(120_000);
  expect(failure).toBe('');
  kill();
  await pass(11_000);
  expect(failure).toMatch(/^No host is left, and \d+ in a row did not start: A typo\.$/);
});

test('a restart keeps the old hosts until the new have joined, and for good if they do not', async () => {
  const { fleet, code, pass, names, kill } = await startFleet(2);
  code.isBroken = true;
  await Promise.all([
    expect(fleet.restart()).rejects.toThrow('old hosts play on. A new one did not start: A typo.'),
    pass(1000),
  ]);
  expect(names()).toEqual(['h1', 'h2']);

  code.isBroken = false;
  const restart = fleet.restart();
  await pass(50);
  expect(names()).toEqual(['h1', 'h2', 'h5', 'h6']);
  const later = [fleet.restart(), fleet.restart()];
  await pass(1000);
  expect(await Promise.all([restart, ...later])).toEqual([
    ['h5', 'h6'],
    ['h7', 'h8'],
    ['h7', 'h8'],
  ]);
  kill();
  await pass(1000);
  expect(names()).toEqual(['h8', 'h9']);
});

test('a stop in the middle of a restart or a backoff leaves no host', async () => {
  const { fleet, pass, names, kill } = await startFleet(2);
  kill();
  const restart = expect(fleet.restart()).rejects.toMatchObject({ code: 'Stopped' });
  await pass(50);
  await Promise.all([fleet.stop(), restart, pass(60_000)]);
  expect(names()).toEqual([]);
});
