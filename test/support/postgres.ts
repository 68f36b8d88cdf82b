import { randomUUID } from 'node:crypto';
import pg from 'pg';
import { afterAll, beforeAll, beforeEach, onTestFinished } from 'vitest';
import { findPostgres, NO_POSTGRES, startPostgres, type PostgresServer } from './postgres-server.js';

/** Whether there is a Postgres to start. Without one the caller skips, which CI does not allow. */
export function hasPostgres(): boolean {
  if (findPostgres()) return true;
  if (process.env.CI) throw new Error(`${NO_POSTGRES}, and CI skips no test.`);
  console.warn(`${NO_POSTGRES}, so the tests that need it are skipped.`);
  return false;
}

/** One real Postgres for the calling file or suite, and a new table name for each of its tests. */
export function usePostgres() {
  const postgres = {
    server: undefined as unknown as PostgresServer,
    /** For looking behind the product's back. */
    inspector: undefined as unknown as pg.Pool,
    table: '',
    /** A pool that ends with its test. */
    pool(config: pg.PoolConfig = {}) {
      const pool = new pg.Pool({ connectionString: postgres.server.url, ...config });
      onTestFinished(() => pool.end());
      return pool;
    },
    /** A client in an open transaction, which ends with its test. */
    async begin(connectionString?: string) {
      const client = new pg.Client(connectionString ?? postgres.server.url).on('error', () => {});
      onTestFinished(() => client.end());
      await client.connect();
      await client.query('BEGIN');
      return client;
    },
    rows: async (text: string, values?: unknown[]) => (await postgres.inspector.query(text, values)).rows,
  };
  beforeAll(async () => {
    postgres.server = await startPostgres({ fsync: 'off' });
    postgres.inspector = new pg.Pool({ connectionString: postgres.server.url }).on('error', () => {});
  });
  beforeEach(() => {
    postgres.table = `t${randomUUID().slice(0, 8)}`;
  });
  afterAll(async () => {
    await postgres.inspector.end();
    await postgres.server.close();
  });
  return postgres;
}
