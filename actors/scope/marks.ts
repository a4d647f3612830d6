import { containerKey } from '../../runtime/base/actor-key.ts';
import { limits } from '../../runtime/base/limits.ts';
import { applyRows, type Row, rowsOf } from '../../runtime/durable/ledger.ts';
import type { StoreMonitor } from '../shared/store-monitor.ts';

/** Stored worlds depend on the number. */
const journalCount = 64;
const writesPerSnapshot = 16;

/** A mark has no name in it, only a hash. */
const hashOf = (scopeKey: string): string => containerKey(scopeKey).slice(1, 13);
const journalOf = (hash: string): string => `discarded-${parseInt(hash.slice(0, 2), 32) % journalCount}`;

/**
 * All that stays of the latest discarded instances: the life that each has reached. It is what makes a teleport ask for
 * `afresh`, and keeps a player who logged out in one life from logging in to the next.
 */
export class Marks {
  /** By journal: the write that is under way, and the marks that wait for it to end. */
  readonly #writing = new Map<string, Promise<unknown>>();
  readonly #batches = new Map<string, { readonly rows: Row[]; readonly written: Promise<number> }>();

  /** `barrier` resolves only if this coordinator still leads. */
  constructor(
    private readonly journals: Pick<StoreMonitor, 'open'>,
    private readonly barrier: () => Promise<void>,
  ) {}

  async lifeOf(scopeKey: string): Promise<number | undefined> {
    const hash = hashOf(scopeKey);
    const image = await this.journals.open(journalOf(hash)).read();
    return image.get('lives')?.get(hash) as number | undefined;
  }

  put(scopeKey: string, life: number): Promise<unknown> {
    const hash = hashOf(scopeKey);
    const name = journalOf(hash);
    let batch = this.#batches.get(name);
    if (!batch) {
      const rows: Row[] = [];
      const written = Promise.resolve(this.#writing.get(name)).then(() => this.#write(name, rows));
      this.#batches.set(name, (batch = { rows, written }));
      this.#writing.set(
        name,
        written.catch(() => {}),
      );
    }
    // Deleted first, so that it becomes the newest.
    batch.rows.push(['lives', hash], ['lives', hash, life]);
    return batch.written;
  }

  async #write(name: string, rows: Row[]): Promise<number> {
    this.#batches.delete(name);
    const journal = this.journals.open(name);
    await journal.claim();
    const image = await journal.replay();
    await this.barrier();
    const writes = ((image.get('meta')?.get('writes') as number | undefined) ?? 0) + 1;
    const changes: Row[] = [...rows, ['meta', 'writes', writes]];
    if (writes % writesPerSnapshot > 0) return journal.write('commit', { rows: changes });
    applyRows(image, changes);
    const lives = image.get('lives')!;
    for (const oldest of lives.keys()) if (lives.size > limits.discardsRemembered / journalCount) lives.delete(oldest);
    return journal.write('snapshot', { rows: rowsOf(image) });
  }
}
