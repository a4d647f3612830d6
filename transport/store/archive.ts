// A whole world as a stream of bytes, whichever store it came from:
//   the line "seamline world 1"
//   for each journal: a u32 length, little-endian, then MessagePack [name, epoch, rows]
//   a length of 0
// The file is gzipped, whose checksum covers all of it.

import { createReadStream, createWriteStream } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { createGunzip, createGzip } from 'node:zlib';
import { messageOf, SeamlineError } from '../../runtime/error.ts';
import { type Row, rowsOf } from '../../runtime/ledger/ledger.ts';
import { coordinatorKey } from '../../runtime/mail/actor-key.ts';
import { systemClock } from '../clock/system-clock.ts';
import { pack, unpack } from '../wire/pack.ts';
import { Journal } from './journal.ts';
import { Replay } from './replay.ts';
import type { Store } from './store.ts';

const heading = Buffer.from('seamline world 1\n');

type Archived = readonly [name: string, epoch: number, rows: readonly Row[]];

function framed(body: Uint8Array): Buffer {
  const length = Buffer.alloc(4);
  length.writeUInt32LE(body.length);
  return Buffer.concat([length, body]);
}

export async function replayOf(store: Store, name: string): Promise<Replay> {
  const replay = new Replay(name);
  for (let entries; (entries = await store.read(name, replay.sequence, 256)).length > 0; ) {
    for (const entry of entries) replay.feed(entry);
  }
  if (replay.fault) throw replay.fault;
  return replay;
}

async function* piecesOf(store: Store, names: readonly string[]): AsyncGenerator<Buffer> {
  const ends = new Map<string, number>();
  yield heading;
  for (const name of names) {
    const { sequence, epoch, image } = await replayOf(store, name);
    ends.set(name, sequence);
    yield framed(pack([name, epoch, rowsOf(image)] satisfies Archived));
  }
  // Journals read at different moments could hold an entity twice, or not at all.
  for (const name of await store.list()) {
    if ((await store.last(name))?.sequence === ends.get(name)) continue;
    throw new SeamlineError('Refused', 'The world changed while it was being read. Stop every host, and export again.');
  }
  yield framed(new Uint8Array(0));
}

/** Gives the number of journals. The file appears only once it is whole. */
export async function exportWorld(store: Store, file: string): Promise<number> {
  const names = (await store.list()).sort();
  if (names.length === 0)
    throw new SeamlineError('NotFound', 'That store has no world in it. Check the data folder or the mesh name.');
  const partial = `${file}.partial`;
  try {
    // The archive holds the key that signs players' tokens.
    await pipeline(piecesOf(store, names), createGzip(), createWriteStream(partial, { mode: 0o600, flush: true }));
    await rename(partial, file);
  } finally {
    await rm(partial, { force: true });
  }
  return names.length;
}

async function readArchive(file: string, take: (journal: Archived) => unknown): Promise<void> {
  let held = Buffer.alloc(0);
  let stage = 'heading' as 'heading' | 'journals' | 'end';
  const unzipped = createGunzip();
  // Whatever fails in the pipeline also fails the loop that reads its end.
  pipeline(createReadStream(file), unzipped).catch(() => {});
  for await (const chunk of unzipped as AsyncIterable<Buffer>) {
    held = Buffer.concat([held, chunk]);
    if (stage === 'heading' && held.length >= heading.length) {
      if (!held.subarray(0, heading.length).equals(heading))
        throw new Error('it is not an export, or is one from a newer Seamline');
      held = held.subarray(heading.length);
      stage = 'journals';
    }
    while (stage === 'journals' && held.length >= 4 && held.length >= 4 + held.readUInt32LE()) {
      const body = held.subarray(4, 4 + held.readUInt32LE());
      held = held.subarray(4 + body.length);
      if (body.length === 0) stage = 'end';
      else await take(unpack(body) as Archived);
    }
  }
  if (stage !== 'end') throw new Error('it is cut off');
}

/** Gives the number of journals. */
export async function importWorld(store: Store, file: string): Promise<number> {
  let mesh: Archived | undefined;
  try {
    await readArchive(file, (journal) => journal[0] === coordinatorKey && (mesh = journal));
    if (!mesh) throw new Error("it lacks the mesh's own journal");
  } catch (error) {
    throw new SeamlineError('StoredData', `${file} cannot be imported: ${messageOf(error)}. Nothing was written.`, {
      cause: error,
    });
  }
  if ((await store.list()).length > 0) {
    throw new SeamlineError(
      'Refused',
      'That store has a world in it already. Import into a new data folder, or under a new mesh name.',
    );
  }
  let count = 0;
  const write = async ([name, epoch, rows]: Archived): Promise<void> => {
    const journal = new Journal({ store, clock: systemClock, name, activation: `import/${count}`, onRetry: () => {} });
    await journal.claim(epoch);
    await journal.write('snapshot', { rows });
    count++;
  };
  // An import that is interrupted must not pass for a world, so the coordinator refuses one with this mark.
  await write([coordinatorKey, mesh[1], [['meta', 'importing', true]]]);
  await readArchive(file, (journal) => journal[0] === coordinatorKey || write(journal));
  await write(mesh);
  return count - 1;
}
