import { setTimeout as sleep } from 'node:timers/promises';
import { createProducer, createWorker, defineQueue, defineSharedLimit, defineTask } from 'drovermq';
import type { QueueOptions, SharedLimitOptions } from 'drovermq';
import { countdown, type Contender, type Scenario } from '../harness.js';

type Limits = Pick<SharedLimitOptions & QueueOptions, 'rateLimit' | 'concurrency'>;

const RATE = { max: 100, per: 250 };
const PLACES = 20;
const RUN_TIME = 200;

/**
 * Two backlogs under one limit, until `run.size` tasks have started. One has three workers and the other has one.
 * The peer puts both backlogs in one queue, which has the same limit as its own.
 */
function saturate(limits: Limits, runTime: number, isShared: boolean): Contender {
  return async (run) => {
    const sharedLimit = isShared ? defineSharedLimit({ name: 'api', ...limits }) : undefined;
    const starts: { name: string; at: number }[] = [];
    const started = countdown(run.size);
    const taskOf = (name: string) =>
      defineTask({
        name,
        queue: isShared ? name : defineQueue({ name: 'both', ...limits }),
        sharedLimit,
        async run() {
          starts.push({ name, at: performance.now() });
          started.tick();
          await sleep(runTime);
        },
      });
    const [large, small] = [taskOf('large'), taskOf('small')];
    const producer = createProducer(run.options);
    for (const task of [large, small]) await producer.enqueueMany(task, Array<undefined>(run.size).fill(undefined));
    const workers = [large, large, large, small].map((task) =>
      createWorker({ ...run.options, tasks: isShared ? [task] : [large, small], concurrency: 50 }),
    );
    await Promise.all(workers.map((worker) => worker.start()));
    await run.measure(run.size, () => started.done);
    await Promise.all(workers.map((worker) => worker.stop()));
    await producer.close();

    // A whole number of rounds, after the first, in which a budget is full and the workers are still starting.
    const [burst, period] = limits.rateLimit ? [limits.rateLimit.max, RATE.per] : [PLACES, runTime];
    const counted = starts.slice(burst, run.size);
    const rounds = Math.floor((counted.length - 1) / burst);
    const span = (counted[rounds * burst]?.at ?? NaN) - (counted[0]?.at ?? NaN);
    run.record('budget used', (rounds * period) / span);
    if (!isShared) return;
    const share = counted.filter(({ name }) => name === 'small').length / counted.length;
    run.record('lesser share', Math.min(share, 1 - share));
  };
}

function scenario(name: string, title: string, limits: Limits, runTime: number, size: number): Scenario {
  return {
    name,
    title,
    size,
    contenders: { shared: saturate(limits, runTime, true), 'one queue': saturate(limits, runTime, false) },
    targets: [
      { figure: 'budget used', against: 'one queue', atLeast: 0.9 },
      { figure: 'lesser share', atLeast: 0.4 },
    ],
  };
}

export default [
  scenario('shared-rate', `two queues that share ${RATE.max} starts in ${RATE.per} ms`, { rateLimit: RATE }, 1, 1600),
  scenario('shared-concurrency', `two queues that share ${PLACES} places`, { concurrency: PLACES }, RUN_TIME, 400),
] satisfies Scenario[];
