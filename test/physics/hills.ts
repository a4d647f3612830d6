// Generated hills with trees to fell and walls to build, and a player's run over them. A benchmark runs it too.

import { type Cell, defineEntity, defineWorld, distance } from 'seamline';
import { z } from 'zod';

/** Slopes of up to 35°. */
export const heightAt = (x: number, z: number) =>
  14 * Math.sin(x / 61) * Math.cos(z / 47) + 4 * Math.sin((x + 2 * z) / 29) + 0.6 * Math.sin(x / 5 + z / 7);

export function hillsOf({ center, size }: Cell, squares = size[0] / 2, height = heightAt) {
  const along = (index, axis) => center[axis] + (index / squares - 0.5) * size[axis];
  const heights = Array.from({ length: squares + 1 }, (_, row) =>
    Float32Array.from({ length: squares + 1 }, (_, column) => height(along(column, 0), along(row, 2))),
  );
  return { heights, size: [size[0], size[2]] as const, position: center };
}

export function hills({ column = 0, size = 128 } = {}) {
  const world = defineWorld({
    pawn: 'player',
    unloadSeconds: 5,
    endless: { id: 'wild', size: [size, 512, size], geometry: (cell) => [hillsOf(cell)] },
    interest: { viewRadius: size / 2 },
    entities: {
      player: defineEntity({
        body: { radius: 0.4, height: 1.8 },
        input: z.object({ x: z.number().default(0), z: z.number().default(0), jump: z.boolean().default(false) }),
        move(body, input) {
          body.velocity = [input.x, 0, input.z];
          if (input.jump) body.jump(5);
        },
        commands: { clear: { reply: z.array(z.string()) } },
      }),
      tree: defineEntity({ body: { type: 'static', radius: 0.5, height: 8 }, messages: { fell: {} } }),
      wall: defineEntity({ body: { type: 'static', box: [4, 12, 0.4] } }),
    },
  });
  return world.implement({
    firstJoin: () => ({ container: `wild-${column}-0`, position: [0, heightAt(column * size, 0) + 1, 0] }),
    populate(cell) {
      const [x, , z] = cell.center;
      for (const aside of [-20, 20]) cell.spawn('tree', { position: [0, heightAt(x, z + aside) + 3, aside] });
    },
    entities: {
      tree: { messages: { fell: (self) => self.despawn() } },
      player: {
        commands: {
          /** Fells the nearest tree, and builds a wall beside its stump. */
          clear(self) {
            const [{ id, position }] = self.near('tree', size / 2);
            self.send(id, 'fell');
            return [id, self.spawn('wall', { position: [position[0] + 3, position[1], position[2]] })];
          },
        },
      },
    },
  });
}

/** Runs east for `metres`, weaving over the border between two rows of cells if `z` is on one, and jumping now and then. */
async function runEast(mesh, client, metres: number, z: number) {
  const speed = 9;
  const end = client.me.position[0] + metres;
  const seen = { worstCorrection: 0, corrections: 0, hostChanges: 0, lowest: Infinity, containers: new Set<string>() };
  const off = client.onCorrection((away) => {
    seen.corrections++;
    seen.worstCorrection = Math.max(seen.worstCorrection, away);
  });
  let host;
  for (let turn = 0; client.me.position[0] < end; turn++) {
    if (turn > (20 * metres) / speed + 100) throw new Error(`The player is stuck at ${client.me.position}.`);
    client.input({ x: speed, z: client.me.position[2] < z ? 3 : -3, jump: turn % 9 === 0 });
    await mesh.step(7 + (turn % 11));
    const [x, y, across] = client.me.latestPosition;
    seen.lowest = Math.min(seen.lowest, y - heightAt(x, across));
    const { containerId } = client.me.location;
    seen.containers.add(containerId);
    if (turn % 3 > 0) continue;
    const { containers } = await mesh.ask('mesh', 'sys.describe');
    const now = containers.find(({ id }) => id === containerId).host;
    seen.hostChanges += Number(now !== (host ?? now));
    host = now;
    // Left to itself, the mesh keeps one player's land on one host.
    const [, column] = /^wild-(-?\d+)-/.exec(containerId)!;
    for (const each of containers) {
      const isNext = each.id.startsWith(`wild-${Number(column) + 1}-`);
      if (isNext && each.state === 'Running' && each.host === now)
        await mesh.ask('mesh', 'sys.move', { container: each.id, host: mesh.hosts.find((name) => name !== now) });
    }
  }
  client.input({});
  await mesh.step(30);
  off();
  return seen;
}

/** Fells a tree, builds a wall, and runs. Then it looks at both, before and after a restart of every host. */
export async function outAndBack(mesh, metres: number, z: number) {
  const connect = () => mesh.connect({ identity: 'a', predict: true, latencyMs: 50 });
  let client = await connect();
  client.input({});
  await mesh.step(45);
  const { position: home, location } = client.me;
  const [felled, built] = await mesh.settle(client.command('clear'));
  const { position: wall } = await mesh.until(() => client.get(built));
  const seen = await runEast(mesh, client, metres, z);
  const isAsLeft = [client.get(built) === undefined];
  const look = async () => {
    await mesh.step(60);
    const trees = client.all('tree').filter((tree) => tree.location.containerId === location.containerId);
    isAsLeft.push(trees.length === 1 && trees[0].id !== felled && distance(client.get(built).position, wall) < 0.001);
  };
  await mesh.ask(`entity/${client.me.id}`, 'sys.teleport', { position: home });
  await look();
  await mesh.stop();
  await Promise.all([mesh.addHost(), mesh.addHost()]);
  client = await connect();
  await look();
  return { ...seen, isAsLeft };
}
