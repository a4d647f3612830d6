import { Command } from 'commander';
import { exportWorld, importWorld, type TransferOptions } from '../api/storage.ts';
import { flag, type NatsFlags, natsOptionsOf, withNatsFlags } from './flags.ts';
import { stopRequested } from './signals.ts';

type StoreFlags = NatsFlags & { readonly data: string };

const progressMs = 2000;

/** Progress goes to standard error, so that a script's output is the result alone. */
function optionsOf(flags: StoreFlags, ifStopped: string): TransferOptions {
  const nats = natsOptionsOf(flags);
  const stop = new AbortController();
  void stopRequested().then(() => stop.abort(new Error(ifStopped)));
  let toldAt = performance.now();
  return {
    ...(nats ? { nats } : { data: flags.data }),
    signal: stop.signal,
    onProgress({ step, fraction }) {
      if (performance.now() - toldAt < progressMs) return;
      toldAt = performance.now();
      console.error(`${step}: ${Math.floor(fraction * 100)}%`);
    },
  };
}

const command = (name: string, description: string): Command =>
  withNatsFlags(
    new Command(name)
      .description(description)
      .argument('<file>', 'the archive')
      .addOption(flag('--data <folder>', 'the embedded store, used without --nats').default('.seamline')),
  );

export const storageCommands = [
  command('export', 'write a world to a file, even while it runs').action(async (file: string, flags: StoreFlags) => {
    const options = optionsOf(flags, 'The export was stopped, and no file was written.');
    console.log(`Wrote ${await exportWorld(file, options)} journals to ${file}.`);
  }),
  command('import', 'read such a file into an empty store').action(async (file: string, flags: StoreFlags) => {
    const options = optionsOf(
      flags,
      'The import was stopped. Import again into a new data folder, or under a new mesh name.',
    );
    console.log(`Read ${await importWorld(file, options)} journals from ${file}.`);
  }),
];
