import { expect, test } from 'vitest';
import { expectSound, natsRig, play } from './playing.ts';

test("a rolling restart by SIGTERM drops nobody's pawn", async () => {
  const rig = await natsRig({ nodes: 1, hosts: 3 });
  const load = await play(rig);

  for (const host of rig.hosts) {
    expect(await host.end('SIGTERM')).toMatchObject({ code: 0 });
    await host.start();
  }
  await load.recovered();

  const work = await expectSound(rig, load);
  expect(work.reconnections).toBeGreaterThan(0);
  expect(rig.tap.moves).toBeGreaterThanOrEqual(6);
}, 120_000);
