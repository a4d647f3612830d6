import { defineEntity, defineWorld } from 'seamline';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { meshOf } from '../support/mesh.ts';
import { entitiesIn, loaded, wilds } from './wilds.ts';

const size = [100, 50, 100] as const;

function frontier() {
  const door = { id: 'door', position: [0, 0, 5], far: { template: 'mine' } } as const;
  const world = defineWorld({
    tickRate: 10,
    unloadSeconds: 2,
    interest: { viewRadius: 20 },
    pawn: 'player',
    endless: { id: 'wild', size },
    containers: [{ id: 'camp', center: [0, 0, 0], size: [20, 20, 20], portals: [door] }],
    templates: { mine: { endless: { id: 'rock', size } } },
    entities: {
      player: defineEntity({
        input: z.object({ z: z.number() }),
        move: (body, input) => void (body.velocity = [0, 0, input.z]),
        commands: { enter: {}, loot: { payload: z.string(), reply: z.int() }, call: z.string(), spy: {} },
      }),
      chest: defineEntity({ state: z.object({ gold: z.int().default(5) }), messages: { come: {} } }),
    },
  });
  const rules: any = {
    firstJoin: () => ({ container: 'camp' }),
    populate: (container) => container.cell && container.spawn('chest', { position: [0, 0, 12] }),
    entities: {
      player: {
        commands: {
          enter: (self) => self.open('door', { party: self.identity, members: [self.id] }),
          loot: (self, id) => (self.borrow(id).state.gold -= 1),
          call: (self, id) => self.send(id, 'come'),
          spy: (self) => self.spectate([5000, 0, 0]),
        },
      },
      chest: { messages: { come: (self) => self.teleport([1, 0, 1]) } },
    },
  };
  return world.implement(rules);
}

test('an entity in unloaded land can be borrowed, and called away', async () => {
  const mesh = await meshOf(frontier());
  const client = await mesh.connect();
  const chest = await mesh.spawn('container/wild-9-9', 'chest');
  await mesh.run(10);
  expect(await mesh.settle(client.command('loot', chest))).toBe(4);
  await mesh.run(10);
  expect(await loaded(mesh)).not.toContain('wild-9-9');
  await mesh.settle(client.command('call', chest));
  await mesh.until(() => client.get(chest));
  expect([client.get(chest).state.gold, client.get(chest).position]).toEqual([4, [1, 0, 1]]);
});

test('land that a spectator sees is populated, and stays frozen', async () => {
  const mesh = await meshOf(frontier());
  const client = await mesh.connect();
  await mesh.settle(client.command('spy'));
  await mesh.until(() => client.all('chest').some(({ position }) => position[0] === 5000));
  expect((await mesh.ask('container/wild-50-0', 'sys.describe')).frozen).toBe(true);
});

test('a player walks through a door into an endless instance, far into it, and back', async () => {
  const mesh = await meshOf(frontier());
  const client = await mesh.connect({ identity: 'ann' });
  const walk = async (speed, isThere) => {
    client.input({ z: speed });
    await mesh.until(isThere, 60);
    client.input({ z: 0 });
  };
  await mesh.settle(client.command('enter'));
  await mesh.run(3);
  await walk(4, () => client.me.scopeKey === 'mine/ann');
  await walk(40, () => client.me.position[2] > 400);
  await mesh.run(20);
  await walk(-40, () => client.me.position[2] < 40);
  await walk(-4, () => client.me.scopeKey === '');
  expect(client.me.location.containerId).toBe('camp');
});

test('what lay outside every box passes into the land when a world gains some', async () => {
  const containers = [{ id: 'town', center: [0, 0, 0], size: [9, 9, 9] }];
  const mesh = await meshOf(wilds({ endless: undefined, containers }).game, { hosts: 1 });
  const stone = await mesh.spawn('container/town', 'stone', { position: [300, 0, 0] });
  await mesh.run(20);
  await mesh.ask(`entity/${(await entitiesIn(mesh, 'town'))[0].id}`, 'sys.despawn');
  await mesh.run(20);
  await mesh.drainHost('host-1');
  await mesh.settle(mesh.virtual.addHost('next', undefined, wilds({ containers }).game['~model']).node.ready);
  await mesh.run(5);
  expect((await entitiesIn(mesh, 'wild-3-0')).map(({ id }) => id)).toEqual([stone]);
});
