import { setFlagsFromString } from 'node:v8';
import { expect, onTestFinished, test, vi } from 'vitest';
import { startHost } from '../../api/host.ts';
import { tuneCollector } from '../../cli/collector.ts';
import { meadow } from '../support/meadow.ts';
import { tempFolder } from '../support/temp-folder.ts';

vi.mock('node:v8', async (original) => ({ ...(await original<object>()), setFlagsFromString: vi.fn() }));

test('the command leaves alone a setting of the collector that Node was started with', () => {
  const { execArgv } = process;
  onTestFinished(() => void (process.execArgv = execArgv));
  process.execArgv = ['--heap_growing_percent=200'];
  tuneCollector();
  expect(vi.mocked(setFlagsFromString).mock.calls).toEqual([['--no-allocation-site-pretenuring']]);
});

test('startHost sets no V8 flag in the process of whoever calls it', async () => {
  vi.mocked(setFlagsFromString).mockClear();
  const host = await startHost(meadow(), { port: 0, data: tempFolder() });
  await host.stop();
  expect(setFlagsFromString).not.toHaveBeenCalled();
});
