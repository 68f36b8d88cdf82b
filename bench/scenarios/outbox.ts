import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { createAdmin, createProducer, createWorker, defineTask } from 'drovermq';
import { createOutbox } from 'drovermq/postgres';
import pg from 'pg';
import { startPostgres } from '../../test/support/postgres-server.js';
import { countdown, median, payload, payloads, percentile } from '../harness.js';
import type { Contender, Payload, Run, Scenario } from '../harness.js';

const WARM_UP = 10_000;
const send = defineTask({ name: 'send', run: (_: Payload) => {} });

/** On a Postgres of its own, with the default settings, so each commit is flushed to disk. */
async function openOutbox(run: Run) {
  const postgres = await startPostgres();
  const pool = new pg.Pool({ connectionString: postgres.url });
  const producer = createProducer(run.options);
  const outbox = createOutbox({ producer, pool });
  await outbox.migrate();
  const client = await pool.connect();
  async function close() {
    await outbox.stop();
    client.release();
    await Promise.all([producer.close(), pool.end()]);
    await postgres.close();
  }
  return { outbox, client, close };
}

async function assertWaiting({ options }: Run, count: number) {
  const admin = createAdmin(options);
  assert.equal((await admin.queues.get('default'))?.counts.waiting, count);
  await admin.close();
}

/** With `isHeldBack`, an old snapshot keeps Postgres from clearing away any row that the relay has deleted. */
function relayBacklog({ share = 1, isHeldBack = false } = {}): Contender {
  return async (run) => {
    const { outbox, client, close } = await openOutbox(run);
    let total = 0;
    const relayed = async () =>
      (await run.options.registry.getSingleMetric('drover_outbox_relayed_total')?.get())?.values[0]?.value;
    async function drain() {
      await outbox.start();
      while ((await relayed()) !== total) await sleep(5);
      await outbox.stop();
    }
    async function fill(count: number) {
      await outbox.enqueueMany(client, send, payloads(count));
      total += count;
    }

    await fill(run.scaled(WARM_UP)).then(drain);
    const count = Math.ceil(run.size * share);
    await fill(count);
    if (isHeldBack) await client.query('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
    await run.measure(count, drain);
    await assertWaiting(run, total);
    await close();
  };
}

const enqueueMany: Contender = async (run) => {
  const producer = createProducer(run.options);
  await producer.enqueueMany(send, payloads(run.scaled(WARM_UP)));
  await run.measure(run.size, () => producer.enqueueMany(send, payloads(run.size)));
  await assertWaiting(run, run.scaled(WARM_UP) + run.size);
  await producer.close();
};

/** One task at a time, with the relay and the worker idle before each. The clock starts as COMMIT is sent. */
const commitToStart: Contender = async (run) => {
  const { outbox, client, close } = await openOutbox(run);
  let started = countdown(1);
  const task = defineTask({ name: 'timed', run: (_: Payload) => started.tick() });
  const worker = createWorker({ ...run.options, tasks: [task] });
  await Promise.all([worker.start(), outbox.start()]);
  const times: number[] = [];
  while (times.length < run.size) {
    started = countdown(1);
    await client.query('BEGIN');
    await outbox.enqueue(client, task, payload(times.length));
    await sleep(10);
    const committing = performance.now();
    await Promise.all([client.query('COMMIT'), started.done]);
    times.push(performance.now() - committing);
  }
  run.record('median ms', median(times));
  run.record('p99 ms', percentile(times, 0.99));
  await worker.stop();
  await close();
};

export default [
  {
    name: 'outbox-backlog',
    title: "a relay that moves a backlog from Postgres, against enqueueMany's rate",
    size: 100_000,
    contenders: { relay: relayBacklog(), enqueueMany },
    targets: [{ against: 'enqueueMany', atLeast: 0.5 }],
  },
  {
    name: 'outbox-latency',
    title: "from a transaction's commit to its task's start",
    size: 200,
    contenders: { relay: commitToStart },
    targets: [{ figure: 'median ms', atMost: 20 }],
  },
  {
    name: 'outbox-unvacuumed',
    title: 'a backlog of 500,000 against one of 50,000, while nothing can be vacuumed',
    size: 500_000,
    maxRounds: 1,
    contenders: {
      large: relayBacklog({ isHeldBack: true }),
      'a tenth': relayBacklog({ isHeldBack: true, share: 0.1 }),
    },
    targets: [{ against: 'a tenth', atLeast: 0.7 }],
  },
] satisfies Scenario[];
