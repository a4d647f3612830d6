// LMDB maps its file into memory and trusts every byte, so a damaged one ends the process with a signal. This reads
// the file with ordinary reads first, and checks all that LMDB will follow. Values are left to their own checksums.
//
// The layout, for data version 2 on a 64-bit machine, little-endian:
//   page  u64 number, u64 transaction, u16 unused, u16 flags, then u16 lower and u16 upper (or u32 count of pages),
//         and a u16 offset for each node. Offsets count from the end of the header.
//   node  u32 size of the value (or the child's page), u16 flags, u16 size of the key, the key, the value
//   meta  pages 0 and 1, written in turn: u32 magic, u32 version, two u64, the free tree, the main tree,
//         u64 last page, u64 transaction
//   tree  u32 page size (in the free tree), u16 flags, u16 depth, three u64 counts of pages, u64 entries, u64 root

import { closeSync, fstatSync, openSync, readSync } from 'node:fs';

/** Its message completes "The file is damaged: …". */
export class Damage extends Error {}

/** Gives nothing if `read` finds damage. */
export function unlessDamaged<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof Damage) return undefined;
    throw error;
  }
}

/** Told of each entry, in order. `page` is used again, and has the key from `start` to `end`, then a small value. */
export type Visit = (page: Buffer, start: number, end: number) => void;

const headerBytes = 24;
const nodeBytes = 8;
const metaBytes = 160;
const magic = 0xbeefc0de;
const pageType = { branch: 1, leaf: 2, overflow: 4, meta: 8 };
const integerKeys = 0x08;
/** The flags that change how a tree is read, and the one that has the file mapped at a fixed address. */
const treeFlags = 0x7f;
const bigValue = 1;
const maxDepth = 32;
/** Pages that one transaction both took and freed are counted, but never written. */
const maxUnwrittenBytes = 2 ** 30;

const u64 = (bytes: Buffer, at: number): number => bytes.readUInt32LE(at) + bytes.readUInt32LE(at + 4) * 2 ** 32;

interface Tree {
  readonly flags: number;
  readonly depth: number;
  readonly entries: number;
  readonly root: number | undefined;
}

interface Meta {
  readonly pageBytes: number;
  readonly free: Tree;
  readonly main: Tree;
  readonly lastPage: number;
  readonly transaction: number;
}

function treeAt(meta: Buffer, at: number): Tree {
  const root = meta.readBigInt64LE(at + 40) === -1n ? undefined : u64(meta, at + 40);
  return { flags: meta.readUInt16LE(at + 4), depth: meta.readUInt16LE(at + 6), entries: u64(meta, at + 32), root };
}

class Reader {
  readonly size: number;

  constructor(private readonly descriptor: number) {
    this.size = fstatSync(descriptor).size;
  }

  need(end: number): void {
    if (end > this.size) throw new Damage(`it is cut short: it has ${this.size} bytes, and needs at least ${end}`);
  }

  read(position: number, length: number, into?: Buffer): Buffer {
    this.need(position + length);
    const bytes = into ?? Buffer.alloc(length);
    readSync(this.descriptor, bytes, 0, length, position);
    return bytes;
  }
}

function metaAt(file: Reader, position: number): Meta {
  const page = file.read(position, metaBytes);
  const pageBytes = page.readUInt32LE(48);
  const [free, main] = [treeAt(page, 48), treeAt(page, 96)];
  const isKnown = page.readUInt16LE(18) === pageType.meta && u64(page, 24) === magic + 2 * 2 ** 32;
  const isPageSize = pageBytes >= 512 && pageBytes <= 65_536 && (pageBytes & (pageBytes - 1)) === 0;
  if (!isKnown || !isPageSize || (free.flags & treeFlags) !== integerKeys || main.flags !== 0)
    throw new Damage('its header is not that of a store');
  return { pageBytes, free, main, lastPage: u64(page, 144), transaction: u64(page, 152) };
}

function latestMeta(file: Reader): Meta {
  const even = metaAt(file, 0);
  const odd = metaAt(file, even.pageBytes);
  const [latest, earlier] = even.transaction >= odd.transaction ? [even, odd] : [odd, even];
  const { pageBytes, transaction } = latest;
  file.need(2 * even.pageBytes);
  // A transaction spares the pages of the last two, so a crash leaves both roots as they were.
  const { root } = earlier.main;
  const isThere = root !== undefined && (root + 1) * pageBytes <= file.size;
  const isRootNewer = isThere && u64(file.read(root * pageBytes, headerBytes), 8) > earlier.transaction;
  const areInTurn =
    transaction === 0 || (transaction - earlier.transaction === 1 && transaction % 2 === Number(latest === odd));
  if (!areInTurn || isRootNewer || pageBytes !== earlier.pageBytes || latest.lastPage < earlier.lastPage)
    throw new Damage('its two headers disagree');
  file.need(latest.lastPage * pageBytes - maxUnwrittenBytes);
  return latest;
}

/** Follows the trees of one transaction, in which each page may have one use. */
class Walk {
  readonly #used: Uint8Array;
  /** One for each level of a tree. */
  readonly #pages: Buffer[] = [];
  readonly #header = Buffer.alloc(headerBytes);
  /** By offset in a page: the last page that had a node there. */
  readonly #starts = new Float64Array(2 * 65_536);

  constructor(
    private readonly file: Reader,
    private readonly meta: Meta,
  ) {
    this.#used = new Uint8Array(meta.lastPage + 1).fill(1, 0, 2);
  }

  run(visit: Visit): void {
    const { main, free, pageBytes } = this.meta;
    this.#tree(main, visit);
    const lists: Buffer[] = [];
    this.#tree(free, (page, start, end) => {
      const size = page.readUInt32LE(start - nodeBytes);
      const isBig = page.readUInt16LE(start - 4) === bigValue;
      const list = isBig
        ? this.file.read(u64(page, end) * pageBytes + headerBytes, size)
        : page.subarray(end, end + size);
      lists.push(Buffer.from(list));
    });
    for (const list of lists) if (!this.#isFree(list)) throw new Damage('its list of free pages is wrong');
  }

  /** A count of words, then pages. 0 is a gap, and a negative word is the length of the run that follows it. */
  #isFree(list: Buffer): boolean {
    if (list.length < 8 || 8 * u64(list, 0) + 8 > list.length) return false;
    for (let at = 8, last = 8 * u64(list, 0); at <= last; at += 8) {
      const word = Number(list.readBigInt64LE(at));
      if (word === 0) continue;
      if (word < 0 && (at += 8) + 8 > list.length) return false;
      const [first, count] = [u64(list, at), word < 0 ? -word : 1];
      if (first + count > this.#used.length || this.#used.subarray(first, first + count).includes(1)) return false;
    }
    return true;
  }

  #tree(tree: Tree, visit: Visit): void {
    const { root, depth, entries } = tree;
    const isFree = tree === this.meta.free;
    const previous = Buffer.alloc(this.meta.pageBytes);
    let previousBytes = 0;
    let count = 0;
    /** A branch's key is met between the entries that it parts, and may equal the one after it. */
    let mayRepeat = false;
    const follows = (page: Buffer, start: number, end: number, isBranch: boolean): boolean => {
      if (isFree && (end - start !== 8 || u64(page, start) === 0 || u64(page, start) > this.meta.transaction))
        return false;
      let order = 0;
      for (let index = 0; index < end - start; index++) {
        // The free tree's keys are numbers, whose last byte counts most.
        const byte = page[isFree ? end - 1 - index : start + index];
        order ||= index < previousBytes ? byte - previous[index] : 1;
        previous[index] = byte;
      }
      order ||= end - start - previousBytes;
      const isInOrder = order > 0 || (order === 0 && mayRepeat);
      previousBytes = end - start;
      mayRepeat = isBranch;
      return isInOrder;
    };
    const descend = (number: number, level: number): void => {
      const isBranch = level < depth;
      const page = (this.#pages[level] ??= Buffer.alloc(this.meta.pageBytes));
      this.#take(number, 1, isBranch ? pageType.branch : pageType.leaf, page);
      this.#nodesOf(page, number, isBranch, isBranch && !isFree ? 2 : 1).forEach((node, index) => {
        const start = node + nodeBytes;
        const end = start + page.readUInt16LE(node + 6);
        if (!(isBranch && index === 0) && !follows(page, start, end, isBranch))
          throw new Damage(`the keys in page ${number} are out of order`);
        if (isBranch) return descend(page.readUIntLE(node, 6), level + 1);
        if (page[node + 4] === bigValue) this.#takeValue(page, node, end, number);
        count++;
        visit(page, start, end);
      });
    };
    if (depth > maxDepth || (root === undefined) !== (depth === 0))
      throw new Damage('its header is not that of a store');
    if (root !== undefined) descend(root, 1);
    if (count !== entries) throw new Damage(`it has ${count} entries where its header counts ${entries}`);
  }

  /** Where a page's nodes are. They must fill its upper part exactly, which a wrong size or offset would spoil. */
  #nodesOf(page: Buffer, number: number, isBranch: boolean, fewest: number): number[] {
    const [lower, upper] = [page.readUInt16LE(20), page.readUInt16LE(22)];
    if (lower < 2 * fewest || lower % 2 !== 0 || lower > upper || headerBytes + upper > page.length)
      throw unreadable(number);
    const nodes: number[] = [];
    for (let at = 0; at < lower; at += 2) nodes.push(headerBytes + page.readUInt16LE(headerBytes + at));
    for (const node of nodes) this.#starts[node] = number;
    let next = headerBytes + upper;
    for (let left = nodes.length; left > 0; left--) {
      const node = next;
      if (this.#starts[node] !== number || node + nodeBytes > page.length) throw unreadable(number);
      const flags = page.readUInt16LE(node + 4);
      if (!isBranch && flags > bigValue) throw unreadable(number);
      const valueBytes = isBranch ? 0 : flags === bigValue ? 24 : page.readUInt32LE(node);
      next += nodeBytes + page.readUInt16LE(node + 6) + valueBytes;
      next += next % 2;
    }
    if (next !== page.length) throw unreadable(number);
    return nodes;
  }

  /** A big value has pages of its own, and its node holds their first, a transaction and their count. */
  #takeValue(page: Buffer, node: number, at: number, number: number): void {
    const count = u64(page, at + 16);
    if (headerBytes + page.readUInt32LE(node) > count * this.meta.pageBytes) throw unreadable(number);
    this.#take(u64(page, at), count, pageType.overflow, this.#header);
    if (this.#header.readUInt32LE(20) !== count) throw unreadable(number);
  }

  #take(number: number, count: number, type: number, into: Buffer): void {
    const { pageBytes, transaction } = this.meta;
    if (number + count > this.#used.length) throw unreadable(number);
    this.file.need((number + count) * pageBytes);
    for (let each = number; each < number + count; each++) if (this.#used[each]++ > 0) throw unreadable(each);
    const page = this.file.read(number * pageBytes, into.length, into);
    if (u64(page, 0) !== number || u64(page, 8) > transaction || page.readUInt16LE(18) !== type)
      throw unreadable(number);
  }
}

const unreadable = (page: number): Damage => new Damage(`page ${page} is not as it was written`);

/** Throws `Damage` unless LMDB can safely open the file, which nobody may be writing. Gives its last transaction. */
export function checkLmdbFile(path: string, visit: Visit = () => {}): number {
  const descriptor = openSync(path, 'r');
  try {
    const file = new Reader(descriptor);
    if (file.size === 0) throw new Damage('it has been cut to nothing');
    const meta = latestMeta(file);
    new Walk(file, meta).run(visit);
    return meta.transaction;
  } finally {
    closeSync(descriptor);
  }
}
