import { defineEntity, defineWorld, limits } from 'seamline';
import { expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { Players } from '../../runtime/simulation/players.ts';
import { meshOf } from '../support/mesh.ts';

const keep = (authenticate?, claims?) =>
  defineWorld({
    pawn: 'player',
    claims,
    entities: {
      player: defineEntity({
        serverState: z.object({ first: z.any(), atLogin: z.any().optional() }),
        commands: { claims: { reply: z.any() }, leave: {} },
        messages: { claims: { reply: z.any() }, tamper: {} },
      }),
    },
    containers: [
      { id: 'hall', center: [0, 0, 0], size: [20, 20, 20] },
      { id: 'tower', center: [500, 0, 0], size: [20, 20, 20] },
    ],
  }).implement({
    authenticate,
    firstJoin: (_, first) => ({ container: 'hall', serverState: { first } }),
    entities: {
      player: {
        login(self) {
          self.serverState.atLogin = self.claims;
        },
        commands: { claims: (self) => self.claims, leave: (self) => self.teleport('tower', [0, 0, 0]) },
        messages: { claims: (self) => self.claims, tamper: (self) => void self.claims.roles.push('admin') },
      },
    },
  } as any);

const admin = { roles: ['admin'] };
const plain = { roles: [] };
const claimsOf = (mesh, client) => mesh.ask(`entity/${client.me.id}`, 'claims');

test('claims reach firstJoin and the pawn, last through handover and failover, and reach no client', async () => {
  const claims = { roles: ['keeper-of-secrets'] };
  const mesh = await meshOf(
    keep(() => ({ identity: 'ada', claims })),
    { hosts: 3 },
  );
  const { client, bytes } = await mesh.wire({ token: 't', url: 'host-1' });
  expect((await mesh.describe(client.me.id)).serverState).toEqual({ first: claims, atLogin: claims });
  await mesh.move('tower', 'host-3');
  await mesh.settle(client.command('leave'));
  await mesh.until(() => client.me.location.containerId === 'tower');
  expect(await claimsOf(mesh, client)).toEqual(claims);
  client.close();
  await mesh.run(1);
  mesh.killHost('host-3');
  expect(await claimsOf(mesh, client)).toEqual(claims);
  await expect(mesh.ask(`entity/${client.me.id}`, 'tamper')).rejects.toThrow(/not extensible/);
  expect(Buffer.concat(bytes).includes('ada')).toBe(true);
  expect(Buffer.concat(bytes).includes('keeper-of-secrets')).toBe(false);
  mesh.takeProblems();
});

test('the latest claims hold: after a reconnection, a takeover and a new login', async () => {
  let claims: unknown = admin;
  const mesh = await meshOf(keep(() => ({ identity: 'ada', claims })));
  const { client: first, lines } = await mesh.wire({ token: 't' });
  claims = plain;
  lines[0].close();
  expect(await mesh.settle(first.command('claims'))).toEqual(plain);

  claims = admin;
  const second = await mesh.connect({ token: 't', host: 'host-2' });
  expect(await mesh.settle(second.command('claims'))).toEqual(admin);
  await second.logout();

  claims = undefined;
  const third = await mesh.connect({ token: 't' });
  expect((await mesh.describe(third.me.id)).serverState).toEqual({ first: admin, atLogin: {} });
});

test("a new login's command never runs with the old claims, even if the word of the new ones is lost", async () => {
  const mesh = await meshOf(keep());
  await mesh.move('hall', 'host-1');
  await mesh.connect({ identity: 'ada', claims: admin, host: 'host-1' });
  const play = Reflect.get(Players.prototype, 'play');
  const loss = vi.spyOn(Players.prototype, 'play').mockImplementation(function (this: Players, signal) {
    if (!signal.claims) play.call(this, signal);
  });
  onTestFinished(() => loss.mockRestore());
  const demoted = await mesh.connect({ identity: 'ada', claims: plain, host: 'host-2' });
  const reply = demoted.command('claims');
  await mesh.run(0.5);
  expect(await claimsOf(mesh, demoted)).toEqual(admin);
  loss.mockRestore();
  expect(await mesh.settle(reply)).toEqual(plain);
});

test("a guest has the schema's defaults, and a test can give claims without authenticate being asked", async () => {
  const schema = z.object({ roles: z.array(z.string()).default([]) });
  const guests = await meshOf(keep(undefined, schema));
  expect(await claimsOf(guests, await guests.connect())).toEqual(plain);
  const closed = await meshOf(keep(() => null, schema));
  expect(await claimsOf(closed, await closed.connect({ claims: admin }))).toEqual(admin);
  await expect(closed.connect({ claims: { roles: 1 } })).rejects.toThrow(/claims\.roles: /);
});

test.each([
  [{ since: new Date(0) }, /claims\.since is a Date/],
  [['admin'], /claims must be an object/],
  [{ note: 'x'.repeat(limits.claimsBytes) }, /The claims take 8\d+ bytes, and the limit is 8192/],
])('bad claims keep the player out, and the log says why: %#', async (claims, words) => {
  const mesh = await meshOf(keep(() => ({ identity: 'ada', claims })));
  await expect(mesh.connect({ token: 't', timeoutSeconds: 1 })).rejects.toThrow(/log says why/);
  expect(mesh.takeProblems()[0]).toMatch(words);
});

test('claims work up to their limit, and a field beside them is warned of once', async () => {
  const claims = { note: 'x'.repeat(limits.claimsBytes - 16) };
  const mesh = await meshOf(
    keep((identity) => ({ identity, claims, role: 'admin' })),
    { hosts: 1 },
  );
  for (const token of ['ada', 'bob']) expect(await claimsOf(mesh, await mesh.connect({ token }))).toEqual(claims);
  expect(mesh.takeProblems()).toEqual([expect.stringMatching(/authenticate returned "role", which nothing reads/)]);
});
