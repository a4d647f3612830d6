import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { onTestFinished } from 'vitest';
import type { Bus } from '../../transport/bus/bus.ts';
import type { MemoryBroker } from '../../transport/bus/memory-bus.ts';
import { IpcBroker, serveBus } from '../../transport/process/ipc-bus.ts';
import { IpcChannel } from '../../transport/process/ipc-channel.ts';
import { ipcStore, serveStore } from '../../transport/process/ipc-store.ts';
import type { Store } from '../../transport/store/store.ts';

/** Both ends of an IPC channel, on a real socket. */
export async function channelPair() {
  const server = createServer({ noDelay: true });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const hostPipe = connect({ port: (server.address() as AddressInfo).port, host: '127.0.0.1', noDelay: true });
  const [supervisorPipe] = (await once(server, 'connection')) as [Socket];
  server.close();
  onTestFinished(() => [hostPipe, supervisorPipe].forEach((pipe) => pipe.destroy()));
  const [host, supervisor] = [hostPipe, supervisorPipe].map(
    (pipe) => new IpcChannel(pipe, (cause) => void Promise.reject(cause as Error)),
  );
  return { host, supervisor, hostPipe, supervisorPipe };
}

export async function busOverIpc(broker: MemoryBroker): Promise<Bus> {
  const [control, bulk] = await Promise.all([channelPair(), channelPair()]);
  for (const { supervisor } of [control, bulk]) serveBus(supervisor, broker.connect());
  return new IpcBroker({ control: control.host, bulk: bulk.host }).connect();
}

export async function storeOverIpc(store: Store): Promise<Store> {
  const { host, supervisor } = await channelPair();
  serveStore(supervisor, store);
  return { ...ipcStore(host), close: () => store.close() };
}
