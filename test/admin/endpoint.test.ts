import { expect, test, vi } from 'vitest';
import { AdminEndpoint } from '../../actors/admin/admin-endpoint.ts';
import { inspectMesh } from '../../actors/admin/inspect-mesh.ts';
import { ProblemLog } from '../../actors/admin/problem-log.ts';
import { decode } from '../../transport/admin/encoding.ts';
import { adminSubjects } from '../../transport/admin/subjects.ts';
import { door, hall, open, yard } from '../support/hall.ts';
import { east, meadow, west } from '../support/meadow.ts';
import { meshOf } from '../support/mesh.ts';

/** A virtual mesh with an admin endpoint on each host, and a script's connection to the first. */
async function meshWithAdmin(game) {
  const mesh = await meshOf(game);
  const nodes = [...mesh.virtual.hosts.values()].map(({ node }) => node);
  const [endpoint] = nodes.map((node) => new AdminEndpoint(node, new ProblemLog(node.name, () => 0)));
  const wire = { heard: 0, isCut: false };
  const listen = async (type, hear) =>
    nodes[0].context.bus.subscribe(adminSubjects.event(type), (bytes) => wire.isCut || hear(decode(bytes)));
  await listen('inspection', () => wire.heard++);
  const line = { ask: endpoint.ask.bind(endpoint), listen };
  const inspect = async (address) => {
    const states = new Map<string, unknown>();
    const note = (event) => event.snapshot && states.set(`${event.address} on ${event.host}`, event.snapshot);
    return { states, stop: await mesh.settle(inspectMesh(line, mesh.virtual.clock, address, note)) };
  };
  const ask = (to, name, payload?) => mesh.settle(endpoint.ask(to, name, payload));
  return { mesh, nodes, wire, inspect, ask };
}

test('XState has no observer before anyone looks, nor ten seconds after', async () => {
  const { mesh, nodes, wire, inspect } = await meshWithAdmin(hall());
  let observers = 0;
  for (const { work } of nodes) {
    const inspectSystem = work.actor.system.inspect;
    vi.spyOn(work.actor.system, 'inspect').mockImplementation((observer) => {
      const subscription = inspectSystem(observer);
      observers++;
      return { unsubscribe: () => (observers--, subscription.unsubscribe()) };
    });
  }
  await open(mesh, 'before');
  expect([observers, wire.heard]).toEqual([0, 0]);

  const { stop } = await inspect('');
  await mesh.run(30);
  await open(mesh, 'during');
  expect(observers).toBe(2);
  expect(wire.heard).toBeGreaterThan(0);

  stop();
  await mesh.run(10.1);
  wire.heard = 0;
  await open(mesh, 'after');
  expect([observers, wire.heard]).toEqual([0, 0]);
});

test('a watcher catches up after lost events, and hears that the actors of a dead host are gone', async () => {
  const { mesh, nodes, wire, inspect } = await meshWithAdmin(hall());
  const { name } = nodes[1];
  await mesh.move('yard', name);
  await open(mesh, 'early');
  const [links, hosts] = [await inspect('portal/'), await inspect('host/')];
  expect([...links.states.keys()]).toEqual([`${door}#early on ${name}`]);

  wire.isCut = true;
  await mesh.ask(door, 'sys.close', { party: 'early' });
  await open(mesh, 'unheard');
  await mesh.run(6);
  wire.isCut = false;
  await mesh.run(2);
  expect(links.states.get(`${door}#early on ${name}`)).toMatchObject({ status: 'stopped' });
  expect(links.states.get(`${door}#unheard on ${name}`)).toMatchObject({ value: { Open: 'Steady' } });

  mesh.killHost(name);
  await mesh.run(5);
  expect(hosts.states.get(`host/${name} on ${name}`)).toMatchObject({ status: 'stopped' });
  expect(links.states.get(`${door}#unheard on ${nodes[0].name}`)).toMatchObject({ status: 'active' });
  expect(hosts.states.size).toBe(2);
});

test('what the console asks keeps nothing loaded', async () => {
  const { mesh, inspect, ask } = await meshWithAdmin(hall({ world: { unloadSeconds: 3 } }));
  const crate = await mesh.spawn(yard, 'crate', { position: [5, 0, 7] });
  await open(mesh, 'alice');
  await inspect('');
  const look = async () => {
    await mesh.run(0.2);
    const peeks: unknown[] = [];
    for (const address of [yard, door, `entity/${crate}`]) peeks.push(await ask('mesh', 'sys.peek', { address }));
    await ask('mesh', 'sys.map', { scopeKey: 'vault/alice' });
    return { peeks, map: await ask('mesh', 'sys.map'), status: await ask('mesh', 'sys.describe') };
  };
  expect(await look()).toMatchObject({
    peeks: [{ entities: 1 }, { links: [{ party: 'alice' }] }, { position: [5, 0, 7] }],
    map: { entities: [[crate, 5, 7, 0, 0]], portals: [{ address: door, links: [{ party: 'alice', state: 'Open' }] }] },
  });
  await mesh.ask(door, 'sys.close', { party: 'alice' });
  for (let count = 0; count < 150; count++) await look();
  for (let count = 0; count < 30; count++) {
    expect(await look()).toMatchObject({
      peeks: [null, null, null],
      map: { containers: [], portals: [{ address: door, links: [] }] },
      status: { instances: [] },
    });
  }
});

test('a map of too many entities thins every container alike, and says so', async () => {
  const populate = (self) => {
    for (let count = 0; count < 1500; count++) self.spawn('item', {});
  };
  const { mesh, nodes, ask } = await meshWithAdmin(meadow({}, { populate }));
  for (const container of [west, east]) await mesh.move(container.split('/')[1], nodes[1].name);
  const { entities, omitted, containers } = await ask('mesh', 'sys.map');
  expect(entities).toHaveLength(2000);
  expect(omitted).toBe(containers.reduce((sum, container) => sum + container.entities, 0) - 2000);
  const [inWest, inEast] = [-1, 1].map((side) => entities.filter(([, x]) => Math.sign(x) === side).length);
  expect(Math.abs(inWest - inEast)).toBeLessThanOrEqual(1);
  await expect(ask('mesh', 'sys.map', { scopeKey: 'nowhere' })).rejects.toThrow('The choices are ""');
});

test('a host follows a limited number of filters', async () => {
  const { ask } = await meshWithAdmin(hall());
  const follow = (address) => ask('mesh', 'sys.subscribe', { types: ['inspection'], address });
  for (let count = 0; count < 64; count++) await follow(`session/${count}`);
  await expect(follow('host/')).rejects.toMatchObject({ code: 'LimitReached' });
  await expect(follow('session/0')).resolves.toMatchObject({
    seconds: 10,
    hosts: [{ name: 'host-1' }, { name: 'host-2' }],
  });
});

test('handlers are timed only while somebody asks', async () => {
  const { mesh, nodes, ask } = await meshWithAdmin(hall());
  const crate = await mesh.spawn(yard, 'crate');
  const steer = () => mesh.ask(`entity/${crate}`, 'steer', [0, 0, 0]);
  const timed = () => nodes.flatMap(({ context }) => context.profiler.totals.map(({ calls }) => calls));
  await steer();
  expect(timed()).toEqual([]);

  mesh.virtual.clock.setTimeout(() => void nodes[0].asker.ask(`entity/${crate}`, 'steer', [0, 0, 0]), 500);
  expect(await ask('mesh', 'sys.profile', { seconds: 2 })).toEqual([
    { kind: 'crate', handler: 'steer', callsPerSecond: expect.closeTo(0.5, 1), msPerSecond: 0 },
  ]);
  await mesh.run(1.1);
  await steer();
  expect(timed()).toEqual([1]);
  await expect(ask('mesh', 'sys.profile', { seconds: 20 })).rejects.toThrow('a longer timeoutSeconds');
});

test('an error for a missing payload names its fields', async () => {
  const { mesh, ask } = await meshWithAdmin(hall());
  const crate = `entity/${await mesh.spawn(yard, 'crate')}`;
  const needs = [
    [crate, 'sys.teleport', '{ location, container, scopeKey, part, afresh, position }'],
    [crate, 'sys.kick', '{ reason }'],
    [yard, 'sys.spawn', '{ kind, position, '],
    [door, 'sys.open', '{ party, members }'],
    [door, 'sys.addMember', '{ party, pawn }'],
    ['mesh', 'sys.move', '{ container, host }'],
    ['mesh', 'sys.find', '{ text }'],
  ];
  for (const [to, name, fields] of needs) await expect(ask(to, name)).rejects.toThrow(fields);
  expect(mesh.takeProblems()).toHaveLength(2);
});
