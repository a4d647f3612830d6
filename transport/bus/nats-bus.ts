import { headers, type NatsConnection, type Subscription } from 'nats';
import { connectNats, meshName, type NatsOptions } from '../nats/connect.ts';
import { canSend, closeNats } from '../nats/socket.ts';
import type { Bus, Receive } from './bus.ts';
import { Joiner, Splitter } from './message-parts.ts';
import { checkMessageSize, subjectCache } from './subject.ts';

interface Route {
  readonly connection: NatsConnection;
  readonly subject: string;
}

/** The header marks a part. Whole messages go bare, since headers cost more to parse than the rest of a message. */
export const partHeader = 'Seamline-Part';
export const partHeaderAllowance = 64;

/**
 * The bus over core NATS, under the subjects `seamline.<mesh>.`. A message above the server's payload limit travels
 * in parts, up to 64 MiB in all. A subscription reaches the server a moment after it is made, and misses until then.
 */
export async function openNatsBus(options: NatsOptions): Promise<Bus> {
  const bulk = await connectNats(options, 'bulk');
  try {
    // On a connection of their own, heartbeats never queue behind replication.
    return new NatsBus(meshName(options), await connectNats(options, 'ownership'), bulk);
  } catch (error) {
    await closeNats(bulk);
    throw error;
  }
}

class NatsBus implements Bus {
  readonly #connections: readonly NatsConnection[];
  readonly #route: (subject: string) => Route;
  readonly #splitter = new Splitter();
  readonly #joiner = new Joiner();
  #closing: Promise<void> | undefined;

  constructor(mesh: string, ownership: NatsConnection, bulk: NatsConnection) {
    this.#connections = [ownership, bulk];
    this.#route = subjectCache((subject) => ({
      connection: subject.split('.', 1)[0] === 'ownership' ? ownership : bulk,
      subject: `seamline.${mesh}.${subject}`,
    }));
  }

  publish(subject: string, bytes: Uint8Array): void {
    checkMessageSize(subject, bytes);
    const route = this.#route(subject);
    const { connection } = route;
    if (this.#closing || connection.isClosed() || !canSend(connection, bytes.length)) return;
    const maxPayload = connection.info!.max_payload;
    if (bytes.length <= maxPayload) {
      connection.publish(route.subject, bytes);
      return;
    }
    const mark = headers();
    mark.set(partHeader, '1');
    for (const part of this.#splitter.split(bytes, maxPayload - partHeaderAllowance)) {
      connection.publish(route.subject, part, { headers: mark });
    }
  }

  subscribe(subject: string, receive: Receive): () => void {
    const route = this.#route(subject);
    if (this.#closing || route.connection.isClosed()) return () => {};
    const subscription: Subscription = route.connection.subscribe(route.subject, {
      callback: (error, message) => {
        try {
          if (error) throw notPermitted(route.subject, error);
          if (this.#closing) return;
          const isPart = message.headers?.has(partHeader);
          const bytes = isPart ? this.#joiner.add(subscription.getID(), message.data) : message.data;
          if (bytes) receive(bytes);
        } catch (fault) {
          // Thrown here, it would stop the client's parser and leave the connection deaf.
          setImmediate(() => {
            throw fault;
          });
        }
      },
    });
    return () => subscription.unsubscribe();
  }

  close(): Promise<void> {
    this.#closing ??= Promise.all(this.#connections.map(closeNats)).then(() => {});
    return this.#closing;
  }
}

/** The only error that the client hands to a subscription without a timeout. */
function notPermitted(subject: string, cause: Error): Error {
  return new Error(`NATS refused a subscription to ${subject}. Give this user all of the mesh's subjects.`, { cause });
}
