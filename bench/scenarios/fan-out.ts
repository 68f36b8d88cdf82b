import assert from 'node:assert/strict';
import { createProducer, createWorker, defineTask } from 'drovermq';
import { countdown, payloads, type Contender, type Payload, type Scenario } from '../harness.js';

const WARM_UP = 5000;

/** Writes the tasks and then runs them, all with the default settings. Each returns a number. */
function fromEnqueueToEnd(as: 'children' | 'plain tasks', share = 1): Contender {
  return async (run) => {
    let ran = countdown(0);
    const task = defineTask({ name: 'row', run: ({ index }: Payload) => (ran.tick(), index) });
    const producer = createProducer(run.options);

    async function play(count: number) {
      ran = countdown(count);
      const id = as === 'children' ? await producer.fanOut(task, payloads(count)) : undefined;
      if (!id) await producer.enqueueMany(task, payloads(count), { onBatch() {} });
      const worker = createWorker({ ...run.options, tasks: [task] });
      await worker.start();
      await ran.done;
      if (id) assert.equal((await producer.result(id)).completed, count);
      await worker.stop();
    }

    await play(run.scaled(WARM_UP));
    const count = Math.ceil(run.size * share);
    await run.measure(count, () => play(count));
    await producer.close();
  };
}

export default [
  {
    name: 'fan-out-child',
    title: 'a child of a fan-out against a plain task, from enqueue to end',
    size: 50_000,
    contenders: { children: fromEnqueueToEnd('children'), 'plain tasks': fromEnqueueToEnd('plain tasks') },
    targets: [{ figure: 'Redis µs', against: 'plain tasks', atMost: 1.5 }],
  },
  {
    name: 'fan-out-million',
    title: 'a child in a fan-out of 1,000,000 against one in a fan-out of 100,000',
    size: 1_000_000,
    maxRounds: 1,
    contenders: { million: fromEnqueueToEnd('children'), 'a tenth': fromEnqueueToEnd('children', 0.1) },
    // Redis's own sorted sets slow a little as they grow, for plain tasks too.
    targets: [{ figure: 'Redis µs', against: 'a tenth', atMost: 1.2 }],
  },
] satisfies Scenario[];
