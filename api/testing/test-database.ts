import type { VirtualClock } from '../../transport/clock/virtual-clock.ts';
import { EmbeddedDatabase } from '../../transport/sql/embedded.ts';
import type { Database } from '../../transport/sql/sink.ts';

/** PGlite takes seconds to start, so a stopped mesh leaves its database to the next, whose first sweep replaces the rows. */
let spare: Database | undefined;

/** An embedded database that takes no virtual time. */
export function testDatabase(clock: VirtualClock): Database {
  let database: Database | undefined;
  return {
    session(use, work) {
      if (!database) [database, spare] = [spare ?? new EmbeddedDatabase(), undefined];
      return clock.hold(database.session(use, work));
    },
    async close() {
      const own = database;
      database = undefined;
      if (spare) await own?.close();
      else spare = own;
    },
  };
}
