// An envelope that is too large for one batch, such as the handover of a ship with all who ride in it, goes in pieces.

import { sizeOf } from './weight.ts';

/** A value and where it goes. With no value, it is a list or an object whose parts follow, one level deeper. */
export type Piece = readonly [depth: number, key: string | number, shape: 'list' | 'fields' | 'whole', value?: unknown];

/** The same value always gives the same pieces, so a sender that restarts can go on where it was. */
export function cut(value: unknown, maxBytes: number): Piece[] {
  const pieces: Piece[] = [];
  const add = (part: unknown, depth: number, key: string | number): void => {
    if (typeof part !== 'object' || sizeOf(part) <= maxBytes) return void pieces.push([depth, key, 'whole', part]);
    const isList = Array.isArray(part);
    pieces.push([depth, key, isList ? 'list' : 'fields']);
    for (const [name, inner] of isList ? part.entries() : Object.entries(part!)) add(inner, depth + 1, name);
  };
  add(value, 0, 0);
  return pieces;
}

export function join(pieces: readonly Piece[]): unknown {
  const parents: Record<string | number, unknown>[] = [{}];
  for (const [depth, key, shape, value] of pieces) {
    parents[depth][key] = shape === 'whole' ? value : (parents[depth + 1] = shape === 'list' ? ([] as never) : {});
  }
  return parents[0][0];
}
