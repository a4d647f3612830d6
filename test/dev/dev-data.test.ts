import { cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { SeamlineProcess, startDev } from '../support/processes.ts';

test('a data folder is neither served nor shared with a second dev', async () => {
  // The data must lie inside the served folder, and the copy inside this package, to find its imports.
  mkdirSync('test-output', { recursive: true });
  const game = resolve(mkdtempSync('test-output/starter-'));
  onTestFinished(() => rmSync(game, { recursive: true, force: true }));
  cpSync('examples/starter', game, { recursive: true, filter: (path) => !path.includes('.seamline') });
  const data = join(game, 'saved');
  const first = await startDev(game, { data });
  onTestFinished(() => first.stop('SIGKILL'));

  const second = new SeamlineProcess(['dev', game, '--data', data], { PORT: '0' });
  onTestFinished(() => second.stop('SIGKILL'));
  expect(await second.exited).toBe(1);
  expect(second.output).toContain(data);
  expect(second.output).toMatch(/in use/);
  expect(second.output).not.toMatch(/^\s+at /m);

  const statusOf = async (path) => (await fetch(first.url + path)).status;
  expect([await statusOf('/world.ts'), await statusOf(`/@fs${game}/world.ts`)]).toEqual([200, 200]);
  const files = readdirSync(data, { withFileTypes: true }).filter((entry) => entry.isFile());
  expect(files.length).toBeGreaterThan(0);
  for (const { name } of files) {
    for (const path of [`/saved/${name}`, `/saved/${name}?raw`, `/@fs${data}/${name}`])
      expect(await statusOf(path), path).toBe(403);
  }
});
