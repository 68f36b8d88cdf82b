import { defineBatchTask, defineTask, RetryError, type Middleware } from '@drover/core';
import { defineWorkflow } from '@drover/workflow';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { runTask } from '../src/index.js';

const mail = defineTask({ name: 'mail', queue: 'mail', input: z.object({ to: z.string() }) });

test('reports what a handler returned, logged, stored and enqueued', async () => {
  const task = defineTask({
    name: 'report',
    input: z.string().transform(Number),
    async run(n, ctx) {
      void ctx.log(`for ${String(ctx.meta.user)}`);
      void ctx.progress(50);
      await ctx.blobs.put('a,b', { filename: 'report.csv' });
      await ctx.producer.enqueue(mail, { to: 'ada' });
      return { n, at: ctx.scheduledFor, deps: ctx.deps };
    },
  });
  const run = await runTask(task, '7', { meta: { user: 'ada' }, deps: { db: 1 }, now: 1000 });
  expect(run).toMatchObject({
    state: 'completed',
    result: { n: 7, at: new Date(1000), deps: { db: 1 } },
    logs: ['for ada'],
    progress: [50],
    enqueued: [{ task: 'mail', queue: 'mail', input: { to: 'ada' } }],
  });
  expect(await run.blobs.text('report.csv')).toBe('a,b');
});

test('retries on a virtual clock, and keeps the errors themselves', async () => {
  class Down extends Error {}
  const task = defineTask({
    name: 'flaky',
    attempts: 3,
    backoff: { delay: '1m', jitter: false },
    async run(_, ctx) {
      if (!(await ctx.checkpoint.get())) await ctx.checkpoint.set(true).then(() => ctx.snooze('1d'));
      throw ctx.attempt === 2 ? new RetryError('later', { after: '1h' }) : new Down('down');
    },
  });
  const run = await runTask(task);
  expect(run).toMatchObject({ state: 'failed', attempts: 3, elapsed: 86_400_000 + 60_000 + 3_600_000 });
  expect(run.errors.map(({ message }) => message)).toEqual(['down', 'later', 'down']);
  expect(run.error).toBeInstanceOf(Down);
  expect((await runTask(task, undefined, { attempts: 1 })).errors).toHaveLength(1);
});

test('as in a worker, middleware replaces the result unless it returns nothing', async () => {
  const task = defineTask({ name: 'answer', run: () => 42 });
  const silent: Middleware = (_, next) => next().then(() => {});
  const nulling: Middleware = (_, next) => next().then(() => null);
  expect((await runTask(task, undefined, { middleware: [silent] })).result).toBe(42);
  expect((await runTask(task, undefined, { middleware: [silent, nulling] })).result).toBe(null);
});

test("as in Redis, a blob's metadata is compared as text", async () => {
  const { blobs } = await runTask(
    defineTask({ name: 'store', run: (_, ctx) => ctx.blobs.put('a,b', { filename: 'a.csv', metadata: { month: 7 } }) }),
  );
  expect(await blobs.text('a.csv', { month: '7' })).toBe('a,b');
  expect(await blobs.info('a.csv', { year: 'undefined' })).toBeUndefined();
});

test('a handler that ignores its timeout is left behind', async () => {
  const task = defineTask({ name: 'stuck', timeout: 10, attempts: 1, run: () => new Promise(() => {}) });
  expect((await runTask(task)).error?.code).toBe('TIMEOUT');
});

test('a batch task gets a batch of one', async () => {
  const task = defineBatchTask({ name: 'batch', run: (items) => items.map(({ input }) => [input]) });
  expect((await runTask(task, 1)).result).toEqual([1]);
});

test('a mistake in the test rejects', async () => {
  const caller = defineWorkflow({ name: 'caller', steps: (w) => [w.call('mail', mail, () => ({ to: 'ada' }))] });
  const endless = defineTask({ name: 'endless', run: (_, ctx) => ctx.snooze('1s') });
  await expect(runTask(mail, { to: 'ada' })).rejects.toThrow(/has no handler/);
  await expect(
    runTask(
      mail.implement(() => {}),
      { to: 5 as never },
    ),
  ).rejects.toMatchObject({ code: 'INVALID_INPUT' });
  await expect(runTask(caller)).rejects.toThrow(/calls task "mail". Pass it in `tasks`/);
  await expect(runTask(endless, undefined, { maxTurns: 50 })).rejects.toThrow(/not ended after 50 turns/);
  await expect(runTask(endless, undefined, { retries: 1 } as never)).rejects.toThrow(/Unknown option/);
  expect((await runTask(caller, undefined, { tasks: [mail.implement(() => 'sent')] })).calls).toMatchObject([
    { task: 'mail', result: 'sent' },
  ]);
});

test('a producer that the test has made serves ctx.producer, and flow.fanOut says that it needs a real one', async () => {
  const producer = { enqueue: async () => 'mine', enqueued: () => [] } as never;
  const sends = defineTask({ name: 'sends', run: (_, ctx) => ctx.producer.enqueue(mail, { to: 'ada' }) });
  expect((await runTask(sends, undefined, { producer })).result).toBe('mine');

  const fans = defineWorkflow({ name: 'fans', run: (_, flow) => flow.fanOut('all', mail, [{ to: 'ada' }]) });
  const { error } = await runTask(fans, undefined, { producer });
  expect(error?.message).toContain('createRecordingProducer');
});
