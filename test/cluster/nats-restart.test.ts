import { expect, test } from 'vitest';
import { until } from '../support/until.ts';
import { expectSound, natsRig, play } from './playing.ts';

test('every role catches up after NATS restarts in mid-handover, with a move ordered in the gap', async () => {
  const rig = await natsRig({ nodes: 1, hosts: 2 });
  const load = await play(rig);
  const [node] = rig.nats.nodes;
  const [lookout] = load.lookouts.values();
  const container = 'field-1-0';
  const { name: host } = rig.hosts.find(({ name }) => name !== lookout.motion.get(container)!.host)!;

  await rig.asking(async (ask) => {
    // Handovers begin on almost every tick. Those that begin during the pause are in the server's socket when it dies.
    node.pause();
    const pausedAt = lookout.client.tick;
    await until('ten ticks', () => lookout.client.tick > pausedAt + 10);
    await node.kill();
    const moved = ask('mesh', 'sys.move', { container, host });
    await until('the gap to outlast the failure timeout', () => lookout.client.tick > pausedAt + 60);
    await node.restart();
    await moved;
  });

  await load.recovered();
  await until('clients to see the move', () =>
    [...load.lookouts.values()].every((each) => each.containersOn(host).includes(container)),
  );
  const work = await expectSound(rig, load);
  expect(work.handovers).toBeGreaterThan(0);
}, 120_000);
