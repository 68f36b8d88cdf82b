import { createAdmin, defineTask } from 'drovermq';
import pg from 'pg';
import { Registry } from 'prom-client';
import { describe, expect, onTestFinished, test } from 'vitest';
import { findProgram } from '../repository/programs.js';
import { startPgBouncer } from '../support/postgres-server.js';
import { hasPostgres } from '../support/postgres.js';
import { useStage } from './stage.js';

const PGBOUNCER = findProgram('pgbouncer');
const echo = defineTask({ name: 'echo', run: (input: unknown) => input });
const upTo = (length: number) => Array.from({ length }, (_, index) => index);

describe.skipIf(!hasPostgres())('the relay', () => {
  const { fleet, postgres, committing, drained, remembered, ...stage } = useStage();

  const lockHolders = async () =>
    (
      await postgres.rows(`SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND objid = $1::regclass`, [
        postgres.table,
      ])
    ).length;

  /** Leaves Redis with no trace of the tasks but the relay's own, as a long time would. */
  async function letTimePass() {
    const admin = createAdmin(fleet.redis.options);
    onTestFinished(() => admin.close());
    await expect.poll(async () => (await admin.queues.get('default'))?.counts.completed).toBe(1);
    await admin.tasks.bulk('delete', { queue: 'default', state: 'completed' });
    await fleet.redis.client.del((await fleet.redis.keys()).filter((key) => /relay-log|outcome/.test(key)));
  }

  test('sends a row that commits late, and keeps the order of commits', async () => {
    const [outbox, { task, hasRun }] = await Promise.all([stage.outbox(), stage.noting()]);
    await (await stage.relay()).says('ok');
    const [slow, undone] = [await postgres.begin(), await postgres.begin()];
    await outbox.enqueue(slow, task, 'slow 1');
    await outbox.enqueue(undone, task, 'undone');
    await outbox.enqueue(committing, task, 'quick');
    await hasRun('quick');
    await outbox.enqueue(slow, task, 'slow 2');
    await Promise.all([slow.query('COMMIT'), undone.query('ROLLBACK')]);
    await outbox.enqueue(committing, task, 'last');
    await hasRun('quick', 'slow 1', 'slow 2', 'last');
  });

  test('deletes no row that commits, between two others, while those are being sent', async () => {
    const [outbox, { task, hasRun }] = await Promise.all([stage.outbox(), stage.noting()]);
    const proxy = await stage.proxyTo('redis');
    await (await stage.relay({}, { redis: proxy.url })).says('ok');
    const [around, between] = [await postgres.begin(), await postgres.begin()];
    await outbox.enqueue(around, task, 1);
    await outbox.enqueue(between, task, 'between');
    await outbox.enqueue(around, task, 2);
    proxy.freeze();
    await around.query('COMMIT');
    await expect.poll(lockHolders).toBe(1);
    await between.query('COMMIT');
    proxy.heal();
    await hasRun(1, 2, 'between');
  });

  test('with others beside it, sends each row once and in order, and leaves nothing behind', async () => {
    const [outbox, { task, hasRun }] = await Promise.all([stage.outbox(), stage.noting()]);
    const registry = new Registry();
    await outbox.enqueueMany(committing, echo, upTo(5200), { queue: 'backlog' });
    const relays = await Promise.all(upTo(3).map(() => stage.relay({ registry })));
    for (const input of upTo(60)) await outbox.enqueue(committing, task, input);
    await hasRun(...upTo(60));
    await expect
      .poll(() => registry.metrics())
      .toContain(`drover_outbox_relayed_total{table="${postgres.table}"} 5260`);
    await expect.poll(remembered).toEqual([]);
    expect(relays.flatMap(({ log }) => log)).toEqual([]);
  });

  test('does not leave a row to the next poll because another had the lock', async () => {
    const [outbox, { task, ran, hasRun }] = await Promise.all([stage.outbox(), stage.noting()]);
    const rival = await postgres.begin();
    await rival.query(`SELECT pg_advisory_xact_lock(1685221238, $1::regclass::oid::int)`, [postgres.table]);
    await outbox.enqueue(committing, task, 1);
    await (await stage.relay()).says('ok');
    expect([ran, (await outbox.status()).backlog]).toEqual([[], 1]);
    await rival.query('ROLLBACK');
    await hasRun(1);
  });

  test.skipIf(!PGBOUNCER).each([true, false])('works behind PgBouncer, with listen: %s', async (listen) => {
    const bouncer = await startPgBouncer(PGBOUNCER!, postgres.server.port);
    onTestFinished(() => bouncer.close());
    const options = { pool: postgres.pool({ connectionString: bouncer.url }), pollInterval: 20, listen };
    const [outbox, { task, hasRun }] = await Promise.all([stage.outbox(options), stage.noting()]);
    await Promise.all([outbox.start(), stage.relay(options)]);
    const client = await postgres.begin(bouncer.url);
    for (const input of upTo(10)) {
      await outbox.enqueue(client, task, input);
      await client.query('COMMIT; BEGIN');
      await hasRun(...upTo(input + 1));
    }
    await expect.poll(lockHolders).toBe(0);
  });

  test('makes no second task if it dies before its delete, however long it stays down', async () => {
    const [outbox, { task, hasRun }] = await Promise.all([stage.outbox(), stage.noting()]);
    const proxy = await stage.proxyTo('postgres');
    proxy.cutAt(/DELETE FROM/);
    await outbox.enqueue(committing, task, 'once');
    const dying = await stage.relay({ pool: postgres.pool({ connectionString: proxy.url }) });
    await hasRun('once');
    await dying.stop();
    expect((await outbox.status()).backlog).toBe(1);
    await letTimePass();
    const [key] = await remembered();
    expect(await fleet.redis.client.pttl(key!)).toBe(-1);

    // A table of the same name in another schema must not take that id for one of its own leftovers.
    const table = `other.${postgres.table}`;
    await stage.outbox({ table });
    await (await stage.relay({ table })).says('ok');

    await outbox.enqueue(committing, task, 'next');
    await outbox.start();
    await hasRun('once', 'next');
    await expect.poll(remembered).toEqual([]);
  });

  test('forgets the ids of a delete whose answer was lost', async () => {
    const [outbox, { task, hasRun }] = await Promise.all([stage.outbox(), stage.noting()]);
    const proxy = await stage.proxyTo('postgres');
    proxy.dropReplyTo(/DELETE FROM/);
    await outbox.enqueue(committing, task, 1);
    await stage.relay({ pool: postgres.pool({ connectionString: proxy.url }) });
    await hasRun(1);
    await expect.poll(proxy.droppedReplies).toBe(1);
    await expect.poll(remembered).toEqual([]);
  });

  test('deletes durably, though the application does not ask for that', async () => {
    const outbox = await stage.outbox({ pool: postgres.pool({ options: '-c synchronous_commit=off' }) });
    const { table } = postgres;
    await postgres.rows(`CREATE TABLE ${table}_seen (setting text);
      CREATE RULE noting AS ON DELETE TO ${table} DO ALSO
      INSERT INTO ${table}_seen VALUES (current_setting('synchronous_commit'))`);
    await outbox.enqueue(committing, echo);
    await outbox.start();
    await drained(outbox);
    expect(await postgres.rows(`SELECT DISTINCT setting FROM ${table}_seen`)).toEqual([{ setting: 'on' }]);
  });

  test('that is cut off from Postgres loses the lock, notices, and comes back', async () => {
    const [outbox, { task, hasRun }] = await Promise.all([stage.outbox(), stage.noting()]);
    const proxy = await stage.proxyTo('postgres');
    proxy.rewrite({ request: (text) => (text.includes('try_advisory') && proxy.freeze(), text) });
    await outbox.enqueue(committing, task, 1);
    const frozen = await stage.relay({ pool: postgres.pool({ connectionString: proxy.url }) });
    await expect.poll(lockHolders).toBe(1);
    await outbox.start();
    await hasRun(1);
    await outbox.stop();

    await frozen.says('Postgres gave no answer');
    proxy.rewrite({});
    proxy.heal();
    await outbox.enqueue(committing, task, 2);
    await hasRun(1, 2);
  });

  test('that loses Redis in a send lets go of the lock, and its late send makes no task', async () => {
    const [outbox, { task, hasRun }] = await Promise.all([stage.outbox(), stage.noting()]);
    const proxy = await stage.proxyTo('redis');
    const stranded = await stage.relay({}, { redis: proxy.url });
    await stranded.says('ok');
    proxy.freeze();
    await outbox.enqueue(committing, task, 1);
    await expect.poll(lockHolders).toBe(1);
    proxy.down();
    await stranded.says('Redis is unreachable');
    await expect.poll(lockHolders).toBe(0);

    await outbox.start();
    await hasRun(1);
    await expect.poll(remembered).toEqual([]);
    await outbox.stop();
    await letTimePass();
    proxy.heal();
    await outbox.enqueue(committing, task, 2);
    await hasRun(1, 2);
  });

  test('starts without Redis, Postgres or its table, says why, and goes on when they are there', async () => {
    const { task, hasRun } = await stage.noting();
    const [toRedis, toPostgres] = [await stage.proxyTo('redis'), await stage.proxyTo('postgres')];
    toRedis.down();
    toPostgres.down();
    const pool = postgres.pool({ connectionString: toPostgres.url.replace('postgres@', 'postgres:hunter2@') });
    const relay = await stage.relay({ pool }, { redis: toRedis.url });
    await relay.says('Redis is unreachable');
    toRedis.heal();
    await relay.says('Postgres failed');
    expect(await relay.ask('/healthz')).toBe('ok\n');
    expect((await relay.ask('/metrics')).match(/^drover_outbox_(relay_ready|backlog).*/gm)).toEqual([
      `drover_outbox_relay_ready{table="${postgres.table}"} 0`,
    ]);
    toPostgres.heal();
    await relay.says('drover outbox migrate');
    await relay.migrate();
    await relay.says('ok');

    // The pool has an idle connection now, whose failure must not end the process.
    toPostgres.cut();
    await relay.enqueue(committing, task, 1);
    await hasRun(1);
    expect(relay.log.join()).not.toContain('hunter2');
  });

  test('with Redis down, takes tasks, reports the backlog and its age, and stops at once', async () => {
    const proxy = await stage.proxyTo('redis');
    proxy.down();
    await stage.outbox();
    const pool = postgres.pool({ application_name: postgres.table });
    const relay = await stage.relay({ pool }, { redis: proxy.url, timeout: '1h' });
    await relay.enqueueMany(committing, echo, [1, 2]);
    await postgres.rows(`UPDATE ${postgres.table} SET inserted_at = inserted_at - interval '1000 seconds'`);
    await relay.says('Redis is unreachable');
    const metrics = await relay.ask('/metrics');
    expect(metrics).toMatch(/^drover_outbox_backlog\{.*\} 2$/m);
    expect(metrics).toMatch(/^drover_outbox_oldest_seconds\{.*\} 10\d\d\b/m);
    expect(await lockHolders()).toBe(0);

    await Promise.all([relay.stop(), relay.start(), relay.stop()]);
    const connections = () =>
      postgres.rows('SELECT 1 FROM pg_stat_activity WHERE application_name = $1', [postgres.table]);
    await expect.poll(connections).toEqual([]);
    proxy.heal();
    await relay.start();
    await drained(relay);
  });

  test('connects with the password that the pool has now', async () => {
    const [proxy] = await Promise.all([stage.proxyTo('postgres'), stage.outbox()]);
    const used = new Set<unknown>();
    class Client extends pg.Client {
      constructor(config?: pg.ClientConfig) {
        super(config);
        used.add(config?.password);
      }
    }
    const pool = postgres.pool({ connectionString: proxy.url, password: 'old', Client });
    await (await stage.relay({ pool })).says('ok');
    pool.options.password = 'new';
    proxy.cut();
    await expect.poll(() => [...used]).toEqual(['old', 'new']);
  });

  test('waits while Redis is full, and says so once', async () => {
    const [outbox, { task, hasRun }] = await Promise.all([stage.outbox(), stage.noting()]);
    const relay = await stage.relay();
    await relay.says('ok');
    const limitMemory = (bytes: number) => fleet.redis.client.config('SET', 'maxmemory', bytes).then(() => {});
    onTestFinished(() => limitMemory(0));
    await limitMemory(1);
    await outbox.enqueueMany(committing, task, [1, 2]);
    await relay.says(/full|memory/);
    expect(await outbox.status()).toMatchObject({ backlog: 2, setAside: 0 });
    await limitMemory(0);
    await hasRun(1, 2);
    expect(relay.log).toHaveLength(1);
  });

  test('sets aside a row that can never be sent, which blocks nothing and can be sent again', async () => {
    const [outbox, { task, hasRun }] = await Promise.all([stage.outbox(), stage.noting()]);
    const { table } = postgres;
    const [, id] = await outbox.enqueueMany(committing, task, [1, 2, 3]);
    await postgres.rows(`UPDATE ${table} SET record = '!' || record WHERE id = $1`, [id]);
    const relay = await stage.relay({ pollInterval: 20 });
    await hasRun(1, 3);
    await drained(outbox);
    expect(await outbox.status()).toEqual({
      table,
      backlog: 0,
      oldestAge: 0,
      setAside: 1,
      setAsideRows: [{ id, insertedAt: expect.any(Date), reason: expect.stringContaining('not JSON') }],
    });
    expect(await relay.ask('/metrics')).toContain(`drover_outbox_set_aside{table="${table}"} 1`);
    await relay.says('ok');
    expect(relay.log).toEqual([expect.stringContaining('set aside')]);

    await postgres.rows(`UPDATE ${table} SET record = substr(record, 2), set_aside = false, reason = NULL`);
    await hasRun(1, 3, 2);
  });

  test('passes over rows that are for another relay, and keeps the order of their queue', async () => {
    const [outbox, { task, ran, hasRun }] = await Promise.all([stage.outbox(), stage.noting()]);
    const { table } = postgres;
    // So many that the held queue's rows span two batches.
    await stage.bareOutbox({}, { namespace: 'other' }).enqueueMany(committing, task, upTo(4950));
    const [newer] = await outbox.enqueueMany(committing, echo, upTo(100), { queue: 'held' });
    const setVersion = (version: number) =>
      postgres.rows(`UPDATE ${table} SET record = regexp_replace(record, '\\d', '${version}') WHERE id = $1`, [newer]);
    await setVersion(2);
    await outbox.enqueue(committing, task, 1);
    const relay = await stage.relay();
    await hasRun(1);
    await relay.says('ok');
    await outbox.enqueue(committing, task, 2);
    await hasRun(1, 2);
    await expect.poll(() => outbox.status()).toMatchObject({ backlog: 5050, setAside: 0 });
    expect(relay.log).toEqual([expect.stringContaining('prepared for namespace')]);

    await setVersion(1);
    await expect.poll(() => outbox.status()).toMatchObject({ backlog: 4950 });
    expect(ran).toEqual([1, 2]);
  });

  test('deletes no row of a table that was made again while it had lost Redis', async () => {
    const [outbox, { task, ran }] = await Promise.all([stage.outbox(), stage.noting()]);
    const proxy = await stage.proxyTo('redis');
    const relay = await stage.relay({}, { redis: proxy.url, timeout: '1m' });
    // Its first pass ends with a call to Redis, in which the freeze must not catch it.
    await relay.says('ok');
    await outbox.enqueue(committing, task, 'first');
    await expect.poll(() => ran).toEqual(['first']);
    await expect.poll(remembered).toEqual([]);
    proxy.freeze();
    await outbox.enqueue(committing, task, 'old');
    await expect.poll(lockHolders).toBe(1);
    proxy.down();
    await relay.says('Redis is unreachable');
    await postgres.rows(`DROP TABLE ${postgres.table}; ${outbox.sql}`);
    await outbox.enqueueMany(committing, task, [1, 2, 3]);
    proxy.heal();
    await expect.poll(() => ran).toContain(3);
    expect(ran.slice(-3)).toEqual([1, 2, 3]);
  });

  test('of the wrong namespace leaves the rows for the right one', async () => {
    const [outbox, { task, hasRun }] = await Promise.all([stage.outbox(), stage.noting()]);
    await outbox.enqueue(committing, task, 1);
    await (await stage.relay({}, { namespace: 'other' })).says('prepared for namespace');
    await outbox.start();
    await hasRun(1);
  });
});
