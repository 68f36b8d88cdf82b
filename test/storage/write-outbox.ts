// Writes the fixture of the outbox table: `tsx test/storage/write-outbox.ts`. A released fixture is never rewritten.
import { writeFileSync } from 'node:fs';
import { createProducer } from 'drovermq';
import { createOutbox } from 'drovermq/postgres';
import pg from 'pg';
import { startPostgres } from '../support/postgres-server.js';
import { NAMESPACE } from './definitions.js';
import { FIXTURE, stored, TABLE } from './outbox.js';

const postgres = await startPostgres();
const pool = new pg.Pool({ connectionString: postgres.url });
const producer = createProducer({ redis: 'redis://unused.invalid', namespace: NAMESPACE });
const outbox = createOutbox({ producer, pool, table: TABLE });
await outbox.migrate();
const client = (sql: string, values: string[]) => pool.query(sql, values);
await outbox.enqueue(client, stored, new Date(5));
await outbox.enqueueIn(client, '1s', stored, 'delayed');
const aside = await outbox.enqueue(client, stored, 'set aside');
await pool.query(`UPDATE ${TABLE} SET set_aside = true, reason = 'A reason.' WHERE id = $1`, [aside]);
await pool.query(`UPDATE ${TABLE} SET inserted_at = '2020-01-01T00:00Z'`);

const { rows } = await pool.query<{ line: string }>(
  `SELECT format('INSERT INTO ${TABLE} (inserted_at, set_aside, id, record, reason) VALUES (%L, %L, %L, %L, %L);',
    inserted_at, set_aside, id, record, reason) AS line FROM ${TABLE} ORDER BY seq`,
);
await pool.end().then(() => postgres.close());
writeFileSync(FIXTURE, `${outbox.sql}\n${rows.map(({ line }) => `${line}\n`).join('')}`, { flag: 'wx' });
