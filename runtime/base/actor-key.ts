import { sha256 } from '@noble/hashes/sha2.js';

/**
 * What an actor is called in subjects, journals and entity ids: a letter for its type, then 80 bits of the hash of
 * its name. Users' text therefore never reaches a subject or a store's key.
 */
export type ActorKey = string;

export const coordinatorKey: ActorKey = 'mesh';

function keyOf(type: string, name: string): ActorKey {
  const digest = sha256(new TextEncoder().encode(name));
  return type + Array.from(digest.subarray(0, 16), (byte) => (byte & 31).toString(32)).join('');
}

export const containerKey = (id: string): ActorKey => keyOf('c', id);
export const sessionKey = (identity: string): ActorKey => keyOf('s', identity);
export const isSessionKey = (key: ActorKey): boolean => key.startsWith('s');
export const isActorKey = (text: string): boolean => /^[cs][0-9a-v]{16}$/.test(text);

/** Keyed entities live in this many containers that have no place. Stored worlds depend on the number. */
export const shardCount = 16;

/** No authored id has a `#`. */
export const shardId = (shard: number): string => `#keyed-${shard}`;

export const shardKeyOf = (entityId: string): ActorKey =>
  containerKey(shardId(Number.parseInt(keyOf('', entityId)[0], 32) % shardCount));
