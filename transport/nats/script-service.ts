import type { Msg, Subscription } from 'nats';
import { failure, SeamlineError } from '../../runtime/base/error.ts';
import { encode, formatOf } from '../admin/encoding.ts';
import { answer, type Ask } from '../admin/line.ts';
import { adminSubjects } from '../admin/subjects.ts';
import { Fragmenter } from '../bus/message-parts.ts';
import { connectNats, meshName, type NatsOptions, type Report } from './connect.ts';
import { partHeader, partHeaderAllowance, partHeaders } from './nats-bus.ts';
import { canSend, closeNats } from './socket.ts';

export interface ScriptService {
  /** Resolves once requests can come. */
  serve(ask: Ask): Promise<void>;
  /** Leaves new requests to the other hosts. */
  withdraw(): void;
  close(): Promise<void>;
}

/** A script may not write to these itself, so it must not get a host to by naming one for its reply. */
const isReserved = (subject: string): boolean => /^(seamline\.|\$)/.test(subject);

/** Answers plain NATS requests. Any one host of the mesh gets each, and routes it as it would its own ask. */
export async function openScriptService(options: NatsOptions, report: Report): Promise<ScriptService> {
  const connection = await connectNats(options, 'scripts', report);
  const fragmenter = new Fragmenter();

  const respond = (request: Msg, reply: Uint8Array): void => {
    if (connection.isClosed() || !canSend(connection, reply.length)) return;
    const maxPayload = connection.info!.max_payload;
    if (reply.length <= maxPayload) return void request.respond(reply);
    if (!request.headers?.has(partHeader)) {
      const message = `It was answered, but the reply has ${reply.length} bytes, and NATS carries ${maxPayload}. Raise max_payload, or use connectMesh.`;
      return void request.respond(encode(failure(new SeamlineError('LimitReached', message)), formatOf(request.data)));
    }
    for (const part of fragmenter.split(reply, maxPayload - partHeaderAllowance))
      request.respond(part, { headers: partHeaders });
  };

  let subscription: Subscription | undefined;
  return {
    async serve(ask) {
      subscription = connection.subscribe(`seamline.${meshName(options)}.${adminSubjects.ask}`, {
        queue: 'hosts',
        callback: (error, request) => {
          if (error || isReserved(request.reply ?? '')) return;
          void answer(request.data, ask).then((reply) => respond(request, reply));
        },
      });
      // If the connection drops meanwhile, the client subscribes again by itself.
      await connection.flush().catch(() => {});
    },
    withdraw: () => subscription?.unsubscribe(),
    close: () => closeNats(connection),
  };
}
