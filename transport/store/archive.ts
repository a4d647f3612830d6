// A whole world as a stream of bytes, whichever store it came from:
//   the line "seamline world 1"
//   for each journal: a u32 length, little-endian, then MessagePack [name, epoch, rows]
//   a length of 0
// The file is gzipped, whose checksum covers all of it.

import { createReadStream, createWriteStream } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { createGunzip, createGzip } from 'node:zlib';
import { coordinatorKey } from '../../runtime/base/actor-key.ts';
import { messageOf, SeamlineError } from '../../runtime/base/error.ts';
import { type Row, rowsOf } from '../../runtime/durable/ledger.ts';
import { systemClock } from '../clock/system-clock.ts';
import { pack, unpack } from '../wire/pack.ts';
import { checkRows, isCount } from '../wire/shape.ts';
import { Journal } from './journal.ts';
import { Replay } from './replay.ts';
import { checkJournalName, listJournals, type Store } from './store.ts';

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
  for (const name of await listJournals(store)) {
    if ((await store.last(name))?.sequence === ends.get(name)) continue;
    throw new SeamlineError('Refused', 'The world changed while it was being read. Stop every host, and export again.');
  }
  yield framed(new Uint8Array(0));
}

/** Gives the number of journals. The file appears only once it is whole. */
export async function exportWorld(store: Store, file: string): Promise<number> {
  const names = (await listJournals(store)).sort();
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

function journalIn(body: Uint8Array): Archived {
  const journal = unpack(body);
  const [name, epoch, rows] = Array.isArray(journal) ? (journal as unknown[]) : [];
  if (typeof name !== 'string' || !isCount(epoch)) throw new Error('it holds something that is not a journal');
  checkJournalName(name);
  checkRows(rows);
  return journal as Archived;
}

async function readArchive(file: string, take: (journal: Archived) => unknown): Promise<void> {
  // Chunks are joined only once they are enough, since joining each to the last takes quadratic time.
  let chunks: Buffer[] = [];
  let heldBytes = 0;
  let wanted = heading.length;
  let stage = 'heading' as 'heading' | 'length' | 'journal' | 'end';
  const unzipped = createGunzip();
  // Whatever fails in the pipeline also fails the loop that reads its end.
  pipeline(createReadStream(file), unzipped).catch(() => {});
  for await (const chunk of unzipped as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    heldBytes += chunk.length;
    while (heldBytes >= wanted) {
      const held = chunks.length === 1 ? chunks[0] : Buffer.concat(chunks);
      const piece = held.subarray(0, wanted);
      chunks = [held.subarray(wanted)];
      heldBytes -= wanted;
      if (stage === 'end') throw new Error('it goes on after its end');
      if (stage === 'heading' && !piece.equals(heading))
        throw new Error('it is not an export, or is one from a newer Seamline');
      if (stage === 'journal') await take(journalIn(piece));
      if (stage !== 'length') [stage, wanted] = ['length', 4];
      else [stage, wanted] = piece.readUInt32LE() === 0 ? ['end', 1] : ['journal', piece.readUInt32LE()];
    }
  }
  if (stage !== 'end') throw new Error('it is cut off');
}

/** Gives the number of journals. */
export async function importWorld(store: Store, file: string): Promise<number> {
  let mesh: Archived | undefined;
  try {
    const names = new Set<string>();
    await readArchive(file, (journal) => {
      const [name] = journal;
      if (names.has(name)) throw new Error(`it has the journal ${name} twice`);
      names.add(name);
      if (name === coordinatorKey) mesh = journal;
    });
    if (!mesh) throw new Error("it lacks the mesh's own journal");
  } catch (error) {
    const message = `${file} cannot be imported: ${messageOf(error)}. Nothing was written.`;
    throw new SeamlineError('StoredData', message, { cause: error });
  }
  if ((await listJournals(store)).length > 0) {
    const message = 'That store has a world in it already. Import into a new data folder, or under a new mesh name.';
    throw new SeamlineError('Refused', message);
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
