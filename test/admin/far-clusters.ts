// Two real clusters with a delay between them, a crate that shuttles over a seam, and a client beside that seam.

import { connect } from 'seamline/client';
import { connectMesh, startHost } from 'seamline/host';
import { until } from '../support/until.ts';
import { game, world } from './keep.ts';
import { type Lifetime, loginAs, startSupercluster } from './supercluster.ts';

/** Each host's name starts with that of its cluster, as in "west-1". */
export async function startFarClusters(delayMs: number, names: readonly string[], lifetime: Lifetime) {
  const { clusters, tls } = await startSupercluster({ east: 3, west: 1 }, { delayMs, ...lifetime });
  const serversOf = (cluster: string) => clusters[cluster as 'east' | 'west'].map(({ url }) => url);
  const problems: string[] = [];
  const urls: Record<string, string> = {};
  for (const name of names) {
    const onProblem = ({ message }) => void problems.push(message);
    const nats = loginAs('host', serversOf(name.split('-')[0]), tls);
    const host = await startHost(game, { name, port: 0, nats, onProblem });
    lifetime.atEnd(() => host.stop());
    urls[name] = `${host.url}/play`;
  }
  const mesh = await connectMesh(world, { nats: loginAs('script', serversOf('east'), tls) });
  lifetime.atEnd(() => mesh.close());
  const status = () => mesh.ask('mesh', 'sys.describe');

  async function move(container: string, host: string) {
    await mesh.ask('mesh', 'sys.move', { container, host });
    await until(`${container} to run on ${host}`, async () =>
      (await status()).containers.some(
        (each) => each.id === container && each.host === host && each.state === 'Running',
      ),
    );
  }

  /** Over the seam between south-west and south-east. Gives each handover's time, and what the client should not have seen. */
  async function shuttle(gateway: string, crossings: number) {
    const client = await connect(world, { url: urls[gateway], timeoutSeconds: 60 });
    const { id } = await mesh.ask('container/south-west', 'sys.spawn', { kind: 'crate', position: [29.5, 0, 0] });
    await until('the client to see the crate', () => client.get(id));
    const upsets: string[] = [];
    client.onLeave('crate', (crate) => crate.id === id && upsets.push('a leave'));
    const off = client.onStatus((now) => upsets.push(now));
    const handovers: { from: string; ms: number }[] = [];
    await mesh.subscribe('handover', (event) => event.id === id && handovers.push({ from: event.from!, ms: event.ms }));
    for (let count = 0; count < crossings; count++) {
      const [speed, to] = count % 2 === 0 ? [3, 'south-east'] : [-3, 'south-west'];
      await mesh.ask(`entity/${id}`, 'steer', [speed, 0, 0]);
      await until(`the crate to reach ${to}`, () => client.get(id)?.location.containerId === to);
    }
    await mesh.ask(`entity/${id}`, 'steer', [0, 0, 0]);
    await until('every handover to be told', () => handovers.length >= crossings);
    const seen = [...upsets];
    off();
    client.close();
    return { handovers, upsets: seen };
  }

  return { status, move, shuttle, problems };
}
