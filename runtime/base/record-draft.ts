import type { EditedRecord, KeyChange } from './edited-record.ts';
import { applyPatch, diff } from './patch.ts';
import { type Fields, ownField } from './value.ts';

type Entries = Record<string | symbol, unknown>;

/** The draft of a large record. It copies an entry only when the game's function comes to it. */
export class RecordDraft implements ProxyHandler<Entries> {
  /** Those that have been copied or added. New keys stand in the order in which they were added. */
  readonly entries: Entries = Object.create(null);
  readonly proxy = new Proxy(this.entries, this);
  readonly #fetched = new Set<string>();
  readonly #deleted = new Set<string>();
  #isWhole = false;

  constructor(
    private readonly record: EditedRecord,
    private readonly copy: (value: unknown) => unknown,
  ) {
    // Node's console looks behind a proxy, and then calls this.
    Object.defineProperty(this.entries, Symbol.for('nodejs.util.inspect.custom'), { value: () => ({ ...this.proxy }) });
  }

  /** What turns the record into this draft. `sealed` is `entries`, sealed. */
  changesTo(sealed: Fields): KeyChange[] {
    const isGone = (key: string): boolean => this.#deleted.has(key) || ownField(sealed, key) === undefined;
    const changes = [...this.#fetched]
      .filter((key) => isGone(key) && this.record.get(key) !== undefined)
      .map((key): KeyChange => [key, undefined]);
    for (const [key, value] of Object.entries(sealed)) {
      const before = this.#deleted.has(key) ? undefined : this.record.get(key);
      const patch = diff(before, value);
      if (patch) changes.push([key, applyPatch(before, patch)]);
    }
    return changes;
  }

  get(entries: Entries, key: string | symbol): unknown {
    return entries[this.#fetch(key)];
  }

  has(entries: Entries, key: string | symbol): boolean {
    return this.#fetch(key) in entries;
  }

  set(entries: Entries, key: string | symbol, value: unknown): boolean {
    return Reflect.set(entries, this.#fetch(key), value);
  }

  defineProperty(entries: Entries, key: string | symbol, descriptor: PropertyDescriptor): boolean {
    return Reflect.defineProperty(entries, this.#fetch(key), descriptor);
  }

  getOwnPropertyDescriptor(entries: Entries, key: string | symbol): PropertyDescriptor | undefined {
    return Reflect.getOwnPropertyDescriptor(entries, this.#fetch(key));
  }

  deleteProperty(entries: Entries, key: string | symbol): boolean {
    if (typeof key === 'string') this.#deleted.add(key);
    return Reflect.deleteProperty(entries, this.#fetch(key));
  }

  ownKeys(entries: Entries): (string | symbol)[] {
    this.#fetchAll();
    return Reflect.ownKeys(entries);
  }

  preventExtensions(entries: Entries): boolean {
    this.#fetchAll();
    return Reflect.preventExtensions(entries);
  }

  #fetch<Key extends string | symbol>(key: Key): Key {
    if (typeof key !== 'string' || this.#fetched.has(key)) return key;
    this.#fetched.add(key);
    const value = this.record.get(key);
    if (value !== undefined) this.entries[key] = this.copy(value);
    return key;
  }

  /** Also puts the keys in the order that a plain copy would have by now. */
  #fetchAll(): void {
    if (this.#isWhole) return;
    this.#isWhole = true;
    const { entries } = this;
    const touched = Object.keys(entries);
    const kept = new Set(Object.keys(this.record.value).filter((key) => !this.#deleted.has(key)));
    for (const key of [...kept, ...touched.filter((each) => !kept.has(each))]) {
      const value = entries[this.#fetch(key)];
      delete entries[key];
      entries[key] = value;
    }
  }
}
