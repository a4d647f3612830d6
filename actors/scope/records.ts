import { type ActorKey, containerKey } from '../../runtime/base/actor-key.ts';
import { diff } from '../../runtime/base/patch.ts';
import type { Row } from '../../runtime/durable/ledger.ts';
import type { PlaceRow, ScopeRow } from '../../runtime/topology/rows.ts';
import { Fenced, type Journal } from '../../transport/store/journal.ts';
import type { HostContext } from '../shared/host-context.ts';
import { Marks } from './marks.ts';

export type RecordsContext = Pick<HostContext, 'journals' | 'store'>;

const recordOf = (scopeKey: string): string => `i${containerKey(scopeKey).slice(1)}`;
/** A container's key is a hash, so mail for it can find its instance only through this. */
const pointerOf = (key: ActorKey): string => `p${key.slice(1)}`;

export const isRecordName = (name: string): boolean => /^[ip][0-9a-v]{16}$/.test(name);

const placesIn = (rows: readonly Row[]): ActorKey[] =>
  rows.filter(([table]) => table === 'places').map(([, key]) => key as ActorKey);

/** An instance that is discarded, and of which nothing else is left. */
export const forgottenRow = (scopeKey: string, life: number): ScopeRow => ({
  template: scopeKey.split('/')[0],
  life,
  discarded: true,
  stage: 'forgotten',
});

/** Instances as the store has them while the coordinator's tables do not: a journal for each, and one for each of its places. */
export class Records {
  readonly #marks: Marks;

  /** `barrier` resolves only if this coordinator still leads. Each change is readied before it, and made after it. */
  constructor(
    private readonly context: RecordsContext,
    private readonly barrier: () => Promise<void>,
  ) {
    this.#marks = new Marks(context.journals, barrier);
  }

  /** The instance that has this listed container, or the row of one that was removed from outside any. */
  find(key: ActorKey): Promise<string | PlaceRow | undefined> {
    return this.#read(pointerOf(key));
  }

  async saveRemoved(rows: readonly PlaceRow[]): Promise<void> {
    const pointers = rows.map(({ id }) => this.context.journals.open(pointerOf(containerKey(id))));
    await Promise.all(pointers.map((pointer) => pointer.claim()));
    await this.barrier();
    await Promise.all(pointers.map((pointer, index) => write(pointer, rows[index])));
  }

  async load(scopeKey: string): Promise<readonly Row[]> {
    const rows = await this.#read<Row[]>(recordOf(scopeKey));
    if (rows) return rows;
    const life = await this.#marks.lifeOf(scopeKey);
    return life === undefined ? [] : [['scopes', scopeKey, forgottenRow(scopeKey, life)]];
  }

  async save(scopeKey: string, rows: readonly Row[]): Promise<void> {
    const before = (await this.#read<Row[]>(recordOf(scopeKey))) ?? [];
    if (!diff(before, rows)) return;
    const known = new Set(placesIn(before));
    const names = placesIn(rows).flatMap((key) => (known.has(key) ? [] : pointerOf(key)));
    const [record, ...pointers] = [recordOf(scopeKey), ...names].map((name) => this.context.journals.open(name));
    await Promise.all([record, ...pointers].map((journal) => journal.claim()));
    await this.barrier();
    await Promise.all(pointers.map((pointer) => write(pointer, scopeKey)));
    await write(record, rows);
  }

  /** Leaves only a mark. */
  async remove(
    scopeKey: string,
    life: number,
    journals: readonly ActorKey[],
    places: readonly ActorKey[],
  ): Promise<void> {
    const { store } = this.context;
    const record = recordOf(scopeKey);
    const pointers = (await store.last(record)) ? places.map(pointerOf) : [];
    const names = [...journals, ...pointers, record];
    const ends = await Promise.all(names.map((name) => store.last(name)));
    await this.#marks.put(scopeKey, life);
    const remove = async (name: string, index: number): Promise<void> => {
      if (ends[index] && !(await store.remove(name, ends[index].sequence))) throw new Fenced();
    };
    await Promise.all(names.slice(0, -1).map(remove));
    await remove(record, names.length - 1);
  }

  async #read<T>(name: string): Promise<T | undefined> {
    return (await this.context.journals.open(name).read()).get('archive')?.get('value') as T | undefined;
  }
}

const write = (journal: Journal, value: unknown): Promise<number> =>
  journal.write('snapshot', { rows: [['archive', 'value', value]] });
