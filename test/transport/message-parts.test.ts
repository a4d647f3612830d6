import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { Reassembler, Fragmenter } from '../../transport/bus/message-parts.ts';

const [first, second] = [randomBytes(300), randomBytes(300)];

function join(parts: Uint8Array[]): Buffer[] {
  const reassembler = new Reassembler();
  return parts.flatMap((part) => reassembler.add(1, part) ?? []).map((bytes) => Buffer.from(bytes));
}

test.each([0, 1, 2])('losing part %i drops that message and no other', (lost) => {
  const fragmenter = new Fragmenter();
  expect(
    join([...Array.from(fragmenter.split(first, 120)).toSpliced(lost, 1), ...fragmenter.split(second, 120)]),
  ).toEqual([second]);
});

test('the head of one message is never joined to the tail of the next', () => {
  const fragmenter = new Fragmenter();
  const [head] = fragmenter.split(first, 120);
  const [, ...tail] = fragmenter.split(second, 120);
  expect(join([head, ...tail])).toEqual([]);
});

test('the parts of two senders may interleave', () => {
  const [a, b] = [first, second].map((bytes) => Array.from(new Fragmenter().split(bytes, 120)));
  expect(join(a.flatMap((part, index) => [part, b[index]]))).toEqual([first, second]);
});
