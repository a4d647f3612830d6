import { inspectMesh } from '../../actors/admin/inspect-mesh.ts';
import type { AdminAsking, InspectionEvent, MeshEventType } from '../../actors/admin/protocol.ts';
import { subscribe } from '../../actors/admin/subscribe.ts';
import { quote, SeamlineError } from '../../runtime/base/error.ts';
import { checkFields } from '../../runtime/base/value.ts';
import type { Contract } from '../../runtime/schema/contract.ts';
import type { MeshEvent } from '../../runtime/schema/mesh-event.ts';
import type { Asking } from '../../runtime/schema/protocol.ts';
import { type Query, queryThrough } from '../../runtime/schema/search.ts';
import type { Line } from '../../transport/admin/line.ts';
import { systemClock } from '../../transport/clock/system-clock.ts';

export interface Scripting<W extends Contract> {
  /** Sends a message to any actor. The answer comes once what the message did is committed. */
  readonly ask: AdminAsking['ask'] & Asking<W>['ask'];
  readonly query: Query;
  /** Hears one type of event from every host. Resolves once they are sending, with the function that stops it. */
  subscribe<T extends MeshEventType>(
    type: T,
    listener: (event: Extract<MeshEvent, { type: T }>) => void,
  ): Promise<() => void>;
  /**
   * Gives every live actor's definition and state, and then what they do, in the protocol of `@statelyai/inspect`.
   * `address` keeps to the actors whose addresses start with it.
   */
  inspect(listener: (event: InspectionEvent) => void, filter?: { readonly address?: string }): Promise<() => void>;
}

export function scriptingOn<W extends Contract>(line: Line): { scripting: Scripting<W>; unsubscribeAll: () => void } {
  const stops = new Set<() => void>();
  let isOver = false;
  const keep = async (listener: unknown, start: () => Promise<() => void>): Promise<() => void> => {
    if (typeof listener !== 'function')
      throw new SeamlineError('BadValue', `The listener must be a function, but it is ${quote(listener)}.`);
    const stop = await start();
    if (isOver) stop();
    else stops.add(stop);
    return () => {
      if (stops.delete(stop)) stop();
    };
  };
  return {
    scripting: {
      ask: line.ask as Scripting<W>['ask'],
      query: queryThrough((request) => line.ask('mesh', 'sys.query', request, { timeoutSeconds: 30 })),
      subscribe: (type, hear) => keep(hear, () => subscribe(line, systemClock, { type, hear })),
      inspect: (listener, filter = {}) =>
        keep(listener, () =>
          inspectMesh(line, systemClock, checkFields(filter, 'The filter', ['address']).address, listener),
        ),
    },
    unsubscribeAll() {
      isOver = true;
      for (const stop of stops) stop();
      stops.clear();
    },
  };
}
