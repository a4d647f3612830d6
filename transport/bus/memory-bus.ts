import type { Clock } from '../clock/clock.ts';
import type { Bus, Receive } from './bus.ts';
import { Courier } from './courier.ts';
import { checkMessageSize, checkSubject } from './subject.ts';

/**
 * The broker of an embedded mesh. A message goes, uncopied, to those who subscribed before it was published and
 * still do, in the order that they subscribed. All messages share one queue, so a run can be repeated exactly.
 */
export class MemoryBroker {
  readonly #courier: Courier;
  readonly #receivers = new Map<string, Set<Receive>>();

  constructor(clock: Clock) {
    this.#courier = new Courier(clock);
  }

  connect(): Bus {
    const stops = new Set<() => void>();
    let closed = false;
    return {
      publish: (subject, bytes) => {
        if (closed) return;
        checkMessageSize(subject, bytes);
        const receivers = this.#receivers.get(subject);
        if (receivers === undefined) checkSubject(subject);
        else for (const receive of receivers) this.#courier.carry(receive, bytes);
      },
      subscribe: (subject, receive) => {
        checkSubject(subject);
        if (closed) return () => {};
        const receivers = this.#receivers.get(subject) ?? new Set();
        const receiveIfWanted: Receive = (bytes) => {
          if (stops.has(stop)) receive(bytes);
        };
        const stop = (): void => {
          receivers.delete(receiveIfWanted);
          if (stops.delete(stop) && receivers.size === 0) this.#receivers.delete(subject);
        };
        stops.add(stop);
        this.#receivers.set(subject, receivers.add(receiveIfWanted));
        return stop;
      },
      close: async () => {
        closed = true;
        for (const stop of stops) stop();
      },
    };
  }
}
