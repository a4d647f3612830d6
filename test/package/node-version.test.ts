import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { checkNodeVersion } from '../../cli/node-version.ts';
import { manifest } from '../../cli/package.ts';
import { terminal } from '../admin/fixtures.ts';

const range = manifest.engines.node;

test.each(['20.19.0', '20.20.1', '22.12.0', '23.0.0', '24.1.0'])('Node %s is admitted', (version) => {
  expect(() => checkNodeVersion(version, range)).not.toThrow();
});

test.each(['18.20.4', '20.18.3', '21.7.3', '22.1.0', '22.11.0'])('Node %s is refused', (version) => {
  expect(() => checkNodeVersion(version, range)).toThrow(`This is Node ${version}`);
});

test('the range is that of the strictest dependency', () => {
  const { packages } = JSON.parse(readFileSync(new URL('../../package-lock.json', import.meta.url), 'utf8'));
  expect([packages[''].engines.node, packages['node_modules/vite'].engines.node]).toEqual([range, range]);
});

test('the command says which Node it needs', async () => {
  const pretend = encodeURIComponent("Object.defineProperty(process.versions,'node',{value:'22.1.0'})");
  const { code, err } = await terminal({ NODE_OPTIONS: `--import=data:text/javascript,${pretend}` }).run('--help');
  expect([code, err]).toEqual([
    1,
    'seamline: This is Node 22.1.0, and Seamline needs 20.19 or a later 20, or 22.12 or later. Upgrade Node.\n',
  ]);
});
