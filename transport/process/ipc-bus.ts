import type { Bus, Receive } from '../bus/bus.ts';
import { checkMessageSize, subjectCache } from '../bus/subject.ts';
import { isOwnershipSubject, subjects } from '../bus/subjects.ts';
import type { IpcChannel } from './ipc-channel.ts';

/** The two pipes between a host and its supervisor. On one of their own, heartbeats never queue behind replication. */
export interface IpcChannels {
  readonly control: IpcChannel;
  readonly bulk: IpcChannel;
}

/** Lends `bus` to the process at the other end of the channel, and closes it with the channel. */
export function serveBus(channel: IpcChannel, bus: Bus): void {
  const stops = new Map<number, () => void>();
  channel.on<string>('publish', (subject, bytes) => bus.publish(subject, bytes));
  channel.on<[number, string]>('subscribe', ([id, subject]) => {
    const stop = bus.subscribe(subject, (bytes) => channel.offer('message', id, bytes));
    stops.set(id, stop);
  });
  channel.on<number>('unsubscribe', (id) => {
    stops.get(id)?.();
    stops.delete(id);
  });
  channel.on('flush', () => {});
  void channel.closed.then(() => bus.close());
}

/**
 * The broker in the process at the other end. A host's own messages make the round trip too, so that a pause of the
 * broker makes it suspect nobody.
 */
export class IpcBroker {
  readonly #receivers = new Map<number, Receive>();
  readonly #channelOf: (subject: string) => IpcChannel;
  #lastId = 0;

  constructor(private readonly channels: IpcChannels) {
    const { control, bulk } = channels;
    this.#channelOf = subjectCache((subject) => (isOwnershipSubject(subject) ? control : bulk));
    for (const channel of [control, bulk])
      channel.on<number>('message', (id, bytes) => this.#receivers.get(id)?.(bytes));
  }

  connect(): Bus {
    const stops = new Set<() => void>();
    let isClosed = false;
    return {
      publish: (subject, bytes) => {
        checkMessageSize(subject, bytes);
        const channel = this.#channelOf(subject);
        if (isClosed) return;
        channel.offer('publish', subject, bytes);
        // It is sent from inside a handler that may keep the turn from ending for seconds.
        if (subject === subjects.stalled) channel.flush();
      },
      subscribe: (subject, receive) => {
        const channel = this.#channelOf(subject);
        if (isClosed) return () => {};
        const id = ++this.#lastId;
        const stop = (): void => {
          if (stops.delete(stop) && this.#receivers.delete(id)) channel.tell('unsubscribe', id);
        };
        stops.add(stop);
        this.#receivers.set(id, receive);
        channel.tell('subscribe', [id, subject]);
        return stop;
      },
      close: async () => {
        isClosed = true;
        for (const stop of stops) stop();
        // A flush fails only if the broker has gone or is far behind, and then there is nothing to wait for.
        await Promise.allSettled([this.channels.control.call('flush'), this.channels.bulk.call('flush')]);
      },
    };
  }
}
