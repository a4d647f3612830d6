import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { exportWorld, importWorld } from '../../api/storage.ts';
import { systemClock } from '../../transport/clock/system-clock.ts';
import { openJetStreamStore } from '../../transport/nats/jetstream-store.ts';
import { readArchive } from '../../transport/store/archive-file.ts';
import { Journal } from '../../transport/store/journal.ts';
import { openLmdbStore } from '../../transport/store/lmdb-store.ts';
import type { Progress } from '../../transport/store/moment.ts';
import type { Store } from '../../transport/store/store.ts';
import { type NatsCluster, startNats } from '../support/nats.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { tether } from '../support/tether.ts';
import { until } from '../support/until.ts';

let nats: NatsCluster;
let meshCount = 0;
beforeAll(async () => {
  nats = await startNats();
});
afterAll(() => nats.stop());

const places = {
  LMDB: () => ({ data: tempFolder() }),
  JetStream: () => ({ nats: { servers: nats.servers, mesh: `mesh-${++meshCount}` } }),
};

async function openAt(place) {
  const store: Store = await (place.data ? openLmdbStore(place.data) : openJetStreamStore(place.nats));
  onTestFinished(() => store.close());
  return store;
}

async function create(store: Store, name: string, value: unknown) {
  const journal = new Journal({ store, clock: systemClock, name, activation: 'test', onRetry() {} });
  await journal.create(1, { rows: [['meta', 'value', value]] });
  return journal;
}

async function valuesIn(file: string) {
  const values: Record<string, any> = {};
  for await (const { journal } of readArchive(file)) values[journal[0]] = journal[2][0][2];
  return values;
}

describe.each(Object.entries(places))('an export from %s', (_, newPlace) => {
  test('is one moment, while journals are trimmed and removed under it', async () => {
    const place = newPlace();
    const store = await openAt(place);
    const create2000 = (prefix: string) =>
      Promise.all(Array.from({ length: 2000 }, (_, n) => create(store, `${prefix}${n}`, n)));
    // The first to be read are the next to be removed, and the trimmed ones are read before and after the rest.
    const [first, doomed] = [await create(store, 'a', 0), await create2000('doomed')];
    const last = await create(store, 'z', 0);
    await create(store, 'mesh', 'x'.repeat(2_000_000));
    let [step, isDone] = [0, false];
    const writing = (async () => {
      while (!isDone && ++step < doomed.length) {
        await first.write('snapshot', { rows: [['meta', 'value', step]] });
        await doomed[step - 1].remove();
        await last.write('snapshot', { rows: [['meta', 'value', step]] });
      }
    })();
    const folder = tempFolder();
    const steps: Progress[] = [];
    for (let round = 0; round < 2; round++) {
      const before = await until('a few more writes', () => step > 3 + round && step);
      const count = await exportWorld(join(folder, 'world'), { ...place, onProgress: (each) => steps.push(each) });
      const { a, z, mesh, ...left } = await valuesIn(join(folder, 'world'));
      const removed = doomed.length - Object.keys(left).length;
      expect(['0 0', '1 0', '1 1']).toContain(`${a - z} ${removed - z}`);
      expect(z).toBeGreaterThanOrEqual(before - 1);
      expect([Math.min(...Object.values<number>(left)), mesh.length, count]).toEqual([removed, 2e6, 2003 - removed]);
    }
    isDone = true;
    await writing;
    expect(steps.at(-1)).toEqual({ step: 'writing', fraction: 1 });
    expect(readdirSync(folder)).toEqual(['world']);

    const copy = newPlace();
    await importWorld(join(folder, 'world'), copy);
    await exportWorld(join(folder, 'again'), copy);
    expect(readFileSync(join(folder, 'again')).equals(readFileSync(join(folder, 'world')))).toBe(true);
  }, 60_000);

  test('that is stopped or fails leaves an earlier file as it was, and nothing beside it', async () => {
    const place = newPlace();
    const store = await openAt(place);
    await create(store, 'mesh', 1);
    const folder = tempFolder();
    const file = join(folder, 'world');
    writeFileSync(file, 'earlier');
    const stop = new AbortController();
    const onProgress = () => stop.abort(new Error('Enough.'));
    await expect(exportWorld(file, { ...place, signal: stop.signal, onProgress })).rejects.toThrow('Enough.');
    await store.append('torn', 0, new Uint8Array(9));
    await expect(exportWorld(file, place)).rejects.toThrow('of the journal torn is damaged');
    expect([readdirSync(folder), readFileSync(file, 'utf8')]).toEqual([['world'], 'earlier']);
    mkdirSync(join(folder, 'taken'));
    for (const bad of ['taken', 'missing/world'])
      await expect(exportWorld(join(folder, bad), place)).rejects.toThrow('cannot be written');
  });
});

test('an export that is killed keeps no hold on the embedded store', async () => {
  const data = tempFolder();
  const journal = await create(await openAt({ data }), 'mesh', 0);
  const hold = `import { openLmdbMoment } from ${JSON.stringify(new URL('../../transport/store/lmdb-moment.ts', import.meta.url).href)};
    globalThis.moment = await openLmdbMoment(process.argv[1]); console.log('held'); setInterval(() => {}, 1000);`;
  const child = tether(spawn(process.execPath, ['--import', 'tsx', '--input-type=module', '--eval', hold, data]));
  onTestFinished(() => void child.kill('SIGKILL'));
  await once(child.stdout, 'data');
  const growth = async () => {
    const { size } = statSync(join(data, 'journals.mdb'));
    for (let n = 0; n < 10; n++) await journal.write('snapshot', { rows: [['meta', 'value', 'x'.repeat(20_000)]] });
    return statSync(join(data, 'journals.mdb')).size - size;
  };
  expect(await growth()).toBeGreaterThan(200_000);
  child.kill('SIGKILL');
  await until('the file to stop growing', async () => (await growth()) === 0, 20_000);
}, 60_000);
