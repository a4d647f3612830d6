import type { Pool, PoolConfig, QueryConfig } from 'pg';
import { type Database, type Run, searchLimits } from './sink.ts';

const connectMs = 5000;
const settings: Record<'write' | 'query', PoolConfig> = {
  // A host that freezes within a transaction must not keep the next writer out.
  write: { max: 2, query_timeout: 30_000, idle_in_transaction_session_timeout: 5000 },
  query: { max: 4, query_timeout: (searchLimits.querySeconds + 2) * 1000, idle_in_transaction_session_timeout: 5000 },
};

const ignore = (): void => {};

/** A PostgreSQL server. The driver is loaded, and the server dialled, at the first use. */
export function serverDatabase(url: string): Database {
  const pools: Partial<Record<'write' | 'query', Promise<Pool>>> = {};
  const open = async (config: PoolConfig): Promise<Pool> => {
    const { Pool } = await import('pg');
    const common = { connectionString: url, application_name: 'seamline', connectionTimeoutMillis: connectMs };
    // A connection that breaks also fails its statement, which is where that is reported.
    return new Pool({ ...common, ...config }).on('error', ignore).on('connect', (client) => client.on('error', ignore));
  };
  return {
    async session(use, work) {
      const client = await (await (pools[use] ??= open(settings[use]))).connect();
      let broken: Error | undefined;
      const run: Run = async (text, values = []) => {
        if (broken) throw broken;
        // Without parameters, the driver would use the simple protocol, which runs several statements.
        return client
          .query({ text, values: [...values], queryMode: 'extended' } as QueryConfig)
          .catch((error: unknown) => {
            if ((error as { severity?: string }).severity !== 'ERROR') broken = error as Error;
            throw error;
          }) as never;
      };
      try {
        return await work(run);
      } finally {
        client.release(broken !== undefined);
      }
    },
    // A server that hangs must not keep a host from stopping, so this does not wait.
    async close() {
      for (const pool of Object.values(pools)) pool.then((opened) => opened.end()).catch(ignore);
    },
  };
}
