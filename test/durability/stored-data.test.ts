import { crc32 } from 'node:zlib';
import { defineEntity, defineWorld } from 'seamline';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { containerKey } from '../../runtime/base/actor-key.ts';
import { MemoryStore } from '../../transport/store/memory-store.ts';
import { StoreFailure } from '../../transport/store/store.ts';
import { decodeRecord } from '../../transport/wire/journal-record.ts';
import { storedWorld } from '../sim/census.ts';
import { onStore } from '../support/faults.ts';
import { meshOf } from '../support/mesh.ts';
import { forgetRelease } from '../support/no-release.ts';

const room = { id: 'room', center: [0, 0, 0], size: [20, 20, 20] };
const first = { state: z.object({ gold: z.int() }) };

function game({ hero = first, chest = first, migrations, containers = [room] }: any = {}) {
  const entities = { hero: defineEntity(hero), ...(chest && { chest: defineEntity(chest) }) };
  const behaviour = (kind) => (kind.version ? { migrations } : {});
  return defineWorld({ entities, pawn: 'hero', containers } as any).implement({
    firstJoin: () => ({ container: containers[0].id, state: { gold: 1 } }),
    entities: { hero: behaviour(hero), ...(chest && { chest: behaviour(chest) }) },
  } as any);
}

/** A stopped world with a chest in the room and an offline hero, and a way to start other code on its store. */
async function stored() {
  const mesh = await meshOf(game(), { hosts: 1 });
  const id = await mesh.spawn('container/room', 'chest', { position: [3, 0, 0], state: { gold: 7 } });
  await (await mesh.connect({ identity: 'ann' })).logout();
  await mesh.run(3);
  await mesh.stop();
  let startMs = mesh.now() * 1000;
  const { store } = mesh.virtual;
  const start = (next, options = {}) => meshOf(next, { hosts: 1, store, startMs: (startMs += 1e6), ...options });
  return {
    id,
    store,
    start,
    open: (next, options = {}) => forgetRelease(mesh.virtual).then(() => start(next, options)),
  };
}

const renamed = { state: z.object({ coins: z.int().default(0) }) };

test.each([
  ['a renamed field', { chest: renamed }, /state\.gold, which is 7, is not in the schema.*add a migration/],
  ['a field of another type', { chest: { state: z.object({ gold: z.string() }) } }, /state\.gold: .*expected string/],
  [
    'a field that would be coerced',
    { chest: { state: z.object({ gold: z.coerce.string() }) } },
    /would be changed by the schema to "7"/,
  ],
  ['a new field with no default', { chest: { state: z.object({ gold: z.int(), lock: z.int() }) } }, /state\.lock: /],
  ['a removed kind', { chest: null }, /its kind is no longer in the world/],
  ['a version with no migration', { chest: { ...first, version: 2 } }, /no migration to version 2/],
])('%s does not start, or in a world of 0.4.0 stops the container, and loses nothing', async (_, change, message) => {
  const { id, start, open } = await stored();
  await expect(start(game(change))).rejects.toThrow(message);
  const changed = await open(game(change));
  await expect(changed.ask('container/room', 'sys.entities')).rejects.toThrow(message);
  expect(changed.takeProblems()[0]).toContain(id);
  await changed.stop();
  expect((await (await open(game())).describe(id)).state).toEqual({ gold: 7 });
});

test('a new field with a default needs no migration', async () => {
  const { id, open } = await stored();
  const mesh = await open(game({ chest: { state: z.object({ gold: z.int(), locked: z.boolean().default(true) }) } }));
  expect((await mesh.describe(id)).state).toEqual({ gold: 7, locked: true });
});

test('migrations run in turn, once, for entities in the world and pawns that are offline', async () => {
  const { id, open } = await stored();
  const migrations = {
    2: ({ state }) => ({ state: { coins: state.gold } }),
    3: ({ state }) => ({ state: { coins: state.coins * 100 } }),
  };
  const third = game({ hero: { ...renamed, version: 3 }, chest: { ...renamed, version: 3 }, migrations });
  for (let start = 0; start < 2; start++) {
    const mesh = await open(third);
    const client = await mesh.connect({ identity: 'ann' });
    expect([client.me.state, (await mesh.describe(id)).state]).toEqual([{ coins: 100 }, { coins: 700 }]);
    await mesh.ask(`entity/${id}`, 'sys.teleport', { position: [start, 0, 0] });
    await client.logout();
    await mesh.stop();
  }
  const older = await open(game());
  await expect(older.describe(id)).rejects.toThrow(/it has version 3, and this code knows chest up to 1/);
  older.takeProblems();
});

test('an offline pawn that no longer fits is refused its login, and kept', async () => {
  const { start, open } = await stored();
  await expect(start(game({ hero: renamed }))).rejects.toThrow(/does not start. The stored entity "hero:/);
  const changed = await open(game({ hero: renamed }));
  await expect(changed.connect({ identity: 'ann' })).rejects.toThrow(/could not make or load the pawn/);
  expect(changed.takeProblems()).toEqual([expect.stringContaining('state.gold, which is 1, is not in the schema')]);
  await changed.stop();
  expect((await (await open(game())).connect({ identity: 'ann' })).me.state).toEqual({ gold: 1 });
});

test.each([
  [[{ ...room, id: 'renamed' }], 'renamed'],
  [[{ ...room, id: 'elsewhere', center: [500, 0, 0] }], ''],
])(
  'a removed container passes its entities to whatever holds their position, and still finds them',
  async (containers, containerId) => {
    const { id, open } = await stored();
    const mesh = await open(game({ containers }));
    await mesh.run(1);
    expect(await mesh.describe(id)).toMatchObject({
      position: [3, 0, 0],
      location: { containerId },
      state: { gold: 7 },
    });
    const client = await mesh.connect({ identity: 'ann' });
    await mesh.run(1);
    expect([client.me.state, client.me.location.containerId]).toEqual([{ gold: 1 }, containerId]);
  },
);

test.each([
  ['a flipped bit', (bytes) => (bytes[bytes.length - 3] ^= 1), /is damaged: its checksum is wrong/],
  ['a later format', (bytes) => (bytes[0] = 4), /has format 4, and this Seamline reads up to 3/],
])('%s in a record stops that container alone, with a clear error', async (_, damage, message) => {
  const { store, open } = await stored();
  const [, entry] = await store.read(containerKey('room'), 0, 2);
  const wrap = onStore((inner) => ({
    read: async (...args) =>
      (await inner.read(...args)).map(({ sequence, bytes }) => {
        const copy = Buffer.from(bytes);
        if (sequence === entry.sequence && args[0] === containerKey('room')) damage(copy);
        return { sequence, bytes: copy };
      }),
  }));
  expect(Buffer.from(entry.bytes).readUInt32LE(1)).toBe(crc32(entry.bytes.subarray(5)));
  const mesh = await open(game({ containers: [room, { ...room, id: 'next', center: [20, 0, 0] }] }), { wrap });
  await expect(mesh.ask('container/room', 'sys.entities')).rejects.toThrow(message);
  expect(await mesh.ask('container/next', 'sys.entities')).toEqual([]);
  expect(mesh.takeProblems()[0]).toMatch(message);
});

test('a full disk stops the container, acknowledges nothing, and it carries on when released', async () => {
  let isFull = false;
  const refuse = () => Promise.reject(new StoreFailure('The disk is full.'));
  const wrap = onStore((store) => ({
    append: (journal, ...rest) => (isFull && journal !== 'mesh' ? refuse() : store.append(journal, ...rest)),
  }));
  const { open } = await stored();
  const mesh = await open(game(), { wrap });
  isFull = true;
  await expect(mesh.spawn('container/room', 'chest', { state: { gold: 1 } })).rejects.toThrow(
    /quarantined: The disk is full/,
  );
  expect(mesh.takeProblems()[0]).toBe('It has stopped: The disk is full.');
  isFull = false;
  await mesh.ask('mesh', 'sys.release', { container: 'room' });
  expect(await mesh.ask('container/room', 'sys.entities')).toMatchObject([{ state: { gold: 7 } }]);
});

test('snapshots keep a journal short, and one in several parts counts only when it is whole', async () => {
  let killAtPart: number | undefined;
  const wrap = onStore((store, { host }) => ({
    append(journal, after, bytes) {
      const { type, part } = decodeRecord(bytes, () => '');
      if (type !== 'snapshot' || part !== killAtPart) return store.append(journal, after, bytes);
      killAtPart = undefined;
      mesh.killHost(host);
      return new Promise(() => {});
    },
  }));
  const mesh = await meshOf(game({ chest: { state: z.object({ text: z.string() }) } }), { hosts: 3, wrap });
  await mesh.move('room', 'host-3');
  killAtPart = 1;
  const ids: string[] = [];
  for (let count = 0; count < 12; count++)
    ids.push(await mesh.spawn('container/room', 'chest', { state: { text: 'x'.repeat(200_000) } }));
  await mesh.ask(`entity/${ids[0]}`, 'sys.teleport', { position: [1, 0, 0] });
  for (let count = 0; count < 200; count++)
    await mesh.ask(
      `entity/${await mesh.spawn('container/room', 'chest', { state: { text: 'x'.repeat(20_000) } })}`,
      'sys.despawn',
    );

  expect(killAtPart).toBeUndefined();
  expect((await storedWorld(mesh.virtual.store)).entities.map(({ id }) => id)).toEqual(ids);
  expect((await mesh.virtual.store.read(containerKey('room'), 0, 1000)).length).toBeLessThan(200);
});

test('a migration whose result a timer has acted on is not run again', async () => {
  let runs = 0;
  const clockAt = (version) =>
    defineWorld({
      entities: {
        clock: defineEntity({ version, state: z.object({ serial: z.int().default(0) }), messages: { tock: {} } }),
      },
      containers: [{ id: 'hall', center: [0, 0, 0], size: [9, 9, 9] }],
    }).implement({
      populate: (container) => void container.spawn('clock'),
      entities: {
        clock: {
          ...(version > 1 && { migrations: { 2: () => ({ state: { serial: ++runs } }) } }),
          spawned: (self) => self.after(1, 'tock'),
          messages: { tock: (self) => self.after(1, 'tock') },
        },
      },
    });
  const store = new MemoryStore();
  const serials: number[] = [];
  for (const [start, version] of [1, 2, 2].entries()) {
    const mesh = await meshOf(clockAt(version), { hosts: 1, store, startMs: (start + 1) * 1e6 });
    await mesh.run(3);
    await mesh.stop();
    serials.push((await storedWorld(store)).ofKind('clock')[0].state.serial);
  }
  // The first run is the trial of the new release, whose result is thrown away.
  expect([runs, serials]).toEqual([2, [0, 2, 2]]);
});
