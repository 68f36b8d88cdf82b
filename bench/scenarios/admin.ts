import { createAdmin, createWorker, defineQueue, defineTask, PermanentError, type Admin } from 'drovermq';
import type { Redis } from 'ioredis';
import { countdown, median, payloads, type Payload, type Scenario } from '../harness.js';

const SAMPLES = 15;

async function medianMillis(work: () => Promise<unknown>): Promise<number> {
  const times = [];
  for (let sample = 0; sample < SAMPLES; sample++) {
    const start = performance.now();
    await work();
    times.push(performance.now() - start);
  }
  return median(times);
}

/** Redis's own timing of its slowest command while `work` runs, or 0 if none took a millisecond. */
async function slowestCall(redis: Redis, work: () => Promise<unknown>): Promise<number> {
  await redis.config('SET', 'slowlog-log-slower-than', '1000', 'slowlog-max-len', '100000');
  await redis.slowlog('RESET');
  await work();
  const entries = (await redis.slowlog('GET', '-1')) as [id: number, at: number, micros: number][];
  return entries.reduce((slowest, [, , micros]) => Math.max(slowest, micros / 1000), 0);
}

async function pageOf(admin: Admin, query: Parameters<Admin['tasks']['list']>[0]): Promise<void> {
  if ((await admin.tasks.list(query)).items.length === 0) throw new Error('The page is empty.');
}

export default [
  {
    name: 'admin',
    title: 'the report, pages, a search and a drain: a tenth of the tasks finished, the rest waiting',
    size: 1_000_000,
    maxRounds: 1,
    contenders: {
      async drover(run) {
        const finished = Math.ceil(run.size / 10);
        const { tick, done } = countdown(finished);
        const task = defineTask({
          name: 'send',
          queue: defineQueue({ name: 'mail', keep: { completed: { count: run.size } } }),
          run({ index }: Payload) {
            tick();
            if (index % 10 === 0) throw new PermanentError(`No mailbox ${index}`);
          },
        });
        const admin = createAdmin(run.options);
        const worker = createWorker({ ...run.options, logger: false, tasks: [task], concurrency: 100 });
        await admin.producer.enqueueMany(task, payloads(finished), { onBatch() {} });
        await worker.start();
        await done;
        await worker.stop();
        await admin.producer.enqueueMany(task, payloads(run.size - finished), { onBatch() {} });

        const slowest = await slowestCall(run.redis, async () => {
          run.record('report ms', await medianMillis(() => admin.queues.list()));
          const { cursor } = await admin.tasks.list({ state: 'waiting', limit: 10 });
          const pages = [{}, { state: 'waiting', cursor }, { state: 'completed' }, { state: 'failed' }] as const;
          const times = [];
          for (const query of pages) times.push(await medianMillis(() => pageOf(admin, query)));
          run.record('page ms', Math.max(...times));
          run.record('search page ms', await medianMillis(() => admin.tasks.list({ input: { index: -1 } })));
          run.record('failures ms', await medianMillis(() => admin.tasks.failures()));

          await run.measure(run.size, async () => {
            const found = await admin.tasks.count({ input: { index: 0 } });
            if (found !== 2) throw new Error(`The search found ${found} tasks, not 2.`);
          });
          await admin.tasks.bulk('retry', { state: 'failed' });
          if ((await admin.queues.drain('mail')) < run.size - finished) throw new Error('The drain left tasks.');
          await admin.queues.delete('mail');
        });
        run.record('slowest Redis call ms', slowest);
        await admin.close();
      },
    },
    targets: [
      { figure: 'report ms', atMost: 100 },
      { figure: 'page ms', atMost: 100 },
      { figure: 'slowest Redis call ms', atMost: 20 },
    ],
  },
] satisfies Scenario[];
