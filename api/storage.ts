import { accessSync, constants, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { attempt, type Problem, SeamlineError } from '../runtime/base/error.ts';
import { systemClock } from '../transport/clock/system-clock.ts';
import * as archive from '../transport/store/archive.ts';
import { copyLog } from '../transport/store/copy-log.ts';
import type { Moment, Watch } from '../transport/store/moment.ts';
import { openBackend } from './host/backend.ts';
import { type HostOptions, natsOptionsFrom } from './host/options.ts';

export type StoreOptions = Pick<HostOptions, 'nats' | 'data'>;
export type TransferOptions = StoreOptions & Watch;

const report = ({ level, message }: Problem): unknown => level === 'error' && console.error(message);

async function takeMoment({ nats, data = '.seamline' }: StoreOptions, scratch: string, watch: Watch): Promise<Moment> {
  const { openLmdbMoment, openSpool } = await import('../transport/store/lmdb-moment.ts');
  if (nats === undefined) return openLmdbMoment(data);
  const { openJetStreamStore } = await import('../transport/nats/jetstream-store.ts');
  const spool = openSpool(scratch);
  try {
    const store = await openJetStreamStore(natsOptionsFrom(nats), { access: 'read', report });
    return await copyLog(store.log, spool, systemClock, watch).finally(() => store.close());
  } catch (error) {
    await spool.close();
    throw error;
  }
}

/** Writes one moment of a world to a file, whether or not it is running, and gives the number of its journals. */
export async function exportWorld(file: string, from: TransferOptions): Promise<number> {
  const folder = dirname(resolve(file));
  const isWritable = !('error' in attempt(() => accessSync(folder, constants.W_OK)));
  if (!isWritable || statSync(file, { throwIfNoEntry: false })?.isDirectory())
    throw new SeamlineError('Refused', `${file} cannot be written. Name a file in a folder that you can write to.`);
  return archive.exportWorld({ moment: (watch) => takeMoment(from, folder, watch) }, file, from);
}

/** Reads such a file into an empty store of either kind. */
export async function importWorld(file: string, into: TransferOptions): Promise<number> {
  const { store } = await openBackend(into, report);
  return archive.importWorld(store, file, into).finally(() => store.close());
}
