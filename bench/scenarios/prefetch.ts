import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { createProducer, createWorker, defineTask } from 'drovermq';
import { countdown, percentile, type Contender, type Scenario } from '../harness.js';

const WORKERS = 4;
const RUN_TIME = 100;
/** No multiple of the run time, so that urgent tasks arrive at every point between two free slots. */
const URGENT_EVERY = 23;

/** Drains a backlog of slow tasks, while urgent ones keep arriving. */
function slowTasks(prefetch: boolean): Contender {
  return async (run) => {
    const waits: number[] = [];
    const backlog = countdown(run.size);
    const task = defineTask({
      name: 'slow',
      async run(urgentSince: number | undefined) {
        if (urgentSince !== undefined) waits.push(performance.now() - urgentSince);
        await sleep(RUN_TIME);
        if (urgentSince === undefined) backlog.tick();
      },
    });
    const producer = createProducer(run.options);
    await producer.enqueueMany(task, Array<undefined>(run.size).fill(undefined));
    const workers = Array.from({ length: WORKERS }, () => createWorker({ ...run.options, tasks: [task], prefetch }));
    await Promise.all(workers.map((worker) => worker.start()));
    const urging = setInterval(() => void producer.enqueue(task, performance.now(), { priority: -1 }), URGENT_EVERY);
    run.record('drain ms', await run.measure(run.size, () => backlog.done));
    clearInterval(urging);
    assert.ok(waits.length > 0);
    run.record('urgent p99 ms', percentile(waits, 0.99));
    await Promise.all(workers.map((worker) => worker.stop()));
    await producer.close();
  };
}

export default [
  {
    name: 'prefetch-slow',
    title: `handlers of ${RUN_TIME} ms on ${WORKERS} workers, with and without prefetch`,
    size: 800,
    contenders: { prefetch: slowTasks(true), 'no prefetch': slowTasks(false) },
    targets: [
      { figure: 'drain ms', against: 'no prefetch', atMost: 1.05 },
      { figure: 'urgent p99 ms', against: 'no prefetch', atMost: 1.05 },
    ],
  },
] satisfies Scenario[];
