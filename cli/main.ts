#!/usr/bin/env node
import { Command } from 'commander';
import { devCommand } from './dev.ts';
import { explain } from './explain.ts';
import { hostCommand } from './host.ts';
import { initCommand } from './init.ts';
import { loadtestCommand } from './loadtest.ts';
import { manifest } from './package.ts';
import { scriptCommands } from './script.ts';
import { storageCommands } from './storage.ts';

const program = new Command('seamline')
  .description(manifest.description)
  .version(manifest.version)
  .showHelpAfterError('Add --help for the choices.');
for (const command of [initCommand, devCommand, hostCommand, ...scriptCommands, loadtestCommand, ...storageCommands]) {
  program.addCommand(command.copyInheritedSettings(program));
}

try {
  await program.parseAsync();
} catch (error) {
  console.error(`seamline: ${explain(error)}`);
  process.exitCode = 1;
}
// A game's own timers and connections must not keep a stopped host alive.
process.stdout.write('', () => process.exit());
