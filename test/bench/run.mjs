// npm run bench -- <name> [options]. docs/performance.md says what each measures.

import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const crowd = ['seamline', 'colyseus', 'floor'];
const others = [
  'portals',
  'move',
  'hills',
  'hitch',
  'bodies',
  'base',
  'chase',
  'clusters',
  'hosts',
  'keyed',
  'land',
  'loans',
  'split',
  'backup',
  'patch',
  'ageing',
  'control',
  'stream',
];
const [name, ...options] = process.argv.slice(2);
/** The control benchmark holds every host of a large mesh in one process. */
const heap = name === 'control' ? ['--max-old-space-size=6144'] : [];
const run = (command, args, settings) => spawnSync(command, args, { stdio: 'inherit', ...settings }).status ?? 1;

if (name === 'colyseus' && !existsSync(here('crowd/colyseus/node_modules'))) {
  console.error('Installing Colyseus, for this benchmark alone.');
  if (run('npm', ['ci'], { cwd: here('crowd/colyseus'), stdio: ['ignore', 2, 2] }) !== 0) process.exit(1);
}
if (crowd.includes(name)) process.exit(run(process.execPath, [here('crowd/run.mjs'), name, ...options]));
if (others.includes(name))
  process.exit(run(process.execPath, [...heap, '--import', 'tsx', here(`${name}.ts`), ...options]));
console.error(`usage: npm run bench -- ${[...crowd, ...others].join('|')} [options]`);
process.exit(2);
