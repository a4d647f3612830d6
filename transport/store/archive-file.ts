// A whole world as a stream of bytes, whichever store it came from:
//   the line "seamline world 1"
//   for each journal, in the order of their names: a u32 length, little-endian, then MessagePack [name, epoch, rows]
//   a length of 0
// The file is gzipped, whose checksum covers all of it.

import { randomBytes } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { rename, rm, stat } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { createGunzip, createGzip } from 'node:zlib';
import type { Row } from '../../runtime/durable/ledger.ts';
import { pack, unpack } from '../wire/pack.ts';
import { checkRows, isCount } from '../wire/shape.ts';
import { checkJournalName } from './store.ts';

const heading = Buffer.from('seamline world 1\n');
/** Each piece that is zipped costs a trip to another thread. */
const pieceBytes = 256 * 1024;

export type Archived = readonly [name: string, epoch: number, rows: readonly Row[]];

function framed(body: Uint8Array): Buffer {
  const length = Buffer.alloc(4);
  length.writeUInt32LE(body.length);
  return Buffer.concat([length, body]);
}

function* piecesOf(journals: Iterable<Archived>, onJournal: () => void): Generator<Buffer> {
  const held: Buffer[] = [heading];
  let heldBytes = 0;
  for (const journal of journals) {
    onJournal();
    held.push(framed(pack(journal)));
    heldBytes += held.at(-1)!.length;
    if (heldBytes < pieceBytes) continue;
    heldBytes = 0;
    yield Buffer.concat(held.splice(0));
  }
  yield Buffer.concat([...held, framed(new Uint8Array(0))]);
}

/** Gives the number of journals. The file appears, or replaces an earlier one, only once it is whole and on disk. */
export async function writeArchive(file: string, journals: Iterable<Archived>): Promise<number> {
  let count = 0;
  const partial = `${file}.${randomBytes(4).toString('hex')}.partial`;
  try {
    // The archive holds the key that signs players' tokens.
    await pipeline(
      piecesOf(journals, () => count++),
      createGzip(),
      createWriteStream(partial, { mode: 0o600, flush: true }),
    );
    await rename(partial, file);
    return count;
  } finally {
    await rm(partial, { force: true });
  }
}

function journalIn(body: Uint8Array): Archived {
  const journal = unpack(body);
  const [name, epoch, rows] = Array.isArray(journal) ? (journal as unknown[]) : [];
  if (typeof name !== 'string' || !isCount(epoch)) throw new Error('it holds something that is not a journal');
  checkJournalName(name);
  checkRows(rows);
  return journal as Archived;
}

/** Each journal, with its size, and how much of the file has been read. */
export async function* readArchive(
  file: string,
): AsyncGenerator<{ journal: Archived; size: number; fraction: number }> {
  const { size: fileBytes } = await stat(file);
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
      if (stage === 'journal')
        yield { journal: journalIn(piece), size: piece.length, fraction: unzipped.bytesWritten / fileBytes };
      if (stage !== 'length') [stage, wanted] = ['length', 4];
      else [stage, wanted] = piece.readUInt32LE() === 0 ? ['end', 1] : ['journal', piece.readUInt32LE()];
    }
  }
  if (stage !== 'end') throw new Error('it is cut off');
}
