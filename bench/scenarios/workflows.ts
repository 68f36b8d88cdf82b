import assert from 'node:assert/strict';
import { access } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { FlowProducer, Worker, type FlowJob } from 'bullmq';
import { createProducer, createWorker, defineQueue, defineTask, defineWorkflow, type Task } from 'drovermq';
import { runTask } from 'drovermq/testing';
import {
  countdown,
  infoField,
  inFlight,
  payload,
  payloads,
  type Payload,
  type Run,
  type Scenario,
} from '../harness.js';

const STEPS = 10;
const CONCURRENCY = 100;
const ELEMENTS = 10_000;
const WORKERS = 3;

type Wait = 'call' | 'sleep';

/** What each step of a chain does besides counting, and its undo. */
interface Link {
  work?: () => Promise<unknown>;
  undo?: () => void;
}

export default [
  {
    name: 'workflow',
    title: 'steps of ten-step workflows against BullMQ flows, added and run, concurrency 100',
    size: 5000,
    contenders: { drover: (run) => chainsAsWorkflows(run, nodeChain({})), bullmq: chainsAsFlows },
    targets: [{ against: 'bullmq', atLeast: 3 }],
  },
  bothForms('function', 'that only count', {}),
  bothForms('function-undos', 'that have undos', { undo: () => {} }),
  bothForms('function-io', 'that await the file system', { work: () => access('.') }),
  {
    name: 'workflow-iterate',
    title: 'one iteration over 100,000 elements against one over 10,000, each step adding to the data',
    size: ELEMENTS,
    maxRounds: 3,
    contenders: { '100,000': (run) => iteration(run, run.size * 10), '10,000': (run) => iteration(run, run.size) },
    targets: [{ figure: 'ms', against: '10,000', atMost: 12 }],
  },
  growth('workflow-calls', `an iteration over calls, on ${WORKERS} workers`, (run, length) =>
    wakes(run, length, 'call'),
  ),
  growth('workflow-sleeps', `an iteration over sleeps, on ${WORKERS} workers`, (run, length) =>
    wakes(run, length, 'sleep'),
  ),
  growth('workflow-run-task', 'concurrent calls under runTask', simulatedCalls, ['Node µs']),
  suspensions('call'),
  suspensions('sleep'),
  {
    name: 'function-cold-wake',
    title: 'the wake of a function of 2,000 steps, on a worker that is new to the run',
    size: 2000,
    maxRounds: 3,
    contenders: { drover: coldWake },
    targets: [{ figure: 'journals read', atMost: 1.2 }],
  },
] satisfies Scenario[];

function bothForms(name: string, what: string, link: Link): Scenario {
  return {
    name,
    title: `ten-step functions against ten-step node workflows, with steps ${what}, concurrency 100`,
    size: 5000,
    contenders: {
      function: (run) => chainsAsWorkflows(run, functionChain(link)),
      nodes: (run) => chainsAsWorkflows(run, nodeChain(link)),
    },
    targets: [{ against: 'nodes', atLeast: 0.8 }],
  };
}

function suspensions(wait: Wait): Scenario {
  return {
    name: `function-${wait}s`,
    title: `the cost of each ${wait} of a function, on one worker: 2,000 against 200`,
    size: 200,
    maxRounds: 3,
    contenders: {
      long: (run) => functionWakes(run, run.size * 10, wait),
      short: (run) => functionWakes(run, run.size, wait),
    },
    targets: [
      { figure: 'bytes read', against: 'short', atMost: 1.5 },
      // A step that did not suspend would flatter the first figure.
      { figure: 'wakes', atLeast: 0.95 },
      { figure: 'Node µs', against: 'short' },
    ],
  };
}

function growth(
  name: string,
  what: string,
  measure: (run: Run, length: number) => Promise<void>,
  figures = ['bytes read', 'Redis µs', 'Node µs'],
): Scenario {
  return {
    name,
    title: `the cost of each element of ${what}: 1,000 elements against 100`,
    size: 100,
    maxRounds: 3,
    contenders: { long: (run) => measure(run, run.size * 10), short: (run) => measure(run, run.size) },
    targets: figures.map((figure) => ({ figure, against: 'short', atMost: 1.5 })),
  };
}

/** Adds and awaits a quarter of the chains to warm up, and then all of them against the clock. */
async function measureChains(
  run: Run,
  add: (input: Payload) => Promise<unknown>,
  onFinished: (listener: (steps: number) => void) => void,
): Promise<void> {
  let finishing = countdown(0);
  let steps = 0;
  onFinished((count) => {
    steps += count;
    finishing.tick();
  });
  async function runChains(count: number) {
    [finishing, steps] = [countdown(count), 0];
    await inFlight(CONCURRENCY, count, (index) => add(payload(index)));
    await finishing.done;
    assert.equal(steps, count * STEPS);
  }
  await runChains(Math.ceil(run.size / 4));
  await run.measure(run.size * STEPS, () => runChains(run.size));
}

const CHAIN = { name: 'chain', queue: defineQueue({ name: 'bench', keep: { completed: false } }) };

function nodeChain({ work, undo }: Link) {
  async function count(ctx: { data: { count: number } }) {
    if (work) await work();
    ctx.data.count++;
  }
  return defineWorkflow({
    ...CHAIN,
    data: (_: Payload) => ({ count: 0 }),
    steps: (w) => Array.from({ length: STEPS }, (_, step) => w.step(`step ${step}`, count, { undo })),
  });
}

function functionChain({ work, undo }: Link) {
  async function next(count: number) {
    if (work) await work();
    return count + 1;
  }
  return defineWorkflow({
    ...CHAIN,
    async run(_: Payload, flow) {
      let count = 0;
      for (let step = 0; step < STEPS; step++) count = await flow.step(`step ${step}`, () => next(count), { undo });
      return { count };
    },
  });
}

async function chainsAsWorkflows(run: Run, chain: Task<Payload, { count: number }>): Promise<void> {
  const producer = createProducer(run.options);
  const worker = createWorker({ ...run.options, tasks: [chain], concurrency: CONCURRENCY });
  await worker.start();
  await measureChains(
    run,
    (input) => producer.enqueue(chain, input),
    (listener) => worker.on('task:completed', ({ result }) => listener((result as { count: number }).count)),
  );
  await Promise.all([worker.stop(), producer.close()]);
}

/** Each job is the parent of the one before it. It reads no child's result, which spares BullMQ a call for each step. */
async function chainsAsFlows(run: Run): Promise<void> {
  const { connection } = run;
  const flows = new FlowProducer({ connection });
  const options = { connection, concurrency: CONCURRENCY, removeOnComplete: { count: 0 } };
  const worker = new Worker('bench', async () => {}, options);
  await worker.waitUntilReady();
  const chain = (data: Payload, step: number): FlowJob => ({
    name: String(step),
    queueName: 'bench',
    data,
    children: step > 1 ? [chain(data, step - 1)] : undefined,
  });
  let steps = 0;
  await measureChains(
    run,
    (input) => flows.add(chain(input, STEPS)),
    (listener) =>
      worker.on('completed', ({ name }) => {
        steps++;
        if (name !== String(STEPS)) return;
        listener(steps);
        steps = 0;
      }),
  );
  await Promise.all([worker.close(), flows.close()]);
}

async function iteration(run: Run, length: number): Promise<void> {
  const doubling = defineWorkflow({
    name: 'doubling',
    data: (_: number[]) => ({ doubled: [] as number[] }),
    steps: (w) => [
      w.iterate(
        'each',
        (ctx) => ctx.input,
        (w) => [w.step('double', async (ctx) => ctx.data.doubled.push(ctx.currentIteration * 2))],
      ),
    ],
  });
  const producer = createProducer(run.options);
  const worker = createWorker({ ...run.options, tasks: [doubling] });
  await worker.start();
  async function double(count: number) {
    const id = await producer.enqueue(doubling, [...Array(count).keys()]);
    assert.equal((await producer.result(id)).doubled.length, count);
  }
  await double(Math.ceil(run.size / 2));
  run.record('ms', await run.measure(length, () => double(length)));
  await Promise.all([worker.stop(), producer.close()]);
}

const echo = defineTask({ name: 'echo', run: (index: number) => index });

/** The list is the input, and the data grows with each element. */
function defineWaiting(wait: Wait, concurrency: number) {
  return defineWorkflow({
    name: 'waiting',
    data: (_: Payload[]) => ({ done: [] as number[] }),
    steps: (w) => [
      w.iterate(
        'each',
        (ctx) => ctx.input,
        (w) => [
          wait === 'call' ? w.call('call', echo, (ctx) => ctx.currentIteration.index) : w.sleep('sleep', 2),
          w.step('note', (ctx) => ctx.data.done.push(ctx.currentIteration.index), { undo: () => {} }),
        ],
        { concurrency },
      ),
    ],
  });
}

const bytesRead = async ({ redis }: Run) => infoField(await redis.info('stats'), 'total_net_output_bytes');

async function wakes(run: Run, length: number, wait: Wait): Promise<void> {
  const producer = createProducer(run.options);
  // With a definition each, the workers share nothing of a run, as in processes of their own.
  const workers = Array.from({ length: WORKERS }, () =>
    createWorker({ redis: run.options.redis, tasks: [defineWaiting(wait, 1), echo] }),
  );
  await Promise.all(workers.map((worker) => worker.start()));
  async function iterate(count: number) {
    const id = await producer.enqueue(defineWaiting(wait, 1), [...payloads(count)]);
    assert.equal((await producer.result(id)).done.length, count);
  }
  await iterate(run.size * 2);
  const before = await bytesRead(run);
  await run.measure(length, () => iterate(length));
  run.record('bytes read', ((await bytesRead(run)) - before) / length);
  await Promise.all([...workers.map((worker) => worker.stop()), producer.close()]);
}

async function simulatedCalls(run: Run, length: number): Promise<void> {
  async function iterate(count: number) {
    const { result } = await runTask(defineWaiting('call', count), [...payloads(count)], { tasks: [echo] });
    assert.equal(result?.done.length, count);
  }
  await iterate(run.size * 10);
  await run.measure(length, () => iterate(length));
}

async function functionWakes(run: Run, length: number, wait: Wait): Promise<void> {
  const waiting = defineWorkflow({
    name: 'waiting',
    async run(count: number, flow) {
      for (let index = 0; index < count; index++) {
        await (wait === 'call' ? flow.call(`call ${index}`, echo, index) : flow.sleep(`sleep ${index}`, 20));
      }
      return count;
    },
  });
  const producer = createProducer(run.options);
  // With one slot, a child cannot end before its parent is suspended.
  const worker = createWorker({ ...run.options, tasks: [waiting, echo], concurrency: 1 });
  await worker.start();
  const runFor = async (count: number) =>
    assert.equal(await producer.result(await producer.enqueue(waiting, count)), count);
  await runFor(run.size);
  let turns = 0;
  worker.on('task:started', ({ task }) => (turns += task === waiting.name ? 1 : 0));
  const before = await bytesRead(run);
  await run.measure(length, () => runFor(length));
  run.record('bytes read', ((await bytesRead(run)) - before) / length);
  run.record('wakes', (turns - 1) / length);
  await Promise.all([worker.stop(), producer.close()]);
}

async function coldWake(run: Run): Promise<void> {
  const define = () =>
    defineWorkflow({
      name: 'long',
      async run(count: number, flow) {
        for (let index = 0; index < count; index++) await flow.step(`step ${index}`, () => payload(index));
        await flow.waitFor('go');
        return count;
      },
    });
  const producer = createProducer(run.options);
  // With a definition each, the workers share nothing of the run.
  const newWorker = () => createWorker({ redis: run.options.redis, tasks: [define()] });
  const [first, second] = [newWorker(), newWorker()];
  await first.start();
  const id = await producer.enqueue(define(), run.size);
  while ((await producer.get(id))?.state !== 'suspended') await sleep(50);
  await first.stop();
  await second.start();

  const [key = ''] = await run.redis.keys(`*:{default}:${id}`);
  const journal = Object.entries(await run.redis.hgetall(key)).filter(([field]) => field.startsWith('j:'));
  const [before, startedAt] = [await bytesRead(run), performance.now()];
  await producer.signal(id, 'go');
  assert.equal(await producer.result(id), run.size);
  run.record('ms', performance.now() - startedAt);
  run.record('journals read', ((await bytesRead(run)) - before) / journal.flat().join('').length);
  await Promise.all([second.stop(), producer.close()]);
}
