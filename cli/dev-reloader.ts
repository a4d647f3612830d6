import { type Stats, unwatchFile, watchFile } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Contract, Game } from '../api/index.ts';
import { explain } from './explain.ts';
import { type GameFolder, loadGame } from './load-game.ts';

/** Polling sees every way that an editor has of saving, renames included, and a game has few files. */
const pollMs = 150;

/** Loads a game, and loads it again whenever one of its files is saved. */
export class Reloader {
  readonly #found: GameFolder;
  readonly #files = new Set<string>();
  #apply: ((game: Game<Contract>) => Promise<void>) | undefined;
  #reloading: Promise<void> | undefined;
  #isStale = false;

  constructor(found: GameFolder) {
    this.#found = found;
  }

  load(): Promise<Game<Contract>> {
    return loadGame(this.#found, (file) => this.#watch(file));
  }

  /** `apply` is given each later version that loads. */
  follow(apply: (game: Game<Contract>) => Promise<void>): void {
    this.#apply = apply;
    if (this.#isStale) this.#changed();
  }

  async stop(): Promise<void> {
    this.#apply = undefined;
    for (const file of this.#files) unwatchFile(file, this.#polled);
    await this.#reloading;
  }

  #watch(file: string): void {
    if (this.#files.size < this.#files.add(file).size) watchFile(file, { interval: pollMs }, this.#polled);
  }

  /** Node also calls this once for a file that is missing from the start, with both times at 0. */
  readonly #polled = (now: Stats, before: Stats): void => {
    if (now.ctimeMs !== before.ctimeMs) this.#changed();
  };

  #changed(): void {
    this.#isStale = true;
    if (this.#apply) this.#reloading ??= this.#reload();
  }

  /** What was missing comes either as a new file, whose extension the import may leave out, or from `npm install`. */
  #awaitMissing({ code, url }: { readonly code?: string; readonly url?: string }): void {
    if (code !== 'ERR_MODULE_NOT_FOUND') return;
    if (!url) return this.#watch(join(this.#found.folder, 'package.json'));
    const file = fileURLToPath(url);
    for (const name of [file, `${file.replace(/\.js$/, '')}.ts`]) this.#watch(name);
  }

  async #reload(): Promise<void> {
    while (this.#isStale && this.#apply) {
      this.#isStale = false;
      try {
        const game = await this.load();
        await this.#apply?.(game);
        console.log('Reloaded. The world and its players are as they were.');
      } catch (error) {
        if (error instanceof Error) this.#awaitMissing(error as NodeJS.ErrnoException);
        console.error(`The new code was not loaded, and the old code plays on.\n${explain(error)}`);
      }
    }
    this.#reloading = undefined;
  }
}
