// A process that appends to the store in a folder until it is killed or fails, and prints what happens as JSON lines.
import { openLmdbStore } from '../../transport/store/lmdb-store.ts';

const [folder, entryBytes] = process.argv.slice(2);
const report = (line: object) => console.log(JSON.stringify(line));
const describe = (error: unknown) => ({ failure: (error as Error).name, message: (error as Error).message });

try {
  const store = await openLmdbStore(folder);
  let end = (await store.last('a'))?.sequence ?? 0;
  try {
    for (;;) {
      end = (await store.append('a', end, Buffer.alloc(Number(entryBytes), `${end};`)))!;
      report({ acknowledged: end });
    }
  } catch (error) {
    report({ ...describe(error), end: (await store.last('a'))?.sequence });
    await store.close();
  }
} catch (error) {
  report(describe(error));
}
