import { DroverError, invalid, isThenable } from '@drover/core';
import { inBatches } from './batches.js';
import { explained, isPool, type PostgresClient } from './pg.js';
import type { Table } from './table.js';

/** Runs a statement in an ORM's transaction. `sql` has `$1`, `$2` and so on, each once and in order. */
export type RunSql = (sql: string, values: string[]) => PromiseLike<unknown>;

/** The caller's open transaction. */
export type OutboxClient = PostgresClient | RunSql;

export interface NewRow {
  id: string;
  record: string;
}

/** Well within the 32,767 parameters that Prisma takes. */
const STATEMENT_LIMITS = { rows: 1000, bytes: 4 * 1024 * 1024 };

export function toRunSql(client: OutboxClient): RunSql {
  if (typeof client === 'function') return client;
  if (isPool(client)) {
    const reason = 'client is a Pool, which would commit the task at once, outside your transaction.';
    throw new DroverError('INVALID_ARGUMENT', `${reason} Pass the client from pool.connect() that ran BEGIN.`);
  }
  if (typeof client?.query === 'function') return inSameTransaction(client);
  throw invalid('client', "a pg client, or a function (sql, values) that runs in your ORM's transaction", client);
}

/** A task's checks take time, in which the caller may have rolled back. */
function inSameTransaction(client: PostgresClient): RunSql {
  const isIdle = () => client.getTransactionStatus?.() === 'I';
  const wasInTransaction = client.getTransactionStatus?.() === 'T';
  return (sql, values) => {
    if (!wasInTransaction || !isIdle()) return client.query(sql, values);
    const message = 'The transaction ended before the task was inserted. Await the enqueue before COMMIT or ROLLBACK.';
    throw new DroverError('INVALID_ARGUMENT', message);
  };
}

/** Every parameter is text and nothing is returned, which is what all drivers and ORMs agree on. */
export async function insertRows(run: RunSql, table: Table, rows: NewRow[]): Promise<void> {
  for (const batch of inBatches(rows, STATEMENT_LIMITS, ({ record }) => Buffer.byteLength(record))) {
    const tuples = batch.map((_, index) => `($${2 * index + 1}, $${2 * index + 2})`);
    const sql = `INSERT INTO ${table.identifier} (id, record) VALUES ${tuples.join(', ')}`;
    const values = batch.flatMap(({ id, record }) => [id, record]);
    try {
      const running = run(sql, values);
      // Drizzle's and Prisma's queries run only when they are awaited, so the task would be lost without a word.
      if (!isThenable(running)) throw invalid('What client returns', "the query's promise", running);
      await running;
    } catch (error) {
      throw explained(error, table);
    }
  }
}
