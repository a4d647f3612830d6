import { type Outcome, valueOf } from '../runtime/base/error.ts';
import type { Contract } from '../runtime/schema/contract.ts';
import { devMarker, devPath, type MeshView } from '../transport/wire/dev-protocol.ts';
import type { Client } from './types.ts';

export interface DevTools {
  /** Which host runs what, around the player. */
  readonly mesh: () => Promise<MeshView>;
  /** Ends a host as a crash would. It starts again a few seconds later. */
  readonly killHost: (name: string) => Promise<void>;
  /** Starts bots around the player, and splits the container under them. Some may still be coming when it resolves. */
  readonly callCrowd: (options?: { readonly bots?: number; readonly radius?: number }) => Promise<void>;
  /** Erases the bots, and merges the container. */
  readonly dismissCrowd: () => Promise<void>;
}

async function post<T>(
  action: keyof DevTools,
  query: Readonly<Record<string, string | number | undefined>> = {},
): Promise<T> {
  const given = Object.entries(query).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]]));
  const response = await fetch(`${devPath}${action}?${new URLSearchParams(given).toString()}`, { method: 'POST' });
  return valueOf((await response.json()) as Outcome) as T;
}

/** Null unless `seamline dev` served this page. No other host has these actions. */
export function devTools<W extends Contract>(client: Client<W>): DevTools | null {
  if (!globalThis.document?.querySelector(`meta[name=${devMarker}]`)) return null;
  return {
    mesh: () => post('mesh', { pawn: client.me.id, scopeKey: client.me.scopeKey }),
    killHost: (name) => post('killHost', { name }),
    callCrowd: (options) => post('callCrowd', { ...options, pawn: client.me.id }),
    dismissCrowd: () => post('dismissCrowd'),
  };
}
