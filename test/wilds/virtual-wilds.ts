import { address, distance, type Id, type Vec3 } from 'seamline';
import { createTestMesh, type TestMesh } from 'seamline/testing';
import { afterAll, afterEach, beforeAll, expect } from 'vitest';
import { type ResourceType, swingSeconds } from '../../examples/wilds/catalog.ts';
import game from '../../examples/wilds/server.ts';
import { heightAt } from '../../examples/wilds/terrain.ts';
import type { Wilds } from '../../examples/wilds/world.ts';

export type Player = Awaited<ReturnType<TestMesh<Wilds>['connect']>>;

// One world serves every test, since its search database takes seconds to start. Each has its own players and plots,
// except where it says that it follows on from another.
export let mesh: TestMesh<Wilds>;
export const players: Player[] = [];

export function playTheWilds(): void {
  beforeAll(async () => void (mesh = await createTestMesh(game, { hosts: 2 })));
  afterEach(async () => {
    await logOutAll();
    expect(mesh.problems).toEqual([]);
  });
  afterAll(() => mesh.stop());
}

export const wait = (seconds: number) => mesh.step(Math.ceil(seconds * 30));
export const describeOf = (id: string): Promise<any> =>
  mesh.ask(address('entity', id) as never, 'sys.describe' as never);
export const packOf = ({ me }: Player) => {
  const { wood, stone, ore, coins } = me.ownerState;
  return { wood, stone, ore, coins };
};
export const at = (x: number, z: number, lift = 0): Vec3 => [x, heightAt(x, z) + lift, z];

export async function logOutAll() {
  for (const player of players.splice(0)) await player.logout();
}

/** Sends a command, and then waits as long as the rules make a player wait. */
export async function command(player: Player, name: string, payload?: unknown): Promise<any> {
  return mesh.settle((player as any).command(name, payload)).finally(() => wait(swingSeconds));
}

export const refusal = (player: Player, name: string, payload?: unknown) =>
  command(player, name, payload).then(
    () => 'It was not refused.',
    ({ code, message }) => (code === 'Refused' ? message : code),
  );

export async function put(player: Player, x: number, z: number) {
  const position: Vec3 = player.me.scopeKey === '' ? at(x, z, 1) : [x, -1, z];
  await mesh.ask(`entity/${player.me.id}`, 'sys.teleport', { position });
  await mesh.until(() => distance(player.me.latestPosition, position) < 0.5);
  await mesh.step(8);
}

export async function join(identity: string, x?: number, z = 0) {
  const player = await mesh.connect({ identity });
  players.push(player);
  if (x !== undefined) await put(player, x, z);
  return player;
}

export async function spawn(kind: 'resource' | 'wolf', [x, y, z]: Vec3, init: object): Promise<any> {
  const [column, row] = [Math.round(x / 64), Math.round(z / 64)];
  const position = [x - 64 * column, y, z - 64 * row];
  return (await mesh.ask(`container/wild-${column}-${row}`, 'sys.spawn', { kind, position, ...init } as never)).id;
}

export const despawn = (id: string) => mesh.ask(`entity/${id as Id<'wolf'>}`, 'sys.despawn');

export async function supply(player: Player, type: ResourceType, swings: number) {
  const [x, y, z] = player.me.latestPosition;
  const id = await spawn('resource', [x, y + 3.5, z], { state: { type, left: swings + 1 } });
  for (let swing = 0; swing < swings; swing++) await command(player, 'gather', id);
  await despawn(id);
}

/** Claims the plot at that point, and clears it. */
export async function joinAndClaim(identity: string, x: number, z: number) {
  const player = await join(identity, x, z);
  await command(player, 'claim');
  for (const { id, latestPosition } of player.all('resource'))
    if (distance(latestPosition, player.me.ownerState.claim!.center) < 13) await despawn(id);
  return player;
}

/** Puts the border at x = 32 between two hosts. */
export async function straddle() {
  for (const [index, container] of ['wild-0-0', 'wild-1-0'].entries()) {
    await mesh.ask('mesh', 'sys.move', { container, host: mesh.hosts[index] });
    await mesh.until(async () => (await mesh.ask(`container/${container}`, 'sys.describe')).host === mesh.hosts[index]);
  }
}

export async function walk(player: Player, z: number, isThere: () => boolean) {
  player.input({ z });
  await mesh.until(isThere).finally(() => player.input({}));
}
