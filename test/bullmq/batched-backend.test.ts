import { Queue, setDefaultBackendFactory, Worker } from 'bullmq';
import { batchedBackend } from 'drovermq/bullmq';
import { Cluster } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { useRedis } from '../support/redis.js';
import { startCluster } from '../topologies/cluster.js';
import { closeAfterTest, stockClients } from './stock.js';

const redis = useRedis();
const place = () => ({ prefix: redis.namespace, name: 'mail' });
const batched = () => stockClients(redis.server.port, place(), batchedBackend);
const numbers = (count: number) => Array.from({ length: count }, (_, n) => n);

async function scriptCalls(during: () => Promise<unknown>) {
  await redis.client.config('RESETSTAT');
  await during();
  const counts = (await redis.client.info('commandstats')).matchAll(/^cmdstat_eval(?:sha)?:calls=(\d+)/gm);
  return [...counts].reduce((sum, [, calls]) => sum + Number(calls), 0);
}

test('the adds and the completions of one turn take a few calls', async () => {
  const { queue, work } = batched();
  await queue.waitUntilReady();
  expect(await scriptCalls(() => Promise.all(numbers(100).map((n) => queue.add('send', n))))).toBeLessThan(5);

  let open = () => {};
  const opened = new Promise<void>((resolve) => (open = resolve));
  work(() => opened, { concurrency: 100 });
  await expect.poll(() => queue.getActiveCount()).toBe(100);
  const calls = await scriptCalls(async () => {
    open();
    await expect.poll(() => redis.client.zcard(queue.toKey('completed'))).toBe(100);
  });
  expect(calls).toBeLessThan(20);
});

test('batched and stock workers share a queue, and run each job once', async () => {
  const { queue, work } = batched();
  const ran: number[] = [];
  const processor = async ({ data, attemptsMade }: { data: number; attemptsMade: number }) => {
    if (data % 10 === 0 && attemptsMade === 0) throw new Error('once');
    return ran.push(data);
  };
  work(processor, { concurrency: 50 });
  stockClients(redis.server.port, place()).work(processor, { concurrency: 5 });

  await queue.addBulk(
    numbers(1000).map((n) => ({ name: 'send', data: n, opts: { attempts: 2, priority: n % 3, delay: n % 7 } })),
  );

  await expect.poll(() => queue.getCompletedCount()).toBe(1000);
  expect(ran.toSorted((a, b) => a - b)).toEqual(numbers(1000));
});

test('waitUntilFinished gets the result', async () => {
  const { queue, work, events } = batched();
  work(async (job) => job.data * 2);
  const job = await queue.add('double', 21);
  expect(await job.waitUntilFinished(events())).toBe(42);
});

test('a queue-wide concurrency holds', async () => {
  const { queue, work } = batched();
  await queue.setGlobalConcurrency(3);
  await queue.addBulk(numbers(100).map((n) => ({ name: 'send', data: n })));
  const active: number[] = [];
  for (let workers = 0; workers < 2; workers++) {
    work(async () => active.push(await queue.getActiveCount()), { concurrency: 10 });
  }

  await expect.poll(() => queue.getCompletedCount()).toBe(100);
  expect(Math.max(...active)).toBeLessThanOrEqual(3);
});

test('a call does not overtake an add that was not awaited', async () => {
  const { queue } = batched();
  const [, job, waiting] = await Promise.all([
    queue.add('send', 1, { jobId: 'first' }),
    queue.getJob('first'),
    queue.getWaitingCount(),
  ]);
  expect([job?.data, waiting]).toEqual([1, 1]);
});

test('close sends the adds that are pending', async () => {
  const { queue } = batched();
  await queue.add('send', 1);
  await Promise.all([queue.add('send', 2), queue.close()]);
  expect(await redis.client.llen(queue.toKey('wait'))).toBe(2);
});

test('a bad job fails alone', async () => {
  const { queue } = batched();
  const outcomes = await Promise.allSettled([
    queue.add('send', 1),
    queue.add('send', 2, { attempts: NaN }),
    queue.add('send', 3, { jobId: 'wait' }),
    queue.add('send', 4, { parent: { id: 'gone', queue: queue.qualifiedName } }),
    queue.add('send', 5),
  ]);
  expect(outcomes.map(({ status }) => status)).toEqual(['fulfilled', 'rejected', 'rejected', 'rejected', 'fulfilled']);
  expect((await queue.getWaiting()).map((job) => job.data)).toEqual([1, 5]);
});

test('a refusal reaches every add of the batch, and nothing is written', async () => {
  const { queue } = batched();
  await queue.add('send', 0);
  await redis.client.config('SET', 'maxmemory', '1');
  const outcomes = await Promise.allSettled([queue.add('send', 1), queue.addBulk([{ name: 'send', data: 2 }])]);
  await redis.client.config('SET', 'maxmemory', '0');
  expect(outcomes).toMatchObject([
    { reason: { message: expect.stringContaining('OOM') } },
    { reason: { message: expect.stringContaining('OOM') } },
  ]);
  expect(await redis.client.get(queue.toKey('id'))).toBe('1');
});

test('it recovers from SCRIPT FLUSH', async () => {
  const { queue } = batched();
  await queue.add('send', 1);
  await redis.client.script('FLUSH');
  expect((await queue.add('send', 2)).id).toBe('2');
});

test('it can be the default backend', async () => {
  setDefaultBackendFactory(batchedBackend);
  onTestFinished(() => setDefaultBackendFactory());
  const queue = closeAfterTest(new Queue('mail', { connection: { port: redis.server.port }, prefix: redis.namespace }));
  await queue.waitUntilReady();
  expect(await scriptCalls(() => Promise.all(numbers(20).map((n) => queue.add('send', n))))).toBe(1);
});

test('it works on Redis Cluster', async () => {
  const cluster = await startCluster({ primaries: 2, withReplicas: false });
  onTestFinished(() => cluster.close());
  const connection = new Cluster(cluster.redis.cluster);
  onTestFinished(() => connection.disconnect());
  const queue = closeAfterTest(new Queue('{mail}', { connection }, batchedBackend));
  closeAfterTest(new Worker('{mail}', async (job) => job.data, { connection, concurrency: 10 }, batchedBackend));

  await Promise.all(numbers(100).map((n) => queue.add('send', n, { priority: n % 2, delay: n % 3 })));
  await expect.poll(() => queue.getCompletedCount()).toBe(100);
});
