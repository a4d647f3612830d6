import { sha256 } from '@noble/hashes/sha2.js';

const encoder = new TextEncoder();

/** The 64-bit id of a scope. The public world, `""`, is `0n`, and no other scope is. */
export const scopeId = (key: string): bigint => (key === '' ? 0n : hash64(key));

/** The 64-bit id of a portal, the same on every process and after every restart. */
export const portalId = (containerId: string, authoredId: string): bigint => hash64(`${containerId}#${authoredId}`);

/** The id of one container of an instance. Derived, so that every process arrives at it without asking. */
export const instanceContainerId = (scopeKey: string, partId: string): string =>
  `rt_${hash64(`${scopeKey}/${partId}`)}`;

function hash64(text: string): bigint {
  const digest = sha256(encoder.encode(text));
  const hash = new DataView(digest.buffer, digest.byteOffset).getBigUint64(0);
  return hash === 0n ? 1n : hash;
}
