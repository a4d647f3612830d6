// One packet of a container's stream:
//   unsigned  its type, + 4 if moving, + 8 if refusing
//   unsigned  generation, number, tick
//   unsigned  the length of the tracks, then the tracks
//   the rest  its news in MessagePack, if it has any

import type { News, PacketHeader, TrackSource } from '../../runtime/replication/packet.ts';
import { ByteReader, ByteWriter } from './bytes.ts';
import { pack, unpack } from './pack.ts';
import { type TrackWriter, tracksIn } from './tracks.ts';

const types = ['changes', 'snapshot', 'preparing', 'closed'] as const;
const out = new ByteWriter();
const noNews: News = {};

export function hasNews(news: News): boolean {
  for (const _ in news) return true;
  return false;
}

export function encodePacket(header: PacketHeader, tracks: TrackWriter, news: News): Uint8Array {
  out.length = 0;
  out.reserve(40);
  out.unsigned(types.indexOf(header.type) + (header.moving ? 4 : 0) + (header.refusing ? 8 : 0));
  out.unsigned(header.generation);
  out.unsigned(header.number);
  out.unsigned(header.tick);
  out.unsigned(tracks.out.length);
  if (tracks.out.length > 0) out.bytes(tracks.out.written);
  if (hasNews(news)) out.bytes(pack(news));
  return Buffer.from(out.written);
}

/** The body is decoded only if it is wanted, since every watcher gets the snapshots that one of them asks for. */
export function decodePacket(bytes: Uint8Array): { header: PacketHeader; body: () => [News, TrackSource] } {
  const input = new ByteReader(bytes);
  const flags = input.unsigned();
  const header: PacketHeader = {
    type: types[flags & 3],
    moving: (flags & 4) !== 0,
    refusing: (flags & 8) !== 0,
    generation: input.unsigned(),
    number: input.unsigned(),
    tick: input.unsigned(),
  };
  return {
    header,
    body() {
      const tracks = tracksIn(input, input.unsigned(), header.tick);
      return [input.remaining > 0 ? (unpack(input.bytes(input.remaining)) as News) : noNews, tracks];
    },
  };
}
