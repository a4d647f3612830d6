import { createInbox } from 'nats';
import { quote, SeamlineError } from '../../runtime/base/error.ts';
import { decode } from '../admin/encoding.ts';
import { askThrough, type RemoteLine, unanswered } from '../admin/line.ts';
import { adminSubjects } from '../admin/subjects.ts';
import { Reassembler } from '../bus/message-parts.ts';
import { connectNats, meshName, type NatsOptions } from './connect.ts';
import { partHeader, partHeaders } from './nats-bus.ts';
import { closeNats } from './socket.ts';

const noResponders = 503;

/** What any NATS client can do, and besides it takes a large reply in parts. */
export async function openNatsLine(options: NatsOptions): Promise<RemoteLine> {
  const connection = await connectNats(options, 'script');
  const mesh = meshName(options);
  const askSubject = `seamline.${mesh}.${adminSubjects.ask}`;
  const reassembler = new Reassembler();
  const waiting = new Set<(error: Error) => void>();
  const failAll = (error: Error): void => waiting.forEach((fail) => fail(error));
  const closed = (): Error => new SeamlineError('Stopped', 'The connection to the mesh is closed.');
  const refused = (subject: string): Error =>
    new SeamlineError('Refused', `NATS does not let this user use ${subject}. See docs/deployment.md.`);

  // A refused publish is otherwise just a silence.
  void (async () => {
    for await (const { permissionContext } of connection.status()) {
      if (permissionContext?.subject === askSubject) failAll(refused(askSubject));
    }
  })();

  const exchange = (request: Uint8Array, timeoutMs: number): Promise<Uint8Array> =>
    new Promise((resolve, reject) => {
      if (connection.isClosed()) throw closed();
      const end = (result: Uint8Array | Error): void => {
        waiting.delete(end);
        clearTimeout(timer);
        inbox.unsubscribe();
        if (result instanceof Error) reject(result);
        else resolve(result);
      };
      const reply = createInbox();
      const inbox = connection.subscribe(reply, {
        callback: (error, { data, headers: marks }) => {
          if (error) return end(refused('_INBOX.>'));
          if (marks?.code === noResponders) {
            const message = `No host of the mesh ${quote(mesh)} is on this NATS cluster. Start one, or check the mesh's name.`;
            return end(new SeamlineError('Stopped', message));
          }
          const whole = marks?.has(partHeader) ? reassembler.add(inbox.getID(), data) : data;
          if (whole) end(whole);
        },
      });
      const timer = setTimeout(() => end(unanswered()), timeoutMs);
      waiting.add(end);
      connection.publish(askSubject, request, { reply, headers: partHeaders });
    });

  return {
    ask: askThrough(exchange),
    async listen(type, hear) {
      if (connection.isClosed()) throw closed();
      const subject = `seamline.${mesh}.${adminSubjects.event(type)}`;
      const subscription = connection.subscribe(subject, {
        // An error thrown in here would stop the client's parser.
        callback: (error, { data }) => {
          if (!error) queueMicrotask(() => hear(decode(data)));
        },
      });
      await connection.flush();
      if (subscription.isClosed()) throw refused(subject);
      return () => subscription.unsubscribe();
    },
    close() {
      failAll(closed());
      return closeNats(connection);
    },
  };
}
