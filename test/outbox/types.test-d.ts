import { createProducer, defineTask, type TaskId } from 'drovermq';
import { createOutbox } from 'drovermq/postgres';
import pg from 'pg';
import { expectTypeOf } from 'vitest';

const pool = new pg.Pool();
const client = await pool.connect();
const outbox = createOutbox({ producer: createProducer(), pool });
const measure = defineTask({ name: 'measure', run: (text: string) => text.length });
const tick = defineTask({ name: 'tick', run: () => {} });

expectTypeOf(await outbox.enqueue(client, measure, 'a')).toEqualTypeOf<TaskId<number>>();
expectTypeOf(await outbox.enqueueIn(new pg.Client(), '1s', measure, 'a')).toEqualTypeOf<TaskId<number>>();
expectTypeOf(await outbox.enqueueMany(client, measure, ['a'], (text) => ({ key: text.trim() }))).toEqualTypeOf<
  TaskId<number>[]
>();
await outbox.enqueueAt((sql, values) => client.query(sql, values), new Date(), tick);

// @ts-expect-error: the input is text
await outbox.enqueue(client, measure, 1);
// @ts-expect-error: a Pool is not a transaction
await outbox.enqueue(pool, measure, 'a');
// @ts-expect-error: the function must return its query
await outbox.enqueue(() => {}, measure, 'a');
// @ts-expect-error: a client is not a Pool
createOutbox({ producer: createProducer(), pool: client });
