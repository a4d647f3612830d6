import { sha256 } from '@noble/hashes/sha2.js';

/**
 * What an actor is called in subjects, journals and entity ids: a letter for its type, then 80 bits of the hash of
 * its name, a shard's number, or a cell's land and numbers. Users' text therefore never reaches a subject or a store's key.
 */
export type ActorKey = string;

export const coordinatorKey: ActorKey = 'mesh';

/** No authored id has a `#`. */
const shardPrefix = '#shard-';

const digestOf = (name: string): Uint8Array => sha256(new TextEncoder().encode(name));

const keyOf = (type: string, name: string): ActorKey =>
  type + Array.from(digestOf(name).subarray(0, 16), (byte) => (byte & 31).toString(32)).join('');

export function containerKey(id: string): ActorKey {
  const shard = id.startsWith(shardPrefix) && `k${id.slice(shardPrefix.length)}`;
  return shard && isShardKey(shard) ? shard : keyOf('c', id);
}

export const sessionKey = (identity: string): ActorKey => keyOf('s', identity);
export const isSessionKey = (key: ActorKey): boolean => key.startsWith('s');
/** Whether it can be the key of a container that the coordinator lists. */
export const isListedKey = (key: ActorKey): boolean => /^c[0-9a-v]{16}$/.test(key);
export const isActorKey = (text: string): boolean => /^s[0-9a-v]{16}$/.test(text) || isListedKey(listedKeyOf(text));

const pieceKeyForm = /^([ce].+)_p([0-3]{1,30})$/;

/** The key of a piece of a split container. With an empty path, it is the container's own. */
export const pieceKey = (whole: ActorKey, path: string): ActorKey => (path ? `${whole}_p${path}` : whole);
export const wholeKeyOf = (key: ActorKey): ActorKey => pieceKeyForm.exec(key)?.[1] ?? key;
export const pathOf = (key: ActorKey): string => pieceKeyForm.exec(key)?.[2] ?? '';
export const isPieceKey = (key: ActorKey): boolean => pieceKeyForm.test(key);

/** The key of the row that a cell or a piece is computed from. Any other key is given back. */
export const listedKeyOf = (key: ActorKey): ActorKey => parseCellKey(wholeKeyOf(key))?.land ?? wholeKeyOf(key);

const cellKeyForm = /^e([0-9a-v]{16})_(0|-?[1-9]\d{0,14})_(0|-?[1-9]\d{0,14})$/;

/** `land` is the key of the row that lists the cell's land. */
export const cellKey = (land: ActorKey, column: number, row: number): ActorKey => `e${land.slice(1)}_${column}_${row}`;

export const isCellKey = (key: ActorKey): boolean => key[0] === 'e' && cellKeyForm.test(key);

export function parseCellKey(key: ActorKey): { land: ActorKey; column: number; row: number } | undefined {
  const match = cellKeyForm.exec(key);
  return match ? { land: `c${match[1]}`, column: Number(match[2]), row: Number(match[3]) } : undefined;
}

/** Keyed entities live in this many containers that have no place. Stored worlds depend on the number. */
const shardCount = 16_384;

/** A shard's key is `k` and its number, and so tells all that there is to know of it. */
export const isShardKey = (key: ActorKey): boolean =>
  key[0] === 'k' && /^k(0|[1-9]\d*)$/.test(key) && Number(key.slice(1)) < shardCount;

export const shardKeys = (): ActorKey[] => Array.from({ length: shardCount }, (_, shard) => `k${shard}`);

export const shardIdOf = (key: ActorKey): string => shardPrefix + key.slice(1);

export function shardKeyOf(entityId: string): ActorKey {
  const [low, high] = digestOf(entityId);
  return `k${(low + 256 * high) % shardCount}`;
}

/** Releases up to 0.4.0 had 16 shards, chosen by the low bits of the same hash. */
export const formerShardKeys = Array.from({ length: 16 }, (_, shard) => containerKey(`#keyed-${shard}`));

/** For a shard, the one that its entities were in then. */
export const formerShardOf = (key: ActorKey): ActorKey | undefined =>
  isShardKey(key) ? formerShardKeys[Number(key.slice(1)) % formerShardKeys.length] : undefined;
