import { EmbeddedDatabase } from '../../transport/sql/embedded.ts';
import { serverDatabase } from '../../transport/sql/server.ts';
import type { Database } from '../../transport/sql/sink.ts';

/** Nothing is loaded or dialled until a game that has a searchable kind uses it. */
export const searchDatabase = (postgres: string | undefined): Database =>
  postgres === undefined ? new EmbeddedDatabase() : serverDatabase(postgres);
