import { expect, test } from 'vitest';
import { onBus } from '../support/faults.ts';
import { market } from './market.ts';

test('a pawn that others queue to borrow runs all its waiting commands in one turn', async () => {
  let target;
  const mesh = await market({
    act: (self) => (self.state.gold++, self.now),
    rules: { tick: (self) => target && self.kind === 'trader' && self.borrow(target).ownerState.gold++ },
    wrap: onBus((bus, { clock }) => ({
      publish: (subject, bytes) => clock.setTimeout(() => bus.publish(subject, bytes), 40),
    })),
  });
  for (let count = 0; count < 4; count++) await mesh.east();
  const client = await mesh.connect();
  target = client.me.id;
  await mesh.run(2);
  const times: number[] = await mesh.settle(Promise.all(Array.from({ length: 10 }, () => client.command('do', null))));
  expect(Math.max(...times) - Math.min(...times)).toBeLessThan(0.1);
  const before = await mesh.describe(target);
  expect(before.state.gold).toBe(20);
  await mesh.run(1);
  expect((await mesh.describe(target)).ownerState.gold).toBeGreaterThan(before.ownerState.gold);
});
