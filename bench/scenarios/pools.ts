import { fileURLToPath } from 'node:url';
import { Queue, Worker } from 'bullmq';
import { createPool, createProducer, createWorker, local, type StrategyName, type Task } from 'drovermq';
import { inLists } from '../contenders/system.js';
import { countdown, payload, payloads, type Contender, type Payload, type Run, type Scenario } from '../harness.js';
import { compute, noop } from './pools/tasks.js';

const PROCESSES = 2;

/** Times the tasks after the first tenth, by when every contender's processes have started and warmed up. */
function afterWarmUp(run: Run) {
  const extra = Math.ceil(run.size / 10);
  const [warm, all] = [countdown(extra), countdown(extra + run.size)];
  return {
    total: extra + run.size,
    tick: () => [warm, all].forEach(({ tick }) => tick()),
    measure: (start: () => unknown) =>
      run.measure(run.size, async (restartClock) => {
        await Promise.all([start(), warm.done]);
        restartClock();
        await all.done;
      }),
  };
}

function pooled(task: Task<Payload, unknown>, size: number, strategy: StrategyName): Contender {
  return async (run) => {
    const { total, tick, measure } = afterWarmUp(run);
    const producer = createProducer(run.options);
    await producer.enqueueMany(task, payloads(total), { onBatch() {} });
    // The loader is what maps `drovermq` to the code under test.
    const launchers = [local({ execArgv: ['--import', import.meta.resolve('tsx')] })];
    const module = new URL('./pools/tasks.ts', import.meta.url);
    const pool = createPool({ name: 'bench', module, size, strategy, launchers });
    const worker = createWorker({ ...run.options, pools: [pool], concurrency: 100 }).on('task:completed', tick);
    await measure(() => worker.start());
    await Promise.all([worker.stop(), producer.close()]);
  };
}

/** BullMQ starts one process for each job that runs at once. */
const sandboxed: Contender = async (run) => {
  const { total, tick, measure } = afterWarmUp(run);
  const { connection } = run;
  const queue = new Queue<Payload>('bench', { connection });
  await inLists(total, (indexes) => queue.addBulk(indexes.map((index) => ({ name: 'noop', data: payload(index) }))));
  const processor = fileURLToPath(new URL('./pools/sandboxed.mjs', import.meta.url));
  const options = { connection, concurrency: PROCESSES, removeOnComplete: { count: 0 }, autorun: false };
  const worker = new Worker('bench', processor, options).on('completed', tick);
  await measure(() => void worker.run());
  await Promise.all([worker.close(), queue.close()]);
};

export default [
  {
    name: 'pool',
    title: `no-op tasks through ${PROCESSES} child processes`,
    size: 20_000,
    contenders: {
      'round-robin': pooled(noop, PROCESSES, 'round-robin'),
      'work-conserving': pooled(noop, PROCESSES, 'work-conserving'),
      bullmq: sandboxed,
    },
    targets: [
      { against: 'bullmq', atLeast: 2 },
      { of: 'work-conserving', against: 'bullmq', atLeast: 3 },
    ],
  },
  {
    name: 'pool-cpu',
    title: 'CPU-bound tasks on two processes and on one',
    size: 200,
    contenders: { two: pooled(compute, 2, 'work-conserving'), one: pooled(compute, 1, 'work-conserving') },
    targets: [{ against: 'one', atLeast: 1.7 }],
  },
] satisfies Scenario[];
