import { headers, type NatsConnection, type Subscription } from 'nats';
import { messageOf } from '../../runtime/base/error.ts';
import type { Bus, Receive } from '../bus/bus.ts';
import { Joiner, Splitter } from '../bus/message-parts.ts';
import { checkMessageSize, subjectCache } from '../bus/subject.ts';
import { subjects } from '../bus/subjects.ts';
import { connectNats, meshName, type NatsOptions, type Report } from './connect.ts';
import { canSend, closeNats, sendNow } from './socket.ts';

interface Route {
  readonly connection: NatsConnection;
  readonly subject: string;
  /** Between hosts, and not for scripts. */
  readonly isInternal: boolean;
}

/** A word that goes with each message between hosts. It travels as the reply subject, which is cheap and otherwise unused. */
export interface Stamps {
  stamp(): string;
  /** Whether to deliver a message with this stamp. */
  admit(stamp: string): boolean;
}

export interface NatsBusSetup {
  readonly report: Report;
  readonly stamps?: Stamps;
}

/** The header marks a part. Whole messages go bare, since headers cost more to parse than the rest of a message. */
export const partHeader = 'Seamline-Part';
export const partHeaderAllowance = 64;

/**
 * The bus over core NATS, under the subjects `seamline.<mesh>.`. A message above the server's payload limit travels
 * in parts, up to 64 MiB in all. A subscription reaches the server a moment after it is made, and misses until then.
 */
export async function openNatsBus(options: NatsOptions, setup: NatsBusSetup = { report() {} }): Promise<Bus> {
  const bulk = await connectNats(options, 'bulk', setup.report);
  try {
    // On a connection of their own, heartbeats never queue behind replication.
    return new NatsBus(meshName(options), await connectNats(options, 'ownership', setup.report), bulk, setup);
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

  constructor(
    mesh: string,
    ownership: NatsConnection,
    bulk: NatsConnection,
    private readonly setup: NatsBusSetup,
  ) {
    this.#connections = [ownership, bulk];
    this.#route = subjectCache((subject) => ({
      connection: subject.split('.', 1)[0] === 'ownership' ? ownership : bulk,
      subject: `seamline.${mesh}.${subject}`,
      isInternal: !subject.startsWith('script.'),
    }));
  }

  publish(subject: string, bytes: Uint8Array): void {
    checkMessageSize(subject, bytes);
    const route = this.#route(subject);
    const { connection } = route;
    if (this.#closing || connection.isClosed() || !canSend(connection, bytes.length)) return;
    const maxPayload = connection.info!.max_payload;
    const reply = route.isInternal ? this.setup.stamps?.stamp() : undefined;
    if (bytes.length <= maxPayload) {
      connection.publish(route.subject, bytes, { reply });
      if (subject === subjects.stalled) sendNow(connection);
      return;
    }
    const mark = headers();
    mark.set(partHeader, '1');
    for (const part of this.#splitter.split(bytes, maxPayload - partHeaderAllowance)) {
      connection.publish(route.subject, part, { reply, headers: mark });
    }
  }

  subscribe(subject: string, receive: Receive): () => void {
    const route = this.#route(subject);
    if (this.#closing || route.connection.isClosed()) return () => {};
    const subscription: Subscription = route.connection.subscribe(route.subject, {
      callback: (error, message) => {
        // The one error that comes here is a refused subscription, which the connection reports.
        if (error || this.#closing) return;
        const { stamps, report } = this.setup;
        try {
          if (route.isInternal && message.reply && stamps?.admit(message.reply) === false) return;
          const isPart = message.headers?.has(partHeader);
          const bytes = isPart ? this.#joiner.add(subscription.getID(), message.data) : message.data;
          if (bytes) receive(bytes);
        } catch (cause) {
          // Thrown on, it would stop the client's parser and leave the connection deaf.
          const text = `A message on ${subject} could not be handled: ${messageOf(cause)}`;
          report({ level: 'error', address: 'mesh', message: text, cause });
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
