import { type ActorKey, coordinatorKey } from '../../runtime/base/actor-key.ts';
import type { Writer } from '../../transport/sql/sink.ts';
import { journalNames, type Store } from '../../transport/store/store.ts';
import { probeJournal } from '../shared/store-monitor.ts';
import { throwReadFailure } from './copier.ts';
import { markOf } from './tail.ts';

const namesPerPage = 64;

/** False for the two journals that change often and never hold an entity. */
export const holdsEntities = (name: string): boolean => name !== coordinatorKey && name !== probeJournal;

async function* journalsIn(store: Store): AsyncGenerator<string> {
  try {
    for await (const name of journalNames(store)) if (holdsEntities(name)) yield name;
  } catch (error) {
    throwReadFailure(error);
  }
}

/** Compares the mirror with the store, and gives the journals that differ, a few at a time. */
export async function* sweep(store: Store, writer: Writer): AsyncGenerator<ActorKey[], undefined> {
  for (let page = await writer.marksAfter(''); page.length > 0; page = await writer.marksAfter(page.at(-1)![0])) {
    for (let start = 0; start < page.length; start += namesPerPage) {
      const marks = page.slice(start, start + namesPerPage);
      const lasts = await Promise.all(marks.map(([name]) => store.last(name))).catch(throwReadFailure);
      yield marks.flatMap(([name, mark], index) => (mark === markOf(lasts[index]) ? [] : name));
    }
  }
  const names: string[] = [];
  for await (const name of journalsIn(store))
    if (names.push(name) === namesPerPage) yield await writer.unknown(names.splice(0));
  yield await writer.unknown(names);
}
