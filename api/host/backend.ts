import { setTimeout as delay } from 'node:timers/promises';
import type { Problem } from '../../runtime/base/error.ts';
import type { Site } from '../../runtime/placement/clusters.ts';
import { heartbeatMs } from '../../runtime/placement/failure-detector.ts';
import type { Bus } from '../../transport/bus/bus.ts';
import { MemoryBroker } from '../../transport/bus/memory-bus.ts';
import { subjects } from '../../transport/bus/subjects.ts';
import { systemClock } from '../../transport/clock/system-clock.ts';
import type { ScriptService } from '../../transport/nats/script-service.ts';
import type { Store } from '../../transport/store/store.ts';
import { type HostOptions, natsOptionsFrom } from './options.ts';

export interface Backend {
  readonly store: Store;
  /** No other process can be using the store. */
  readonly exclusive: boolean;
  readonly site?: () => Site;
  connect(): Promise<Bus>;
  /** Nothing where no other process can reach the bus. */
  connectScripts(): Promise<ScriptService | undefined>;
  /** The listener must drop all that came from the store before it returns, for the store has gone back in time. */
  onRollback(listener: () => void): void;
}

async function hearsHosts(bus: Bus): Promise<boolean> {
  let isHeard = false;
  bus.subscribe(subjects.heartbeat, () => (isHeard = true));
  await delay(5 * heartbeatMs);
  await bus.close();
  return isHeard;
}

/** Each back end's driver is loaded only if it is used, which saves its memory. */
export async function openBackend(
  { nats, data = '.seamline' }: Pick<HostOptions, 'nats' | 'data'>,
  report: (problem: Problem) => void,
): Promise<Backend> {
  if (nats === undefined) {
    const { openLmdbStore } = await import('../../transport/store/lmdb-store.ts');
    const broker = new MemoryBroker(systemClock);
    return {
      store: await openLmdbStore(data),
      exclusive: true,
      connect: async () => broker.connect(),
      connectScripts: async () => undefined,
      onRollback() {},
    };
  }
  const options = natsOptionsFrom(nats);
  const { openJetStreamStore } = await import('../../transport/nats/jetstream-store.ts');
  const { openNatsBus } = await import('../../transport/nats/nats-bus.ts');
  const { openScriptService } = await import('../../transport/nats/script-service.ts');
  const isRunning = async (): Promise<boolean> => hearsHosts(await openNatsBus(options, { report }));
  const store = await openJetStreamStore(options, { access: 'write', report, isRunning });
  return {
    store,
    exclusive: false,
    site: () => store.site,
    connect: () => openNatsBus(options, { report, stamps: store.history }),
    connectScripts: () => openScriptService(options, report),
    onRollback: (listener) => void (store.history.onRollback = listener),
  };
}
