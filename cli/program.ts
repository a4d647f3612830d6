import { Command } from 'commander';
import { devCommand } from './dev.ts';
import { hostCommand } from './host.ts';
import { initCommand } from './init.ts';
import { loadtestCommand } from './loadtest.ts';
import { manifest } from './package.ts';
import { scriptCommands } from './script.ts';
import { searchCommands } from './search.ts';
import { storageCommands } from './storage.ts';
import { supervisedHostCommand } from './supervised-host.ts';

export const program = new Command('seamline')
  .description(manifest.description)
  .version(manifest.version)
  .showHelpAfterError('Add --help for the choices.');
for (const command of [
  initCommand,
  devCommand,
  hostCommand,
  ...scriptCommands,
  ...searchCommands,
  loadtestCommand,
  ...storageCommands,
]) {
  program.addCommand(command.copyInheritedSettings(program));
}
program.addCommand(supervisedHostCommand, { hidden: true });
