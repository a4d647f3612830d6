import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { Joiner, Splitter } from '../../transport/bus/message-parts.ts';

const [first, second] = [randomBytes(300), randomBytes(300)];

function join(parts: Uint8Array[]): Buffer[] {
  const joiner = new Joiner();
  return parts.flatMap((part) => joiner.add(1, part) ?? []).map((bytes) => Buffer.from(bytes));
}

test.each([0, 1, 2])('losing part %i drops that message and no other', (lost) => {
  const splitter = new Splitter();
  expect(join([...Array.from(splitter.split(first, 120)).toSpliced(lost, 1), ...splitter.split(second, 120)])).toEqual([
    second,
  ]);
});

test('the head of one message is never joined to the tail of the next', () => {
  const splitter = new Splitter();
  const [head] = splitter.split(first, 120);
  const [, ...tail] = splitter.split(second, 120);
  expect(join([head, ...tail])).toEqual([]);
});

test('the parts of two senders may interleave', () => {
  const [a, b] = [first, second].map((bytes) => Array.from(new Splitter().split(bytes, 120)));
  expect(join(a.flatMap((part, index) => [part, b[index]]))).toEqual([first, second]);
});
