import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { pipeline } from 'node:stream';
import { setTimeout as delay } from 'node:timers/promises';

export interface NatsLink {
  readonly url: string;
  /** Sent to clients so far. */
  readonly bytesDown: number;
  /** Drops its connections, and refuses new ones until `mend`. */
  cut(): void;
  mend(): void;
  close(): void;
}

/** A loopback proxy to one server. All of its connections share `bitsPerSecond` in each direction. */
export async function openNatsLink(url: string, bitsPerSecond = Infinity): Promise<NatsLink> {
  const sockets = new Set<Socket>();
  let isCut = false;
  const lane = () => {
    const state = { freeAt: 0, bytes: 0 };
    async function* carry(chunks: AsyncIterable<Buffer>) {
      for await (const chunk of chunks) {
        state.freeAt = Math.max(state.freeAt, performance.now() - 5) + (chunk.length * 8000) / bitsPerSecond;
        if (state.freeAt > performance.now()) await delay(state.freeAt - performance.now());
        state.bytes += chunk.length;
        yield chunk;
      }
    }
    return { state, carry };
  };
  const [up, down] = [lane(), lane()];
  const proxy = createServer({ noDelay: true }, (client) => {
    if (isCut) return void client.destroy();
    const server = connect({ port: Number(new URL(url).port), host: '127.0.0.1', noDelay: true });
    sockets.add(client);
    const end = (): void => {
      sockets.delete(client);
      client.destroy();
      server.destroy();
    };
    pipeline(client, up.carry, server, end);
    pipeline(server, down.carry, client, end);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  const cut = (): void => {
    isCut = true;
    for (const socket of sockets) socket.destroy();
  };
  return {
    url: `nats://127.0.0.1:${(proxy.address() as AddressInfo).port}`,
    get bytesDown() {
      return down.state.bytes;
    },
    cut,
    mend: () => void (isCut = false),
    close() {
      cut();
      proxy.close();
    },
  };
}
