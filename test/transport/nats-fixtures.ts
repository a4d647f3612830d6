import { connect } from 'nats';
import { onTestFinished } from 'vitest';
import { type NatsBusSetup, openNatsBus } from '../../transport/nats/nats-bus.ts';
import type { NatsOptions } from '../../transport/nats/connect.ts';
import type { StreamSetup } from '../../transport/nats/journal-stream.ts';
import { openJetStreamStore } from '../../transport/nats/jetstream-store.ts';
import { type NatsSetup, startNats } from '../support/nats.ts';
import { openNatsLink } from '../support/nats-link.ts';

// Each of these lasts until the running test ends.

export async function natsForTest(setup?: NatsSetup) {
  const nats = await startNats(setup);
  onTestFinished(() => nats.stop());
  return nats;
}

export async function busForTest(options: NatsOptions, setup?: NatsBusSetup) {
  const bus = await openNatsBus(options, setup);
  onTestFinished(() => bus.close());
  return bus;
}

export async function storeForTest(options: NatsOptions, setup?: StreamSetup) {
  const store = await openJetStreamStore(options, setup);
  onTestFinished(() => store.close());
  return store;
}

/** What an operator has. */
export async function streamsForTest(servers: string[]) {
  const connection = await connect({ servers });
  onTestFinished(() => connection.close());
  return (await connection.jetstreamManager()).streams;
}

/** A setup for a store or a bus, with the messages that it has reported. */
export function reporting() {
  const messages: string[] = [];
  return {
    access: 'write' as const,
    messages,
    report: ({ message }: { message: string }) => void messages.push(message),
  };
}

export async function linkForTest(url: string, bitsPerSecond?: number) {
  const link = await openNatsLink(url, bitsPerSecond);
  onTestFinished(() => link.close());
  return link;
}
