import type { News, Packet, PacketHeader, TrackSource } from './packet.ts';
import { copyTrack, type Track } from './track.ts';

/** A packet for the host that runs its container, which has no need of bytes. */
export class LocalPacket implements Packet, TrackSource {
  header!: PacketHeader;
  #news: News | undefined;
  /** Each slot, then its track. */
  readonly #tracks: (number | Track)[] = [];
  #at = 0;

  get tracks(): TrackSource {
    return this;
  }

  add(slot: number, track: Track): void {
    this.#tracks.push(slot, copyTrack(track));
  }

  finish(header: PacketHeader, news: News | undefined): this {
    this.header = header;
    this.#news = news;
    return this;
  }

  readNews(): News | undefined {
    return this.#news;
  }

  next(): number {
    return this.#at < this.#tracks.length ? (this.#tracks[this.#at++] as number) : -1;
  }

  read(): Track {
    return this.#tracks[this.#at++] as Track;
  }
}
