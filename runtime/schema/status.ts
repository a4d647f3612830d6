import type { ContainerInfo } from './location.ts';

export type ScopeState = 'Activating' | 'Active' | 'Retiring' | 'Retired';

export interface HostStatus {
  readonly name: string;
  readonly roles: readonly Role[];
  readonly state: HostState;
  /** A hash of its world's contract and layout. */
  readonly release: string;
  readonly containers: number;
  readonly clients: number;
}

export interface ContainerStatus extends ContainerInfo {
  /** Its id in its template, if it is part of an instance. */
  readonly part: string | null;
  readonly host: string | null;
  readonly state: 'Starting' | 'Running' | 'Moving' | 'Unloaded' | 'Quarantined';
  readonly epoch: number;
  /** Milliseconds of work a second. */
  readonly cost: number;
  /** Why it is quarantined. */
  readonly problem: string | null;
  /** While it is split. Its own `host` and `cost` are then those of what they leave to it. */
  readonly pieces: readonly PieceStatus[];
}

/** A piece is Opening while it loads, and Merging while it hands its entities back. */
export type PiecePhase = 'Opening' | 'Open' | 'Merging';

/** Its `id` is its container's, then `#` and its path, as in `town#03`. */
export interface PieceStatus extends Omit<ContainerStatus, 'pieces'> {
  readonly phase: PiecePhase;
}

export interface ScopeStatus {
  readonly scopeKey: string;
  readonly state: ScopeState;
  readonly discarded: boolean;
  readonly containers: readonly ContainerStatus[];
}

export interface PatchStatus {
  readonly release: string;
  /** What differs from the release in charge, such as "the kind chest". */
  readonly changes: readonly string[];
  readonly state: 'Trying' | 'Waiting' | 'Switching' | 'Refused';
  /** Its progress, what it waits for, or why it was refused. */
  readonly detail: string;
}

export interface HostLoad {
  /** The share of a core that it takes to run every tick. It is above 1 for a host that cannot. */
  readonly load: number;
  /** 1, or the share of its ticks that it runs while it is overloaded. */
  readonly speed: number;
  /** Logins that wait for room. */
  readonly queued: number;
  /** The NATS cluster that it is connected to. */
  readonly cluster: string | null;
}

export interface MeshStatus {
  /** The release in charge. */
  readonly release: string;
  /** Another whose hosts have joined, or that was refused in the last 10 minutes. */
  readonly patch: PatchStatus | null;
  /** The name of the host that leads. */
  readonly coordinator: string;
  readonly hosts: readonly (HostStatus & HostLoad & { readonly leading: boolean })[];
  readonly containers: readonly ContainerStatus[];
  /** Hosts are overloaded and none has room to spare, so new logins wait. */
  readonly isFull: boolean;
  /** How many hosts the load wants, for an autoscaler. */
  readonly wantedHosts: number;
  /** The NATS cluster that holds the journals. */
  readonly journalCluster: string | null;
  /** New containers that wait for their turn to be populated. */
  readonly unpopulated: number;
  readonly instances: readonly Pick<ScopeStatus, 'scopeKey' | 'state'>[];
}

export type Role = 'worker' | 'gateway';

/** A host is Withdrawn while it has lost the store and others have not, and on Standby while its release waits to take over. */
export type HostState = 'Joining' | 'Standby' | 'Serving' | 'Withdrawn' | 'Draining' | 'Stopped';
