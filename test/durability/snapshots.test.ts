import { expect, test } from 'vitest';
import { containerKey } from '../../runtime/base/actor-key.ts';
import { rowsOf } from '../../runtime/durable/ledger.ts';
import { replayOf } from '../../transport/store/archive.ts';
import { MemoryStore } from '../../transport/store/memory-store.ts';
import { Replay } from '../../transport/store/replay.ts';
import { as, hall, yard } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';
import { claimJournal, writeJournal } from './journals.ts';

const key = containerKey('yard');

test('a large journal takes more entries before its next snapshot', async () => {
  const entriesUntilSnapshot = async (bytes) => {
    const journal = await writeJournal(new MemoryStore(), key, [['meta', 'big', 'x'.repeat(bytes)]]);
    let entries = 0;
    for (; !journal.wantsSnapshot; entries++) await journal.write('commit', { rows: [] });
    return entries;
  };
  expect([await entriesUntilSnapshot(100_000), await entriesUntilSnapshot(4096 * 2000)]).toEqual([513, 2001]);
});

test.each(['its owner', 'the next owner'])('a trim that fails is made by %s', async (by) => {
  const store = new MemoryStore();
  const trim = store.trim.bind(store);
  store.trim = () => Promise.reject(new Error('The store timed out.'));
  let journal = await writeJournal(store, key, [['meta', 'name', 'yard']]);
  const [, snapshot] = await store.read(key, 0, 2);
  store.trim = trim;
  if (by === 'the next owner') {
    journal.close();
    journal = await claimJournal(store, key);
    await journal.replay();
  }
  await journal.trimmed;
  expect(await store.read(key, 0, 1)).toEqual([snapshot]);
});

test('a large snapshot goes out in slices, and what is left after the trim replays to the same state', async () => {
  const store = new MemoryStore();
  const whole = new Replay(key);
  const sizes: number[] = [];
  const append = store.append.bind(store);
  store.append = async (name, after, bytes) => {
    const sequence = await append(name, after, bytes);
    if (name === key && sequence !== undefined) whole.feed({ sequence, bytes });
    if (name === key) sizes.push(bytes.length);
    return sequence;
  };
  const mesh = await meshOf(hall(), { store, hosts: 1 });
  const keeper = await mesh.spawn(yard, 'crate');
  const crates = await as(mesh, keeper, (self) =>
    Array.from({ length: 300 }, (_, index) =>
      self.spawn('crate', { velocity: [0.1, 0, 0], state: { label: `${index}`.padEnd(5000) } }),
    ),
  );
  // The last to be written again has a long list of timers, of which commits hold only the edits.
  await as(mesh, crates.at(-1), (self) => {
    for (let timer = 0; timer < 400; timer++) self.after(timer / 20, 'steer', [timer / 1000, 0, 0]);
  });
  await mesh.run(2);
  const firstEntry = async () => (await store.read(key, 0, 1))[0].sequence;
  const before = await firstEntry();
  sizes.length = 0;
  for (let round = 0; (await firstEntry()) === before; round++) {
    await as(mesh, crates.at(-1), (self) => {
      self.state.label = `${round}`.padEnd(200_000);
      self.after(round / 20, 'steer', [0, 0, 0.1]);
    });
    await mesh.step(1);
  }
  await mesh.run(1);
  expect(Math.max(...sizes)).toBeLessThan(900_000);
  const sorted = ({ image }) => rowsOf(image).sort((a, b) => `${a[0]} ${a[1]}`.localeCompare(`${b[0]} ${b[1]}`));
  expect(sorted(await replayOf(store, key))).toEqual(sorted(whole));
  mesh.killHost('host-1');
  await mesh.addHost();
  expect(await mesh.ask(yard, 'sys.describe')).toMatchObject({ entities: 301 });
});
