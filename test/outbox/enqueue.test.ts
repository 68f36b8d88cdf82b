import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { createAdmin, defineQueue, defineTask, defineWorkflow } from 'drovermq';
import { createOutbox } from 'drovermq/postgres';
import { createRecordingProducer } from 'drovermq/testing';
import pg from 'pg';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { commandOn } from '../cli/command.js';
import { usePage } from '../docs/project.js';
import { NAMESPACE } from '../storage/definitions.js';
import { FIXTURE, stored, TABLE } from '../storage/outbox.js';
import { hasPostgres } from '../support/postgres.js';
import { useStage } from './stage.js';

const echo = defineTask({ name: 'echo', run: (input: unknown) => input });
const count = defineTask({ name: 'count', input: z.number(), run: (input) => input });

describe.skipIf(!hasPostgres())('an outbox', () => {
  const { fleet, postgres, committing, drained, ...stage } = useStage();
  const page = usePage('docs/outbox.md');

  test('makes a task of a commit and none of a rollback, in each way that its page shows', async () => {
    onTestFinished(() => void vi.unstubAllEnvs());
    vi.stubEnv('DATABASE_URL', postgres.server.url).stubEnv('REDIS_URL', fleet.redis.url);
    const { outbox, pool, producer, ship } = await import(join(page.folder, 'outbox.ts'));
    onTestFinished(() => outbox.stop().then(() => Promise.all([pool.end(), producer.close()])));
    await Promise.all([outbox.migrate(), pool.query('CREATE TABLE orders (id int PRIMARY KEY)')]);

    const tasks: string[] = [];
    for (const way of ['pg', 'drizzle', 'kysely']) {
      const { placeOrder } = await import(join(page.folder, `with-${way}.ts`));
      const id = tasks.length;
      tasks.push(await placeOrder(id));
      await expect(placeOrder(id), way).rejects.toThrow(/orders/);
    }
    expect(await outbox.status()).toMatchObject({ table: 'drover_outbox', backlog: 3 });
    const results = Promise.all(tasks.map((id) => producer.result(id)));
    await Promise.all([outbox.start(), fleet.worker({ namespace: 'drover', tasks: [ship] })]);
    expect(await results).toEqual(['shipped 0', 'shipped 1', 'shipped 2']);

    await outbox.stop();
    await pool.query('DROP TABLE drover_outbox');
    const { placeOrder } = await import(join(page.folder, 'with-drizzle.ts'));
    await expect(placeOrder(9)).rejects.toThrow('Run outbox.migrate()');
  });

  test("keeps values and options, whatever the pool's type parsers, size and session settings", async () => {
    const types = { getTypeParser: () => () => 'mangled' };
    const options = '-c default_transaction_isolation=serializable -c standard_conforming_strings=off';
    const pool = postgres.pool({ max: 1, types, options });
    const outbox = await stage.outbox({ pool });
    const flow = defineWorkflow({ name: 'flow', run: async (input: number) => input + 1 });
    const spread = defineTask({
      name: 'spread',
      queue: defineQueue({ name: 'wide', shards: 3 }),
      run: (n: number) => n,
    });
    await Promise.all([outbox.start(), fleet.worker({ tasks: [echo, flow, spread] })]);

    // It keeps the pool's only connection while it waits.
    const client = await pool.connect();
    const input = { at: new Date(5), big: 2n ** 70n, text: "nul \0, ' and 🐑", bytes: Buffer.from([0, 255]) };
    const id = await outbox.enqueue(client, echo, input, { priority: 3, meta: { by: 'ada' } });
    expect(await outbox.producer.result(id)).toEqual(input);
    expect(await outbox.producer.get(id)).toMatchObject({ priority: 3, meta: { by: 'ada' } });
    expect(await outbox.producer.result(await outbox.enqueue(client, flow, 1))).toBe(2);
    const ids = await outbox.enqueueMany(client, spread, [1, 2, 3, 4, 5, 6]);
    expect(await Promise.all(ids.map((one) => outbox.producer.result(one)))).toEqual([1, 2, 3, 4, 5, 6]);
    client.release();
    await drained(outbox);
  });

  test("counts a delay from the insert, and not from the transaction's start or the relay's", async () => {
    const outbox = await stage.outbox();
    const client = await postgres.begin();
    const moment = new Date(Date.now() + 86_400_000);
    const delayed = await outbox.enqueueIn(client, '3h', echo, 1);
    const dated = await outbox.enqueueAt(client, moment, echo, 2);
    const { rows } = await client.query(`SELECT bool_and(inserted_at > now()) AS later FROM ${postgres.table}`);
    expect(rows).toEqual([{ later: true }]);
    await client.query(`UPDATE ${postgres.table} SET inserted_at = inserted_at - interval '1 hour'; COMMIT`);
    expect((await outbox.status()).oldestAge / 3_600_000).toBeCloseTo(1, 1);
    await outbox.start();
    await drained(outbox);
    expect((Number((await outbox.producer.get(delayed))?.nextRunAt) - Date.now()) / 3_600_000).toBeCloseTo(2, 1);
    expect((await outbox.producer.get(dated))?.nextRunAt).toEqual(moment);
  });

  test('drops a task that was dequeued before its commit, and leads a duplicate to the first', async () => {
    const outbox = await stage.outbox();
    const { task, hasRun } = await stage.noting();
    const client = await postgres.begin();
    expect(await outbox.producer.dequeue(await outbox.enqueue(client, task, 'dequeued'))).toBe('cancelled');
    await outbox.enqueue(client, task, 'kept');
    const [, second] = await outbox.enqueueMany(client, echo, [1, 2], { queue: 'other', unique: { key: 'u' } });
    await Promise.all([client.query('COMMIT'), outbox.start()]);
    await hasRun('kept');
    await fleet.worker({ tasks: [defineTask({ name: 'echo', queue: 'other', run: (input: unknown) => input })] });
    expect(await outbox.producer.result(second!)).toBe(1);
  });

  test('keeps calls that overlap in their order, and in their transaction', async () => {
    const outbox = await stage.outbox();
    const input = z.number().refine((millis) => setTimeout(millis, true));
    const slow = defineTask({ name: 'slow', input, run() {} });
    const client = await postgres.begin();
    const ids = await Promise.all([
      outbox.enqueue(client, slow, 30),
      outbox.enqueueMany(client, slow, [10]),
      outbox.enqueue(client, echo),
    ]);
    await client.query('COMMIT; BEGIN');

    const calls = [outbox.enqueue(client, count, 'bad' as never), outbox.enqueue(client, slow, 30)];
    await Promise.all(calls).catch(() => client.query('ROLLBACK'));
    await Promise.allSettled(calls);

    await client.query('BEGIN');
    const rolledBack = client.query('SELECT').then(() => client.query('ROLLBACK'));
    const late = defineTask({ name: 'late', input: z.number().refine(() => rolledBack), run() {} });
    await expect(outbox.enqueue(client, late, 1)).rejects.toThrow('transaction ended');
    expect((await postgres.rows(`SELECT id FROM ${postgres.table} ORDER BY seq`)).map(({ id }) => id)).toEqual(
      ids.flat(),
    );
  });

  test('checks every input of enqueueMany first, and bounds each statement in rows and bytes', async () => {
    const outbox = await stage.outbox();
    const client = vi.fn(committing);
    const inputs = Array.from({ length: 2500 }, (_, index) => index);
    const refused = outbox.enqueueMany(client, count, [...inputs, 'bad' as never]);
    await expect(refused).rejects.toMatchObject({ code: 'INVALID_INPUT', index: 2500, ids: [] });
    expect(await outbox.enqueueMany(client, count, [])).toEqual([]);
    expect(client).not.toHaveBeenCalled();

    const ids: string[] = await outbox.enqueueMany(client, count, inputs, (input) => ({ priority: input % 2 }));
    async function* large() {
      for (const megabytes of [3, 2, 1]) yield 'x'.repeat(megabytes * 2 ** 20);
    }
    ids.push(...(await outbox.enqueueMany(client, echo, large())));
    expect(client.mock.calls.map(([, values]) => values.length / 2)).toEqual([1000, 1000, 500, 1, 2]);
    expect((await postgres.rows(`SELECT id FROM ${postgres.table} ORDER BY seq`)).map(({ id }) => id)).toEqual(ids);

    await outbox.start();
    await drained(outbox);
    const admin = createAdmin(fleet.redis.options);
    onTestFinished(() => admin.close());
    expect((await admin.queues.get('default'))?.counts.waiting).toBe(2503);
  });

  test('refuses bad arguments by name, and leaves the transaction usable', async () => {
    const pool = postgres.pool();
    const outbox = stage.bareOutbox({ pool });
    const missing = { code: 'NOT_FOUND', message: expect.stringContaining('drover outbox migrate') };
    await expect(outbox.enqueue(committing, echo)).rejects.toMatchObject(missing);
    await expect(outbox.status()).rejects.toMatchObject(missing);
    await outbox.migrate();

    const client = await postgres.begin();
    const calls: [Promise<unknown>, string][] = [
      [outbox.enqueue(pool as never, echo), 'client is a Pool'],
      [outbox.enqueue(echo as never, echo), 'client must be a pg client'],
      [outbox.enqueue((() => {}) as never, echo), "the query's promise"],
      [outbox.enqueue(client, count, 'one' as never), 'input of task "count"'],
      [outbox.enqueue(client, echo, 1, { delay: 5 } as never), 'Unknown option "delay"'],
      [outbox.enqueueIn(client, undefined as never, echo), 'delay must be'],
      [outbox.enqueueAt(client, 'soon', echo), 'date must be'],
      [outbox.enqueueMany(client, echo, 'text' as never), 'inputs must be'],
      [outbox.enqueueMany(client, echo, [], { id: '' } as never), 'Unknown option "id"'],
    ];
    await Promise.all(calls.map(([call, message]) => expect(call).rejects.toThrow(message)));
    await outbox.enqueue(client, count, 1);
    await client.query('COMMIT');
    expect((await outbox.status()).backlog).toBe(1);

    const create = (options: object) => () => createOutbox({ producer: outbox.producer, pool, ...options });
    expect(create({ pool: new pg.Client() })).toThrow('pool must be a Pool');
    expect(create({ producer: undefined })).toThrow('producer must be');
    expect(create({ pollInterval: 0 })).toThrow('pollInterval must be');
    for (const table of ['', 'a.b.c', '.a', 'é'.repeat(32), 'a\0', null, 7, { nam: 'a' }]) {
      expect(create({ table })).toThrow('table');
    }
  });

  test('enqueues with a recording producer, which cannot relay', async () => {
    const producer = createRecordingProducer();
    const outbox = await stage.outbox({ producer });
    await outbox.enqueue(committing, count, 1);
    expect((await outbox.status()).backlog).toBe(1);
    await expect(outbox.start()).rejects.toThrow('needs a producer from createProducer');
  });

  test.each([
    `x"; DROP TABLE y; --'\\ $1 $migrate$ ?`,
    'Some Schema.select',
    `${'é'.repeat(31)}n`,
    { schema: `a.b'$$`, name: 'c.d' },
  ])('takes the name %j as text, and may be migrated by many at once', async (table) => {
    const pool = postgres.pool({ options: '-c standard_conforming_strings=off' });
    const outbox = stage.bareOutbox({ table, pool });
    // Each connection then remembers that there is no such table.
    await Promise.allSettled([1, 2, 3].map(() => outbox.status()));
    await Promise.all([outbox.migrate(), outbox.migrate(), pool.query(outbox.sql)]);
    const name = typeof table === 'string' ? table.split('.').at(-1) : table.name;
    expect(await postgres.rows('SELECT 1 FROM pg_tables WHERE tablename = $1', [name])).toHaveLength(1);

    const { task, hasRun } = await stage.noting();
    await (await stage.relay({ table, pool })).says('ok');
    const client = await postgres.begin();
    const run = vi.fn((sql: string, values: string[]) => client.query(sql, values));
    await outbox.enqueue(run, task, 1);
    expect(run.mock.calls[0]![0].match(/\$\d+|\?/g)).toEqual(['$1', '$2']);
    // It does not wait for the open transaction.
    await outbox.migrate();
    await client.query('COMMIT');
    await hasRun(1);
  });

  test('needs only the rights that its page lists, and follows a search path that the pool sets', async () => {
    const { table } = postgres;
    await stage.outbox({ table: `${table}.jobs` });
    await postgres.rows(`CREATE ROLE ${table} LOGIN; GRANT USAGE ON SCHEMA ${table} TO ${table};
      GRANT INSERT, SELECT, UPDATE, DELETE ON ${table}.jobs TO ${table};
      ALTER ROLE ${table} SET search_path = public; REVOKE EXECUTE ON FUNCTION pg_control_system() FROM PUBLIC`);
    onTestFinished(() => postgres.rows('GRANT EXECUTE ON FUNCTION pg_control_system() TO PUBLIC').then(() => {}));
    const pool = postgres.pool({ connectionString: postgres.server.url.replace('postgres@', `${table}@`) });
    pool.on('connect', (client) => void client.query(`SET search_path = ${table}`));
    const outbox = await stage.outbox({ pool, table: 'jobs' });
    const { task, hasRun } = await stage.noting();
    await outbox.enqueue((sql, values) => pool.query(sql, values), task, 1);
    await outbox.start();
    await hasRun(1);
    await drained(outbox);
  });

  test('refuses a table of that name which is not an outbox', async () => {
    await postgres.rows(`CREATE TABLE ${postgres.table} (id text, payload text)`);
    await expect(stage.outbox()).rejects.toThrow('does not have the columns of an outbox');
  });

  test("with encryption, holds none of the user's data, in a reason either", async () => {
    const encryption = { secrets: [randomBytes(32).toString('base64')] };
    const outbox = await stage.outbox({}, { encryption });
    const marker = 'very-secret';
    const [broken, sound] = await outbox.enqueueMany(committing, echo, [marker, marker], { meta: { marker } });
    await postgres.rows(`UPDATE ${postgres.table} SET record = left(record, -1) WHERE id = $1`, [broken]);
    const dump = async () => JSON.stringify(await postgres.rows(`SELECT * FROM ${postgres.table}`));
    expect(await dump()).not.toContain(marker);
    await Promise.all([outbox.start(), fleet.worker({ tasks: [echo], encryption })]);
    expect(await outbox.producer.result(sound!)).toBe(marker);
    await drained(outbox);
    expect(await dump()).toContain('damaged');
    expect(await dump()).not.toContain(marker);
  });

  test('carries on from the table that an earlier release left', async () => {
    fleet.redis.namespace = NAMESPACE;
    await postgres.rows(readFileSync(FIXTURE, 'utf8'));
    const outbox = await stage.outbox({ table: TABLE });
    expect(await outbox.status()).toMatchObject({ backlog: 2, setAsideRows: [{ reason: 'A reason.' }] });
    await outbox.enqueue(committing, stored, 'new');
    const rows = await postgres.rows(`SELECT id FROM ${TABLE} WHERE NOT set_aside ORDER BY seq`);
    await Promise.all([outbox.start(), fleet.worker({ tasks: [stored] })]);
    await drained(outbox);
    const results = await Promise.all(rows.map(({ id }) => outbox.producer.result(id)));
    expect(results).toEqual([new Date(5), 'delayed', 'new']);
  });

  describe('through the command', () => {
    test('is migrated, relayed and shown', async () => {
      const { text, json, start } = commandOn(fleet.redis);
      const where = ['--postgres', postgres.server.url, '--table', postgres.table];
      expect(await text('outbox', 'migrate', ...where)).toBe(`The table ${postgres.table} is ready.`);
      const { task, hasRun } = await stage.noting();
      await committing(`INSERT INTO ${postgres.table} (id, record) VALUES ($1, $2)`, ['odd\x1b[2J', 'private']);
      await stage.bareOutbox().enqueue(committing, task, 1);
      expect(await json('outbox', 'status', ...where)).toMatchObject({ backlog: 2, setAside: 0 });

      const relay = start(['outbox', 'relay'], {
        DATABASE_URL: postgres.server.url,
        DROVER_OUTBOX_TABLE: postgres.table,
      });
      await hasRun(1);
      expect(await relay.kill('SIGTERM')).toBe(0);
      const status = await text('outbox', 'status', ...where);
      expect(status).toMatch(/backlog +0\nset aside +1\n[^]*odd.*damaged/);
      expect(status + relay.stdout).not.toContain('private');
      expect(status).not.toContain('\x1b');
    });

    test('says what is wrong, and never the password', async () => {
      const { drover } = commandOn(fleet.redis);
      const proxy = await stage.proxyTo('postgres');
      proxy.down();
      const withPassword = (url: string) => url.replace('postgres@', 'postgres:hunter2@');
      onTestFinished(() => void vi.unstubAllEnvs());
      vi.stubEnv('DATABASE_URL', '');
      for (const [args, code, message] of [
        [[], 2, '--postgres or DATABASE_URL'],
        [['--postgres', withPassword(proxy.url).replace('postgres:', 'mysql:')], 2, 'must be a postgres:// URL'],
        [[`--postgress=${withPassword(proxy.url)}`], 2, 'unknown option'],
        [['--postgres', withPassword(proxy.url)], 5, 'Postgres failed'],
        [['--postgres', withPassword(postgres.server.url), '--table', postgres.table], 3, 'drover outbox migrate'],
      ] as const) {
        const outcome = await drover('outbox', 'status', ...args);
        expect(outcome).toMatchObject({ code, stderr: expect.stringContaining(message) });
        expect(outcome.stderr).not.toContain('hunter2');
      }
    });
  });
});
