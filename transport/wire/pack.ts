import { Packr, RESET_BUFFER_MODE } from 'msgpackr';

// An object's size is written in as few bytes as it needs, which also lets one have more than 65,535 keys.
// `toJSON` is a key like any other in a player's data, and must not be called.
const packr = new Packr({ useRecords: false, structuredClone: false, variableMapSize: true, useToJSON: false });

/** MessagePack, between hosts and in journals. Decoded byte arrays are views of the input. */
export const pack = (value: unknown): Uint8Array => Buffer.from(packBriefly(value));

/**
 * Valid until the next call of either. Left to itself, msgpackr fills one buffer after another, each as large as the
 * largest snapshot, and each lasts long enough to need a full collection.
 */
export const packBriefly = (value: unknown): Uint8Array => packr.pack(value, RESET_BUFFER_MODE);

export const unpack = (bytes: Uint8Array): unknown => packr.unpack(bytes);
