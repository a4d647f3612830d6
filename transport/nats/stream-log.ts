import { type Log, removalNotice, removalsName } from '../store/log.ts';
import type { NamedEntry } from '../store/moment.ts';
import { maxPageBytes } from '../store/store.ts';
import type { MessageQuery, StoredMessage } from './jetstream-api.ts';

/** How many stretches of the stream are read at once, and what each may hold. */
const stretchCount = 64;
const stretchEntries = 32;
const stretchBytes = maxPageBytes / stretchCount;

interface Stretch {
  readonly entries: NamedEntry[];
  readonly reached: number;
}

/** Reads the stream in its own order. It asks the leader for each entry, so it leaves nothing on the servers. */
export class StreamLog implements Log {
  /** The sequences in a stretch. Trims leave a stream sparse, so this follows what is found. */
  #width = 8;

  constructor(
    private readonly prefix: string,
    private readonly get: (query: MessageQuery) => Promise<StoredMessage | undefined>,
    /** Rejects if the answers may have come from a leader that has not been checked. */
    private readonly confirm: () => Promise<void>,
  ) {}

  async end(): Promise<number> {
    const last = await this.get({ last_by_subj: '>' });
    await this.confirm();
    return last?.sequence ?? 0;
  }

  async scan(after: number, end: number): Promise<Stretch> {
    const edge = (index: number): number => Math.min(end, after + index * this.#width);
    const edges = Array.from({ length: stretchCount + 1 }, (_, index) => edge(index));
    const stretches = await Promise.all(edges.slice(1).map((to, index) => this.#walk(edges[index], to)));
    await this.confirm();
    const cut = stretches.findIndex(({ reached }, index) => reached < edges[index + 1]);
    const whole = cut < 0 ? stretches : stretches.slice(0, cut + 1);
    const entries = whole.flatMap((stretch) => stretch.entries);
    const { reached } = whole.at(-1)!;
    if (cut >= 0) this.#width = Math.max(1, whole[cut].entries.length >> 1);
    else if (reached < end && entries.length < (stretchCount * stretchEntries) / 4) this.#width *= 2;
    return { entries, reached };
  }

  async #walk(after: number, end: number): Promise<Stretch> {
    const entries: NamedEntry[] = [];
    for (let reached = after, size = 0; reached < end; ) {
      if (entries.length >= stretchEntries || size >= stretchBytes) return { entries, reached };
      const message = await this.get({ next_by_subj: '>', seq: reached + 1 });
      if (!message) throw new Error("JetStream's answer lacks entries that it had before. Try again.");
      const { sequence, subject, bytes, isTombstone } = message;
      if (sequence > end) break;
      const journal = subject.slice(this.prefix.length);
      entries.push(
        isTombstone
          ? { sequence, journal: removalsName, bytes: removalNotice(journal, sequence) }
          : { sequence, journal, bytes },
      );
      size += bytes.length;
      reached = sequence;
    }
    return { entries, reached: end };
  }
}
