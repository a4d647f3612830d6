import { onTestFinished } from 'vitest';
import { openNatsBus } from '../../transport/bus/nats-bus.ts';
import type { NatsOptions } from '../../transport/nats/connect.ts';
import { openJetStreamStore } from '../../transport/store/jetstream-store.ts';
import { type NatsSetup, startNats } from '../support/nats.ts';

// Each of these lasts until the running test ends.

export async function natsForTest(setup?: NatsSetup) {
  const nats = await startNats(setup);
  onTestFinished(() => nats.stop());
  return nats;
}

export async function busForTest(options: NatsOptions) {
  const bus = await openNatsBus(options);
  onTestFinished(() => bus.close());
  return bus;
}

export async function storeForTest(options: NatsOptions) {
  const store = await openJetStreamStore(options);
  onTestFinished(() => store.close());
  return store;
}
