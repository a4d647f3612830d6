import { existsSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { gameModelOf } from '../api/game-model.ts';
import type { Contract, Game } from '../api/index.ts';

const entryNames = ['server.ts', 'server.js', 'server.mjs'];

export interface GameFolder {
  readonly folder: string;
  readonly entry: string;
}

/** `path` is a game's folder, or the file that exports the game. */
export function findGame(path: string): GameFolder {
  const given = resolve(path);
  if (!existsSync(given))
    throw new Error(`There is no ${given}. Give a game's folder, or make one with: seamline init <folder>`);
  if (!statSync(given).isDirectory()) return { folder: dirname(given), entry: given };
  const entry = entryNames.map((name) => join(given, name)).find((file) => existsSync(file));
  if (entry) return { folder: given, entry };
  throw new Error(
    `${given} has no server.ts. Give the file that exports the game, or make a game with: seamline init <folder>`,
  );
}

/** Imports a module of the user's, in TypeScript or JavaScript. With `onFile`, afresh, telling of each of its own files. */
export async function importUserModule(
  file: string,
  onFile?: (file: string) => void,
): Promise<Record<string, unknown>> {
  const url = pathToFileURL(file).href;
  // The loader runs in a thread of its own, whose memory a game in JavaScript can do without.
  if (!onFile && /\.m?js$/.test(file)) return import(url);
  const { register, tsImport } = await import('tsx/esm/api');
  if (!onFile) {
    register();
    return import(url);
  }
  const onImport = (imported: string): void => {
    if (imported.startsWith('file:') && !imported.includes('/node_modules/')) onFile(fileURLToPath(imported));
  };
  return tsImport(url, { parentURL: import.meta.url, onImport });
}

export async function loadGame({ entry }: GameFolder, onFile?: (file: string) => void): Promise<Game<Contract>> {
  const exported = await importUserModule(entry, onFile);
  const game = exported.game ?? exported.default;
  gameModelOf(game, `The default export of ${entry}, or its export named game,`);
  return game as Game<Contract>;
}
