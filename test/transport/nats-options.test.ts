import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { NatsOptions } from '../../transport/nats/connect.ts';
import { listJournals } from '../../transport/store/store.ts';
import { makeCertificate } from '../support/certificates.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { bytesOf, listen, settle } from './helpers.ts';
import { busForTest, natsForTest, reporting, storeForTest } from './nats-fixtures.ts';
import { makeOperator } from './nats-operator.ts';

async function expectBusWorks(options: NatsOptions) {
  const bus = await busForTest(options);
  const heard = listen(bus, 'entity.x');
  bus.publish('entity.x', bytesOf('hello'));
  await settle(bus, bus);
  expect(heard).toEqual(['hello']);
}

async function expectBothWork(options: NatsOptions) {
  await expectBusWorks(options);
  expect(await (await storeForTest(options)).append('a', 0, bytesOf('x'))).toBe(1);
}

test('a mistake in the options is refused with how to fix it', async () => {
  const { servers } = await natsForTest();
  const address = new URL(servers[0]).host;
  const missing = join(tempFolder(), 'missing');
  const mistakes: [Partial<NatsOptions>, string][] = [
    [{ mesh: 'a.b' }, '"a.b" cannot name a mesh'],
    [{ mesh: '' }, 'cannot name a mesh'],
    [{ servers: `http://${address}` }, 'is not a NATS address'],
    [{ servers: `nats://ada:secret@${address}` }, 'Use `user` and `password`'],
    [{ servers: `tls://${address}` }, 'does not offer TLS'],
    [{ tls: true }, 'does not offer TLS'],
    [{ replicas: 1.5 }, 'from 1 to 5'],
    [{ replicas: 3 }, 'too few servers for 3 replicas'],
    [{ user: 'ada' }, 'Give both'],
    [{ user: 'ada', password: 'x', token: 'y' }, 'one kind of credentials'],
    [{ credentialsFile: missing }, `Could not read ${missing}`],
    [{ credentialsFile: import.meta.filename }, 'holds no NATS user JWT'],
    [{ tls: { caFile: missing } }, '`tls.caFile`'],
    [{ tls: { certFile: missing } }, 'Give both'],
  ];
  for (const [mistake, words] of mistakes) await expect(storeForTest({ servers, ...mistake })).rejects.toThrow(words);
  await storeForTest({ servers });
  await expect(storeForTest({ servers, replicas: 3 })).rejects.toThrow('were made with 1');
});

test('a server that is down is named, and passed over if another is up', async () => {
  const [down, up] = await Promise.all([natsForTest(), natsForTest()]);
  await down.stop();
  await expect(busForTest({ servers: down.servers })).rejects.toThrow(`Could not reach NATS at ${down.servers[0]}`);
  await expectBothWork({ servers: `${down.servers[0]}, ${up.servers[0]}` });
});

test('a server that cannot hold journals is refused', async () => {
  const plain = await natsForTest({ jetstream: false });
  await expect(storeForTest({ servers: plain.servers })).rejects.toThrow('JetStream off');
  const narrow = await natsForTest({ config: 'max_payload: 65536' });
  await expect(storeForTest({ servers: narrow.servers })).rejects.toThrow('Set max_payload');
});

test.each([
  ['user: ada, password: right', { user: 'ada', password: 'right' }, { user: 'ada', password: 'wrong' }],
  ['token: right', { token: 'right' }, { token: 'wrong' }],
])('a server with { %s } admits only those credentials', async (block, right, wrong) => {
  const { servers } = await natsForTest({ config: `authorization { ${block} }` });
  await expect(busForTest({ servers })).rejects.toThrow('refused the credentials');
  await expect(storeForTest({ servers, ...wrong })).rejects.toThrow('refused the credentials');
  await expectBothWork({ servers, ...right });
});

test("a credentials file admits the server's own user and no other", async () => {
  const [ours, theirs] = [makeOperator(), makeOperator()];
  const { servers } = await natsForTest({ jetstream: false, config: ours.config });
  const credentialsFile = join(tempFolder(), 'user.creds');
  writeFileSync(credentialsFile, theirs.credentials);
  await expect(busForTest({ servers, credentialsFile })).rejects.toThrow('refused the credentials');
  writeFileSync(credentialsFile, ours.credentials);
  await expectBusWorks({ servers, credentialsFile });
});

test('TLS checks the server, and shows a client certificate', async () => {
  const folder = tempFolder();
  const [server, client] = [makeCertificate(folder, 'server'), makeCertificate(folder, 'client')];
  const { servers } = await natsForTest({
    config: `tls { cert_file: "${server.certFile}", key_file: "${server.keyFile}", ca_file: "${client.certFile}", verify: true }`,
  });
  await expect(busForTest({ servers, tls: true })).rejects.toThrow('TLS with NATS');
  await expect(busForTest({ servers, tls: { caFile: server.certFile } })).rejects.toThrow('`tls.certFile`');
  await expectBothWork({ servers, tls: { caFile: server.certFile, ...client } });
});

test.each([
  ['IP:127.0.0.1', '127.0.0.1', 'localhost'],
  ['DNS:localhost', 'localhost', '127.0.0.1'],
])('a certificate for %s is good at %s and not at %s', async (names, right, wrong) => {
  const { certFile, keyFile } = makeCertificate(tempFolder(), 'server', names);
  const { servers } = await natsForTest({ config: `tls { cert_file: "${certFile}", key_file: "${keyFile}" }` });
  const at = (host: string) => ({ servers: `tls://${host}:${new URL(servers[0]).port}`, tls: { caFile: certFile } });
  await expectBusWorks(at(right));
  await expect(busForTest(at(wrong))).rejects.toThrow('TLS with NATS');
});

test("what NATS refuses, and a receiver's throw, are reported, and the bus goes on", async () => {
  const permissions =
    'publish: { deny: "seamline.default.entity.mute" }, subscribe: { deny: "seamline.default.entity.deaf" }';
  const { servers } = await natsForTest({
    config: `max_subscriptions: 4, authorization { users: [{ user: ada, password: x, permissions: { ${permissions} } }] }`,
  });
  const setup = reporting();
  const bus = await busForTest({ servers, user: 'ada', password: 'x' }, setup);
  bus.subscribe('entity.x', () => {
    throw new Error('a bug');
  });
  const heard = listen(bus, 'entity.x');
  listen(bus, 'entity.deaf');
  for (const subject of ['entity.mute', 'entity.x']) bus.publish(subject, bytesOf('hello'));
  await settle(bus, bus);
  expect(heard).toEqual(['hello']);
  for (const n of [1, 2, 3]) listen(bus, `entity.more-${n}`);
  await expect
    .poll(() => setup.messages.toSorted(), { timeout: 20_000 })
    .toEqual([
      'A message on entity.x could not be handled: a bug',
      expect.stringContaining('a publish to seamline.default.entity.mute'),
      expect.stringContaining('a subscription to seamline.default.entity.deaf'),
      expect.stringContaining('maximum subscriptions exceeded'),
    ]);
});

test('two meshes on one server share no message and no journal', async () => {
  const { servers } = await natsForTest();
  const [east, west] = await Promise.all(['east', 'west'].map((mesh) => busForTest({ servers, mesh })));
  const [heardEast, heardWest] = [listen(east, 'entity.x'), listen(west, 'entity.x')];
  await settle(west, west);
  east.publish('entity.x', bytesOf('east'));
  await settle(east, east);
  await settle(west, west);
  expect([heardEast, heardWest]).toEqual([['east'], []]);

  const [eastStore, westStore] = await Promise.all(['east', 'west'].map((mesh) => storeForTest({ servers, mesh })));
  await eastStore.append('a', 0, bytesOf('east'));
  expect(await listJournals(westStore)).toEqual([]);
  expect(await westStore.append('a', 0, bytesOf('west'))).toBe(1);
});
