import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { createProducer, createWorker, defineSchedule, defineTask } from 'drovermq';
import { countdown, inFlight, payload } from '../harness.js';
import type { Contender, Payload, Run, Scenario, Target } from '../harness.js';

/** Long enough for the rarest of an idle worker's commands. */
const IDLE_SECONDS = 20;

const LEVEL: Target[] = ['Node µs', 'Redis µs'].map((figure) => ({ figure, against: '100 queues', atMost: 1.5 }));

/** One task in each of `count` queues, and a worker for them all that has not started. */
function fleet(run: Run, count: number, concurrency?: number) {
  const tasks = Array.from({ length: count }, (_, index) =>
    defineTask({ name: 'send', queue: `tenant-${index}`, run(_input: Payload) {} }),
  );
  const producer = createProducer(run.options);
  const worker = createWorker({ ...run.options, tasks, concurrency });
  let onCompleted = () => {};
  worker.on('task:completed', () => onCompleted());
  return {
    worker,
    /** Takes the queues in turn. */
    enqueue: (index: number) => producer.enqueue(tasks[index % count]!, payload(index)),
    completed: (total: number): Promise<void> => {
      const { tick, done } = countdown(total);
      onCompleted = tick;
      return done;
    },
    close: () => Promise.all([worker.stop(), producer.close()]),
  };
}

/** Tasks arrive `width` at a time, each in a queue that is empty, and the next ones when those have ended. */
async function arriving(run: Run, count: number, width: number): Promise<void> {
  const { worker, enqueue, completed, close } = fleet(run, count);
  const send = async (total: number) => {
    for (let sent = 0; sent < total; sent += width) {
      await Promise.all([completed(width), inFlight(width, width, (index) => enqueue(sent + index))]);
    }
  };
  const total = Math.ceil(run.size / width) * width;
  await worker.start();
  // As many for both sizes, so that each queue has been used and the code is equally warm.
  await send(1000);
  await run.measure(total, () => send(total));
  await close();
}

async function backlog(run: Run, count: number): Promise<void> {
  const { worker, enqueue, completed, close } = fleet(run, count, 20);
  const warmUp = Math.ceil(run.size / 4);
  // A quarter is left at the end, so that every queue is busy throughout.
  await inFlight(200, run.size + 2 * warmUp, enqueue);
  await Promise.all([completed(warmUp), worker.start()]);
  await run.measure(run.size, () => completed(run.size));
  await close();
}

function bySize(trial: (run: Run, count: number) => Promise<void>): Record<string, Contender> {
  return { '1,000 queues': (run) => trial(run, 1000), '100 queues': (run) => trial(run, 100) };
}

/** Counts what the worker sends on all its connections, and not the commands within its scripts. */
async function idle(run: Run, count: number): Promise<void> {
  const tasks = Array.from({ length: count }, (_, index) =>
    defineTask({ name: 'report', queue: `tenant-${index}`, run() {} }),
  );
  const schedules = [defineSchedule({ name: 'yearly', task: tasks[0]!, cron: '0 0 1 1 *' })];
  const worker = createWorker({ ...run.options, tasks, schedules });
  await worker.start();
  await sleep(500);

  let commands = 0;
  const monitor = await run.redis.monitor();
  monitor.on('monitor', (_time, _args, source) => (commands += source === 'lua' ? 0 : 1));
  await sleep(IDLE_SECONDS * 1000);
  monitor.disconnect();
  assert(commands > 0);
  run.record('commands a second', commands / IDLE_SECONDS);
  await worker.stop();
}

export default [
  {
    name: 'queues-one',
    title: 'one task at a time, over the queues of an idle worker',
    size: 2000,
    contenders: bySize((run, count) => arriving(run, count, 1)),
    targets: LEVEL,
  },
  {
    name: 'queues-each',
    title: 'one task on each queue at once',
    size: 3000,
    contenders: bySize((run, count) => arriving(run, count, count)),
    targets: LEVEL,
  },
  {
    name: 'queues-busy',
    title: 'a backlog in every queue, concurrency 20',
    size: 6000,
    contenders: bySize(backlog),
    targets: LEVEL,
  },
  {
    name: 'worker-idle',
    title: 'what an idle worker sends, as the leader, with ten queues and a schedule',
    size: 10,
    maxRounds: 1,
    contenders: { drover: (run) => idle(run, run.size) },
    targets: [{ figure: 'commands a second', atMost: 1 }],
  },
] satisfies Scenario[];
