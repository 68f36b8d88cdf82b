import { randomUUID } from 'node:crypto';
import { Queue, Worker } from 'groupmq';
import { Redis } from 'ioredis';
import { inFlight, payload, type Payload } from '../harness.js';
import type { System } from './system.js';

/** Every GroupMQ job is in a group. Where no order is asked for, there are ten groups for each slot of a worker. */
const UNORDERED_GROUPS = 1000;

/** Its documentation advises `autoBatch` above 100 jobs a second. Two batches fit in the 100 calls in flight. */
export const groupmq: System = async ({ connection }, { keep = 0, orderedKeys = UNORDERED_GROUPS } = {}) => {
  const redis = new Redis({ ...connection, maxRetriesPerRequest: null });
  const queue = new Queue<Payload>({ redis, namespace: 'bench', keepCompleted: keep, autoBatch: { size: 50 } });
  const add = (data: Payload) => queue.add({ groupId: String(data.index % orderedKeys), data, jobId: randomUUID() });
  let worker: Worker<Payload> | undefined;
  await redis.ping();

  return {
    add,
    addMany: (count) => inFlight(100, count, (index) => add(payload(index))),
    async work({ concurrency, handle, completed }) {
      worker = new Worker<Payload>({ queue, concurrency, handler: async (job) => handle(job.data) });
      worker.on('completed', completed);
    },
    async close() {
      await worker?.close();
      await queue.close();
    },
  };
};
