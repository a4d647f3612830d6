import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { launchChromium } from './chromium.ts';
import { tempFolder } from './temp-folder.ts';
import { ensureTool, natsServer } from './tools.ts';

const tool = { ...natsServer, usualPaths: [] };

/** A PATH that holds nothing but stand-ins for the package manager and sudo. */
function machineWith(aptGet: string) {
  const PATH = tempFolder();
  writeFileSync(join(PATH, 'apt-get'), `#!/bin/sh\n${aptGet}\n`, { mode: 0o755 });
  writeFileSync(join(PATH, 'sudo'), '#!/bin/sh\nshift\nexec "$@"\n', { mode: 0o755 });
  const log = vi.spyOn(console, 'log').mockImplementation(() => {});
  onTestFinished(() => log.mockRestore());
  return { env: { PATH }, log };
}

test('a missing tool is installed once, and that is said', () => {
  const { env, log } = machineWith('[ "$1" = update ] || /bin/cp "$0" "$PATH/$4"');
  expect(ensureTool(tool, env)).toBe(join(env.PATH, 'nats-server'));
  ensureTool(tool, env);
  expect(log.mock.calls).toEqual([[expect.stringContaining('missing. Installing it')]]);
});

test('a failed install stops with the line to run', () => {
  const { env } = machineWith('exit 100');
  expect(() => ensureTool(tool, env)).toThrow('apt-get install -y --no-install-recommends nats-server');
});

test('with no package manager, it says where to get the tool', () => {
  expect(() => ensureTool(tool, { PATH: tempFolder() })).toThrow(tool.homepage);
});

test('Chromium starts, with WebGL', async () => {
  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  expect(await page.evaluate(() => document.createElement('canvas').getContext('webgl2') !== null)).toBe(true);
});
