import type { IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import { type WebSocket, WebSocketServer } from 'ws';
import { inspectMesh } from '../../actors/admin/inspect-mesh.ts';
import { type EventType, eventTypes } from '../../actors/admin/protocol.ts';
import type { Refusal } from '../../transport/admin/guard.ts';
import type { Line } from '../../transport/admin/line.ts';
import { systemClock } from '../../transport/clock/system-clock.ts';

const maxSockets = 64;
/** A reader that is further behind than this is cut off, and can start afresh. */
const maxUnsentBytes = 64 * 1024 * 1024;

type Source = (send: (event: unknown) => void) => Promise<() => void>;

/** The admin port's WebSockets: `/events/<type>` and `/inspect`. They only send. */
export class AdminSockets {
  readonly #server = new WebSocketServer({ noServer: true, maxPayload: 1024 });

  constructor(private readonly line: Line) {}

  upgrade(request: IncomingMessage, stream: Duplex, head: Buffer, url: URL): Refusal | undefined {
    const source = this.#sourceOf(url);
    if (!source) return { status: 404, text: `The sockets are /inspect and /events/<${eventTypes.join(', ')}>.` };
    if (this.#server.clients.size >= maxSockets) return { status: 503, text: `${maxSockets} sockets are open.` };
    this.#server.handleUpgrade(request, stream, head, (socket) => this.#stream(source, socket));
    return undefined;
  }

  close(): void {
    for (const socket of this.#server.clients) socket.terminate();
    this.#server.close();
  }

  #sourceOf({ pathname, searchParams }: URL): Source | undefined {
    const line = this.line;
    if (pathname === '/inspect')
      return (send) => inspectMesh(line, systemClock, searchParams.get('address') ?? '', send);
    const type = eventTypes.find((known: EventType) => pathname === `/events/${known}`);
    return type && ((send) => line.listen(type, send));
  }

  #stream(source: Source, socket: WebSocket): void {
    const closed = new Promise((resolve) => socket.on('error', () => {}).on('close', resolve));
    const send = (event: unknown): void =>
      socket.bufferedAmount > maxUnsentBytes ? socket.terminate() : socket.send(JSON.stringify(event));
    source(send).then(
      (stop) => closed.then(stop),
      () => socket.close(1011, 'No host is serving, or the address is too long.'),
    );
  }
}
