import * as bullmq6 from 'bullmq';
import * as bullmq5 from 'bullmq5';
import { createAdmin, defineQueue, defineTask, type TaskContext, type WorkerOptions } from 'drovermq';
import type { useFleet } from '../support/fleet.js';
import { closeAfterTest } from './stock.js';

export const VERSIONS = [5, 6] as const;
export type Version = (typeof VERSIONS)[number];

/** The BullMQ queue `legacy`, adopted as `mail`, with what an application and its operator have on each side. */
export async function adopt(fleet: ReturnType<typeof useFleet>) {
  const { redis } = fleet;
  const prefix = `${redis.namespace}-bull`;
  const mail = defineQueue({ name: 'mail', bullmq: { prefix, name: 'legacy' } });
  const admin = closeAfterTest(createAdmin({ ...redis.options, timeout: '30s' }));
  await admin.queues.create({ name: 'mail', bullmq: { prefix, name: 'legacy' } });

  /** What these tests use of the two versions has the same shape, so both get the types of 5. */
  async function client(version: Version, name = 'legacy') {
    const { Queue, FlowProducer, Worker } = version === 5 ? bullmq5 : (bullmq6 as unknown as typeof bullmq5);
    const options = { connection: { host: '127.0.0.1', port: redis.server.port }, prefix };
    const queue = closeAfterTest(new Queue(name, options));
    await queue.waitUntilReady();
    let flows: bullmq5.FlowProducer | undefined;
    return {
      queue,
      addFlow: (flow: bullmq5.FlowJob) => (flows ??= closeAfterTest(new FlowProducer(options))).add(flow),
      work: (processor: bullmq5.Processor | null, settings: Partial<bullmq5.WorkerOptions> = {}) =>
        closeAfterTest(new Worker(name, processor, { ...options, ...settings })),
    };
  }

  /** Serves the task `send`, one at a time, and lists the inputs that it was given. */
  async function serve(
    run: (input: unknown, ctx: TaskContext) => unknown = () => 'sent',
    options: Partial<WorkerOptions> = {},
  ) {
    const inputs: unknown[] = [];
    const send = defineTask({ name: 'send', queue: mail, run: (input, ctx) => (inputs.push(input), run(input, ctx)) });
    const worker = await fleet.worker({ tasks: [send], concurrency: 1, shutdownTimeout: 1, ...options });
    return { inputs, worker };
  }

  return {
    admin,
    mail,
    prefix,
    client,
    serve,
    counts: async () => (await admin.queues.get('mail'))!.counts,
    enqueue: (input: unknown, priority?: number) => admin.producer.enqueue('send', input, { queue: mail, priority }),
  };
}

/** A job of a flow, whose id is its data. */
export function flowJob(id: string, opts: bullmq5.JobsOptions = {}, children?: bullmq5.FlowJob[]): bullmq5.FlowJob {
  return { name: 'send', queueName: 'legacy', data: id, opts: { jobId: id, ...opts }, children };
}

export const upTo = (count: number) => Array.from({ length: count }, (_, index) => index);
