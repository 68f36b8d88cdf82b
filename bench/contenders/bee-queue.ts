import { randomUUID } from 'node:crypto';
import BeeQueue from 'bee-queue';
import { payload, type Payload } from '../harness.js';
import { inLists, type System } from './system.js';

/** Its README advises turning off the events and the job table where they are not needed. It keeps all or nothing. */
export const beeQueue: System = async ({ connection }) => {
  const settings = { redis: connection, getEvents: false, sendEvents: false, storeJobs: false, removeOnSuccess: true };
  const queue = await new BeeQueue<Payload>('bench', { ...settings, isWorker: false }).ready();
  const toJob = (input: Payload) => queue.createJob(input).setId(randomUUID());
  let worker: BeeQueue<Payload> | undefined;

  return {
    add: (input) => toJob(input).save(),
    addMany: (count) => inLists(count, (indexes) => queue.saveAll(indexes.map((index) => toJob(payload(index))))),
    async work({ concurrency, handle, completed }) {
      worker = await new BeeQueue<Payload>('bench', settings).ready();
      worker.on('succeeded', completed).process(concurrency, async (job: BeeQueue.Job<Payload>) => handle(job.data));
    },
    async close() {
      await worker?.close();
      await queue.close();
    },
  };
};
