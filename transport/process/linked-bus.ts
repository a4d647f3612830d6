import type { Bus, Receive } from '../bus/bus.ts';
import { checkMessageSize, subjectCache } from '../bus/subject.ts';
import { subjects } from '../bus/subjects.ts';
import type { Link } from './link.ts';

/** The two pipes between a host and its supervisor. On one of their own, heartbeats never queue behind replication. */
export interface Links {
  readonly control: Link;
  readonly bulk: Link;
}

/** Lends `bus` to the process at the other end of the link, and closes it with the link. */
export function serveBus(link: Link, bus: Bus): void {
  const stops = new Map<number, () => void>();
  link.on<string>('publish', (subject, bytes) => bus.publish(subject, bytes));
  link.on<[number, string]>('subscribe', ([id, subject]) => {
    const stop = bus.subscribe(subject, (bytes) => link.offer('message', id, bytes));
    stops.set(id, stop);
  });
  link.on<number>('unsubscribe', (id) => {
    stops.get(id)?.();
    stops.delete(id);
  });
  link.on('flush', () => {});
  void link.closed.then(() => bus.close());
}

/**
 * The broker in the process at the other end. A host's own messages make the round trip too, so that a pause of the
 * broker makes it suspect nobody.
 */
export class LinkedBroker {
  readonly #receivers = new Map<number, Receive>();
  readonly #linkOf: (subject: string) => Link;
  #lastId = 0;

  constructor(private readonly links: Links) {
    const { control, bulk } = links;
    this.#linkOf = subjectCache((subject) => (subject.split('.', 1)[0] === 'ownership' ? control : bulk));
    for (const link of [control, bulk]) link.on<number>('message', (id, bytes) => this.#receivers.get(id)?.(bytes));
  }

  connect(): Bus {
    const stops = new Set<() => void>();
    let isClosed = false;
    return {
      publish: (subject, bytes) => {
        checkMessageSize(subject, bytes);
        const link = this.#linkOf(subject);
        if (isClosed) return;
        link.offer('publish', subject, bytes);
        // It is sent from inside a handler that may keep the turn from ending for seconds.
        if (subject === subjects.stalled) link.flush();
      },
      subscribe: (subject, receive) => {
        const link = this.#linkOf(subject);
        if (isClosed) return () => {};
        const id = ++this.#lastId;
        const stop = (): void => {
          if (stops.delete(stop) && this.#receivers.delete(id)) link.tell('unsubscribe', id);
        };
        stops.add(stop);
        this.#receivers.set(id, receive);
        link.tell('subscribe', [id, subject]);
        return stop;
      },
      close: async () => {
        isClosed = true;
        for (const stop of stops) stop();
        // A flush fails only if the broker has gone or is far behind, and then there is nothing to wait for.
        await Promise.allSettled([this.links.control.call('flush'), this.links.bulk.call('flush')]);
      },
    };
  }
}
