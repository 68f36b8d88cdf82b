import { createProducer, createWorker, defineQueue, defineTask } from 'drovermq';
import { inFlight, payload, payloads, type Payload, type Run } from '../harness.js';
import type { QueueUnderTest, Setup, Work } from './system.js';

export async function drover(run: Run, { keep = 0, usesDefaults, bullmqEvents, orderedKeys }: Setup = {}) {
  const kept = keep > 0 && ({ count: keep, age: '1d' } as const);
  const task = defineTask<Payload, unknown>({
    name: 'mail',
    queue: usesDefaults ? 'bench' : defineQueue({ name: 'bench', keep: { completed: kept }, bullmqEvents }),
    key: orderedKeys === undefined ? undefined : { of: ({ index }) => index % orderedKeys, ordered: true },
  });
  const producer = createProducer(run.options);
  let stopWorker = async () => {};
  // Connected before the clock starts, as the peers are.
  await producer.get(producer.newId(task));

  return {
    add: (input: Payload) => producer.enqueue(task, input),
    async addMany(count: number, delay?: number) {
      if (delay === undefined) return producer.enqueueMany(task, payloads(count));
      return inFlight(1000, count, (index) => producer.enqueueIn(delay, task, payload(index)));
    },
    async work({ concurrency, handle, completed }: Work) {
      const worker = createWorker({
        ...run.options,
        concurrency,
        tasks: [task.implement(async (input) => handle(input))],
      });
      worker.on('task:completed', completed);
      stopWorker = () => worker.stop();
      await worker.start();
    },
    async close() {
      await stopWorker();
      await producer.close();
    },
    producer,
    task,
  } satisfies QueueUnderTest & Record<string, unknown>;
}
