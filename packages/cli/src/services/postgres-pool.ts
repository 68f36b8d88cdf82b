import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { peek } from '@drover/core';
import type { PostgresPool } from '@drover/postgres';
import { usageError } from '../failures.js';

type Pool = PostgresPool & { end(): Promise<void> };

interface Pg {
  Pool: new (options: object) => Pool;
}

/** A pool on the flag's URL or else `DATABASE_URL`. It connects at its first query. */
export function openPool(flag: string | undefined): Pool {
  const connectionString = flag ?? process.env.DATABASE_URL;
  if (!connectionString) throw usageError('Say where Postgres is, with --postgres or DATABASE_URL.');
  // `pg` would take other text for a database's name, and quote it in its errors. It allows a URL with no host.
  if (!/^postgres(ql)?:\/\//.test(connectionString) || !URL.canParse(connectionString.replace('@/', '@host/'))) {
    const source = flag === undefined ? 'DATABASE_URL' : '--postgres';
    throw usageError(`${source} must be a postgres:// URL, with any special character in its password encoded.`);
  }
  const { Pool } = loadPg();
  return new Pool({ connectionString, connectionTimeoutMillis: 10_000, query_timeout: 60_000 });
}

/** The project's own, or else the one beside the command, which may be installed globally. */
function loadPg(): Pg {
  for (const from of [resolve('package.json'), import.meta.url]) {
    try {
      return createRequire(from)('pg') as Pg;
    } catch (error) {
      if (peek(error, 'code') !== 'MODULE_NOT_FOUND') throw error;
    }
  }
  throw usageError('The outbox commands need the pg package. Install it with: npm install pg');
}
