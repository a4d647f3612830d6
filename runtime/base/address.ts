import { choices, quote, SeamlineError } from './error.ts';

export type Address =
  | { readonly type: 'mesh' }
  | { readonly type: 'container' | 'entity' | 'session' | 'scope' | 'host'; readonly name: string }
  | { readonly type: 'portal'; readonly name: string; readonly portal: string };

const forms = [
  'mesh',
  'container/<id>',
  'entity/<id>',
  'portal/<container>/<id>',
  'session/<identity>',
  'scope/<key>',
  'host/<name>',
];

/** Builds an address from any text: `address('scope', 'vault/100%')`. */
export const address = <T extends string>(type: T, ...names: string[]): `${T}/${string}` =>
  `${type}/${names.map((name) => encodeURIComponent(name).replaceAll('%3A', ':')).join('/')}`;

/** Only `%`, and `/` in a portal's two names, have to be percent-encoded. */
export function parseAddress(text: unknown): Address {
  const [type, ...parts] = typeof text === 'string' ? text.split('/') : [];
  let names: string[];
  try {
    names = parts.map(decodeURIComponent);
  } catch {
    throw new SeamlineError('BadAddress', `${quote(text)} has a stray "%". Write it as %25.`);
  }
  if (type === 'mesh' && names.length === 0) return { type };
  if (type === 'portal' && names.length === 2) return { type, name: names[0], portal: names[1] };
  const named = type === 'container' || type === 'entity' || type === 'session' || type === 'scope' || type === 'host';
  if (named && names.length > 0) return { type, name: names.join('/') };
  throw new SeamlineError('BadAddress', `${quote(text)} is not an address. ${choices(forms)}`);
}
