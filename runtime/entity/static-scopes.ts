import { attempt } from '../base/error.ts';
import { type StaticBody, StaticIndex, type StaticSource } from './static-index.ts';

/** The replicated static bodies of any number of scopes, on a host or a page. */
export class StaticScopes {
  /** Rises when any has changed. */
  version = 0;
  readonly #indexes = new Map<string, StaticIndex>();
  /** By id. */
  readonly #scopes = new Map<string, string>();

  in(scopeKey: string): StaticSource {
    const version = (): number => this.version;
    return {
      get version() {
        return version();
      },
      within: (box) => this.#indexes.get(scopeKey)?.within(box) ?? [],
      stampOf: (box) => this.#indexes.get(scopeKey)?.stampOf(box) ?? 0,
    };
  }

  get(id: string): StaticBody | undefined {
    return this.#indexes.get(this.#scopes.get(id)!)?.get(id);
  }

  /** `make` may throw, for a state that newer code has accepted. The body is then left out. */
  set(id: string, scopeKey: string, make: () => StaticBody): void {
    const body = attempt(make).value as StaticBody | undefined;
    if (!body || this.#scopes.get(id) !== scopeKey) this.delete(id);
    if (!body) return;
    this.#scopes.set(id, scopeKey);
    this.#edit(scopeKey, (index) => index.set(body));
  }

  delete(id: string): void {
    const scopeKey = this.#scopes.get(id);
    if (scopeKey !== undefined && this.#scopes.delete(id)) this.#edit(scopeKey, (index) => index.delete(id));
  }

  /** All count their versions together, so that a scope's new index never repeats a stamp of its last. */
  #edit(scopeKey: string, edit: (index: StaticIndex) => void): void {
    const index = this.#indexes.get(scopeKey) ?? new StaticIndex();
    index.version = this.version;
    edit(index);
    this.version = index.version;
    if (index.size > 0) this.#indexes.set(scopeKey, index);
    else this.#indexes.delete(scopeKey);
  }
}
