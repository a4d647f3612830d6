import { expect, test } from 'vitest';
import { Flow, pollMs } from '../../actors/gateway/flow.ts';

/** The room for a frame after a prompt pong, and then one that takes a second. */
function roomAfterLatePong(isHostBusy: boolean): number {
  let now = 0;
  const flow = new Flow({ now: () => now }, 50);
  flow.pinged();
  flow.ponged();
  flow.sent(1000);
  flow.pinged();
  while (now < 1000) flow.polled((now += isHostBusy ? 1000 : pollMs));
  flow.ponged();
  return flow.room;
}

test('a late pong shrinks the window if the link was slow, and not if the host was', () => {
  expect([roomAfterLatePong(false), roomAfterLatePong(true)]).toEqual([8 * 1024, 32 * 1024]);
});
