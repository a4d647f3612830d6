import type { MeshEvent } from '../../runtime/schema/mesh-event.ts';

/** What a host measures of itself. Each method is optional, and costs nothing when left out. */
export interface Meter {
  /** Once a tick, when its frames have been sent. `ms` is the time that has passed since the tick began. */
  tick?(tick: number, ms: number): void;
  commit?(ms: number, bytes: number): void;
  frame?(bytes: number, entities: number): void;
  /** A message that the host put on the bus. */
  published?(bytes: number): void;
  /** A connection that the gateway ended or turned away. */
  closed?(reason: string): void;
  event?(event: MeshEvent): void;
}
