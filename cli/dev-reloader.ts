import { execFile } from 'node:child_process';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import type { Contract, Game } from '../api/index.ts';
import type { Sources } from './dev-sources.ts';
import { explain } from './explain.ts';
import { type GameFolder, loadGame } from './load-game.ts';

/** Polling sees every way that an editor has of saving, renames included, and a game has few files. */
const pollMs = 150;

/** An import does not say where a JavaScript file's syntax is wrong, and `node --check` does. */
async function checkSyntax(file: string): Promise<void> {
  await promisify(execFile)(process.execPath, ['--check', file]).catch(({ stderr }: { stderr: string }) => {
    if (stderr.includes('SyntaxError')) throw new Error(stderr.split(/\n\s+at /)[0]);
  });
}

/** Nothing for a file that is missing or cannot be reached. Loading it will say why. */
function changedAt(file: string): number | undefined {
  try {
    return statSync(file).ctimeMs;
  } catch {
    return undefined;
  }
}

export interface Version {
  readonly game: Game<Contract>;
  readonly sources: Sources;
}

/** Loads a game, and loads it again whenever one of its files is saved. */
export class Reloader {
  /** With when each last changed. `watchFile` takes its first look later, and misses a save before that. */
  readonly #files = new Map<string, number | undefined>();
  #following: Promise<void> | undefined;
  #isStopped = false;

  constructor(private readonly found: GameFolder) {}

  async load(): Promise<Version> {
    const loaded = new Set<string>();
    try {
      const game = await loadGame(this.found, (file) => {
        loaded.add(file);
        this.#watch(file);
      });
      const sources = new Map([...loaded].map((file) => [file, readFileSync(file, 'utf8')]));
      // A save during the load may have given text that the game was not made from.
      return this.#takeChanges() ? await this.load() : { game, sources };
    } catch (error) {
      if (error instanceof Error) this.#awaitMissing(error as NodeJS.ErrnoException);
      for (const file of loaded) if (/\.m?js$/.test(file)) await checkSyntax(file);
      throw error;
    }
  }

  /** `apply` is given each later version that loads. */
  follow(apply: (version: Version) => Promise<void>): void {
    this.#following = this.#poll(apply);
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    await this.#following;
  }

  #watch(file: string): void {
    if (!this.#files.has(file)) this.#files.set(file, changedAt(file));
  }

  /** What was missing comes either as a new file, whose extension the import may leave out, or from `npm install`. */
  #awaitMissing({ code, url }: { readonly code?: string; readonly url?: string }): void {
    if (code !== 'ERR_MODULE_NOT_FOUND') return;
    if (!url) return this.#watch(join(this.found.folder, 'package.json'));
    const file = fileURLToPath(url);
    for (const name of [file, `${file.replace(/\.js$/, '')}.ts`]) this.#watch(name);
  }

  /** Whether any file has changed since this was last asked. */
  #takeChanges(): boolean {
    const before = [...this.#files];
    for (const [file] of before) this.#files.set(file, changedAt(file));
    return before.some(([file, at]) => this.#files.get(file) !== at);
  }

  async #poll(apply: (version: Version) => Promise<void>): Promise<void> {
    for (; !this.#isStopped; await delay(pollMs)) {
      if (!this.#takeChanges()) continue;
      try {
        const version = await this.load();
        if (this.#isStopped) return;
        await apply(version);
        console.log('Reloaded.');
      } catch (error) {
        console.error(`The new code was not loaded, and the old code plays on.\n${explain(error)}`);
      }
    }
  }
}
