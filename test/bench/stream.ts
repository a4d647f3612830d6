// How many commits a second one JetStream stream takes, from many journals that each write one after another.

import { parseArgs } from 'node:util';
import { systemClock } from '../../transport/clock/system-clock.ts';
import { openJetStreamStore } from '../../transport/nats/jetstream-store.ts';
import { Journal } from '../../transport/store/journal.ts';
import { startNats } from '../support/nats.ts';
import { quantile, report, round } from './report.ts';

const option = (value: number) => ({ type: 'string', default: String(value) }) as const;
const { values } = parseArgs({ options: { journals: option(256), bytes: option(500), seconds: option(10) } });
const [journalCount, bytes, seconds] = [values.journals, values.bytes, values.seconds].map(Number);

async function measure(replicas: number) {
  const nats = await startNats({ nodes: replicas });
  try {
    const store = await openJetStreamStore({ servers: nats.servers, replicas });
    let retries = 0;
    const journals = Array.from(
      { length: journalCount },
      (_, index) =>
        new Journal({ store, clock: systemClock, name: `j${index}`, activation: 'bench', onRetry: () => retries++ }),
    );
    await Promise.all(journals.map((journal) => journal.claim()));
    const changes = { rows: [['entities', 0, 'x'.repeat(bytes)]] } as const;
    const times: number[] = [];
    const [startedAt, cpu] = [performance.now(), process.cpuUsage()];
    await Promise.all(
      journals.map(async (journal) => {
        for (let now = startedAt; now - startedAt < 1000 * seconds; now = performance.now()) {
          await journal.write(journal.wantsSnapshot ? 'snapshot' : 'commit', changes);
          times.push(performance.now() - now);
        }
      }),
    );
    const ms = performance.now() - startedAt;
    const { user, system } = process.cpuUsage(cpu);
    await store.close();
    return {
      replicas,
      commitsPerSecond: Math.round((1000 * times.length) / ms),
      medianMs: round(quantile(times, 0.5), 1),
      writerCores: round((user + system) / 1000 / ms, 2),
      retries,
    };
  } finally {
    await nats.stop();
  }
}

const runs = [await measure(1), await measure(3)];
report(
  { journals: journalCount, bytes, runs },
  runs.every(({ commitsPerSecond }) => commitsPerSecond > 0),
);
