import { listJournals } from '../../transport/store/store.ts';

/** The journals that have this text in any entry, old ones included. */
export async function journalsWith(store, text: string) {
  const found: string[] = [];
  for (const name of await listJournals(store)) {
    const entries = await store.read(name, 0, Infinity);
    if (entries.some(({ bytes }) => Buffer.from(bytes).includes(text))) found.push(name);
  }
  return found;
}
