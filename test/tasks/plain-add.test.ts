import { defineQueue, defineTask, type QueueOptions } from 'drovermq';
import { expect, it } from 'vitest';
import { useFleet } from '../support/fleet.js';

// add.lua has a short way for a batch of plain tasks. While the key `sent` exists, it takes the long way.
const fleet = useFleet();
const { redis } = fleet;

interface Setting {
  queue?: Partial<QueueOptions>;
  meta?: Record<string, string>;
}

async function storedBy(way: 'short' | 'long', { queue, meta }: Setting) {
  const { client, namespace } = redis;
  const task = defineTask({ name: 'mail', queue: defineQueue({ name: way, ...queue }) });
  const base = `${namespace}:{${way}}:`;
  await client.hset(`${base}meta`, { 'opts.maxLenEvents': '10000', ...meta });
  await client.lpush(`${base}active`, 'running');
  // The counter of a queue's line comes round in the middle of the batch.
  await client.set(`${base}pc`, 2 ** 32 - 2);
  if (way === 'long') await client.zadd(`${namespace}:own:{${way}}:sent`, 0, 'any');

  const producer = fleet.producer();
  const before = Date.now();
  const ids: string[] = await Promise.all([
    producer.enqueue(task, { to: 'Zoë' }),
    producer.enqueue(task, undefined, { priority: -3 }),
    producer.enqueue(task, 2, { attempts: 4 }),
    producer.enqueue(task, undefined, { priority: 1_000_000, meta: { a: 1 } }),
  ]);
  const jobs = await Promise.all(ids.map((id) => client.hgetall(base + id)));
  for (const job of jobs) {
    expect(Number(job.timestamp)).toSatisfy((at: number) => at >= before && at <= Date.now());
    delete job.timestamp;
  }
  const numbered = (values: string[]) => values.map((value) => (ids.includes(value) ? ids.indexOf(value) : value));
  return {
    jobs,
    ready: numbered(await client.zrange(`${base}prioritized`, 0, '-1', 'WITHSCORES')),
    events: (await client.xrange(`${base}events`, '-', '+')).map(([, fields]) => numbered(fields)),
    counter: await client.get(`${base}pc`),
    marker: await client.zrange(`${base}marker`, 0, '-1', 'WITHSCORES'),
  };
}

it.for<Setting>([
  {},
  { meta: { paused: '1' } },
  { meta: { concurrency: '1' } },
  { meta: { concurrency: '2' } },
  { meta: { 'drover.noEvents': '1' } },
  { meta: { 'opts.maxLenEvents': '0' } },
  { queue: { bullmqEvents: false } },
  { queue: { bullmqEvents: false }, meta: { 'drover.keepCompleted': '0' } },
])('stores plain tasks alike either way: %j', async (setting) => {
  const short = await storedBy('short', setting);
  expect(short.ready).toHaveLength(8);
  expect(short).toEqual(await storedBy('long', setting));
});

it('keeps the stream of events to its length', async () => {
  const [producer, key] = [fleet.producer(), `${redis.namespace}:{default}:`];
  await redis.client.hset(`${key}meta`, 'opts.maxLenEvents', 10);
  const task = defineTask({ name: 'mail' });
  await producer.enqueueMany(task, Array<number>(300).fill(1));
  await producer.enqueue(task, 1);
  // Redis trims by whole nodes of up to 100 entries.
  expect(await redis.client.xlen(`${key}events`)).toBeLessThan(120);
});
