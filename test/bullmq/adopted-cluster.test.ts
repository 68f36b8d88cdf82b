import { FlowProducer, Queue, type ConnectionOptions } from 'bullmq5';
import { createAdmin, createWorker, defineQueue, defineTask } from 'drovermq';
import { Cluster } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { startCluster } from '../topologies/cluster.js';
import { flowJob } from './adoption.js';
import { closeAfterTest } from './stock.js';

test('on Redis Cluster, a pause, a flow and a repeatable of BullMQ 5 all go on', async () => {
  const cluster = await startCluster({ primaries: 2, withReplicas: false });
  onTestFinished(async () => {
    await cluster.close();
  });
  const client = new Cluster(cluster.redis.cluster);
  onTestFinished(() => client.disconnect());
  const stock = { connection: client as unknown as ConnectionOptions, prefix: '{bull}' };
  const [queue, flows] = [closeAfterTest(new Queue('legacy', stock)), closeAfterTest(new FlowProducer(stock))];
  const options = { redis: cluster.redis, logger: false } as const;
  const admin = closeAfterTest(createAdmin(options));
  const place = { name: 'mail', bullmq: { prefix: '{bull}', name: 'legacy' } };
  await admin.queues.create(place);

  await flows.add(flowJob('parent', {}, [flowJob('deleted'), flowJob('child')]));
  await admin.queues.pause('mail');
  await queue.add('send', 'repeated', { repeat: { every: 40, limit: 2 } });
  await queue.add('send', 'plain');
  await admin.tasks.delete('mail:deleted');
  await queue.resume();

  const inputs: string[] = [];
  const send = defineTask({ name: 'send', queue: defineQueue(place), run: (input: string) => inputs.push(input) });
  const worker = createWorker({ ...options, tasks: [send] });
  onTestFinished(() => worker.stop());
  await worker.start();
  await expect.poll(() => inputs.toSorted()).toEqual(['child', 'parent', 'plain', 'repeated', 'repeated']);
  await worker.stop();
  expect((await admin.stats()).tasks).toMatchObject([{ queue: 'mail', task: 'send', completed: 5 }]);
});
