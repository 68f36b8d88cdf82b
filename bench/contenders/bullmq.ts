import { randomUUID } from 'node:crypto';
import { createRedisBackend, Queue, Worker } from 'bullmq';
import { payload, type Payload } from '../harness.js';
import { DAY_IN_SECONDS, inLists, type System } from './system.js';

/** One program on BullMQ, in which nothing varies but the backend. */
export function programOn(backend = createRedisBackend): System {
  return async ({ connection }, { keep = 0 } = {}) => {
    const queue = new Queue<Payload>('bench', { connection }, backend);
    let worker: Worker<Payload> | undefined;
    await queue.waitUntilReady();

    return {
      add: (input) => queue.add('mail', input, { jobId: randomUUID() }),
      addMany: (count, delay) =>
        inLists(count, (indexes) =>
          queue.addBulk(indexes.map((n) => ({ name: 'mail', data: payload(n), opts: { jobId: randomUUID(), delay } }))),
        ),
      async work({ concurrency, handle, completed }) {
        // Retention is set on the worker, where it takes no room in each job.
        const removeOnComplete = keep > 0 ? { count: keep, age: DAY_IN_SECONDS } : { count: 0 };
        const options = { connection, concurrency, removeOnComplete };
        worker = new Worker<Payload>('bench', async (job) => handle(job.data), options, backend);
        await worker.on('completed', completed).waitUntilReady();
      },
      async close() {
        await worker?.close();
        await queue.close();
      },
    };
  };
}
