import { expect, onTestFinished } from 'vitest';
import { startTestMesh } from '../../api/testing/test-mesh.ts';
import { VirtualMesh } from '../../api/testing/virtual-mesh.ts';
import { connectOn } from '../../client/connect.ts';
import './frozen-mail.ts';

/**
 * A test mesh, with the virtual mesh behind it for faults that the public one does not offer. The test fails on any
 * problem that it has not taken with `takeProblems`.
 */
export async function meshOf(game, { hosts = 2, seed = 1, ...options }: any = {}) {
  const problems: any[] = [];
  const virtual = new VirtualMesh(game['~model'], { seed, report: (problem) => problems.push(problem), ...options });
  const mesh: any = await startTestMesh(game, virtual, hosts, problems);
  const { tickRate } = game['~model'].world;
  onTestFinished(() => expect(problems).toEqual([]));
  const status = () => mesh.ask('mesh', 'sys.describe');
  const hostOf = async (id) => (await status()).containers.find((container) => container.id === id).host;

  return Object.assign(mesh, {
    virtual,
    status,
    hostOf,
    now: () => virtual.clock.now() / 1000,
    run: (seconds) => mesh.step(Math.round(seconds * tickRate)),
    describe: (id) => mesh.ask(`entity/${id}`, 'sys.describe'),
    spawn: async (container, kind, init = {}) => (await mesh.ask(container, 'sys.spawn', { kind, ...init })).id,
    takeProblems: () => problems.splice(0).map(({ message }) => message),

    async move(container, host) {
      await mesh.ask('mesh', 'sys.move', { container, host });
      await mesh.until(async () =>
        (await status()).containers.some(
          (each) => each.id === container && each.host === host && each.state === 'Running',
        ),
      );
    },

    /** Every entity in the world, by asking each container that has a box or is loaded. */
    async census() {
      const entities: any[] = [];
      for (const { id } of (await status()).containers)
        entities.push(...(await mesh.ask(`container/${encodeURIComponent(id)}`, 'sys.entities')));
      return entities;
    },

    /** A client whose sockets the test can reach: `lines` has each that it has dialled, and `bytes` all that it was sent. */
    async wire({ identity, url = '*', latencyMs, process, ...rest }: any = {}) {
      const lines: any[] = [];
      const bytes: Uint8Array[] = [];
      const dialled = (line, host) => lines.push(Object.assign(line, { host, tap: (sent) => bytes.push(sent) }));
      const token = identity === undefined ? undefined : virtual.tokenFor(identity);
      const connecting = connectOn(virtual.platform({ latencyMs, process, dialled }), game.world, {
        url,
        token,
        predict: false,
        ...rest,
      });
      return { client: (await virtual.settle(connecting)) as any, lines, bytes };
    },
  });
}
