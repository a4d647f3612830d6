import { Packr } from 'msgpackr';
import { messageOf, SeamlineError } from '../../runtime/base/error.ts';

export type Format = 'json' | 'msgpack';

export const maxRequestBytes = 1024 * 1024;

// Plain MessagePack, with none of the extensions that other languages' libraries would refuse.
const settings = {
  useRecords: false,
  structuredClone: false,
  variableMapSize: true,
  useToJSON: false,
  encodeUndefinedAsNil: true,
  skipValues: [undefined],
  int64AsType: 'number',
} as const;
const packr = new Packr(settings);
// It drops a byte order mark.
const decoder = new TextDecoder('utf-8', { fatal: true });

/** A request is a map, and no MessagePack map starts with a byte that JSON can. */
export const formatOf = ([first]: Uint8Array): Format =>
  (first & 0xf0) === 0x80 || first === 0xde || first === 0xdf ? 'msgpack' : 'json';

export const encode = (value: object, format: Format = 'json'): Uint8Array =>
  format === 'json' ? Buffer.from(JSON.stringify(value)) : packr.pack(value);

export function decode(bytes: Uint8Array): unknown {
  const format = formatOf(bytes);
  try {
    return format === 'json' ? JSON.parse(decoder.decode(bytes)) : packr.unpack(bytes);
  } catch (error) {
    throw new SeamlineError(
      'BadValue',
      `The message is not ${format === 'json' ? 'JSON' : 'MessagePack'} (${messageOf(error)}). ` +
        'Send an object such as {"to": "mesh", "name": "sys.describe"}, in JSON or MessagePack.',
    );
  }
}
