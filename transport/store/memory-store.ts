import { type Moment, momentOf, type MomentSource } from './moment.ts';
import { checkEntry, checkJournalName, type Entry, maxPageNames, type NamePage, type Store } from './store.ts';

/** Journals that last as long as this object. Hosts may share one: closing it forgets nothing. */
export class MemoryStore implements Store, MomentSource {
  readonly #journals = new Map<string, Entry[]>();
  /** One counter for all journals leaves the gaps that JetStream leaves, so tests meet them too. */
  #lastSequence = 0;

  async append(journal: string, after: number, bytes: Uint8Array): Promise<number | undefined> {
    checkEntry(journal, bytes);
    const entries = this.#entries(journal);
    if ((entries.at(-1)?.sequence ?? 0) !== after) return undefined;
    const sequence = ++this.#lastSequence;
    // Copied, because an encoder's output is a view that would pin, or be overwritten in, a far larger buffer.
    entries.push({ sequence, bytes: new Uint8Array(bytes) });
    this.#journals.set(journal, entries);
    return sequence;
  }

  async last(journal: string): Promise<Entry | undefined> {
    return this.#entries(journal).at(-1);
  }

  async read(journal: string, after: number, limit: number): Promise<Entry[]> {
    const entries = this.#entries(journal);
    const start = entries.findLastIndex((entry) => entry.sequence <= after) + 1;
    return entries.slice(start, start + limit);
  }

  async trim(journal: string, sequence: number): Promise<void> {
    const entries = this.#entries(journal);
    entries.splice(0, entries.findLastIndex((entry) => entry.sequence < sequence) + 1);
  }

  async remove(journal: string, last: number): Promise<boolean> {
    const end = this.#entries(journal).at(-1)?.sequence;
    if (end === last) this.#journals.delete(journal);
    return end === last || end === undefined;
  }

  async list(cursor = ''): Promise<NamePage> {
    const rest = [...this.#journals.keys()].filter((name) => name > cursor).sort();
    return {
      names: rest.slice(0, maxPageNames),
      next: rest.length > maxPageNames ? rest[maxPageNames - 1] : undefined,
    };
  }

  async moment(): Promise<Moment> {
    return momentOf(
      [...this.#journals].flatMap(([journal, entries]) => entries.map((entry) => ({ journal, ...entry }))),
    );
  }

  async close(): Promise<void> {}

  #entries(journal: string): Entry[] {
    checkJournalName(journal);
    return this.#journals.get(journal) ?? [];
  }
}
