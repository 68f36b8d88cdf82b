import { createAdmin, defineQueue, defineTask, type QueueOptions, type TaskContext } from 'drovermq';
import { expect, test } from 'vitest';
import { reaches, useFleet } from '../support/fleet.js';
import { closeAfterTest, stockClients } from './stock.js';

const fleet = useFleet();
const { redis } = fleet;

async function run(input: unknown, ctx: TaskContext) {
  await ctx.progress(0.5);
  if (input === 'fail') throw new Error('no');
  return input;
}

const taskOn = (options: Partial<QueueOptions>) =>
  defineTask({ name: 'send', queue: defineQueue({ name: 'mail', ...options }), attempts: 2, backoff: 1, run });
const quiet = taskOn({ bullmqEvents: false });
const byName = defineTask({ name: 'send', queue: 'mail', run });
const openAdmin = () => closeAfterTest(createAdmin(redis.options));
const streams = () => redis.client.keys(`${redis.namespace}:*:events`);

async function eventsOf(id: string | undefined, base = `${redis.namespace}:{mail}`) {
  const entries = await redis.client.xrange(`${base}:events`, '-', '+');
  return entries.flatMap(([, [, event, , jobId]]) => (id === undefined || jobId === id ? [event] : []));
}

test.for([1, 3])('nothing that happens on a queue of %i shards writes an event', async (shards) => {
  const [task, producer, admin] = [taskOn({ bullmqEvents: false, shards }), fleet.producer(), openAdmin()];
  const early = await Promise.all([producer.enqueue(task, 1), producer.enqueueIn(1, task, 2)]);
  await fleet.worker({ tasks: [task], scheduler: true });
  expect(await Promise.all(early.map((id) => producer.result(id)))).toEqual([1, 2]);
  await producer.result(await fleet.producer().enqueue('send', 3, { queue: 'mail' }));

  const failed = await producer.enqueue(task, 'fail');
  await reaches(producer, failed, 'failed');
  await admin.queues.pause('mail');
  await admin.tasks.retry(failed);
  await producer.dequeue(await producer.enqueue(task, 4, { unique: { key: 'one' } }));
  await admin.queues.update('mail', { concurrency: 6 });
  await admin.queues.drain('mail');
  await admin.queues.resume('mail');

  const series = await producer.enqueueEvery('1h', task, 5, { startAt: new Date() });
  await expect.poll(async () => (await producer.get(series))?.series?.lastTaskId).toBeDefined();
  await producer.result((await producer.get(series))!.series!.lastTaskId!);

  expect(await streams()).toEqual([]);
  expect(await admin.queues.get('mail')).toMatchObject({ bullmqEvents: false });
});

test('a producer that no worker has joined registers the queue no more often than with events', async () => {
  const producer = fleet.producer();
  await producer.enqueue(quiet, 1);
  await redis.client.config('RESETSTAT');
  await producer.enqueue(quiet, 2);
  expect(await redis.client.info('commandstats')).toContain('cmdstat_evalsha:calls=1,');
});

test('the last worker that has a definition decides, whatever a producer says', async () => {
  const producer = fleet.producer();
  async function eventsWith(served: typeof quiet, sent: typeof quiet) {
    const worker = await fleet.worker({ tasks: [served] });
    const id = await producer.enqueue(sent, 1);
    await producer.result(id);
    await worker.stop();
    return eventsOf(id);
  }
  expect(await eventsWith(quiet, taskOn({}))).toEqual([]);
  expect(await eventsWith(byName, byName)).toEqual([]);
  expect(await eventsWith(taskOn({}), quiet)).toEqual(['added', 'waiting', 'active', 'progress', 'completed']);
  expect(await openAdmin().queues.get('mail')).toMatchObject({ bullmqEvents: true });
});

test.for(['adopted', 'its own'])("a BullMQ client's job keeps its events on a queue that is %s", async (kind) => {
  const place = { prefix: redis.namespace, name: kind === 'adopted' ? 'old' : '{mail}' };
  const task = taskOn({ bullmqEvents: false, bullmq: kind === 'adopted' ? place : undefined });
  const [producer, stock] = [fleet.producer(), stockClients(redis.server.port, place)];
  const events = stock.events();
  const heard = (id: string) => eventsOf(id, `${place.prefix}:${place.name}`);
  await fleet.worker({ tasks: [task] });

  const cancelled = producer.newId(task);
  await stock.queue.add('send', 1, { jobId: cancelled, delay: 60_000 });
  await producer.dequeue(cancelled);
  expect(await heard(cancelled)).toContain('failed');

  for (const jobId of [undefined, producer.newId(task)]) {
    const job = await stock.queue.add('send', 7, { jobId });
    expect(await job.waitUntilFinished(events)).toBe(7);
    expect(await heard(job.id!)).toEqual(['added', 'waiting', 'active', 'progress', 'completed']);
  }
  const id = await producer.enqueue(task, 1);
  await producer.result(id);
  expect(await heard(id)).toEqual([]);
});

test.for(['false', 0, null])('bullmqEvents: %j is refused', (value) => {
  expect(() => taskOn({ bullmqEvents: value as never })).toThrow(/bullmqEvents must be/);
});
