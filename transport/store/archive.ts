import { coordinatorKey } from '../../runtime/base/actor-key.ts';
import { messageOf, SeamlineError } from '../../runtime/base/error.ts';
import { rowsOf } from '../../runtime/durable/ledger.ts';
import { systemClock } from '../clock/system-clock.ts';
import { type Archived, readArchive, writeArchive } from './archive-file.ts';
import { Fenced, Journal } from './journal.ts';
import { type Moment, type MomentSource, tell, type Watch } from './moment.ts';
import { Replay } from './replay.ts';
import { journalNames, type Store } from './store.ts';

/** What is written at once. The journals of a batch share a flush to disk. */
const batch = { journals: 2000, bytes: 8 * 1024 * 1024 };

export async function replayOf(store: Store, name: string): Promise<Replay> {
  const replay = new Replay(name);
  await replay.catchUp((after, limit) => store.read(name, after, limit));
  if (replay.fault) throw replay.fault;
  return replay;
}

export function* journalsOf(moment: Moment, watch: Watch): Generator<Archived> {
  let [name, replay, done] = ['', new Replay(''), 0];
  const archived = (): Archived => {
    if (replay.fault) throw replay.fault;
    return [name, replay.epoch, rowsOf(replay.image)];
  };
  for (const entry of moment.entries()) {
    if (entry.journal !== name) {
      if (name) yield archived();
      [name, replay] = [entry.journal, new Replay(entry.journal)];
    }
    if (done++ % batch.journals === 0) tell(watch, 'writing', done / moment.entryCount);
    replay.feed(entry);
  }
  if (!name)
    throw new SeamlineError('NotFound', 'That store has no world in it. Check the data folder or the mesh name.');
  yield archived();
  tell(watch, 'writing', 1);
}

/** Gives the number of journals. */
export async function exportWorld(source: MomentSource, file: string, watch: Watch = {}): Promise<number> {
  const moment = await source.moment(watch);
  return writeArchive(file, journalsOf(moment, watch)).finally(() => moment.close());
}

const occupied = (): Error =>
  new SeamlineError(
    'Refused',
    'That store has a world in it already. Import into a new data folder, or under a new mesh name.',
  );

async function check(file: string, watch: Watch): Promise<{ mesh: Archived; count: number }> {
  let [count, previous] = [0, ''];
  let mesh: Archived | undefined;
  try {
    for await (const { journal, fraction } of readArchive(file)) {
      const [name] = journal;
      if (name <= previous)
        throw new Error(`it has the journal ${name} ${name === previous ? 'twice' : 'out of order'}`);
      if (name === coordinatorKey) mesh = journal;
      previous = name;
      if (count++ % batch.journals === 0) tell(watch, 'checking', fraction);
    }
    if (!mesh) throw new Error("it lacks the mesh's own journal");
    return { mesh, count };
  } catch (error) {
    watch.signal?.throwIfAborted();
    const message = `${file} cannot be imported: ${messageOf(error)}. Nothing was written.`;
    throw new SeamlineError('StoredData', message, { cause: error });
  }
}

/** Gives the number of journals. */
export async function importWorld(store: Store, file: string, watch: Watch = {}): Promise<number> {
  const { mesh, count } = await check(file, watch);
  if (!(await journalNames(store).next()).done) throw occupied();
  const activation = `import/${crypto.randomUUID().slice(0, 8)}`;
  const begin = async ([name, epoch, rows]: Archived): Promise<Journal> => {
    // Thrown from here, the reason ends the wait for a store that does not answer.
    const onRetry = (): void => watch.signal?.throwIfAborted();
    const journal = new Journal({ store, clock: systemClock, name, activation, onRetry });
    await journal.create(epoch, { rows }).catch((error: unknown) => {
      throw error instanceof Fenced ? occupied() : error;
    });
    return journal;
  };
  // An import that is interrupted must not pass for a world, so the coordinator refuses one with this mark.
  const meshJournal = await begin([coordinatorKey, mesh[1], [['meta', 'importing', true]]]);
  let [done, bytes] = [1, 0];
  const waiting: Archived[] = [];
  const flush = async (): Promise<void> => {
    tell(watch, 'writing', done / count);
    [done, bytes] = [done + waiting.length, 0];
    await Promise.all(waiting.splice(0).map(begin));
  };
  for await (const { journal, size } of readArchive(file)) {
    if (journal[0] === coordinatorKey) continue;
    bytes += size;
    if (waiting.push(journal) >= batch.journals || bytes >= batch.bytes) await flush();
  }
  await flush();
  await meshJournal.write('snapshot', { rows: mesh[2] });
  watch.onProgress?.({ step: 'writing', fraction: 1 });
  return count;
}
