// The time of a handover within and between two NATS clusters, with a delay on the gateways between them.

import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { startFarClusters } from '../admin/far-clusters.ts';
import { quantile, report, round } from './report.ts';

const { values } = parseArgs({
  options: { delay: { type: 'string', default: '40' }, crossings: { type: 'string', default: '40' } },
});
const [delayMs, crossings] = [Number(values.delay), Number(values.crossings)];
const folder = mkdtempSync(join(tmpdir(), 'seamline-bench-'));
const endings: (() => unknown)[] = [];
/** Handovers are timed in mesh time, which in the west is behind by the delay of the coordinator's heartbeats. */
const lagOf = (host: string) => (host.startsWith('west') ? delayMs : 0);
const timesOf = (handovers: { ms: number }[], from: string, to: string) => {
  const times = handovers.map(({ ms }) => ms + lagOf(to) - lagOf(from));
  return { medianMs: round(quantile(times, 0.5), 1), maxMs: round(Math.max(...times), 1) };
};

const result: Record<string, unknown> = { delayEachWayMs: delayMs, crossings };
let faults: string[] = [];
try {
  const names = ['east-1', 'east-2', 'west-1', 'west-2'];
  const far = await startFarClusters(delayMs, names, { folder, atEnd: (end) => void endings.push(end) });
  const leases = async () =>
    JSON.stringify((await far.status()).containers.flatMap(({ id, epoch }) => (id.startsWith('south') ? epoch : [])));
  for (const [left, right] of [
    ['east-1', 'east-2'],
    ['west-1', 'west-2'],
    ['east-1', 'west-1'],
  ]) {
    await far.move('south-west', left);
    await far.move('south-east', right);
    const before = await leases();
    const { handovers, upsets } = await far.shuttle(right, crossings);
    faults = [...faults, ...upsets, ...((await leases()) === before ? [] : ['a failover'])];
    result[`${left} to ${right}`] = timesOf(
      handovers.filter(({ from }) => from === 'south-west'),
      left,
      right,
    );
    result[`${right} to ${left}`] = timesOf(
      handovers.filter(({ from }) => from === 'south-east'),
      right,
      left,
    );
  }
  if (lagOf((await far.status()).coordinator) > 0) faults.push('the coordinator is in the west');
  Object.assign(result, { faults, problems: [...far.problems] });
} finally {
  for (const end of endings.reverse()) await end();
  rmSync(folder, { recursive: true });
}
report(result, faults.length === 0);
