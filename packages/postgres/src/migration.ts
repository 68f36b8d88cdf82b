import { createHash } from 'node:crypto';
import { quoteAsString, quoteIdentifier, type Table } from './table.js';

/** The first half of Drover's advisory locks: "drov" in ASCII. The second is a table's oid, or 0 for a migration. */
export const LOCK_CLASS = 0x64_72_6f_76;

/**
 * One statement, so that any tool can run it. Where the table exists it takes no lock and needs no right, so a
 * deployment that repeats it never waits for the application's transactions.
 */
export function migrationOf({ schema, name, identifier, literal }: Table): string {
  // The table's own name may leave no room for a suffix.
  const notify = `drover_notify_${createHash('sha256').update(name).digest('hex').slice(0, 12)}`;
  const notifier = schema === undefined ? notify : `${quoteIdentifier(schema)}.${notify}`;
  const createSchema =
    schema === undefined
      ? ''
      : `
  IF to_regnamespace(${quoteAsString(schema)}) IS NULL THEN
    CREATE SCHEMA IF NOT EXISTS ${quoteIdentifier(schema)};
  END IF;`;
  return `DO $migrate$
BEGIN
  IF to_regclass(${literal}) IS NOT NULL THEN
    RETURN;
  END IF;
  PERFORM pg_advisory_xact_lock(${LOCK_CLASS}, 0);${createSchema}

  CREATE TABLE ${identifier} (
    seq bigint GENERATED ALWAYS AS IDENTITY,
    inserted_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    set_aside boolean NOT NULL DEFAULT false,
    id text NOT NULL,
    record text NOT NULL,
    reason text,
    PRIMARY KEY (set_aside, seq)
  ) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);

  CREATE OR REPLACE FUNCTION ${notifier}() RETURNS trigger LANGUAGE plpgsql AS $notify$
  BEGIN
    PERFORM pg_notify(TG_TABLE_NAME, TG_TABLE_SCHEMA);
    RETURN NULL;
  END
  $notify$;

  CREATE TRIGGER drover_notify AFTER INSERT ON ${identifier}
    FOR EACH STATEMENT EXECUTE FUNCTION ${notifier}();
EXCEPTION WHEN duplicate_table THEN
  -- Another process made it while this one waited for the lock.
  NULL;
END
$migrate$;
`;
}
