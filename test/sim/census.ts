// The world as its journals have it, read with no help from any host.

import { replayOf } from '../../transport/store/archive.ts';
import { listJournals } from '../../transport/store/store.ts';

export async function storedWorld(store) {
  const journals: any[] = [];
  for (const name of await listJournals(store)) {
    const replay = await replayOf(store, name);
    const rows = (table) => [...(replay.image.get(table)?.values() ?? [])];
    journals.push({ name, rows, image: replay.image });
  }
  const entities = journals.flatMap(({ name, rows }) => [
    ...rows('entities').map((record) => ({ ...record, at: name, isOffline: false })),
    ...rows('stored').map((record) => ({ ...record, at: name, isOffline: true })),
  ]);
  const all = (table) => journals.flatMap(({ rows }) => rows(table));
  const ofKind = (kind) => entities.filter(({ id }) => id.startsWith(`${kind}:`));
  /** One journal's tables, if it exists. */
  const imageOf = (journal: string) => journals.find(({ name }) => name === journal)?.image;
  return { journals, entities, all, ofKind, imageOf };
}
