// The store goes back in time under a page that stays open.

import { expect, test } from 'vitest';
import { MemoryStore } from '../../transport/store/memory-store.ts';
import { meadow } from '../support/meadow.ts';
import { meshOf } from '../support/mesh.ts';

async function restorable() {
  let inner = new MemoryStore();
  const appends: Parameters<MemoryStore['append']>[] = [];
  const append = (name, after, bytes) => {
    appends.push([name, after, new Uint8Array(bytes)]);
    return inner.append(name, after, bytes);
  };
  const store = new Proxy({}, { get: (_, name) => (name === 'append' ? append : inner[name].bind(inner)) });
  const mesh = await meshOf(meadow(), { hosts: 1, store });
  /** Resolves with the function that restores the backup. */
  async function backUp() {
    const copy = new MemoryStore();
    await Promise.all(appends.map((each) => copy.append(...each)));
    return async () => {
      for (const host of mesh.hosts) mesh.killHost(host);
      inner = copy;
      await mesh.addHost();
    };
  }
  return { mesh, backUp };
}

function errorsOf(client) {
  const errors: string[] = [];
  client.onError(({ code, message }) => errors.push(`${code}: ${message}`));
  return errors;
}

const lost = (count) =>
  `StoredData: The server's store has gone back in time, and has lost ${count} of this client's answered commands.`;

test('a page is told what was lost, unasked, and its next command follows what is stored', async () => {
  const { mesh, backUp } = await restorable();
  const client = await mesh.connect();
  const errors = errorsOf(client);
  await mesh.settle(client.command('note', 'kept'));
  const restore = await backUp();
  await mesh.settle(Promise.all([client.command('note', 'gone'), client.command('note', 'gone too')]));
  await restore();
  await mesh.run(8);
  expect([errors, client.me.ownerState.log]).toEqual([[lost(2)], ['kept']]);
  expect(await mesh.settle(client.command('note', 'next'))).toBe(2);
  await mesh.run(2);
  expect([errors, client.me.ownerState.log]).toEqual([[lost(2)], ['kept', 'next']]);
});

test.each([
  ['an earlier page of the player', ['earlier', 'next']],
  ['no trace of the player', ['next']],
])('a page goes on from a backup that has %s', async (_, log) => {
  const { mesh, backUp } = await restorable();
  if (log.length > 1) await mesh.settle((await mesh.connect({ identity: 'ann' })).command('note', 'earlier'));
  const restore = await backUp();
  const client = await mesh.connect({ identity: 'ann' });
  const errors = errorsOf(client);
  await mesh.settle(client.command('note', 'gone'));
  await restore();
  expect(await mesh.settle(client.command('note', 'next'))).toBe(log.length);
  await mesh.run(2);
  expect([client.status, errors, client.me.ownerState.log]).toEqual(['playing', [lost(1)], log]);
});

test('a restart that loses nothing reports nothing', async () => {
  const { mesh, backUp } = await restorable();
  const client = await mesh.connect();
  const errors = errorsOf(client);
  await mesh.settle(client.command('note', 'kept'));
  await (await backUp())();
  expect([await mesh.settle(client.command('note', 'next')), errors]).toEqual([2, []]);
});
