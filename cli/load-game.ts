import { existsSync, statSync } from 'node:fs';
import module, { type ResolveHook } from 'node:module';
import { dirname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { MessageChannel, type MessagePort, receiveMessageOnPort } from 'node:worker_threads';
import { gameModelOf } from '../api/game-model.ts';
import type { Contract, Game } from '../api/index.ts';
import { initialize, resolveNow } from './game-hooks.ts';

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

let hooks: Promise<MessagePort> | undefined;
let loads = 0;

/** Gives the port on which the paths of the game's own files come. */
async function installHooks(): Promise<MessagePort> {
  const { port1, port2 } = new MessageChannel();
  (await import('tsx/esm/api')).register();
  // Node 20 has only `register`, and Node 26 warns against it.
  const { registerHooks } = module as { registerHooks?: (hooks: { resolve: ResolveHook }) => unknown };
  if (registerHooks) {
    await initialize(port2);
    registerHooks({ resolve: resolveNow });
  } else {
    module.register('./game-hooks.js', { parentURL: import.meta.url, data: port2, transferList: [port2] });
  }
  return port1;
}

/** Imports a module of the user's, in TypeScript or JavaScript. With `onFile`, afresh, telling of each of its own files. */
export async function importUserModule(
  file: string,
  onFile?: (file: string) => void,
): Promise<Record<string, unknown>> {
  const url = pathToFileURL(file).href;
  // The loader runs in a thread of its own, whose memory a game in JavaScript can do without.
  if (!onFile && /\.m?js$/.test(file)) return import(url);
  const port = await (hooks ??= installHooks());
  port.removeAllListeners('message');
  port.on('message', (imported: string) => onFile?.(imported)).unref();
  try {
    return await import(`${url}?load=${onFile ? ++loads : loads}`);
  } finally {
    // An import can end before the port has had its turn.
    for (let late; (late = receiveMessageOnPort(port)); ) onFile?.(late.message as string);
  }
}

export async function loadGame({ entry }: GameFolder, onFile?: (file: string) => void): Promise<Game<Contract>> {
  const exported = await importUserModule(entry, onFile);
  const game = exported.game ?? exported.default;
  gameModelOf(game, `The default export of ${entry}, or its export named game,`);
  return game as Game<Contract>;
}
