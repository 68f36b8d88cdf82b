import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { batched, beeQueue, bullmq, drover, groupmq, withoutEvents } from '../contenders/index.js';
import type { QueueUnderTest, Setup, System, Work } from '../contenders/system.js';
import { countdown, inFlight, infoField, payload, payloads, percentile } from '../harness.js';
import type { Contender, Run, Scenario } from '../harness.js';

type Trial = (queue: QueueUnderTest, run: Run) => Promise<unknown>;

const KEYS = 1000;
const DEFAULT_CONCURRENCY = 5;
const DEFAULTS: Setup = { usesDefaults: true, keep: 10_000 };

/** A fresh process first does this much unmeasured, so that every contender is timed on compiled code. */
const warmUp = (run: Run) => Math.ceil(run.size / 4);

export default [
  {
    name: 'defaults',
    title: 'no-op tasks with the default settings',
    size: 40_000,
    contenders: each({ drover, bullmq }, processing(DEFAULT_CONCURRENCY), DEFAULTS),
    targets: [{ against: 'bullmq', atLeast: 3 }],
  },
  {
    name: 'defaults-link',
    title: 'the same, with 1 ms added to each round trip',
    size: 40_000,
    latency: 1,
    contenders: each({ drover, bullmq }, processing(DEFAULT_CONCURRENCY), DEFAULTS),
    targets: [{ against: 'bullmq', atLeast: 10 }],
  },
  {
    name: 'defaults-link-wait',
    title: 'the same, with handlers that wait 1 ms',
    size: 8000,
    latency: 1,
    contenders: each(
      { drover, bullmq },
      processing(DEFAULT_CONCURRENCY, () => sleep(1)),
      DEFAULTS,
    ),
    targets: [{ against: 'bullmq', atLeast: 2.3 }],
  },
  {
    name: 'process-1',
    title: 'no-op tasks at concurrency 1, with the other defaults',
    size: 20_000,
    contenders: each({ drover, bullmq }, processing(1), DEFAULTS),
    targets: [{ against: 'bullmq', atLeast: 3 }],
  },
  {
    name: 'enqueue',
    title: 'adding, 100 calls in flight',
    size: 100_000,
    contenders: each(
      { drover, 'no events': withoutEvents, bullmq, batched, 'bee-queue': beeQueue, groupmq },
      adding(100),
    ),
    targets: [
      { against: 'bullmq', atLeast: 2.5 },
      { of: 'no events', against: 'bullmq', atLeast: 3.1 },
      { against: 'bee-queue', atLeast: 1 },
      { of: 'batched', against: 'bullmq', atLeast: 2.5 },
    ],
  },
  {
    name: 'enqueue-1',
    title: 'adding, one at a time',
    size: 10_000,
    contenders: each({ drover, bullmq }, adding(1)),
    targets: [{ against: 'bullmq', atLeast: 1 }],
  },
  {
    name: 'enqueue-many',
    title: 'enqueueMany against addBulk',
    size: 100_000,
    contenders: each({ drover, bullmq }, addingMany),
    targets: [{ against: 'bullmq', atLeast: 5 }],
  },
  {
    name: 'process',
    title: 'no-op tasks, concurrency 100, finished tasks not kept',
    size: 80_000,
    contenders: each({ drover, 'no events': withoutEvents, bullmq, batched, 'bee-queue': beeQueue }, processing(100)),
    targets: [
      { against: 'bullmq', atLeast: 3 },
      { of: 'no events', against: 'bullmq', atLeast: 3.5 },
      { of: 'batched', against: 'bullmq', atLeast: 2.5 },
    ],
  },
  {
    name: 'process-kept',
    title: 'no-op tasks, concurrency 100, the last 10,000 kept for a day',
    size: 80_000,
    contenders: each({ drover, bullmq }, processing(100), { keep: 10_000 }),
    targets: [{ against: 'bullmq', atLeast: 3 }],
  },
  {
    name: 'out-of-order',
    title: 'tasks that end out of order, at concurrency 5,000 against 500',
    size: 60_000,
    contenders: {
      ...each({ 'at 5,000': drover }, processing(5000, waitUnevenly(500))),
      ...each({ 'at 500': drover }, processing(500, waitUnevenly(50))),
    },
    targets: [{ figure: 'Redis µs', against: 'at 500', atMost: 1.5 }],
  },
  {
    name: 'latency',
    title: 'from the enqueue to the start on an idle worker',
    size: 1500,
    contenders: each({ drover, bullmq }, latency),
    targets: [
      { figure: 'median ms', against: 'bullmq', atMost: 1 },
      { figure: 'p99 ms', against: 'bullmq', atMost: 1 },
    ],
  },
  {
    name: 'delayed',
    title: '100,000 delayed tasks that are all due, until all have run',
    size: 100_000,
    contenders: each({ drover, bullmq }, allDue),
    targets: [{ against: 'bullmq', atLeast: 3 }],
  },
  {
    name: 'backlog',
    title: 'dequeue and processing in a backlog of 1,000,000 against one of 100,000',
    size: 50_000,
    contenders: { '1,000,000': inBacklog(1_000_000), '100,000': inBacklog(100_000) },
    targets: [
      { against: '100,000', atLeast: 0.8 },
      { figure: 'dequeue p99 ms', atMost: 5 },
    ],
  },
  {
    name: 'memory',
    title: 'Redis bytes per waiting task; "raised" is with hash-max-listpack-value 1024',
    size: 20_000,
    maxRounds: 1,
    contenders: {
      ...each({ drover, bullmq, 'bee-queue': beeQueue, groupmq }, memory),
      ...each({ 'drover raised': drover, 'bullmq raised': bullmq }, memoryWithLargerListpacks),
    },
    targets: [
      { figure: 'bytes', against: 'bullmq', atMost: 1 },
      { figure: 'bytes', of: 'drover raised', against: 'bullmq' },
      { figure: 'bytes', of: 'drover raised', against: 'bullmq raised' },
    ],
  },
  {
    name: 'keys',
    title: '1,000 ordered keys, concurrency 100',
    size: 40_000,
    contenders: each({ drover, groupmq }, inKeyOrder, { orderedKeys: KEYS }),
    targets: [{ against: 'groupmq', atLeast: 1.5 }],
  },
] satisfies Scenario[];

function each(systems: Record<string, System>, trial: Trial, setup?: Setup): Record<string, Contender> {
  const toContender = (system: System) => async (run: Run) => {
    const queue = await system(run, setup);
    await trial(queue, run);
    await queue.close();
  };
  return Object.fromEntries(Object.entries(systems).map(([name, system]) => [name, toContender(system)]));
}

function adding(width: number): Trial {
  return async (queue, run) => {
    const add = (count: number) => inFlight(width, count, (index) => queue.add(payload(index)));
    await add(warmUp(run));
    await run.measure(run.size, () => add(run.size));
  };
}

async function addingMany(queue: QueueUnderTest, run: Run): Promise<void> {
  await queue.addMany(warmUp(run));
  await run.measure(run.size, () => queue.addMany(run.size));
}

function processing(concurrency: number, handle?: Work['handle']): Trial {
  return async (queue, run) => {
    await queue.addMany(warmUp(run) + run.size);
    await measureWorker(queue, run, concurrency, handle);
  };
}

/** The multiplier scatters the times. */
function waitUnevenly(longest: number): Work['handle'] {
  return ({ index }) => sleep((index * 7919) % longest);
}

/** From the end of the warm-up until Redis has recorded the end of `run.size` more tasks. */
function measureWorker(queue: QueueUnderTest, run: Run, concurrency: number, handle: Work['handle'] = () => {}) {
  return run.measure(run.size, async (restartClock) => {
    const { tick, done } = countdown(warmUp(run) + run.size);
    let untimed = warmUp(run);
    const completed = () => {
      if (--untimed === 0) restartClock();
      tick();
    };
    await queue.work({ concurrency, handle, completed });
    await done;
  });
}

async function latency(queue: QueueUnderTest, run: Run): Promise<void> {
  const samples: number[] = [];
  let sentAt = 0;
  let finished = countdown(1);
  const handle = () => void samples.push(performance.now() - sentAt);
  await queue.work({ concurrency: 10, handle, completed: () => finished.tick() });
  for (let index = 0; index < warmUp(run) + run.size; index++) {
    // Long enough for the worker to block again.
    await sleep(2);
    finished = countdown(1);
    sentAt = performance.now();
    await Promise.all([queue.add(payload(index)), finished.done]);
  }
  run.record('median ms', percentile(samples.slice(warmUp(run)), 0.5));
  run.record('p99 ms', percentile(samples.slice(warmUp(run)), 0.99));
}

/** Only workers promote delayed tasks, so the worker meets them all at once. Its start is part of the time. */
async function allDue(queue: QueueUnderTest, run: Run): Promise<void> {
  const delay = 200;
  await queue.addMany(run.size, delay);
  await sleep(delay);
  const [delayed = ''] = await run.redis.keys('*:delayed');
  assert.equal(await run.redis.zcard(delayed), run.size);
  const { tick, done } = countdown(run.size);
  await run.measure(run.size, () =>
    Promise.all([queue.work({ concurrency: 100, handle() {}, completed: tick }), done]),
  );
}

function inBacklog(backlog: number): Contender {
  return async (run) => {
    const queue = await drover(run);
    // One from each batch, so that they lie all over the backlog.
    const victims: string[] = [];
    await queue.producer.enqueueMany(queue.task, payloads(run.scaled(backlog)), {
      onBatch: (ids) => victims.push(...ids.slice(-1)),
    });
    const samples: number[] = [];
    for (const id of victims) {
      const start = performance.now();
      assert.equal(await queue.producer.dequeue(id), 'cancelled');
      samples.push(performance.now() - start);
    }
    await measureWorker(queue, run, 100);
    run.record('dequeue median ms', percentile(samples, 0.5));
    run.record('dequeue p99 ms', percentile(samples, 0.99));
    await queue.close();
  };
}

/** Everything that adding leaves in Redis, event streams and receipts included. */
async function memory(queue: QueueUnderTest, run: Run): Promise<void> {
  const used = async () => {
    const info = await run.redis.info('memory');
    return infoField(info, 'used_memory') - infoField(info, 'mem_clients_normal');
  };
  await queue.addMany(1);
  const before = await used();
  await queue.addMany(run.size);
  run.record('bytes', ((await used()) - before) / run.size);
}

async function memoryWithLargerListpacks(queue: QueueUnderTest, run: Run): Promise<void> {
  await run.redis.config('SET', 'hash-max-listpack-value', 1024);
  await memory(queue, run);
}

async function inKeyOrder(queue: QueueUnderTest, run: Run): Promise<void> {
  const latest = new Map<number, number>();
  let outOfOrder = 0;
  await processing(100, ({ index }) => {
    if (index < (latest.get(index % KEYS) ?? 0)) outOfOrder++;
    latest.set(index % KEYS, index);
  })(queue, run);
  assert.equal(outOfOrder, 0);
}
