// What passes between the coordinator and one host, reliably and in order, while the one leads and the other is up.

import type { ActorKey } from '../base/actor-key.ts';
import type { PipePacket } from '../messaging/pipe.ts';
import type { Topic } from '../topology/interests.ts';
import type { ViewUpdate } from '../topology/rows.ts';
import type { Roster } from './failure-detector.ts';

/** The most rows, leases, topics or statuses in one message. */
export const pageItems = 512;

/** `epoch` is that of the lease that the container is running under, or 0. */
export type Status = readonly [key: ActorKey, epoch: number, isIdle?: boolean, hasAlwaysRelevant?: boolean];

/** From a host. */
export interface Report {
  /** In its first: the version of the shared sheet that it has, or -1. */
  readonly version?: number;
  readonly follow: readonly Topic[];
  readonly unfollow: readonly Topic[];
  readonly statuses: readonly Status[];
}

/** From the coordinator. */
export interface Update extends ViewUpdate {
  /** The host now has this version of the shared sheet. */
  readonly version?: number;
  readonly roster?: Roster;
}

export interface FeedPacket<T> {
  /** The coordinator's. */
  readonly generation: number;
  /** Counts the times that the host has begun afresh. */
  readonly session: number;
  /** Left out by a coordinator that has no session with the host, which then begins afresh. */
  readonly packet?: PipePacket<T>;
}
