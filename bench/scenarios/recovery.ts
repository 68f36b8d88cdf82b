import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { createProducer, createWorker, defineTask } from 'drovermq';
import { payloads, type Run, type Scenario } from '../harness.js';
import { innocent } from './recovery/tasks.js';

const QUEUE = 'drover:{default}:';

export default [
  {
    name: 'suspects',
    title: '100 innocent tasks of 200 ms against 10, after two crashes',
    size: 10,
    maxRounds: 3,
    contenders: {
      '100 tasks': (run) => clearInnocents(run, run.size * 10),
      '10 tasks': (run) => clearInnocents(run, run.size),
    },
    targets: [{ figure: 'ms', against: '10 tasks', atMost: 1.5 }],
  },
  {
    name: 'suspects-culprit',
    title: 'the same with a task among them that kills every worker, until it has failed, with a lease of 1 s',
    size: 10,
    maxRounds: 1,
    contenders: {
      '100 tasks': (run) => findCulprit(run, run.size * 10),
      '10 tasks': (run) => findCulprit(run, run.size),
    },
    targets: [{ figure: 'ms', against: '10 tasks', atMost: 1.5 }],
  },
  {
    name: 'unserved',
    title: "from a new worker's start until 20,000 tasks that an old one put back are ready",
    size: 20_000,
    maxRounds: 3,
    contenders: { drover: rouseParked },
    targets: [{ figure: 'seconds', atMost: 2 }],
  },
] satisfies Scenario[];

/** Leaves the tasks as two crashes would have. */
async function suspect(run: Run, ids: string[]): Promise<void> {
  await Promise.all(ids.map((id) => run.redis.hset(QUEUE + id, { ats: 2, 'd.lost': 2 })));
}

async function clearInnocents(run: Run, count: number): Promise<void> {
  const producer = createProducer(run.options);
  const ids = await producer.enqueueMany(innocent, [...Array(count).keys()]);
  await suspect(run, ids);
  const worker = createWorker({ ...run.options, tasks: [innocent], concurrency: run.size * 10, logger: false });
  await worker.start();
  run.record('ms', await run.measure(count, () => Promise.all(ids.map((id) => producer.result(id)))));
  await Promise.all([worker.stop(), producer.close()]);
}

async function findCulprit(run: Run, count: number): Promise<void> {
  const producer = createProducer(run.options);
  const ids = await producer.enqueueMany(innocent, [...Array(count).keys()]);
  const culprit = await producer.enqueue('culprit', 0, { queue: 'default' });
  await suspect(run, [...ids, culprit]);
  const options = JSON.stringify({ redis: run.options.redis, concurrency: count + 1, lease: '1s' });
  const ended = Promise.all([
    ...ids.map((id) => producer.result(id)),
    assert.rejects(producer.result(culprit), /keeps killing its worker/),
  ]);
  let crashes = 0;
  const millis = await run.measure(count, async () => {
    for (; ; crashes++) {
      const worker = fork(new URL('recovery/worker.ts', import.meta.url), [options]);
      const hasEnded = await Promise.race([ended.then(() => true), once(worker, 'exit').then(() => false)]);
      if (hasEnded) return worker.kill('SIGKILL');
      assert.equal(worker.signalCode, 'SIGKILL');
    }
  });
  run.record('ms', millis);
  run.record('more crashes', crashes);
  await producer.close();
}

async function rouseParked(run: Run): Promise<void> {
  const added = defineTask({ name: 'added', run: (_: unknown) => {} });
  const producer = createProducer(run.options);
  await producer.enqueueMany(added, payloads(run.size));
  const old = createWorker({ ...run.options, tasks: [innocent], concurrency: 100, logger: false });
  await old.start();
  while ((await run.redis.zcard(`${QUEUE}delayed`)) < run.size * 0.99) await setTimeout(5);
  await old.stop();

  const worker = createWorker({ ...run.options, tasks: [added] });
  const millis = await run.measure(run.size, async () => {
    await worker.start();
    while (await run.redis.exists(`${QUEUE}delayed`)) await setTimeout(5);
  });
  run.record('seconds', millis / 1000);
  await Promise.all([worker.stop(), producer.close()]);
}
