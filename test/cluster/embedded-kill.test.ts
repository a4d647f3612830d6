import { expect, test } from 'vitest';
import { commandFaults } from '../chaos/checkers.ts';
import { until } from '../support/until.ts';
import { embeddedRig, expectSound, play } from './playing.ts';

test('SIGKILL of a host on the embedded store keeps every acknowledged write', async () => {
  const rig = await embeddedRig();
  // One process runs the whole world. On a busy machine, a crowd of traders would leave it no time for the commands.
  const load = await play(rig, { bots: 3, traders: 6 });
  const [host] = rig.hosts;
  await until('commands to flow', () => load.bots.every((bot) => bot.acknowledged.length >= 10));

  await host.end('SIGKILL');

  // Read before the clients are back, so that nothing which they send again can cover for a lost write.
  const pawns = load.bots.flatMap((bot) => [...bot.pawns]);
  const stored = await rig.asking((ask) => Promise.all(pawns.map((id) => ask(`entity/${id}`, 'sys.describe'))));
  expect(commandFaults(load.bots, stored)).toEqual({ missing: [], doubled: [], reordered: [] });

  await host.start();
  await load.recovered();
  await expectSound(rig, load);
}, 120_000);
