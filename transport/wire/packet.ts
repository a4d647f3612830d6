// One packet of a container's stream:
//   unsigned  its type, + 4 if moving, + 8 if refusing
//   unsigned  generation, number, tick
//   unsigned  the length of the tracks, then the tracks
//   the rest  its news in MessagePack, if it has any

import type { News, Packet, PacketHeader, TrackSource } from '../../runtime/replication/packet.ts';
import { ByteReader, ByteWriter } from './bytes.ts';
import { packBriefly, unpack } from './pack.ts';
import { checkSlot } from './shape.ts';
import { TrackReader, type TrackWriter } from './tracks.ts';

const types = ['changes', 'snapshot', 'preparing', 'closed'] as const;
const out = new ByteWriter();

export function encodePacket(header: PacketHeader, tracks: TrackWriter, news: News | undefined): Uint8Array {
  out.length = 0;
  out.unsigned(types.indexOf(header.type) + (header.moving ? 4 : 0) + (header.refusing ? 8 : 0));
  out.unsigned(header.generation);
  out.unsigned(header.number);
  out.unsigned(header.tick);
  return assemble(out, tracks.out, news);
}

/** A packet: its head, the length of its tracks, those, and then the rest in MessagePack if it has any. */
export function assemble(head: ByteWriter, tracks: ByteWriter, rest: unknown): Uint8Array {
  head.unsigned(tracks.length);
  const packed = rest === undefined ? undefined : packBriefly(rest);
  const bytes = Buffer.allocUnsafe(head.length + tracks.length + (packed ? packed.length : 0));
  const end = tracks.copyTo(bytes, head.copyTo(bytes, 0));
  if (packed) bytes.set(packed, end);
  return bytes;
}

/** Its news is decoded only if it is wanted, since every watcher gets the snapshots that one of them asks for. */
export class EncodedPacket implements Packet {
  readonly header: PacketHeader;
  readonly tracks: TrackSource;
  readonly #input: ByteReader;

  constructor(bytes: Uint8Array) {
    const input = new ByteReader(bytes);
    const flags = input.unsigned();
    this.header = {
      type: types[flags & 3],
      generation: input.unsigned(),
      number: input.unsigned(),
      tick: input.unsigned(),
      moving: (flags & 4) !== 0,
      refusing: (flags & 8) !== 0,
    };
    this.tracks = new TrackReader(input, this.header.tick);
    this.#input = input;
  }

  readNews(): News | undefined {
    const input = this.#input;
    if (input.remaining === 0) return undefined;
    const news = unpack(input.bytes(input.remaining)) as News;
    for (const [slot] of news.entered ?? []) checkSlot(slot);
    for (const [slot] of news.left ?? []) checkSlot(slot);
    return news;
  }
}
