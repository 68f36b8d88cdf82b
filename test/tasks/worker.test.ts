import { deferred } from '@drover/core';
import { defineQueue, defineTask, PermanentError, RetryError, type TaskFailure } from 'drovermq';
import { describe, expect, it, vi } from 'vitest';
import { aborted, reaches, useFleet } from '../support/fleet.js';

const fleet = useFleet();
const range = (length: number) => Array.from({ length }, (_, n) => n);
const queueKey = (queue: string, key: string) => `${fleet.redis.namespace}:{${queue}}:${key}`;

describe('retries', () => {
  it('backs off between attempts, and keeps each error', async () => {
    const backoff = vi.fn((attempt: number) => attempt * 20);
    const flaky = defineTask({
      name: 'flaky',
      attempts: 3,
      backoff,
      run: (_: void, { attempt }) => {
        throw new Error(`try ${attempt}`, { cause: 'root' });
      },
    });
    const producer = fleet.producer();
    const worker = await fleet.worker({ tasks: [flaky] });
    const [retries, failures] = [worker.seen('task:retrying'), worker.seen('task:failed')];
    const id = await producer.enqueue(flaky);
    await expect(producer.result(id)).rejects.toMatchObject({
      code: 'TASK_FAILED',
      cause: { message: 'try 3', cause: { message: 'root' } },
    });
    const info = await producer.get(id);
    expect(info).toMatchObject({ state: 'failed', attempts: 3, error: { message: 'try 3' } });
    expect(info?.history.map(({ attempt, error }) => [attempt, error.message])).toEqual([
      [1, 'try 1'],
      [2, 'try 2'],
      [3, 'try 3'],
    ]);
    await expect.poll(() => failures).toHaveLength(1);
    expect(retries.map(({ delay }) => delay)).toEqual([20, 40]);
  });

  it("lets an enqueue option beat the worker's definition", async () => {
    const failing = defineTask({ name: 'failing', attempts: 1, run: () => Promise.reject('no') });
    const producer = fleet.producer();
    await fleet.worker({ tasks: [failing] });
    const id = await producer.enqueue(failing, 1, { attempts: 2, backoff: { delay: '1h', jitter: 0 } });
    const { nextRunAt, error } = await reaches(producer, id, 'retrying');
    expect(error?.message).toBe('no');
    expect(nextRunAt!.getTime() - Date.now()).toBeGreaterThan(3_500_000);
    // A producer's own definition stores nothing, so the worker's applies.
    await reaches(producer, await producer.enqueue(defineTask({ name: 'failing', attempts: 9 }), 1), 'failed');
  });

  it('obeys PermanentError, RetryError and snooze', async () => {
    const later = new Date(Date.now() + 3_600_000);
    const attempts: number[] = [];
    const steered = defineTask({
      name: 'steered',
      run: (how: string, ctx) => {
        if (how === 'permanent') throw new PermanentError('never');
        if (how === 'retry') throw new RetryError('later', { after: later });
        if (attempts.push(ctx.attempt) < 3) ctx.snooze(5);
      },
    });
    const producer = fleet.producer();
    await fleet.worker({ tasks: [steered] });
    expect(await reaches(producer, await producer.enqueue(steered, 'permanent'), 'failed')).toMatchObject({
      attempts: 1,
    });
    expect(await reaches(producer, await producer.enqueue(steered, 'retry'), 'retrying')).toMatchObject({
      nextRunAt: later,
    });
    await producer.result(await producer.enqueue(steered, 'snooze', { attempts: 1 }));
    expect(attempts).toEqual([1, 1, 1]);
  });

  it('enqueues onFailure once, on its own queue', async () => {
    const alerts: TaskFailure[] = [];
    const alert = defineTask({ name: 'alert', queue: 'ops', run: (failure: TaskFailure) => alerts.push(failure) });
    const doomed = defineTask({
      name: 'doomed',
      attempts: 2,
      backoff: 0,
      onFailure: alert,
      run: () => Promise.reject(new Error('boom')),
    });
    await fleet.worker({ tasks: [doomed, alert] });
    const id = await fleet.producer().enqueue(doomed, new Set([1n]));
    await expect
      .poll(() => alerts)
      .toMatchObject([
        { id, task: 'doomed', queue: 'default', input: new Set([1n]), attempts: 2, error: { message: 'boom' } },
      ]);
    await expect.poll(async () => (await fleet.redis.keys()).filter((key) => key.includes('outbox'))).toEqual([]);
  });

  it('fails a damaged task, or one with an unstorable result, alone', async () => {
    const make = defineTask({ name: 'make', run: (kind: string) => (kind === 'function' ? () => {} : kind) });
    const producer = fleet.producer();
    const [damaged, lost, unstorable, fine] = await producer.enqueueMany(make, ['a', 'b', 'function', 'fine']);
    await fleet.redis.client.hset(queueKey('default', damaged!), 'data', '{oops', 'd.links', '[[');
    await fleet.redis.client.set(queueKey('default', lost!), 'not a hash');
    await fleet.worker({ tasks: [make] });
    expect(await producer.result(fine!)).toBe('fine');
    expect((await reaches(producer, damaged!, 'failed')).error?.message).toMatch(/cannot be decoded/);
    expect(await reaches(producer, unstorable!, 'failed')).toMatchObject({
      attempts: 1,
      error: { code: 'INVALID_INPUT' },
    });
  });
});

describe('the context', () => {
  it('keeps progress, logs and a checkpoint across a retry', async () => {
    const resumable = defineTask({
      name: 'resumable',
      backoff: 0,
      run: async (_: void, { checkpoint, log, progress, attempt }) => {
        const done = await checkpoint.get<Set<number>>();
        void log(`attempt ${attempt}`);
        void progress({ attempt });
        if (done) return done;
        await checkpoint.set(new Set([1]));
        throw new Error('halfway');
      },
    });
    const producer = fleet.producer();
    await fleet.worker({ tasks: [resumable] });
    const id = await producer.enqueue(resumable);
    expect(await producer.result(id)).toEqual(new Set([1]));
    expect(await producer.get(id)).toMatchObject({ logs: ['attempt 1', 'attempt 2'], progress: { attempt: 2 } });
  });

  it('bounds the log', async () => {
    const chatty = defineTask({
      name: 'chatty',
      run: (_: void, ctx) => range(3000).forEach((n) => void ctx.log(n === 2999 ? 'x'.repeat(9999) : `${n}`)),
    });
    const producer = fleet.producer();
    await fleet.worker({ tasks: [chatty] });
    const { logs } = await reaches(producer, await producer.enqueue(chatty), 'completed');
    expect([logs.length, logs[0], logs.at(-1)?.length]).toEqual([1000, '2000', 4096]);
  });

  it('runs setup, middleware and teardown in order, and lends a producer', async () => {
    const story: unknown[] = [];
    const child = defineTask({ name: 'child', run: () => 'from child' });
    const parent = defineTask({
      name: 'parent',
      queue: 'parents',
      run: async (_: void, ctx) => [ctx.deps, await ctx.producer.result(await ctx.producer.enqueue(child))],
    });
    const layer = (name: string) => async (ctx: { task: string }, next: () => Promise<unknown>) => {
      if (ctx.task === 'parent') story.push(name);
      await next();
    };
    const worker = await fleet.worker({
      tasks: [parent, child],
      setup: () => ({ db: 1 }),
      teardown: (deps) => story.push(deps),
      middleware: [layer('outer'), layer('inner')],
    });
    const producer = fleet.producer();
    expect(await producer.result(await producer.enqueue(parent))).toEqual([{ db: 1 }, 'from child']);
    await worker.stop();
    expect(story).toEqual(['outer', 'inner', { db: 1 }]);
  });

  it('refuses writes and the result of a run whose lease has passed to another', async () => {
    const [running, proceed, refusal] = [deferred(), deferred(), deferred<unknown>()];
    const stale = defineTask({
      name: 'stale',
      run: async (_: void, ctx) => {
        running.resolve();
        await proceed.promise;
        await ctx.progress(1);
        refusal.resolve(await ctx.checkpoint.set(1).catch((error) => error.code));
        return 'stale';
      },
    });
    const producer = fleet.producer();
    const worker = await fleet.worker({ tasks: [stale] });
    const id = await producer.enqueue(stale);
    await running.promise;
    await fleet.redis.client.set(queueKey('default', `${id}:lock`), 'another worker');
    proceed.resolve();
    expect(await refusal.promise).toBe('LEASE_LOST');
    await worker.stop();
    const info = await producer.get(id);
    expect([info?.state, info?.progress, info?.result]).toEqual(['running', undefined, undefined]);
  });
});

describe('timeouts', () => {
  it('abort the signal, and hold the slot and the retry until the handler settles', async () => {
    const story: unknown[] = [];
    const [timedOut, settle] = [deferred(), deferred()];
    const slow = defineTask({
      name: 'slow',
      timeout: 30,
      backoff: 0,
      run: async (_: void, ctx) => {
        if (ctx.attempt > 1) return story.push('retry');
        story.push((await aborted(ctx.signal)).code);
        timedOut.resolve();
        await settle.promise;
        return story.push('settled');
      },
    });
    const producer = fleet.producer();
    await fleet.worker({ tasks: [slow] });
    const id = await producer.enqueue(slow);
    await timedOut.promise;
    expect((await producer.get(id))?.state).toBe('running');
    settle.resolve();
    await producer.result(id);
    expect(story).toEqual(['TIMEOUT', 'settled', 'retry']);
  });

  it('abandon a handler after the grace, count it, and turn unhealthy with many', async () => {
    const release = deferred();
    const stuck = defineTask({ name: 'stuck', timeout: 10, attempts: 1, run: () => release.promise });
    const producer = fleet.producer();
    const worker = await fleet.worker({
      tasks: [stuck],
      concurrency: 1,
      timeoutGrace: 10,
      metricsPort: 0,
      metricsHost: '127.0.0.1',
    });
    const ask = (path: string) => fetch(`http://127.0.0.1:${worker.metricsPort}${path}`);
    expect([(await ask('/healthz')).status, (await ask('/readyz')).status]).toEqual([200, 200]);
    for (const id of await producer.enqueueMany(stuck, range(5))) {
      expect((await reaches(producer, id, 'failed')).error?.code).toBe('TIMEOUT');
    }
    expect(await (await ask('/metrics')).text()).toContain('drover_handlers_abandoned_total 5');
    expect((await ask('/healthz')).status).toBe(503);
    release.resolve();
    expect((await ask('/healthz')).status).toBe(200);
  });
});

describe('dequeue', () => {
  it('cancels a task that is waiting, scheduled or retrying, which then never starts', async () => {
    const run = vi.fn((_: string) => Promise.reject(new Error('again')));
    const task = defineTask({ name: 'task', backoff: '1h', run });
    const producer = fleet.producer();
    const waiting = await producer.enqueue(task, 'waiting');
    const scheduled = await producer.enqueueIn(50, task, 'scheduled');
    const other = fleet.producer();
    expect([await other.dequeue(waiting), await other.dequeue(scheduled)]).toEqual(['cancelled', 'cancelled']);
    await fleet.worker({ tasks: [task] });
    const retrying = await producer.enqueueIn(60, task, 'retrying');
    await reaches(producer, retrying, 'retrying');
    expect([await other.dequeue(retrying), await other.dequeue(retrying)]).toEqual(['cancelled', 'finished']);
    for (const id of [waiting, scheduled, retrying]) {
      await expect(producer.result(id)).rejects.toMatchObject({ code: 'TASK_CANCELLED' });
    }
    expect(run.mock.calls.map(([input]) => input)).toEqual(['retrying']);
  });

  it.each(['returns', 'throws', 'hangs'])('ends a running task as cancelled when its handler %s', async (how) => {
    const reason = deferred<unknown>();
    const long = defineTask({
      name: 'long',
      backoff: 0,
      run: async (_: void, ctx) => {
        reason.resolve((await aborted(ctx.signal)).code);
        if (how === 'throws') throw new Error('aborted');
        return how === 'hangs' ? new Promise(() => {}) : 'done';
      },
    });
    const producer = fleet.producer();
    const worker = await fleet.worker({ tasks: [long], timeoutGrace: 50 });
    const [started, cancelled] = [worker.seen('task:started'), worker.seen('task:cancelled')];
    const id = await producer.enqueue(long);
    await expect.poll(() => started).toHaveLength(1);
    expect(await producer.dequeue(id)).toBe('cancelling');
    expect(await reason.promise).toBe('TASK_CANCELLED');
    await reaches(producer, id, 'cancelled');
    await expect.poll(() => cancelled).toHaveLength(1);
    expect(started).toHaveLength(1);
  });
});

describe('slots and limits', () => {
  /** Tasks that note how many run at once. */
  function gauge() {
    const seen = { now: 0, most: 0, done: 0 };
    const run = async () => {
      seen.most = Math.max(seen.most, ++seen.now);
      await new Promise((resolve) => setTimeout(resolve, 5));
      [seen.now, seen.done] = [seen.now - 1, seen.done + 1];
    };
    return { seen, run };
  }

  it('has one cap over all its queues, and no more connections for more queues', async () => {
    const { seen, run } = gauge();
    const tasks = range(20).map((n) => defineTask({ name: 'task', queue: `q${n}`, run }));
    const producer = fleet.producer();
    await Promise.all(tasks.map((task) => producer.enqueueMany(task, range(5))));
    await producer.close();
    await fleet.worker({ tasks, concurrency: 9 });
    await expect.poll(() => seen.done).toBe(100);
    expect(seen.most).toBe(9);
    expect(
      String(await fleet.redis.client.client('LIST'))
        .trim()
        .split('\n').length - 1,
    ).toBeLessThanOrEqual(4);
  });

  it.each([1, 12])('shares %i slots by weight', async (concurrency) => {
    const ran: string[] = [];
    const [heavy, light] = ['heavy', 'light'].map((queue) =>
      defineTask({ name: 'task', queue, run: () => ran.push(queue) }),
    );
    const producer = fleet.producer();
    await Promise.all([producer.enqueueMany(heavy!, range(400)), producer.enqueueMany(light!, range(400))]);
    await fleet.worker({ tasks: [heavy!, light!], queues: { heavy: 3, light: 1 }, concurrency });
    await expect.poll(() => ran.length).toBe(800);
    const share = ran.slice(0, 400).filter((queue) => queue === 'light').length;
    expect(share).toBeGreaterThan(85);
    expect(share).toBeLessThan(115);
  });

  it('serves a quiet queue while another keeps it full, and leaves ignored queues alone', async () => {
    const endless = defineTask({ name: 'endless', queue: 'busy', run: (_: unknown, ctx) => ctx.snooze(0) });
    const [rare, ignored] = ['quiet', 'ignored'].map((queue) =>
      defineTask({ name: 'rare', queue, run: () => 'served' }),
    );
    const producer = fleet.producer();
    await producer.enqueueMany(endless, range(20));
    const skipped = await producer.enqueue(ignored!);
    await fleet.worker({ tasks: [endless, rare!, ignored!], concurrency: 2, ignoreQueues: ['ignored'] });
    for (let round = 0; round < 3; round++) expect(await producer.result(await producer.enqueue(rare!))).toBe('served');
    expect((await producer.get(skipped))?.state).toBe('waiting');
  });

  it("holds a queue's concurrency across workers", async () => {
    const { seen, run } = gauge();
    const task = defineTask({ name: 'task', queue: defineQueue({ name: 'narrow', concurrency: 3 }), run });
    await Promise.all(range(3).map(() => fleet.worker({ tasks: [task], concurrency: 10 })));
    await fleet.producer().enqueueMany(task, range(60));
    await expect.poll(() => seen.done).toBe(60);
    expect(seen.most).toBe(3);
  });

  it("holds a queue's rate limit across workers", async () => {
    const task = defineTask({
      name: 'task',
      queue: defineQueue({ name: 'paced', rateLimit: { max: 5, per: 200 } }),
      run: () => {},
    });
    const producer = fleet.producer();
    await Promise.all(range(2).map(() => fleet.worker({ tasks: [task], concurrency: 10 })));
    const ids = await producer.enqueueMany(task, range(20));
    const starts = await Promise.all(
      ids.map(async (id) => (await reaches(producer, id, 'completed')).startedAt!.getTime()),
    );
    for (const window of [1, 2, 3]) expect(starts[window * 5]! - starts[0]!).toBeGreaterThanOrEqual(window * 199);
  });

  it('claims nothing while idle, and wakes for a new task', async () => {
    const task = defineTask({ name: 'task', run: () => 'woken' });
    const worker = fleet.idleWorker({ tasks: [task] });
    const idle = worker.seen('worker:idle');
    await worker.start();
    await expect.poll(() => fleet.redis.client.client('LIST')).toMatch(/flags=b .*cmd=bzpopmin/);
    expect(idle).toHaveLength(1);
    const producer = fleet.producer();
    expect(await producer.result(await producer.enqueue(task))).toBe('woken');
    await expect.poll(() => idle).toHaveLength(2);
  });

  it('leaves a task that it does not know to another worker, using no attempt', async () => {
    const [old, added] = ['old', 'added'].map((name) =>
      defineTask({ name, attempts: 1, run: (_: unknown, ctx) => ctx.attempt }),
    );
    const producer = fleet.producer();
    const unknown = await producer.enqueue(added!);
    await fleet.worker({ tasks: [old!], concurrency: 1 });
    await producer.result(await producer.enqueue(old!));
    expect(await reaches(producer, unknown, 'waiting')).toMatchObject({ attempts: 0, history: [] });
    await fleet.worker({ tasks: [added!] });
    expect(await producer.result(unknown)).toBe(1);
    expect(Number(await fleet.redis.client.hget(queueKey('default', unknown), 'd.bounces'))).toBeLessThan(30);
  });
});

describe('retention', () => {
  it('keeps the newest, counts the failed that it drops, and leaves no key of the rest', async () => {
    const queue = defineQueue({ name: 'q', keep: { completed: { count: 3 }, failed: { count: 2 } } });
    const task = defineTask({
      name: 'task',
      queue,
      attempts: 1,
      run: (n: number, ctx) => ctx.log('hello').then(() => n % 2 || Promise.reject('odd')),
    });
    const worker = await fleet.worker({ tasks: [task], metricsPort: 0, metricsHost: '127.0.0.1' });
    const ended = [worker.seen('task:completed'), worker.seen('task:failed')];
    await fleet.producer().enqueueMany(task, range(20));
    await expect.poll(() => ended.flat().length).toBe(20);
    expect((await fleet.redis.keys()).filter((key) => /\{q\}:[\da-f-]{36}/.test(key))).toHaveLength(2 * (3 + 2));
    const metrics = await (await fetch(`http://127.0.0.1:${worker.metricsPort}/metrics`)).text();
    expect(metrics).toContain('drover_failed_tasks_dropped_total{queue="q"} 8');
    expect(metrics).toContain('drover_tasks_total{queue="q",task="task",outcome="completed"} 10');
    expect(metrics).toContain('drover_task_duration_seconds_count{queue="q",task="task"} 20');
  });

  it('drops by age even when nothing else happens', async () => {
    const task = defineTask({
      name: 'task',
      queue: defineQueue({ name: 'q', keep: { completed: { age: 100 } } }),
      run: () => {},
    });
    const producer = fleet.producer();
    const worker = await fleet.worker({ tasks: [task], lease: '2s' });
    const completed = worker.seen('task:completed');
    const id = await producer.enqueue(task);
    await expect.poll(() => completed).toHaveLength(1);
    await expect.poll(() => producer.get(id)).toBeUndefined();
  });
});

describe('stop and reload', () => {
  it('lets a running task finish and claims no more', async () => {
    const [running, finish] = [deferred(), deferred()];
    const task = defineTask({ name: 'task', run: () => (running.resolve(), finish.promise) });
    const producer = fleet.producer();
    const worker = await fleet.worker({ tasks: [task], concurrency: 1, shutdownTimeout: '1m' });
    const ids = await producer.enqueueMany(task, range(2));
    await running.promise;
    const stopped = worker.stop();
    await producer.get(ids[0]!);
    finish.resolve();
    await stopped;
    expect(await Promise.all(ids.map(async (id) => (await producer.get(id))?.state))).toEqual(['completed', 'waiting']);
  });

  it('aborts at the deadline and puts back without using an attempt', async () => {
    const [running, reason] = [deferred(), deferred<unknown>()];
    const contract = defineTask({ name: 'task', attempts: 1 });
    const endless = contract.implement(async (_, ctx) => {
      running.resolve();
      reason.resolve((await aborted(ctx.signal)).code);
      return new Promise(() => {});
    });
    const producer = fleet.producer();
    const worker = await fleet.worker({ tasks: [endless], shutdownTimeout: 100, lease: '1h' });
    const id = await producer.enqueue(contract);
    await running.promise;
    await worker.stop();
    expect(await reason.promise).toBe('STOPPED');
    await fleet.worker({ tasks: [contract.implement((_, ctx) => ctx.attempt)] });
    expect(await producer.result(id)).toBe(1);
  });

  it("fails what is left at the deadline if its queue has onOrphan: 'fail'", async () => {
    const running = deferred();
    const queue = defineQueue({ name: 'once', onOrphan: 'fail' });
    const endless = defineTask({ name: 'endless', queue, run: () => (running.resolve(), new Promise(() => {})) });
    const producer = fleet.producer();
    const worker = await fleet.worker({ tasks: [endless], shutdownTimeout: 50 });
    const id = await producer.enqueue(endless);
    await running.promise;
    await worker.stop();
    await expect(producer.result(id)).rejects.toMatchObject({ code: 'TASK_FAILED', cause: { code: 'STOPPED' } });
  });

  it('keeps a checkpoint that is set as the signal aborts', async () => {
    const running = deferred();
    const contract = defineTask({ name: 'task' });
    const saving = contract.implement((_, ctx) => {
      ctx.signal.addEventListener('abort', () => void ctx.checkpoint.set(7));
      running.resolve();
      return new Promise(() => {});
    });
    const producer = fleet.producer();
    const worker = await fleet.worker({ tasks: [saving], shutdownTimeout: 100 });
    const id = await producer.enqueue(contract);
    await running.promise;
    await worker.stop();
    await fleet.worker({ tasks: [contract.implement((_, ctx) => ctx.checkpoint.get())] });
    expect(await producer.result(id)).toBe(7);
  });

  it('stops while setup hangs, and tears down what it opens later', async () => {
    const [began, opened, tornDown] = [deferred(), deferred<object>(), deferred<object>()];
    const worker = fleet.idleWorker({
      tasks: [],
      shutdownTimeout: 20,
      setup: () => (began.resolve(), opened.promise),
      teardown: tornDown.resolve,
    });
    const started = worker.start();
    await began.promise;
    await Promise.all([worker.stop(), started]);
    opened.resolve({ db: 1 });
    expect(await tornDown.promise).toEqual({ db: 1 });
  });

  it('survives starts and stops that repeat and race, and leaves no connection', async () => {
    const task = defineTask({ name: 'task', run: () => 'ran' });
    const [setup, teardown] = [vi.fn(), vi.fn()];
    const worker = fleet.idleWorker({ tasks: [task], setup, teardown, scheduler: true });
    for (const pattern of ['+-', '++--', '+-+-', '-+-+']) {
      await Promise.all(pattern.split('').map((step) => (step === '+' ? worker.start() : worker.stop())));
    }
    const producer = fleet.producer();
    expect(await producer.result(await producer.enqueue(task))).toBe('ran');
    await Promise.all([worker.stop(), producer.close()]);
    expect(teardown).toHaveBeenCalledTimes(setup.mock.calls.length);
    await expect
      .poll(async () =>
        String(await fleet.redis.client.client('LIST'))
          .trim()
          .split('\n'),
      )
      .toHaveLength(1);
  });

  it('swaps handlers without dropping a running task, and keeps the old if the new are refused', async () => {
    const [running, finish] = [deferred(), deferred()];
    const contract = defineTask({ name: 'task' });
    const producer = fleet.producer();
    const worker = await fleet.worker({
      tasks: [contract.implement(() => (running.resolve(), finish.promise.then(() => 'old')))],
    });
    const first = await producer.enqueue(contract);
    await running.promise;
    const added = defineTask({ name: 'added', queue: 'more', run: () => 'added' });
    await worker.reload({ tasks: [contract.implement(() => 'new'), added] });
    await expect(worker.reload({ tasks: [contract] })).rejects.toThrow(/no handler/);
    finish.resolve();
    const ids = [first, await producer.enqueue(contract), await producer.enqueue(added)];
    expect(await Promise.all(ids.map((id) => producer.result(id)))).toEqual(['old', 'new', 'added']);
  });
});
