import { deferred } from '@drover/core';
import { defineBatchTask, defineTask } from 'drovermq';
import { describe, expect, it, vi } from 'vitest';
import { aborted, reaches, useFleet } from '../support/fleet.js';

const fleet = useFleet();
const taskKey = (id: string) => `${fleet.redis.namespace}:{default}:${id}`;
const quick = defineTask({ name: 'quick', run: () => 'done' });

describe('a task that waits to run alone', () => {
  /** A worker that is busy with one task, and holds another that has lost two workers. */
  async function begin() {
    const [release, run] = [deferred(), vi.fn(() => 'alone')];
    const busy = defineTask({ name: 'busy', run: () => release.promise });
    const suspect = defineTask({ name: 'suspect', run });
    const producer = fleet.producer();
    await producer.enqueue(busy);
    const id = await producer.enqueue(suspect);
    await fleet.redis.client.hset(taskKey(id), { ats: 2, 'd.lost': 2 });
    const worker = await fleet.worker({ tasks: [busy, suspect, quick], shutdownTimeout: '1m' });
    await reaches(producer, id, 'running');
    return { producer, worker, id, run, release: release.resolve };
  }

  it('starts once the worker is empty, and holds back later tasks until it has ended', async () => {
    const { producer, worker, id, release } = await begin();
    const completed = worker.seen('task:completed');
    await producer.enqueue(quick);
    release();
    expect(await producer.result(id)).toBe('alone');
    await expect.poll(() => completed.map(({ task }) => task)).toEqual(['busy', 'suspect', 'quick']);
  });

  it('lets the worker claim again when it is cancelled', async () => {
    const { producer, id, run, release } = await begin();
    await producer.dequeue(id);
    await reaches(producer, id, 'cancelled');
    expect(await producer.result(await producer.enqueue(quick))).toBe('done');
    expect(run).not.toHaveBeenCalled();
    release();
  });

  it('goes back to its queue as soon as the worker begins to stop', async () => {
    const { producer, worker, id, run, release } = await begin();
    const stopped = worker.stop();
    await reaches(producer, id, 'waiting');
    release();
    await stopped;
    expect(run).not.toHaveBeenCalled();
  });
});

describe('a batch', () => {
  it('gives up its slot when all its tasks are cancelled while it gathers', async () => {
    const pair = defineBatchTask<string, string>({
      name: 'pair',
      size: 2,
      wait: '1h',
      run: (items) => items.map(() => items.map(({ input }) => input).join()),
    });
    const producer = fleet.producer();
    await fleet.worker({ tasks: [pair, quick], concurrency: 1 });
    const id = await producer.enqueue(pair, 'a');
    await reaches(producer, id, 'running');
    await producer.dequeue(id);
    expect(await producer.result(await producer.enqueue(quick))).toBe('done');
    const [next] = await producer.enqueueMany(pair, ['b', 'c']);
    expect(await producer.result(next!)).toBe('b,c');
  });

  it('counts as one abandoned handler, until it settles', async () => {
    const release = deferred();
    const stuck = defineBatchTask({ name: 'stuck', size: 3, timeout: 10, backoff: '1h', run: () => release.promise });
    const producer = fleet.producer();
    const ids = await producer.enqueueMany(stuck, [1, 2, 3]);
    const monitored = { metricsPort: 0, metricsHost: '127.0.0.1' };
    const worker = await fleet.worker({ tasks: [stuck], timeoutGrace: 10, ...monitored });
    const metrics = async () => (await fetch(`http://127.0.0.1:${worker.metricsPort}/metrics`)).text();
    for (const id of ids) await reaches(producer, id, 'retrying');
    expect(await metrics()).toContain('drover_worker_abandoned_handlers 1\n');
    expect(await metrics()).toContain('drover_worker_slots_in_use 0\n');
    release.resolve();
    expect(await metrics()).toContain('drover_worker_abandoned_handlers 0\n');
  });
});

describe('a handler that was aborted before the shutdown deadline', () => {
  it.each([
    ['TIMEOUT', 10, 'retrying'],
    ['TASK_CANCELLED', undefined, 'cancelled'],
  ])('still ends with %s, and is not put back', async (code, timeout, state) => {
    const [running, reason] = [deferred(), deferred<unknown>()];
    const deaf = defineTask({
      name: 'deaf',
      timeout,
      backoff: '1h',
      run: async (_: void, ctx) => {
        running.resolve();
        reason.resolve((await aborted(ctx.signal)).code);
        await new Promise(() => {});
      },
    });
    const producer = fleet.producer();
    const worker = await fleet.worker({ tasks: [deaf], shutdownTimeout: 50 });
    const id = await producer.enqueue(deaf);
    await running.promise;
    if (!timeout) await producer.dequeue(id);
    expect(await reason.promise).toBe(code);
    await worker.stop();
    expect(await reaches(producer, id, state)).toMatchObject({ attempts: 1, error: { code } });
  });
});
