import { Command } from 'commander';
import { exportWorld, importWorld, type StoreOptions } from '../api/storage.ts';
import { flag, type NatsFlags, natsOptionsOf, withNatsFlags } from './flags.ts';

type StoreFlags = NatsFlags & { readonly data: string };

function storeOf(flags: StoreFlags): StoreOptions {
  const nats = natsOptionsOf(flags);
  return nats ? { nats } : { data: flags.data };
}

const command = (name: string, description: string): Command =>
  withNatsFlags(
    new Command(name)
      .description(description)
      .argument('<file>', 'the archive')
      .addOption(flag('--data <folder>', 'the embedded store, used without --nats').default('.seamline')),
  );

export const storageCommands = [
  command('export', 'write a stopped world to a file').action(async (file: string, flags: StoreFlags) => {
    console.log(`Wrote ${await exportWorld(file, storeOf(flags))} journals to ${file}.`);
  }),
  command('import', 'read such a file into an empty store').action(async (file: string, flags: StoreFlags) => {
    console.log(`Read ${await importWorld(file, storeOf(flags))} journals from ${file}.`);
  }),
];
