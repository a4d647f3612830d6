import { expect, onTestFinished, test } from 'vitest';
import { processInterrupter } from '../../api/host/interrupter.ts';
import { Watchdog } from '../../api/host/watchdog.ts';

/** The real interrupter, under a clock that handlers move themselves, so that no test waits out a limit. */
function watched() {
  const problems: any[] = [];
  const clock = { now: 0, looks: 0, msPerLook: 1000 };
  const stop = processInterrupter().watch(() => {
    clock.looks++;
    clock.now += clock.msPerLook;
    return false;
  });
  const watchdog = new Watchdog(
    processInterrupter(),
    () => clock.now,
    (problem) => problems.push(problem),
  );
  onTestFinished(() => (stop(), watchdog.stop()));
  const runs: string[] = [];
  const howl = watchdog.wrap((self: any, looks: any) => {
    runs.push(self.id);
    for (const until = clock.looks + looks; clock.looks < until; ) {
      try {
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2);
      } catch {}
    }
    return 'done';
  }, 'wolf.howl');
  return { watchdog, problems, clock, runs, howl: (id, looks = 0) => howl({ id, kind: 'wolf' }, looks) };
}

test('a slow handler gives its result, and is named with its entity', () => {
  const { howl, problems } = watched();

  expect(howl('wolf:a', 3)).toBe('done');

  expect(problems).toMatchObject([
    { level: 'warn', address: 'entity/wolf:a', message: expect.stringMatching(/^wolf.howl took over \d s/) },
  ]);
});

test('an endless handler fails, rests for a minute for that entity, and runs on for the others', () => {
  const { howl, runs, clock } = watched();

  expect(() => howl('wolf:a', Infinity)).toThrow('it ran for over 5 s, and was cut off');
  expect(() => howl('wolf:a')).toThrow('not run again for 60 s');
  expect(howl('wolf:b')).toBe('done');
  expect(() => howl('wolf:c', Infinity)).toThrow('it ran for over 0.25 s');
  clock.now += 60_000;
  expect(howl('wolf:a')).toBe('done');

  expect(runs).toEqual(['wolf:a', 'wolf:b', 'wolf:c', 'wolf:a']);
});

test('a handler that is endless for many entities stops being tried for each', () => {
  const { howl, runs } = watched();

  for (let number = 0; number < 100; number++) expect(() => howl(`wolf:${number}`, Infinity)).toThrow('cut off');

  expect(runs).toHaveLength(16);
});

test('in a batch, only the item that was cut off is discarded', () => {
  const { watchdog, howl, problems } = watched();
  const [finished, discarded]: string[][] = [[], []];

  watchdog.each(
    ['wolf:a', 'wolf:b', 'wolf:c'],
    (id) => (howl(id, id === 'wolf:b' ? Infinity : 0), finished.push(id)),
    (id) => discarded.push(id),
  );

  expect({ finished, discarded }).toEqual({ finished: ['wolf:a', 'wolf:c'], discarded: ['wolf:b'] });
  expect(problems).toMatchObject([{ level: 'error', address: 'entity/wolf:b' }]);
});

test("a handler's own error passes through as it is", () => {
  const { watchdog } = watched();
  const error = new Error('mine');
  const fail = watchdog.wrap(() => {
    throw error;
  }, 'wolf.fail');

  expect(() => fail(undefined)).toThrow(error);
});
