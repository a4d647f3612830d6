import { expect, test } from 'vitest';
import { LocalPacket } from '../../runtime/replication/local-packet.ts';
import { Track } from '../../runtime/replication/track.ts';

function packetOf(xs: number[], last?: LocalPacket) {
  const packet = new LocalPacket(last);
  for (const [slot, x] of xs.entries()) packet.add(slot, Object.assign(new Track(), { x }));
  return packet.finish({} as never, undefined);
}

function xsOf(packet: LocalPacket) {
  const xs: number[] = [];
  while (packet.next() >= 0) xs.push(packet.read().x);
  return xs;
}

test('a packet that waits to be read is not written over, and one that was read leaves nothing in the next', () => {
  const first = packetOf([1, 2, 3]);
  const second = packetOf([4, 5, 6], first);
  expect([xsOf(first), xsOf(second)]).toEqual([
    [1, 2, 3],
    [4, 5, 6],
  ]);
  expect(xsOf(packetOf([7], second))).toEqual([7]);
});
