import type { Ask } from '../../transport/admin/line.ts';
import type { Bus } from '../../transport/bus/bus.ts';
import { MemoryBroker } from '../../transport/bus/memory-bus.ts';
import { systemClock } from '../../transport/clock/system-clock.ts';
import type { NatsOptions } from '../../transport/nats/connect.ts';
import type { ScriptService } from '../../transport/nats/script-service.ts';
import type { Access, Store } from '../../transport/store/store.ts';
import { natsOptionsFrom } from './options.ts';

export interface Backend {
  readonly store: Store;
  /** No other process can be using the store. */
  readonly exclusive: boolean;
  connect(): Promise<Bus>;
  /** Nothing where no other process can reach the bus. */
  serveScripts(ask: Ask): Promise<ScriptService | undefined>;
}

/** Each back end's driver is loaded only if it is used, which saves its memory. */
export async function openBackend(
  { nats, data = '.seamline' }: { nats?: string | NatsOptions; data?: string },
  access: Access = 'write',
): Promise<Backend> {
  if (nats === undefined) {
    const { openLmdbStore } = await import('../../transport/store/lmdb-store.ts');
    const broker = new MemoryBroker(systemClock);
    return {
      store: await openLmdbStore(data),
      exclusive: true,
      connect: async () => broker.connect(),
      serveScripts: async () => undefined,
    };
  }
  const options = natsOptionsFrom(nats);
  const { openJetStreamStore } = await import('../../transport/store/jetstream-store.ts');
  const { openNatsBus } = await import('../../transport/bus/nats-bus.ts');
  const { serveScripts } = await import('../../transport/nats/script-service.ts');
  return {
    store: await openJetStreamStore(options, access),
    exclusive: false,
    connect: () => openNatsBus(options),
    serveScripts: (ask) => serveScripts(options, ask),
  };
}
