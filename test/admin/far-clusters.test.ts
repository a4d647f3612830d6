import { expect, onTestFinished, test } from 'vitest';
import { tempFolder } from '../support/temp-folder.ts';
import { until } from '../support/until.ts';
import { startFarClusters } from './far-clusters.ts';

test('with 40 ms each way between two clusters, placement keeps to one, and a seam across them holds', async () => {
  const lifetime = { folder: tempFolder(), atEnd: onTestFinished };
  const { status, move, shuttle } = await startFarClusters(40, ['east-1', 'west-1'], lifetime);
  const fields = async () => (await status()).containers.filter(({ id }) => id.includes('-'));
  await until('the fields to run', async () => (await fields()).every(({ state }) => state === 'Running'));
  expect(await status()).toMatchObject({
    journalCluster: 'east',
    hosts: [{ cluster: 'east' }, { cluster: 'west', containers: 0 }],
  });

  await move('south-east', 'west-1');
  const leases = async () => (await fields()).map(({ host, epoch }) => [host, epoch]);
  const before = await leases();
  const { handovers, upsets } = await shuttle('west-1', 4);
  expect([handovers.length, upsets, await leases()]).toEqual([4, [], before]);
  // From the west, a commit and a message cross the gap three times. So the delay is really there.
  expect(handovers[1].ms).toBeGreaterThan(40);
}, 120_000);
