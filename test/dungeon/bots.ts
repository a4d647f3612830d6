import { createTestMesh } from 'seamline/testing';
import { expect, onTestFinished } from 'vitest';
import { createDungeon } from '../../examples/dungeon/server.ts';

/** The dungeon with its hall on host-1 and its crypt on host-2. The test fails on any problem that a host reports. */
export async function openDungeon(seed = 1) {
  const records = new Map();
  const game = createDungeon(async (key, score) => [...records.set(key, score).keys()].indexOf(key) + 1);
  const mesh = await createTestMesh(game, { hosts: 2, seed, onProblem() {} });
  onTestFinished(() => expect(mesh.problems.filter(({ level }) => level === 'error')).toEqual([]));
  for (const [container, host] of [
    ['hall', 'host-1'],
    ['crypt', 'host-2'],
  ]) {
    await mesh.ask('mesh', 'sys.move', { container, host });
    await mesh.until(async () => (await mesh.ask(`container/${container}`, 'sys.describe')).host === host);
  }

  async function bot(name: string, host?: string) {
    const client = await mesh.connect({ identity: name, host });
    const send = (command, payload?) => mesh.settle((client as any).command(command, payload));
    await send('rename', name);
    return {
      client,
      send,
      id: client.me.id,
      get own() {
        return client.me.ownerState;
      },
      get members() {
        return client.all('party').flatMap(({ state }) => state.members.map((member) => member.name));
      },
      get top() {
        return client.get('board:gold')?.state.top.map((score) => `${score.name}: ${score.gold}`);
      },
      describe: () => mesh.ask(`entity/${client.me.id}`, 'sys.describe'),
      async walkTo(x, z) {
        const push = (gap) => Math.max(-1, Math.min(1, gap));
        await mesh.until(() => {
          const [atX, , atZ] = client.me.latestPosition;
          client.input({ x: push(x - atX), z: push(z - atZ) });
          return Math.hypot(x - atX, z - atZ) < 0.1;
        });
        client.input({ x: 0, z: 0 });
        await mesh.step(3);
      },
    };
  }
  return { mesh, records, bot };
}
