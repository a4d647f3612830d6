import { setFlagsFromString } from 'node:v8';
import { expect, onTestFinished, test, vi } from 'vitest';
import { tuneCollector } from '../../api/host/collector.ts';

vi.mock('node:v8');

test('a host leaves alone a setting of the collector that Node was started with', () => {
  const { execArgv } = process;
  onTestFinished(() => void (process.execArgv = execArgv));
  process.execArgv = ['--heap_growing_percent=200'];
  tuneCollector();
  expect(vi.mocked(setFlagsFromString).mock.calls).toEqual([['--no-allocation-site-pretenuring']]);
});
