import { expect, test } from 'vitest';
import { ClientConnection } from '../../client/client-connection.ts';
import { VirtualClock } from '../../transport/clock/virtual-clock.ts';

/** The seconds for which the client waits on each of two gateways that never answer, after `refusals` that are instant. */
async function waits(refusals: number) {
  const clock = new VirtualClock(0);
  const waited: number[] = [];
  const platform = {
    now: () => clock.now(),
    setTimeout: (run, ms) => clock.setTimeout(run, ms),
    clearTimeout: (timer) => clock.clearTimeout(timer),
    random: () => 0.5,
    dial(_, listener) {
      const dialledAt = clock.now();
      const isRefused = refusals-- > 0;
      if (isRefused) clock.soon(() => listener.closed());
      const close = () => {
        if (!isRefused) waited.push(Math.round((clock.now() - dialledAt) / 1000));
      };
      return { send() {}, close };
    },
  };
  const listener = { receive() {}, confirmed: () => 0, interrupted() {}, ended() {} };
  new ClientConnection(platform, { urls: ['a', 'b'], token: 'ann', timeoutSeconds: 600 }, listener).start();
  await clock.runUntil(120_000);
  return waited.slice(0, 6);
}

test.each([0, 20])('after %d refusals, a dial gets 2 s, and 2 s more for each round of timeouts', async (refusals) => {
  expect(await waits(refusals)).toEqual([2, 2, 4, 4, 6, 6]);
});
