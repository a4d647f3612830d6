import { Packr } from 'msgpackr';

// An object's size is written in as few bytes as it needs, which also lets one have more than 65,535 keys.
const packr = new Packr({ useRecords: false, structuredClone: false, variableMapSize: true });

/** MessagePack, between hosts and in journals. Decoded byte arrays are views of the input. */
export const pack = (value: unknown): Uint8Array => packr.pack(value);

export const unpack = (bytes: Uint8Array): unknown => packr.unpack(bytes);
