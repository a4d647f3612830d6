import { connect as connectNats } from 'nats';
import { connectMesh } from 'seamline/host';
import { expect, onTestFinished, test } from 'vitest';
import { until } from '../support/until.ts';
import { natsForTest } from '../transport/nats-fixtures.ts';
import { clientForTest, hostForTest, meshForTest, terminal } from './fixtures.ts';
import { world } from './keep.ts';
import { documentedAccounts, loginAs, passwords, startSupercluster } from './supercluster.ts';

test('one mesh spans two clusters joined by gateways, with TLS and the documented permissions', async () => {
  const { clusters, tls } = await startSupercluster({ east: 3, west: 2 });
  const [east, west] = [clusters.east, clusters.west].map((nodes) => nodes.map(({ url }) => url));
  await hostForTest({ name: 'east', nats: loginAs('host', east, tls) });
  const westHost = await hostForTest({ name: 'west', nats: loginAs('host', west, tls) });
  const mesh = await meshForTest({ nats: loginAs('script', west, tls) });

  const placement = { 'north-west': 'west', 'north-east': 'east', 'south-west': 'east' };
  for (const [container, host] of Object.entries(placement)) await mesh.ask('mesh', 'sys.move', { container, host });
  await until('the containers to be placed', async () => {
    const { containers } = await mesh.ask('mesh', 'sys.describe');
    return containers.filter(({ id, host, state }) => placement[id] === host && state === 'Running').length === 3;
  });
  const handovers: string[] = [];
  await mesh.subscribe('handover', ({ from, to }) => from && handovers.push(`${from} > ${to}`));
  const roots = new Set<string>();
  await mesh.inspect((event) => roots.add(event.host), { address: 'host/' });
  expect(roots).toEqual(new Set(['east', 'west']));

  // The player's gateway is in the west, and their pawn in the east.
  await clientForTest(westHost.url!);
  const { id } = await mesh.ask('container/north-west', 'sys.spawn', { kind: 'crate', position: [29, 0, 10] });
  for (const [speed, host] of [
    [5, 'east'],
    [-5, 'west'],
  ] as const) {
    await mesh.ask(`entity/${id}`, 'steer', [speed, 0, 0]);
    await until(
      `the crate to reach the ${host}`,
      async () => (await mesh.ask(`entity/${id}`, 'sys.describe')).host === host,
    );
    await mesh.ask(`entity/${id}`, 'deposit', 1);
  }
  await mesh.ask(`entity/${id}`, 'steer', [0, 0, 0]);
  await until('both events', () => handovers.length === 2);
  expect(handovers).toEqual(['north-west > north-east', 'north-east > north-west']);

  // Enough commits for a snapshot and a trim, which need the last of the permissions.
  const label = 'x'.repeat(200_000);
  for (let count = 0; count < 8; count++)
    await mesh.ask('container/north-west', 'sys.spawn', { kind: 'crate', state: { label } });
  // The reply is larger than a NATS message.
  expect(await mesh.ask('container/north-west', 'sys.entities')).toHaveLength(9);

  const { run } = terminal({
    SEAMLINE_MESH: 'town',
    SEAMLINE_NATS_CA: tls.caFile,
    SEAMLINE_NATS_CERT: tls.certFile,
    SEAMLINE_NATS_KEY: tls.keyFile,
    SEAMLINE_NATS_USER: 'town-script',
    SEAMLINE_NATS_PASSWORD: passwords.script,
  });
  expect(await run('drain', 'west', '--nats', west.join())).toMatchObject({ code: 0, err: '' });
  await westHost.stopped;
  expect(await mesh.ask(`entity/${id}`, 'sys.describe')).toMatchObject({ host: 'east', state: { gold: 2 } });
  expect([...clusters.east, ...clusters.west].flatMap(({ log }) => log.match(/.*Violation.*/g) ?? [])).toEqual([]);
}, 120_000);

test('the documented permissions keep each user to its own subjects', async () => {
  const { servers } = await natsForTest({ config: documentedAccounts() });
  await hostForTest({ nats: loginAs('host', servers) });
  await expect(connectMesh(world, { nats: { servers, mesh: 'town' } })).rejects.toThrow('refused the credentials');
  await expect(connectMesh(world, { nats: { ...loginAs('script', servers), mesh: 'other' } })).rejects.toThrow(
    'NATS does not let this user use seamline.other.script.ask',
  );
  const [script, host] = await Promise.all(
    (['script', 'host'] as const).map((role) => connectNats({ servers, user: `town-${role}`, pass: passwords[role] })),
  );
  onTestFinished(async () => {
    await Promise.all([script.close(), host.close()]);
  });
  await expect(script.request('$JS.API.STREAM.MSG.GET.seamline-town', '{"seq":1}')).rejects.toThrow(
    /Permissions Violation/,
  );
  await expect(script.request('seamline.town.journal.mesh', 'x')).rejects.toThrow(/Permissions Violation/);

  // Nor will a host write to the mesh's subjects on a script's behalf.
  const written: string[] = [];
  host.subscribe('seamline.town.journal.stray', { callback: (_, { subject }) => written.push(subject) });
  await host.flush();
  const request = '{"to": "mesh", "name": "sys.about"}';
  script.publish('seamline.town.script.ask', request, { reply: 'seamline.town.journal.stray' });
  await script.request('seamline.town.script.ask', request, { timeout: 10_000 });
  await host.flush();
  expect(written).toEqual([]);
});

test('two meshes on one cluster stay apart', async () => {
  const { servers } = await natsForTest();
  const [red, blue] = await Promise.all(
    ['red', 'blue'].map(async (name) => {
      await hostForTest({ name, nats: { servers, mesh: name } });
      const mesh = await meshForTest({ nats: { servers, mesh: name } });
      const moved: string[] = [];
      await mesh.subscribe('handover', ({ id }) => moved.push(id));
      const { id } = await mesh.ask('container/north-west', 'sys.spawn', {
        kind: 'crate',
        position: [0, 0, 29],
        velocity: [0, 0, 4],
      });
      await until('its handover', () => moved.includes(id));
      return { name, mesh, moved, id };
    }),
  );
  for (const [{ name, mesh, moved, id }, other] of [
    [red, blue],
    [blue, red],
  ]) {
    expect((await mesh.ask('mesh', 'sys.describe')).hosts.map((host) => host.name)).toEqual([name]);
    expect((await mesh.ask('container/south-west', 'sys.entities')).map((entity) => entity.id)).toEqual([id]);
    await expect(mesh.ask(`entity/${other.id}`, 'sys.describe')).rejects.toMatchObject({ code: 'NotFound' });
    expect(moved).toEqual([id]);
  }
  await expect(connectMesh(world, { nats: { servers, mesh: 'green' } })).rejects.toThrow('No host of the mesh "green"');
  await expect(connectMesh(world, { nats: { servers, mseh: 'red' } as never })).rejects.toThrow('no field "mseh"');
});
