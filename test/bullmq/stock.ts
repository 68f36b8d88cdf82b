import { FlowProducer, Queue, QueueEvents, Worker } from 'bullmq';
import type { BackendFactory, Processor, RedisQueueBackend, WorkerOptions } from 'bullmq';
import { createRedisBackend } from 'bullmq';
import { onTestFinished } from 'vitest';

export function closeAfterTest<Client extends { close(): Promise<unknown> }>(client: Client): Client {
  onTestFinished(async () => {
    await client.close();
  });
  return client;
}

/** BullMQ's own classes on one queue. They are closed when the test ends. */
export function stockClients(
  port: number,
  { prefix, name }: { prefix: string; name: string },
  backend: BackendFactory<RedisQueueBackend> = createRedisBackend,
) {
  const options = { connection: { host: '127.0.0.1', port }, prefix };
  return {
    name,
    queue: closeAfterTest(new Queue(name, options, backend)),
    flows: () => closeAfterTest(new FlowProducer(options, backend)),
    /** Reads the stream from its start. */
    events: () => closeAfterTest(new QueueEvents(name, { ...options, lastEventId: '0' }, backend)),
    work: (processor: Processor | null, settings: Partial<WorkerOptions> = {}) =>
      closeAfterTest(new Worker(name, processor, { ...options, ...settings }, backend)),
  };
}
