// What the relay asks of its table. Each function is one round trip, so it puts several statements in one text. Such a
// text takes no parameters: only numbers and hexadecimal digits are written into it.
import { createHash } from 'node:crypto';
import { inBatches } from '../batches.js';
import { LOCK_CLASS } from '../migration.js';
import { AGE } from '../status.js';
import type { Table } from '../table.js';
import type { Connection } from './connection.js';
import type { PassedOver } from './passed-over.js';

export interface WaitingRow {
  seq: string;
  record: string;
  /** The end of its id, which is the same for all tasks of a queue. */
  queueTag: string;
  /** Milliseconds since its insert. */
  age: number;
}

/** What became of a batch's rows, by their numbers. */
export interface Settlement {
  sent: string[];
  refused: { seq: string; reason: string }[];
}

/** A relay that says nothing for this long loses its connection, and the lock with it. */
const LOCK_LEASE = 5000;

/** Redis stands idle between two batches, so they are large. It gets each in short calls all the same. */
export const BATCH_LIMITS = { rows: 5000, bytes: 4 * 1024 * 1024 };

/** A queue's statistics are always stale. By them Postgres would read the whole table for each batch. */
const SETTINGS = `SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL jit = off;
  SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = ${LOCK_LEASE};`;

/**
 * `tcp_user_timeout` is for a relay that freezes while Postgres writes to it, and so does not count as idle. The commit
 * must be durable, because Redis then forgets the rows: one that came back would make a second task.
 */
const BEGIN = `BEGIN ISOLATION LEVEL READ COMMITTED, READ WRITE; ${SETTINGS}
  SET LOCAL idle_in_transaction_session_timeout = ${LOCK_LEASE}; SET LOCAL tcp_user_timeout = ${LOCK_LEASE};
  SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') IN ('off', 'local');`;

/** `seqs` rise. Given only the list, Postgres may test it against every waiting row, and a range is quicker anyway. */
function waitingAmong(seqs: string[]): string {
  const [first = '1', last = '0'] = [seqs[0], seqs.at(-1)];
  const range = `NOT set_aside AND seq BETWEEN ${first} AND ${last}`;
  const hasGaps = BigInt(last) - BigInt(first) >= seqs.length;
  return hasGaps ? `${range} AND seq = ANY ('{${seqs.join()}}'::bigint[])` : range;
}

const asText = (text: string) => `convert_from(decode('${Buffer.from(text).toString('hex')}', 'hex'), 'UTF8')`;

export class Rows {
  constructor(
    private readonly connection: Connection,
    private readonly table: Table,
  ) {}

  /** Tells this table from those of the same name in other schemas, databases and servers, which may share a Redis. */
  async identity(): Promise<string> {
    const [[mayAskServer, ...names] = []] = await this.connection.run(`
      SELECT has_function_privilege('pg_control_system()', 'execute')::int, current_database(), nspname, relname
      FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
      WHERE pg_class.oid = ${this.table.literal}::regclass`);
    const server = await this.connection.run(
      mayAskServer === '1'
        ? 'SELECT system_identifier FROM pg_control_system()'
        : `SELECT ${this.table.literal}::regclass::oid`,
    );
    return createHash('sha256')
      .update(JSON.stringify([server, names]))
      .digest('hex')
      .slice(0, 16);
  }

  /**
   * The numbers of the oldest rows, in batches. It starts at the head each time, so it finds a row that committed late.
   * It is one snapshot, so it holds every row that one of its rows must follow.
   */
  async plan(limit: number, passed: PassedOver): Promise<string[][]> {
    // As one text, since `pg` takes ten times as long over that many rows.
    const [[text] = []] = await this.connection.run(`${SETTINGS}
      SELECT array_to_string(ARRAY(
        SELECT concat(seq, ':', octet_length(record)) FROM ${this.table.identifier}
        WHERE NOT set_aside ORDER BY seq LIMIT ${limit + passed.count}
      ), ' ')`);
    const seqOf = (row: string) => row.slice(0, row.indexOf(':'));
    const sizeOf = (row: string) => Number(row.slice(row.indexOf(':') + 1));
    const rows = (text?.match(/\S+/g) ?? []).filter((row) => !passed.has(seqOf(row)));
    return inBatches(rows, BATCH_LIMITS, sizeOf).map((batch) => batch.map(seqOf));
  }

  /** Begins a transaction that holds the table's lock, unless another relay has it. */
  async lock(): Promise<boolean> {
    const [[isOurs] = []] = await this.connection.run(`${BEGIN}
      SELECT pg_try_advisory_xact_lock(${LOCK_CLASS}, ${this.table.literal}::regclass::oid::int)::int`);
    if (isOurs !== '1') await this.connection.run('ROLLBACK');
    return isOurs === '1';
  }

  async keepLock(): Promise<void> {
    await this.connection.run('SELECT');
  }

  /** Those of a batch that still wait. */
  async read(batch: string[]): Promise<WaitingRow[]> {
    const rows = await this.connection.run(
      `SELECT seq, record, right(id, 8), ${AGE} FROM ${this.table.identifier} WHERE ${waitingAmong(batch)} ORDER BY seq`,
    );
    return rows.map(([seq, record, tag, age]) => ({ seq: seq!, record: record!, queueTag: tag!, age: Number(age) }));
  }

  /** Deletes the rows that were sent, and sets aside those that were refused. */
  async settle(settlement: Settlement): Promise<void> {
    await this.connection.run(this.toSql(settlement));
  }

  /** Lets go of the lock. It can settle a last batch. */
  async commit(last?: Settlement): Promise<void> {
    await this.connection.run(`${last ? this.toSql(last) : ''} COMMIT`);
  }

  /** Those of these ids that have no row. */
  async missing(ids: string[]): Promise<string[]> {
    const rows = await this.connection.run(`
      SELECT id FROM ${this.table.identifier}
      WHERE id IN (SELECT json_array_elements_text(${asText(JSON.stringify(ids))}::json))`);
    const present = new Set(rows.map(([id]) => id));
    return ids.filter((id) => !present.has(id));
  }

  private toSql({ sent, refused }: Settlement): string {
    const { identifier } = this.table;
    const updates = refused.map(
      ({ seq, reason }) =>
        `UPDATE ${identifier} SET set_aside = true, reason = ${asText(reason)} WHERE ${waitingAmong([seq])};`,
    );
    return `DELETE FROM ${identifier} WHERE ${waitingAmong(sent)}; ${updates.join(' ')}`;
  }
}
