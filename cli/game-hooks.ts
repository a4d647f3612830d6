// Node's module hooks for a game's own files.
import type { InitializeHook, ResolveFnOutput, ResolveHook, ResolveHookContext } from 'node:module';
import { fileURLToPath } from 'node:url';
import type { MessagePort } from 'node:worker_threads';

/** Where each of the game's files is reported. */
let port: MessagePort;

/** Seamline's own code, which is outside node_modules when a game runs from a checkout. */
const ours = new URL('..', import.meta.url).href;

/**
 * Hands a file's `?load=<number>` down to the game's other files, so that all of them are imported afresh. Packages
 * are imported once: a second copy would never be freed, and would have classes and connection pools of its own.
 */
function mark(resolved: ResolveFnOutput, specifier: string, { parentURL }: ResolveHookContext): ResolveFnOutput {
  const load = /[?&]load=(\d+)/.exec(`${specifier} ${parentURL}`)?.[1];
  if (!load || !resolved.url.startsWith('file:')) return resolved;
  const url = new URL(resolved.url);
  if (url.pathname.includes('/node_modules/') || url.href.startsWith(ours)) return resolved;
  const file = fileURLToPath(url);
  port.postMessage(file);
  // Node would keep it in a cache that a reload does not reach.
  if (resolved.format?.startsWith('commonjs') && /\.ts($|\?)/.test(file)) {
    throw new Error(`${file} would load as CommonJS. Put "type": "module" in the game's package.json.`);
  }
  url.searchParams.set('load', load);
  return { ...resolved, url: url.href };
}

export const initialize: InitializeHook<MessagePort> = (given) => {
  port = given;
};

/** For `module.register`, which runs it in a thread of its own. */
export const resolve: ResolveHook = async (specifier, context, next) =>
  mark(await next(specifier, context), specifier, context);

/** For `module.registerHooks`. */
export const resolveNow: ResolveHook = (specifier, context, next) =>
  mark(next(specifier, context) as ResolveFnOutput, specifier, context);
