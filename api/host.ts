import { hostname } from 'node:os';
import type { Contract } from '../runtime/schema/contract.ts';
import type { Game } from '../runtime/schema/define-world.ts';
import { type Scripting, scriptingOn } from './admin/scripting.ts';
import type { AdminAccess } from './admin/server.ts';
import { gameModelOf } from './game-model.ts';
import { openHostProcess } from './host-process.ts';
import type { AdminOptions, HostOptions } from './host/options.ts';

export type {
  About,
  ActorEvent,
  ActorList,
  Found,
  HandlerCost,
  InspectionEvent,
  MapContainer,
  MapEntity,
  MapPortal,
  MeshEventType,
  Match,
  ProblemGroup,
  Problems,
  ScopeMap,
} from '../actors/admin/protocol.ts';
export type { Meter } from '../actors/shared/meter.ts';
export type { Problem } from '../runtime/base/error.ts';
export type { NatsOptions } from '../transport/nats/connect.ts';
export { connectMesh, type Mesh, type MeshOptions } from './admin/connect-mesh.ts';
export { exportWorld, importWorld, type StoreOptions, type TransferOptions } from './storage.ts';
export type { AdminAccess, AdminOptions, HostOptions, Scripting };

export interface Host<W extends Contract> extends Scripting<W> {
  readonly name: string;
  /** Of the players' port. Null with no gateway role, or on your own server. */
  readonly url: string | null;
  /** Null unless the `admin` option was given. */
  readonly admin: AdminAccess | null;
  /** Resolves when the host has stopped, whether by `stop` or by a `sys.drain` from elsewhere. */
  readonly stopped: Promise<void>;
  /** Hands its players and containers to other hosts, or commits them if there are none, and then stops. */
  stop(): Promise<void>;
}

/** Runs a host in this program. It resolves once the host has joined the mesh and is serving, or waits on standby with a patch that fits. */
export async function startHost<W extends Contract>(game: Game<W>, options: HostOptions = {}): Promise<Host<W>> {
  const model = gameModelOf(game, "startHost's first argument");
  const running = await openHostProcess(options, { killable: false, lineTo: (hosts) => hosts });
  const { name = `${hostname()}-${process.pid}` } = options;
  try {
    const { ended } = await running.hosts.add(model, name);
    const { scripting, unsubscribeAll } = scriptingOn<W>(running.line);
    const stopped = ended.then(unsubscribeAll).then(() => running.close());
    const stop = (): Promise<void> => running.close().then(() => stopped);
    return { ...scripting, name, url: running.url, admin: running.admin, stopped, stop };
  } catch (error) {
    await running.close();
    throw error;
  }
}
