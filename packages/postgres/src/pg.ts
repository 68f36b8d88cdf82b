// What Drover needs of `pg`, by its shape. So the library never loads it, and its users need no `@types/pg`.
import { DroverError, invalid, peek } from '@drover/core';
import type { Table } from './table.js';

/** A `pg` client, whether a pool lent it or not. */
export interface PostgresClient {
  query(sql: string, values: string[]): PromiseLike<unknown>;
  /** Older releases of `pg` lack it. */
  getTransactionStatus?(): string | null;
  /** Only a Pool has this, and a Pool is not a transaction. */
  totalCount?: never;
}

/** A `pg` Pool. */
export interface PostgresPool {
  connect(): Promise<unknown>;
  query(sql: string): Promise<unknown>;
  readonly totalCount: number;
}

/** Every column is selected as text, so the application's type parsers have no say. */
export type Row = (string | null)[];

interface Query {
  text: string;
  rowMode: 'array';
  types: { getTypeParser: () => (value: unknown) => string };
}

interface Queryable {
  /** Several statements give a result each. */
  query(query: Query): Promise<{ rows: Row[] } | { rows: Row[] }[]>;
}

export interface LentClient extends Queryable {
  on(event: 'error', listener: (error: Error) => void): unknown;
  on(event: 'notification', listener: (notification: { payload?: string }) => void): unknown;
  off(event: 'error', listener: (error: Error) => void): unknown;
  release(destroy: boolean): void;
  unref?(): void;
}

/** The rest of a Pool, which the public type does not ask for. */
export interface Pool extends Queryable {
  readonly options?: { password?: unknown; connectionTimeoutMillis?: number };
  connect(): Promise<LentClient>;
  end(): Promise<void>;
  on(event: 'connect' | 'error', listener: () => void): unknown;
  listeners(event: 'connect' | 'error'): (() => void)[];
}

const AS_TEXT = { getTypeParser: () => String };
const CONNECT_TIMEOUT = 10_000;
const UNDEFINED_TABLE = '42P01';
const UNDEFINED_COLUMN = '42703';

export function isPool(value: unknown): boolean {
  return typeof peek(value, 'totalCount') === 'number';
}

export function checkPool(given: PostgresPool): Pool {
  if (!isPool(given)) throw invalid('pool', 'a Pool from the pg package', given);
  return surviveIdleErrors(given as unknown as Pool);
}

/** A pool drops an idle client that fails, and then ends the process unless someone listens. */
function surviveIdleErrors(pool: Pool): Pool {
  if (!pool.listeners('error').includes(ignore)) pool.on('error', ignore);
  return pool;
}

function ignore(): void {}

/** Another pool with the same settings and set-up, so that its user and the application never wait for each other. */
export function copyOfPool(pool: Pool, max: number): Pool {
  const { options } = pool;
  const copy = new (pool.constructor as new (options: object) => Pool)({
    ...options,
    connectionTimeoutMillis: options?.connectionTimeoutMillis || CONNECT_TIMEOUT,
    query_timeout: undefined,
    min: 0,
    max,
  });
  // A pool hides it from enumeration, and an application may replace it when it is rotated.
  if (copy.options) Object.defineProperty(copy.options, 'password', { get: () => options?.password });
  for (const setUp of pool.listeners('connect')) copy.on('connect', setUp);
  return surviveIdleErrors(copy);
}

/** Runs one statement or several in one round trip, and gives the rows of the last. */
export async function runSql(on: Queryable, table: Table, text: string): Promise<Row[]> {
  try {
    const results = await on.query({ text, rowMode: 'array', types: AS_TEXT });
    return [results].flat().at(-1)?.rows ?? [];
  } catch (error) {
    throw explained(error, table);
  }
}

/** Says what to do about a missing table. Other errors stay as they are, since callers retry by their codes. */
export function explained(error: unknown, { label }: Table): unknown {
  // Drizzle wraps the driver's error, and Prisma quotes its code.
  const has = (code: string) =>
    [error, peek(error, 'cause')].some((one) => peek(one, 'code') === code) ||
    String(peek(error, 'message')).includes(`Code: \`${code}\``);
  if (has(UNDEFINED_TABLE)) {
    const remedy = 'Run outbox.migrate() or drover outbox migrate.';
    return new DroverError('NOT_FOUND', `The outbox table "${label}" does not exist. ${remedy}`);
  }
  if (!has(UNDEFINED_COLUMN)) return error;
  const message = `The table "${label}" does not have the columns of an outbox. Choose another name for the outbox.`;
  return new DroverError('INCOMPATIBLE', message);
}
