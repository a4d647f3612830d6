// The `nats` client neither limits nor shows what waits in its socket, and it waits for that socket to drain before it
// reconnects or closes, which a frozen server never lets happen. This file alone reaches past its public interface,
// and package.json pins the client's version for that reason.
import type { Socket } from 'node:net';
import { DebugEvents, type NatsConnection } from 'nats';

interface Transport {
  readonly socket?: Socket;
}

interface Protocol {
  readonly connected: boolean;
  readonly transport: Transport;
  readonly heartbeats: { readonly pendings: unknown[] };
  readonly lastError?: Error;
  flushPending(): void;
}

/** What may wait for a slow server on one connection: two of the largest messages. */
const maxUnsentBytes = 128 * 1024 * 1024;
const closeTimeoutMs = 1000;

const protocolOf = (connection: NatsConnection): Protocol => (connection as unknown as { protocol: Protocol }).protocol;

/** Whether the connection is up and has room for `size` more bytes. */
export function canSend(connection: NatsConnection, size: number): boolean {
  const { connected, transport } = protocolOf(connection);
  return connected && (transport.socket?.writableLength ?? 0) + size <= maxUnsentBytes;
}

/** The client would wait for the running task to end, and that may be a handler that takes seconds. */
export const sendNow = (connection: NatsConnection): void => protocolOf(connection).flushPending();

/** On the present socket. Unlike the client's own count, it moves in the middle of a message. */
export const bytesReceived = (connection: NatsConnection): number =>
  protocolOf(connection).transport.socket?.bytesRead ?? 0;

/** The answers to pings queue behind data, and a server that is sending data is not dead. */
export function excusePings(connection: NatsConnection): void {
  protocolOf(connection).heartbeats.pendings.length = 0;
}

/** The server's own words. The client's `status()` gives only a code. */
export const lastServerError = (connection: NatsConnection): string | undefined =>
  protocolOf(connection).lastError?.message;

/** Until the connection closes, destroys each socket that the client has given up on. */
export async function dropDeadSockets(connection: NatsConnection): Promise<void> {
  const protocol = protocolOf(connection);
  let transport = protocol.transport;
  void connection.closed().then(() => protocol.transport.socket?.destroy());
  for await (const { type } of connection.status()) {
    // A dial that timed out keeps its socket too, and would upset its successor when the server woke.
    if (type === DebugEvents.StaleConnection || transport !== protocol.transport) transport.socket?.destroy();
    transport = protocol.transport;
  }
}

/** Sends what is buffered and closes, or just closes if the server takes more than a second. */
export async function closeNats(connection: NatsConnection): Promise<void> {
  const protocol = protocolOf(connection);
  const timer = setTimeout(() => protocol.transport.socket?.destroy(), closeTimeoutMs);
  // A flush fails only when the connection drops, and then there is nothing left to send.
  if (protocol.connected && !connection.isClosed()) await connection.flush().catch(() => {});
  await connection.close();
  clearTimeout(timer);
}
