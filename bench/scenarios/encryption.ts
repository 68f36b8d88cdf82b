import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { createProducer, createWorker, defineTask } from 'drovermq';
import { countdown, inFlight, payload, type Contender, type Scenario } from '../harness.js';

const INPUT_BYTES = 1024;
const NOTE = 'x'.repeat(INPUT_BYTES - JSON.stringify({ ...payload(10_000), note: '' }).length);

/** Enqueues with 100 calls in flight, and then runs the tasks, all with the default settings. */
function fromEnqueueToEnd(isEncrypted: boolean): Contender {
  return async (run) => {
    const options = { ...run.options, encryption: isEncrypted && { secrets: [randomBytes(32).toString('base64')] } };
    const task = defineTask({ name: 'mail', run: ({ note }: { note: string }) => assert.ok(note === NOTE) });
    const producer = createProducer(options);

    async function play(count: number) {
      const began = performance.now();
      await inFlight(100, count, (index) => producer.enqueue(task, { ...payload(index), note: NOTE }));
      const enqueued = performance.now();
      const completed = countdown(count);
      const worker = createWorker({ ...options, tasks: [task] }).on('task:completed', completed.tick);
      await worker.start();
      await completed.done;
      const rates = { enqueues: count / (enqueued - began), runs: count / (performance.now() - enqueued) };
      await worker.stop();
      return rates;
    }

    await play(Math.ceil(run.size / 4));
    await run.measure(run.size, async () => {
      for (const [name, rate] of Object.entries(await play(run.size))) run.record(`${name}/s`, rate * 1000);
    });
    await producer.close();
  };
}

export default [
  {
    name: 'encryption',
    title: 'tasks with inputs of 1 KB, from enqueue to end, with and without encryption',
    size: 40_000,
    contenders: { encrypted: fromEnqueueToEnd(true), plain: fromEnqueueToEnd(false) },
    targets: [{ against: 'plain', atLeast: 0.7 }],
  },
] satisfies Scenario[];
