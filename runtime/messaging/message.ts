import type { ActorKey } from '../base/actor-key.ts';
import type { Named } from '../schema/payload.ts';

export interface Message extends Named {
  readonly type: 'message';
  readonly to: string;
  /** The version of the kind that the payload is for. It is 1 if left out. */
  readonly version?: number;
  /** How often the chain of messages that led to it has doubled. */
  readonly doublings?: number;
  /** The entity that it returns to if it cannot be delivered. */
  readonly from?: string;
  /** The highest entity epoch that it has been forwarded by, which keeps it from going round in circles. */
  readonly hop?: number;
  /** The epoch by which the entity's home last forwarded it. */
  readonly tried?: number;
}

/** To an entity's home. With no `at`, the entity has despawned. */
export interface LocationUpdate {
  readonly type: 'whereabouts';
  readonly id: string;
  readonly epoch: number;
  readonly at?: ActorKey;
}

/** Nobody waits for a location update, so it rides on the regular commits. */
export const isHurried = ({ type }: { readonly type: string }): boolean => type !== 'whereabouts';
