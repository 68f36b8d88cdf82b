import { runSql, type Pool } from './pg.js';
import type { Table } from './table.js';

export interface OutboxStatus {
  table: string;
  /** How many committed rows wait to be sent. */
  backlog: number;
  /** Milliseconds since the first of them was inserted, or 0. */
  oldestAge: number;
  /** How many rows can never be sent. */
  setAside: number;
  /** The first hundred of those. */
  setAsideRows: SetAsideRow[];
}

export interface SetAsideRow {
  id: string;
  insertedAt: Date;
  reason: string;
}

export type Backlog = Pick<OutboxStatus, 'backlog' | 'oldestAge' | 'setAside'>;

const MAX_LISTED = 100;

/** A row's age in milliseconds, on Postgres's clock. */
export const AGE = `greatest(0, date_part('epoch', clock_timestamp() - inserted_at) * 1000)::bigint`;

export function backlogSql({ identifier }: Table): string {
  return `SELECT
    (SELECT count(*) FROM ${identifier} WHERE NOT set_aside),
    (SELECT ${AGE} FROM ${identifier} WHERE NOT set_aside ORDER BY seq LIMIT 1),
    (SELECT count(*) FROM ${identifier} WHERE set_aside)`;
}

export function toBacklog([row = []]: (string | null)[][]): Backlog {
  return { backlog: Number(row[0]), oldestAge: Number(row[1]), setAside: Number(row[2]) };
}

export async function readStatus(pool: Pool, table: Table): Promise<OutboxStatus> {
  const backlog = toBacklog(await runSql(pool, table, backlogSql(table)));
  const rows = await runSql(
    pool,
    table,
    `SELECT id, (date_part('epoch', inserted_at) * 1000)::bigint, reason
    FROM ${table.identifier} WHERE set_aside ORDER BY seq LIMIT ${MAX_LISTED}`,
  );
  const setAsideRows = rows.map(([id, at, reason]) => ({
    id: id ?? '',
    insertedAt: new Date(Number(at)),
    reason: reason ?? '',
  }));
  return { table: table.label, ...backlog, setAsideRows };
}
