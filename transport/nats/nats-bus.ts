import { headers, type NatsConnection, type Subscription } from 'nats';
import { messageOf } from '../../runtime/base/error.ts';
import type { Bus } from '../bus/bus.ts';
import { Fragmenter, Reassembler } from '../bus/message-parts.ts';
import { checkMessageSize, subjectCache } from '../bus/subject.ts';
import { isOwnershipSubject, subjects } from '../bus/subjects.ts';
import { connectNats, meshName, type NatsOptions, type Report } from './connect.ts';
import { canSend, closeNats, sendNow } from './socket.ts';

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
export const partHeaders = headers();
partHeaders.set(partHeader, '1');
export const partHeaderAllowance = 64;

/**
 * The bus over core NATS, under the subjects `seamline.<mesh>.`. A message above the server's payload limit travels
 * in parts, up to 64 MiB in all. A subscription reaches the server a moment after it is made, and misses until then.
 */
export async function openNatsBus(options: NatsOptions, setup: NatsBusSetup = { report() {} }): Promise<Bus> {
  const bulk = await connectNats(options, 'bulk', setup.report);
  try {
    // On a connection of their own, heartbeats never queue behind replication.
    return busOn(meshName(options), await connectNats(options, 'ownership', setup.report), bulk, setup);
  } catch (error) {
    await closeNats(bulk);
    throw error;
  }
}

function busOn(mesh: string, ownership: NatsConnection, bulk: NatsConnection, { stamps, report }: NatsBusSetup): Bus {
  const fragmenter = new Fragmenter();
  const reassembler = new Reassembler();
  const routeOf = subjectCache((subject) => ({
    connection: isOwnershipSubject(subject) ? ownership : bulk,
    natsSubject: `seamline.${mesh}.${subject}`,
    /** Between hosts, and not for scripts. */
    isInternal: !subject.startsWith('script.'),
  }));
  let closing: Promise<void> | undefined;
  return {
    publish(subject, bytes) {
      checkMessageSize(subject, bytes);
      const { connection, natsSubject, isInternal } = routeOf(subject);
      if (closing || connection.isClosed() || !canSend(connection, bytes.length)) return;
      const maxPayload = connection.info!.max_payload;
      const reply = isInternal ? stamps?.stamp() : undefined;
      if (bytes.length <= maxPayload) {
        connection.publish(natsSubject, bytes, { reply });
        if (subject === subjects.stalled) sendNow(connection);
        return;
      }
      for (const part of fragmenter.split(bytes, maxPayload - partHeaderAllowance)) {
        connection.publish(natsSubject, part, { reply, headers: partHeaders });
      }
    },
    subscribe(subject, receive) {
      const { connection, natsSubject, isInternal } = routeOf(subject);
      if (closing || connection.isClosed()) return () => {};
      const subscription: Subscription = connection.subscribe(natsSubject, {
        callback: (error, message) => {
          // The one error that comes here is a refused subscription, which the connection reports.
          if (error || closing) return;
          try {
            if (isInternal && message.reply && stamps?.admit(message.reply) === false) return;
            const isPart = message.headers?.has(partHeader);
            const bytes = isPart ? reassembler.add(subscription.getID(), message.data) : message.data;
            if (bytes) receive(bytes);
          } catch (cause) {
            // Thrown on, it would stop the client's parser and leave the connection deaf.
            const text = `A message on ${subject} could not be handled: ${messageOf(cause)}`;
            report({ level: 'error', address: 'mesh', message: text, cause });
          }
        },
      });
      return () => subscription.unsubscribe();
    },
    close: () => (closing ??= Promise.all([ownership, bulk].map(closeNats)).then(() => {})),
  };
}
