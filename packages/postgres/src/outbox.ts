import { checkOptions, invalid, type Producer, type Service } from '@drover/core';
import { createEnqueuer, type OutboxEnqueuer } from './enqueue.js';
import { migrationOf } from './migration.js';
import { checkPool, runSql, type PostgresPool } from './pg.js';
import { createRelayService, RELAY_OPTIONS, type RelayOptions } from './relay/service.js';
import { readStatus, type OutboxStatus } from './status.js';
import { toTable, type TableName } from './table.js';

export interface OutboxOptions extends RelayOptions {
  producer: Producer;
  /** A `pg` Pool. The relay borrows only its settings, and opens a connection of its own. */
  pool: PostgresPool;
  /** `'drover_outbox'` by default. */
  table?: TableName;
}

/** `start` and `stop` are the relay's. They leave the pool and the producer open. */
export interface Outbox extends OutboxEnqueuer, Service {
  /** What `migrate` runs, for a migration tool of your own. */
  readonly sql: string;
  /** Creates the table unless it exists. It is safe to repeat and to race. */
  migrate(): Promise<void>;
  status(): Promise<OutboxStatus>;
  /** The port that the relay listens on while it runs, if it was given one. */
  readonly metricsPort: number | undefined;
}

/** Enqueues in Postgres transactions, and relays what commits to Redis. It connects to nothing until it is used. */
export function createOutbox(options: OutboxOptions): Outbox {
  checkOptions(options, ['producer', 'pool', 'table', ...RELAY_OPTIONS], 'the options of createOutbox');
  const { producer } = options;
  if (typeof producer?.prepare !== 'function') throw invalid('producer', 'a producer from createProducer', producer);
  const pool = checkPool(options.pool);
  const table = toTable(options.table);
  const relay = createRelayService(producer, pool, table, options);
  const sql = migrationOf(table);

  return {
    ...createEnqueuer(producer, table),
    ...relay,
    sql,
    async migrate() {
      await runSql(pool, table, sql);
      // The name may be that of some other table.
      await runSql(
        pool,
        table,
        `SELECT seq, inserted_at, set_aside, id, record, reason FROM ${table.identifier} LIMIT 0`,
      );
    },
    status: () => readStatus(pool, table),
    get metricsPort() {
      return relay.metricsPort();
    },
  };
}
