import type { News, Packet, PacketHeader, TrackSource } from './packet.ts';
import { copyTrack, type Track } from './track.ts';

/** A packet for the host that runs its container, which has no need of bytes. */
export class LocalPacket implements Packet, TrackSource {
  header!: PacketHeader;
  #news: News | undefined;
  /** Each slot, then its track. */
  readonly #tracks: (number | Track)[];
  #length = 0;
  #at = 0;
  #isRead = false;

  /**
   * It writes over the tracks of the `last` packet, if that has been read. New ones would live through a whole tick of
   * the host, and so reach the collector's old generation.
   */
  constructor(last?: LocalPacket) {
    this.#tracks = last && last.#isRead ? last.#tracks : [];
  }

  get tracks(): TrackSource {
    return this;
  }

  add(slot: number, track: Track): void {
    const tracks = this.#tracks;
    tracks[this.#length++] = slot;
    tracks[this.#length] = copyTrack(track, tracks[this.#length] as Track | undefined);
    this.#length++;
  }

  finish(header: PacketHeader, news: News | undefined): this {
    this.header = header;
    this.#news = news;
    this.#tracks.length = this.#length;
    return this;
  }

  readNews(): News | undefined {
    return this.#news;
  }

  next(): number {
    this.#isRead = this.#at === this.#length;
    return this.#isRead ? -1 : (this.#tracks[this.#at++] as number);
  }

  read(): Track {
    return this.#tracks[this.#at++] as Track;
  }
}
