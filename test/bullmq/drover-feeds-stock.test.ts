import type { Job } from 'bullmq';
import { defineQueue, defineTask, PermanentError, type QueueDefinition, type TaskContext } from 'drovermq';
import { describe, expect, test } from 'vitest';
import { aborted, useFleet } from '../support/fleet.js';
import { startProcess } from '../support/processes.js';
import { stockClients } from './stock.js';

const fleet = useFleet();
const { redis } = fleet;

describe.for(['its own queue', 'an adopted queue'])('stock clients serve a Drover producer on %s', (where) => {
  function setUp() {
    const adopted = where === 'an adopted queue' ? { prefix: `${redis.namespace}-bull`, name: 'legacy' } : undefined;
    const send = defineTask({ name: 'send', queue: defineQueue({ name: 'mail', bullmq: adopted }), backoff: '1h' });
    const stock = stockClients(redis.server.port, adopted ?? { prefix: redis.namespace, name: '{mail}' });

    const startDrover = (run: (input: unknown, ctx: TaskContext) => unknown) =>
      fleet.worker({ tasks: [send.implement(run)], concurrency: 10, shutdownTimeout: 1 });

    /** Collects what QueueEvents says of each job. */
    function listen() {
      const heard: Record<string, string[]> = {};
      const events = stock.events();
      for (const event of [
        'added',
        'waiting',
        'delayed',
        'active',
        'progress',
        'completed',
        'failed',
        'retries-exhausted',
      ] as const) {
        events.on(event, ({ jobId }: { jobId: string }) => (heard[jobId] ??= []).push(event));
      }
      return heard;
    }

    return { ...stock, send, startDrover, listen, producer: fleet.producer() };
  }

  test('a stock worker runs a task, and the producer gets its result', async () => {
    const { producer, send, work, listen } = setUp();
    const heard = listen();
    work(async (job) => ({ name: job.name, data: job.data, id: job.id }));
    const id = await producer.enqueue(send, { to: 'ada' });

    expect(await producer.result(id)).toEqual({ name: 'send', data: { to: 'ada' }, id });
    await expect.poll(() => heard[id]).toEqual(['added', 'waiting', 'active', 'completed']);
  });

  test('a stock worker keeps to priorities and delays', async () => {
    const { producer, send, work } = setUp();
    for (const priority of [5, undefined, -1_000_000, 1_000_000]) {
      await producer.enqueue(send, { priority }, { priority });
    }
    const jobs: Job[] = [];
    work(async (job) => jobs.push(job));
    await expect.poll(() => jobs.map((job) => job.data.priority)).toEqual([-1_000_000, undefined, 5, 1_000_000]);

    await producer.enqueueIn(300, send, {});
    await expect.poll(() => jobs).toHaveLength(5);
    expect(jobs[4]!.processedOn! - jobs[4]!.timestamp).toBeGreaterThanOrEqual(300);
  });

  test('a stock worker uses the attempts and backoff that were passed', async () => {
    const { producer, send, work, listen } = setUp();
    const heard = listen();
    work(() => Promise.reject(new Error('broken')));
    const id = await producer.enqueue(send, 1, { attempts: 2, backoff: 20 });

    await expect
      .poll(() => heard[id]?.join(' '))
      .toBe('added waiting active delayed waiting active failed retries-exhausted');
    expect(await producer.get(id)).toMatchObject({ state: 'failed', attempts: 2, error: { message: 'broken' } });
    await expect(producer.result(id)).rejects.toMatchObject({ code: 'TASK_FAILED' });
  });

  test('a unique key is free again once a stock worker has ended its task', async () => {
    const { producer, send, work, queue } = setUp();
    const add = () => producer.enqueue(send, 1, { unique: { key: 'ada' } });
    const first = await add();
    expect(await add()).toBe(first);
    work(async () => {});
    await expect.poll(() => queue.getCompletedCount()).toBe(1);
    expect(await add()).not.toBe(first);
  });

  test('QueueEvents follows what a Drover worker does', async () => {
    const { producer, send, startDrover, listen } = setUp();
    const heard = listen();
    await startDrover(async (input, ctx) => (input === 'fail' ? Promise.reject(new Error('broken')) : ctx.progress(1)));
    const sent = await producer.enqueue(send, 'send');
    const failed = await producer.enqueue(send, 'fail', { attempts: 2, backoff: 20 });

    await expect.poll(() => heard[sent]?.join(' ')).toBe('added waiting active progress completed');
    await expect
      .poll(() => heard[failed]?.join(' '))
      .toBe('added waiting active delayed waiting active failed retries-exhausted');
  });

  test('stock clients read plain tasks that wait, rest or have ended, and run them after a retry or a promotion', async () => {
    const { producer, send, startDrover, queue, work } = setUp();
    const drover = await startDrover(async (input, ctx) => {
      if (input === 'failed') throw new PermanentError('broken');
      if (input === 'retrying') throw new Error('broken');
      if (input === 'snoozed') ctx.snooze('1h');
      if (input === 'interrupted') throw await aborted(ctx.signal);
      return new Map([['at', new Date(0)]]);
    });
    const ids = {
      completed: await producer.enqueue(send, 'completed'),
      failed: await producer.enqueue(send, 'failed'),
      retrying: await producer.enqueue(send, 'retrying'),
      snoozed: await producer.enqueue(send, 'snoozed'),
      unserved: await producer.enqueue('unknown', 'unserved', { queue: send.queue }),
      scheduled: await producer.enqueueIn('1h', send, 'scheduled'),
      cancelled: await producer.enqueueIn('1h', send, 'cancelled'),
      interrupted: await producer.enqueue(send, 'interrupted'),
    };
    await producer.dequeue(ids.cancelled);
    await expect
      .poll(() => queue.getJobCounts('completed', 'failed', 'active', 'delayed'))
      .toEqual({ completed: 1, failed: 2, active: 1, delayed: 4 });
    await queue.pause();
    await drover.stop();
    const expired = await producer.enqueue(send, 'expired', { expiresIn: 1 });
    await expect.poll(async () => (await producer.get(expired))?.state).toBe('expired');
    const all = { ...ids, expired, waiting: await producer.enqueue(send, 'waiting') };

    const states = await Promise.all(
      Object.entries(all).map(async ([name, id]) => [name, await queue.getJobState(id)]),
    );
    expect(Object.fromEntries(states)).toEqual({
      completed: 'completed',
      failed: 'failed',
      cancelled: 'failed',
      expired: 'failed',
      retrying: 'delayed',
      snoozed: 'delayed',
      scheduled: 'delayed',
      unserved: expect.stringMatching(/delayed|prioritized/),
      interrupted: 'prioritized',
      waiting: 'prioritized',
    });
    const keys = await redis.client.dbsize();
    expect(await queue.removeOrphanedJobs()).toBe(0);
    expect(await redis.client.dbsize()).toBe(keys);

    await queue.retryJobs({ state: 'failed' });
    await queue.retryJobs({ state: 'completed' });
    await queue.promoteJobs();
    await queue.resume();
    work(async (job) => `${job.data}, again`);
    await expect.poll(() => queue.getCompletedCount()).toBe(10);
    for (const [name, id] of Object.entries(all)) {
      expect(await producer.get(id)).toMatchObject({ state: 'completed', result: `${name}, again` });
    }
  });

  test('a Drover worker runs what a stock client has retried, also after a cancellation or an expiry', async () => {
    const { producer, send, startDrover, queue } = setUp();
    const cancelled = await producer.enqueue(send, 'cancelled');
    const expired = await producer.enqueue(send, 'expired', { expiresIn: 1 });
    await producer.dequeue(cancelled);
    await expect.poll(async () => (await producer.get(expired))?.state).toBe('expired');

    for (const job of await queue.getFailed()) await job.retry();
    await startDrover((input) => (input === 'cancelled' ? Promise.reject(new PermanentError('broken')) : 'sent'));

    await expect.poll(() => producer.get(cancelled)).toMatchObject({ state: 'failed', error: { message: 'broken' } });
    await expect.poll(() => producer.get(expired)).toMatchObject({ state: 'completed' });
  });

  test("a stock worker's stall check recovers the task of a Drover worker that is gone", async () => {
    const { producer, send, work, queue } = setUp();
    const id = await producer.enqueue(send, 1);
    const fixture = new URL('fixtures/stuck-worker.ts', import.meta.url);
    const doomed = startProcess(fixture, [
      JSON.stringify({ ...redis.options, bullmq: (send.queue as QueueDefinition).bullmq }),
    ]);
    await doomed.printed('started');
    await doomed.kill();

    work(async () => 'rescued', { stalledInterval: 100 });
    await expect.poll(() => queue.getJob(id)).toMatchObject({ returnvalue: 'rescued', stalledCounter: 1 });
  });
});
