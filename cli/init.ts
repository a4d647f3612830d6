import { cpSync, existsSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Command } from 'commander';
import { packageRoot } from './package.ts';

function init(path: string): void {
  const folder = resolve(path);
  if (existsSync(folder) && readdirSync(folder).length > 0)
    throw new Error(`${folder} is not empty. Choose a new folder.`);
  cpSync(join(packageRoot, 'examples', 'starter'), folder, { recursive: true });
}

export const initCommand = new Command('init')
  .description('write a small game to start from')
  .argument('<folder>', 'a new or empty folder')
  .action(init);
