import { startHost } from 'seamline/host';
import { expect, onTestFinished, test } from 'vitest';
import { runLoadtest } from '../../api/loadtest.ts';
import { meadow } from '../support/meadow.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { until } from '../support/until.ts';

test('a load test of a full world ends, counts the bots that are queued, and leaves nobody behind', async () => {
  const game = meadow();
  const host = await startHost(game, { port: 0, data: tempFolder(), maxClients: 2, onProblem() {} });
  onTestFinished(() => host.stop());
  const options = { urls: [`${host.url}/play`], bots: 5, seconds: 0.2, joinsPerSecond: 100 };
  const report = await runLoadtest(game, { ...options, stopped: new Promise(() => {}), onProgress() {} });
  expect(report).toMatchObject({ playing: 2, queued: 3, failures: 0 });
  await until('an empty host', async () => {
    const [{ clients, queued }] = (await host.ask('mesh', 'sys.describe')).hosts;
    return clients + queued === 0;
  });
});
