export { SeamlineError } from '../runtime/base/error.ts';
export type { NearbyPortal, PortalWindow } from '../runtime/interest/windows.ts';
export type { ContentRequest } from '../transport/wire/play-protocol.ts';
export type { MeshRegion, MeshView } from '../transport/wire/dev-protocol.ts';
export { type DevTools, devTools } from './dev-tools.ts';
export type { Off } from './listeners.ts';
export type {
  AnyReplica,
  Client,
  ClientStatus,
  ConnectOptions,
  DrawnCell,
  KeyedReplica,
  OwnReplica,
  Replica,
} from './types.ts';
export type { Closure } from './client-connection.ts';
