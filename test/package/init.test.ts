import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { run, seamline } from '../support/shell.ts';
import { tempFolder } from '../support/temp-folder.ts';

test.each([
  [`Zoë's "Big" $(Game) 游戏`, 'zoe-s-big-game'],
  ['Seamline', 'game'],
])('init in a folder named %s makes the package %s, and prints a cd that works', async (folder, name) => {
  const parent = tempFolder();
  const printed = await run(parent, 'node', seamline, 'init', folder);
  const [cd] = printed.match(/^ {2}cd .*/m)!;

  const manifest = JSON.parse(await run(parent, 'sh', '-c', `${cd} && cat package.json`));
  expect(manifest.name).toBe(name);
  const packed = await run(join(parent, folder), 'tar', 'tzf', manifest.dependencies.seamline.replace('file:', ''));
  expect(packed).toContain('package/dist/cli/main.js');
  expect(packed).toContain('package/examples/starter/server.ts');
  expect(readFileSync(join(parent, folder, '.gitignore'), 'utf8')).toContain('.seamline');
});

test('init takes a fresh git repository as empty, and names the package "game" if the folder has no Latin name', async () => {
  const folder = join(tempFolder(), '游戏');
  mkdirSync(join(folder, '.git'), { recursive: true });
  expect(await run(folder, 'node', seamline, 'init', '.')).not.toContain('  cd ');
  expect(readdirSync(folder)).toContain('server.ts');
  expect(JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8')).name).toBe('game');
});

test('init refuses a file, or a folder that holds something, and changes nothing', async () => {
  const folder = tempFolder();
  writeFileSync(join(folder, 'server.ts'), 'mine');
  await expect(run(folder, 'node', seamline, 'init', '.')).rejects.toThrow('is not empty: it has server.ts');
  await expect(run(folder, 'node', seamline, 'init', 'server.ts')).rejects.toThrow('is a file');
  expect(readdirSync(folder)).toEqual(['server.ts']);
  expect(readFileSync(join(folder, 'server.ts'), 'utf8')).toBe('mine');
});
