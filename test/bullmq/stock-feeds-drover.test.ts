import { Job, type JobsOptions } from 'bullmq';
import { defineQueue, defineTask, type TaskContext } from 'drovermq';
import { describe, expect, test } from 'vitest';
import { aborted, useFleet } from '../support/fleet.js';
import { stockClients } from './stock.js';

const fleet = useFleet();
const { redis } = fleet;

describe.for(['its own queue', 'an adopted queue'])('a Drover worker serves stock clients on %s', (where) => {
  function setUp() {
    const adopted = where === 'an adopted queue' ? { prefix: `${redis.namespace}-bull`, name: 'legacy' } : undefined;
    const mail = defineQueue({ name: 'mail', bullmq: adopted });
    const stock = stockClients(redis.server.port, adopted ?? { prefix: redis.namespace, name: '{mail}' });

    /** Serves the task `send`, one at a time, and lists the inputs that it was given. */
    async function serve(run: (input: unknown, ctx: TaskContext) => unknown = () => 'sent') {
      const inputs: unknown[] = [];
      const send = defineTask({
        name: 'send',
        queue: mail,
        attempts: 5,
        backoff: '1h',
        run: (input, ctx) => (inputs.push(input), run(input, ctx)),
      });
      await fleet.worker({ tasks: [send], concurrency: 1, shutdownTimeout: 1 });
      return inputs;
    }

    const child = (data: string, opts?: JobsOptions) => ({ name: 'send', queueName: stock.name, data, opts });
    return {
      ...stock,
      serve,
      child,
      producer: fleet.producer(),
      reaches: (job: Job | undefined, state: string) => expect.poll(() => job?.getState()).toBe(state),
      reread: async (job: Job | undefined) => (await stock.queue.getJob(job!.id!))!,
    };
  }

  const failOn = (doomed: string) => (input: unknown) => {
    if (input === doomed) throw new Error('broken');
    return input;
  };

  test('a job runs, and both sides can read how it went', async () => {
    const { queue, events, serve, producer, reread } = setUp();
    await serve(async (input, ctx) => {
      await ctx.progress(50);
      await ctx.log('halfway');
      return { input, id: ctx.id };
    });
    const job = await queue.add('send', { to: 'ada' });

    const result = { input: { to: 'ada' }, id: 'mail:1' };
    expect(await job.waitUntilFinished(events())).toEqual(result);
    expect(await reread(job)).toMatchObject({ returnvalue: result, progress: 50, attemptsMade: 1, attemptsStarted: 1 });
    expect((await queue.getJobLogs('1')).logs).toEqual([expect.stringContaining('halfway')]);
    expect(await producer.get('mail:1')).toMatchObject({ state: 'completed', task: 'send', result, priority: 0 });
  });

  test("a job has its own attempts, and one by default, whatever the task's definition says", async () => {
    const { queue, serve, reaches, reread } = setUp();
    const inputs = await serve(() => Promise.reject(new Error('broken')));
    const jobs = [await queue.add('send', 'once'), await queue.add('send', 'thrice', { attempts: 3 })];

    for (const job of jobs) await reaches(job, 'failed');
    expect(inputs).toEqual(['once', 'thrice', 'thrice', 'thrice']);
    expect(await reread(jobs[1])).toMatchObject({ attemptsMade: 3, failedReason: 'broken' });
  });

  test('a job has its own backoff', async () => {
    const { queue, serve, reaches, reread } = setUp();
    await serve(() => Promise.reject(new Error('broken')));
    const job = await queue.add('send', 1, { attempts: 4, backoff: { type: 'exponential', delay: 600_000 } });

    for (const delay of [600_000, 1_200_000]) {
      await reaches(job, 'delayed');
      expect((await reread(job)).delay).toBe(delay);
      await job.promote();
    }
  });

  test('a delayed job wakes an idle worker, and not before its time', async () => {
    const { queue, serve, reaches, reread } = setUp();
    let scheduledFor;
    await serve((_, ctx) => void (scheduledFor = ctx.scheduledFor));
    const job = await queue.add('send', 1, { delay: 300 });

    await reaches(job, 'completed');
    expect((await reread(job)).processedOn).toBeGreaterThanOrEqual(job.timestamp + 300);
    expect(scheduledFor).toEqual(new Date(job.timestamp + 300));
  });

  test('priorities keep their order, and no priority is first if adopted, or else the middle', async () => {
    const { queue, serve } = setUp();
    for (const priority of [2_000_000, undefined, 7, 3]) await queue.add('send', priority ?? 'none', { priority });
    const inputs = await serve();
    const expected = where === 'an adopted queue' ? ['none', 3, 7, 2_000_000] : [3, 7, 'none', 2_000_000];
    await expect.poll(() => inputs).toEqual(expected);
  });

  test('a pause holds jobs back until the stock client resumes', async () => {
    const { queue, serve, reaches } = setUp();
    await queue.pause();
    const job = await queue.add('send', 1);
    const later = await queue.add('send', 2, { delay: 1 });
    const inputs = await serve();

    // The worker has looked at the queue once it has promoted this one.
    await reaches(later, 'waiting');
    expect(inputs).toEqual([]);
    await queue.resume();
    await reaches(job, 'completed');
  });

  test.for([true, 0, { count: 0 }])('removeOnComplete: %o removes the job', async (removeOnComplete) => {
    const { queue, serve } = setUp();
    await queue.add('send', 1, { removeOnComplete });
    await serve();
    await expect.poll(() => queue.getJob('1')).toBeUndefined();
  });

  test('a parent runs after its children, and can read their results', async () => {
    const { queue, flows, child, serve, reaches, reread } = setUp();
    const inputs = await serve(async (input, ctx) => {
      const job = await Job.fromId(queue, ctx.id.slice('mail:'.length));
      return [input, ...Object.values(await job!.getChildrenValues<string>()).sort()].join('');
    });
    const { job } = await flows().add({
      ...child('a'),
      children: [{ ...child('b'), children: [child('c')] }, child('d')],
    });

    await reaches(job, 'completed');
    expect((await reread(job)).returnvalue).toBe('abcd');
    expect(inputs).toHaveLength(4);
    expect(await queue.getJobCounts('completed', 'active')).toEqual({ completed: 4, active: 0 });
  });

  test('a child releases a parent in a queue that a stock worker serves', async () => {
    const { queue, flows, child, serve, reaches } = setUp();
    await serve();
    stockClients(redis.server.port, { prefix: queue.opts.prefix!, name: 'reports' }).work(async () => {});
    const { job } = await flows().add({ name: 'report', queueName: 'reports', children: [child('a')] });
    await reaches(job, 'completed');
  });

  test('failParentOnFailure fails every ancestor without running it', async () => {
    const { flows, child, serve, reaches, reread } = setUp();
    const inputs = await serve(failOn('c'));
    const opts = { failParentOnFailure: true };
    const { job } = await flows().add({
      ...child('a'),
      children: [{ ...child('b', opts), children: [child('c', opts)] }],
    });

    await reaches(job, 'failed');
    expect((await reread(job)).failedReason).toMatch(/^child .* failed$/);
    expect(inputs).toEqual(['c']);
  });

  test('ignoreDependencyOnFailure lets the parent run, once the child is out of attempts', async () => {
    const { flows, child, serve, reaches } = setUp();
    const inputs = await serve(failOn('b'));
    const { job, children } = await flows().add({
      ...child('a'),
      children: [child('b', { attempts: 2, ignoreDependencyOnFailure: true })],
    });

    await reaches(job, 'completed');
    expect(inputs).toEqual(['b', 'b', 'a']);
    expect(Object.values(await job.getIgnoredChildrenFailures())).toEqual(['broken']);
    await reaches(children?.[0]?.job, 'failed');
  });

  test('a child that returns before its own children fails, as on a stock worker', async () => {
    const { flows, child, serve, reaches, reread } = setUp();
    await serve(failOn('c'));
    const grandchildren = [child('c', { continueParentOnFailure: true }), child('d', { delay: 3_600_000 })];
    const { children } = await flows().add({ ...child('a'), children: [{ ...child('b'), children: grandchildren }] });

    await reaches(children?.[0]?.job, 'failed');
    expect((await reread(children?.[0]?.job)).failedReason).toContain('pending dependencies');
  });

  test.for(['completed', 'failed'])('deduplication holds until the job has %s', async (state) => {
    const { queue, serve, reaches } = setUp();
    const add = () => queue.add('send', state, { deduplication: { id: 'ada' } });
    const [first, duplicate] = [await add(), await add()];
    expect(duplicate.id).toBe(first.id);

    await serve(failOn('failed'));
    await reaches(first, state);
    expect((await add()).id).not.toBe(first.id);
  });

  test('keepLastIfActive runs the last duplicate afterwards', async () => {
    const { queue, serve } = setUp();
    const add = (input: number) => queue.add('send', input, { deduplication: { id: 'ada', keepLastIfActive: true } });
    const inputs = await serve(async (input) => {
      if (input === 1) for (const duplicate of [2, 3]) await add(duplicate);
    });
    await add(1);
    await expect.poll(() => inputs).toEqual([1, 3]);
  });

  test('a job scheduler keeps going up to its limit, also when a run fails', async () => {
    const { queue, serve } = setUp();
    let runs = 0;
    const inputs = await serve(() => (++runs === 2 ? Promise.reject(new Error('broken')) : undefined));
    await queue.upsertJobScheduler('tick', { every: 50, limit: 4 }, { name: 'send', data: 'tick' });

    await expect
      .poll(() => queue.getJobCounts('completed', 'failed', 'delayed', 'active'))
      .toEqual({ completed: 3, failed: 1, delayed: 0, active: 0 });
    expect(inputs).toEqual(['tick', 'tick', 'tick', 'tick']);
  });

  test("a scheduler's next job is there while the current one runs", async () => {
    const { queue, serve } = setUp();
    const finish = new AbortController();
    const inputs = await serve(() => aborted(finish.signal).then(() => 'sent'));
    await queue.upsertJobScheduler(
      'yearly',
      { pattern: '0 0 1 7 *', immediately: true },
      { name: 'send', data: 'year' },
    );

    await expect.poll(() => queue.getJobCounts('active', 'delayed')).toEqual({ active: 1, delayed: 1 });
    finish.abort();
    await expect.poll(() => queue.getCompletedCount()).toBe(1);
    expect(await queue.getDelayed()).toMatchObject([{ name: 'send', data: 'year', repeatJobKey: 'yearly' }]);
    expect(inputs).toEqual(['year']);
  });

  test("cancelling a scheduler's job skips that run only", async () => {
    const { queue, serve, producer, reaches } = setUp();
    await serve();
    const job = await queue.upsertJobScheduler('yearly', { pattern: '0 0 1 7 *' }, { name: 'send' });

    expect(await producer.dequeue(`mail:${job.id}`)).toBe('cancelled');
    await reaches(job, 'failed');
    const [next] = await queue.getDelayed();
    expect(next?.opts.prevMillis).toBeGreaterThan(job.opts.prevMillis!);
  });

  test.for([{}, { priority: 5 }, { delay: 3_600_000 }, { jobId: 'a:b:c' }, { deduplication: { id: 'ada' } }])(
    'dequeue cancels a job that has not started: %o',
    async (options) => {
      const { queue, serve, producer, reaches } = setUp();
      await queue.pause();
      await serve();
      const job = await queue.add('send', 1, options);

      expect(await producer.dequeue(`mail:${job.id}`)).toBe('cancelled');
      await reaches(job, 'failed');
      expect(await producer.get(`mail:${job.id}`)).toMatchObject({ state: 'cancelled' });
      expect(await queue.count()).toBe(0);
      expect(await queue.getDeduplicationJobId('ada')).toBeNull();
    },
  );

  test('dequeue aborts a running child, which is not retried, and its parent hears of it', async () => {
    const { flows, child, serve, producer, reaches } = setUp();
    const inputs = await serve((_, { signal }) => aborted(signal));
    const { job } = await flows().add({
      ...child('a'),
      children: [child('b', { jobId: 'b', attempts: 3, failParentOnFailure: true })],
    });
    await expect.poll(() => inputs).toEqual(['b']);

    expect(await producer.dequeue('mail:b')).toBe('cancelling');
    await reaches(job, 'failed');
    await expect(producer.result('mail:b')).rejects.toMatchObject({ code: 'TASK_CANCELLED' });
    expect(inputs).toEqual(['b']);
  });

  test('a job that a dead stock worker held runs again', async () => {
    const { queue, work, serve, reaches } = setUp();
    const job = await queue.add('send', 1);
    await work(null, { lockDuration: 50 }).getNextJob('a token');
    await serve();
    await reaches(job, 'completed');
  });
});
