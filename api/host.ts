import { hostname } from 'node:os';
import type { Contract } from '../runtime/world/contract.ts';
import type { Game } from '../runtime/world/define-world.ts';
import type { Asking } from '../runtime/world/protocol.ts';
import { gameModelOf } from './game-model.ts';
import { openHostProcess } from './host/host-process.ts';
import type { HostOptions } from './host/options.ts';

export type { Meter } from '../actors/host/meter.ts';
export type { Problem } from '../runtime/error.ts';
export type { NatsOptions } from '../transport/nats/connect.ts';
export type { HostOptions };

export interface Host<W extends Contract> extends Asking<W> {
  readonly name: string;
  /** Of the players' port. Null with no gateway role, or on your own server. */
  readonly url: string | null;
  /** Resolves when the host has stopped, whether by `stop` or by a `sys.drain` from elsewhere. */
  readonly stopped: Promise<void>;
  /** Hands its players and containers to other hosts, or commits them if there are none, and then stops. */
  stop(): Promise<void>;
}

/** Runs a host in this program. It resolves once the host has joined the mesh and is serving. */
export async function startHost<W extends Contract>(game: Game<W>, options: HostOptions = {}): Promise<Host<W>> {
  const model = gameModelOf(game, "startHost's first argument");
  const running = await openHostProcess(options);
  const { name = `${hostname()}-${process.pid}` } = options;
  try {
    const node = await running.hosts.add(model, name);
    return {
      name,
      url: running.url,
      ask: running.hosts.ask.bind(running.hosts) as Asking<W>['ask'],
      stopped: node.stopped.then(() => running.close()),
      stop: () => running.close(),
    };
  } catch (error) {
    await running.close();
    throw error;
  }
}
