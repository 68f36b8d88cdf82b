import { deferred, DroverError, sinkOf, type Sink } from '@drover/core';
import { createAdmin, defineQueue, defineTask, defineWorkflow, PermanentError } from 'drovermq';
import type { Flow, Middleware } from 'drovermq';
import { createRecordingProducer, runTask, startTestFleet } from 'drovermq/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { aborted, reaches, useFleet } from '../support/fleet.js';
import { onCommit } from '../workflows/interference.js';
import { collect, countsOf, numbers } from './support.js';

const fleet = useFleet();
const rows = defineQueue({ name: 'rows', shards: 2, keep: false });

/** `ran` has the inputs of its runs. It fails for a negative one. */
function defineRow() {
  const ran: number[] = [];
  const row = defineTask({
    name: 'row',
    queue: rows,
    input: z.number(),
    run(n) {
      ran.push(n);
      if (n < 0) throw new PermanentError(`bad ${n}`);
      return n * 2;
    },
  });
  return { row, ran };
}

const workflowOf = <Result>(run: (flow: Flow) => Promise<Result>) =>
  defineWorkflow({ name: 'export', run: (_: undefined, flow) => run(flow) });

/** Calls `after` with the first index of each chunk of children, once that is written. */
function afterEachChunk(after: (firstIndex: number) => unknown): Middleware {
  const patched = new WeakSet<Sink>();
  return (ctx, next) => {
    const sink = sinkOf(ctx.producer);
    if (patched.has(sink)) return next();
    const addChildren = sink.addChildren.bind(sink);
    patched.add(sink);
    sink.addChildren = async (...args) => {
      const ids = await addChildren(...args);
      await after(args[1]);
      return ids;
    };
    return next();
  };
}

const lostReply = () => Promise.reject(new DroverError('OUTCOME_UNKNOWN', 'The reply was lost.'));

function openAdmin() {
  const admin = createAdmin(fleet.redis.options);
  onTestFinished(() => admin.close());
  return admin;
}

describe('flow.fanOut on a worker', () => {
  test('waits without a slot, and gives its id and counts although a child fails', async () => {
    const [{ row }, admin] = [defineRow(), openAdmin()];
    const workflow = workflowOf((flow) => flow.fanOut('rows', row, [1, -2, 3], { priority: 4 }));
    await fleet.worker({ tasks: [workflow] });
    const { producer } = admin;
    const run = await producer.enqueue(workflow, undefined, { meta: { user: 7n } });
    const { waitingFor } = await reaches(producer, run, 'suspended');
    const id = waitingFor![0]!.child!;
    expect(waitingFor).toEqual([{ path: 'rows', child: id }]);
    expect(await producer.get(id)).toMatchObject({ parentId: run, fanOut: { writing: false }, progress: { total: 3 } });
    const [child] = (await admin.tasks.list({ parent: id })).items;
    expect(await producer.get(child!.id)).toMatchObject({ meta: { user: 7n }, priority: 4 });

    await fleet.worker({ tasks: [row] });
    const result = { id, ...countsOf({ completed: 2, failed: 1 }) };
    expect(await producer.result(run)).toEqual(result);
    expect(await producer.data(run)).toEqual({ rows: result });
    expect((await admin.workflows.timeline(run))?.steps).toMatchObject([{ type: 'fanOut', child: id, result }]);
    expect(await collect(producer.children(id))).toMatchObject([{ result: 2 }, { state: 'failed' }, { result: 6 }]);
  });

  test('writes each child once when it is cut short, and reads the array no more once it is written', async () => {
    const ran: number[] = [];
    const row = defineTask({ name: 'row', queue: rows, run: (n: number) => ran.push(n) });
    const [cuts, toJSON] = [new Set([0, 500]), vi.fn(() => 0)];
    const workflow = workflowOf(async (flow) => {
      const { total } = await flow.fanOut('rows', row, [...numbers(1200)].with(0, Object.create({ toJSON })));
      await flow.sleep('rest', 1);
      return total;
    });
    const middleware = [afterEachChunk((index) => cuts.delete(index) && lostReply())];
    await fleet.worker({ tasks: [workflow], middleware });
    const producer = fleet.producer();
    const run = await producer.enqueue(workflow);
    await reaches(producer, run, 'suspended');
    toJSON.mockClear();
    await fleet.worker({ tasks: [row] });
    expect(await producer.result(run)).toBe(1200);
    expect(ran.sort((a, b) => a - b)).toEqual([...numbers(1200)]);
    expect([cuts.size, toJSON.mock.calls.length]).toEqual([0, 0]);
  });

  test('cancels it if the array has changed midway, and retryStep makes a new one', async () => {
    const [{ row, ran }, { tasks, producer }] = [defineRow(), openAdmin()];
    let start = 0;
    const workflow = workflowOf((flow) => flow.fanOut('rows', row, [start, ...numbers(600)]));
    await fleet.worker({
      tasks: [workflow],
      middleware: [afterEachChunk(() => start === 0 && ++start && lostReply())],
    });
    const run = await producer.enqueue(workflow);
    const { error, trace } = await reaches(producer, run, 'failed');
    expect(error).toMatchObject({ code: 'INCOMPATIBLE', message: expect.stringMatching(/fanOut "rows" changed/) });
    const first = await producer.get(trace![0]!.child!);
    expect(first).toMatchObject({ state: 'cancelled', progress: countsOf({ cancelled: 500 }) });

    await fleet.worker({ tasks: [row] });
    await tasks.retryStep(run);
    expect(await producer.result(run)).toMatchObject(countsOf({ completed: 601 }));
    expect(ran).toHaveLength(601);
  });

  test('a run that is cancelled waits for its running children, and then undoes', async () => {
    const [started, mayEnd, events] = [deferred(), deferred(), [] as string[]];
    const slow = defineTask({
      name: 'slow',
      queue: defineQueue({ name: 'slow', concurrency: 1 }),
      async run(_: number, ctx) {
        started.resolve();
        await aborted(ctx.signal);
        events.push('aborted');
        await mayEnd.promise;
        events.push('ended');
      },
    });
    const workflow = workflowOf((flow) => flow.fanOut('rows', slow, [1, 2, 3], { undo: () => events.push('undone') }));
    await fleet.worker({ tasks: [workflow, slow] });
    const producer = fleet.producer();
    const run = await producer.enqueue(workflow);
    await started.promise;
    await reaches(producer, run, 'suspended');
    await producer.dequeue(run);
    await expect.poll(() => events).toEqual(['aborted']);
    mayEnd.resolve();
    const { trace } = await reaches(producer, run, 'cancelled');
    expect(events).toEqual(['aborted', 'ended', 'undone']);
    expect((await producer.get(trace![0]!.child!))?.progress).toEqual(countsOf({ cancelled: 3 }));
  });

  test('a run that is cancelled while it writes leaves no child behind', async () => {
    const [{ row }, { tasks, producer }, gate] = [defineRow(), openAdmin(), deferred()];
    onTestFinished(() => gate.resolve());
    const workflow = workflowOf((flow) => flow.fanOut('rows', row, [...numbers(2000)]));
    await fleet.worker({ tasks: [workflow], middleware: [afterEachChunk(() => gate.promise)] });
    const run = await producer.enqueue(workflow);
    await expect.poll(() => tasks.count({ task: 'row', state: 'waiting' })).toBe(500);
    expect(await producer.get(run)).toMatchObject({ position: ['rows'], waitingFor: [{ child: expect.any(String) }] });
    await producer.dequeue(run);
    const { trace } = await reaches(producer, run, 'cancelled');
    expect((await producer.get(trace![0]!.child!))?.progress).toEqual(countsOf({ cancelled: 500 }));
  });

  test.for([
    ['openFanOut', 0],
    ['closeFanOut', 3],
  ] as const)('a run that is cancelled after its worker left it at %s undoes %i children', async ([method, count]) => {
    const [{ row }, producer, reached] = [defineRow(), fleet.producer(), deferred()];
    let undone: unknown;
    const workflow = workflowOf((flow) =>
      flow.fanOut('rows', row, [1, 2, 3], { undo: async (_, __, children) => (undone = await collect(children)) }),
    );
    const hang: Middleware = (ctx, next) => {
      sinkOf(ctx.producer)[method] = () => new Promise<never>(() => reached.resolve());
      return next();
    };
    const first = await fleet.worker({ tasks: [workflow], middleware: [hang], shutdownTimeout: 0 });
    const run = await producer.enqueue(workflow);
    await reached.promise;
    await first.stop();
    await producer.dequeue(run);
    await fleet.worker({ tasks: [workflow] });
    expect((await reaches(producer, run, 'cancelled')).needsAttention).toBeFalsy();
    expect(undone).toMatchObject(Array.from({ length: count }, () => ({ state: 'cancelled' })));
  });

  test('rejects if an operator cancels the fan-out', async () => {
    const [{ row }, producer] = [defineRow(), fleet.producer()];
    const workflow = workflowOf((flow) => flow.fanOut('rows', row, [1]).catch(({ code, id }) => ({ code, id })));
    await fleet.worker({ tasks: [workflow] });
    const run = await producer.enqueue(workflow);
    const id = (await reaches(producer, run, 'suspended')).waitingFor![0]!.child!;
    await producer.dequeue(id);
    expect(await producer.result(run)).toEqual({ code: 'TASK_CANCELLED', id });
  });
});

describe('flow.fanOut in runTask', () => {
  test.for(['before', 'after'] as const)('goes on after a crash %s any commit', async (when) => {
    for (let cut = 0, commits = Infinity; cut < commits; cut++) {
      const { row, ran } = defineRow();
      const workflow = workflowOf((flow) => flow.fanOut('rows', row, [...numbers(501)]));
      commits = 0;
      const middleware = [onCommit(() => (commits++ === cut ? when : undefined))];
      const { result } = await runTask(workflow, undefined, { tasks: [row], middleware });
      expect(result).toMatchObject(countsOf({ completed: 501 }));
      expect(ran).toEqual([...numbers(501)]);
    }
  });

  test('stores none of an array that is larger than any one value may be', async () => {
    const text = defineTask({ name: 'text', run: (input: string) => input.length });
    const workflow = workflowOf((flow) => flow.fanOut('texts', text, Array(100).fill('x'.repeat(900))));
    const stored: string[] = [];
    const middleware = [onCommit((change) => void stored.push(JSON.stringify(change)))];
    const { result } = await runTask(workflow, undefined, { tasks: [text], maxDataSize: 1024, middleware });
    expect(result).toMatchObject({ completed: 100 });
    expect(stored.join()).not.toContain('xxx');
  });

  test.for([
    ['two', /index 600 is refused, so no child was written: Invalid input/],
    [() => 2, /index 600 is refused, so no child was written: input is a function/],
  ] as const)('refuses %s by its index', async ([bad, message]) => {
    const { row } = defineRow();
    const workflow = workflowOf((flow) => flow.fanOut('rows', row, [...numbers(600), bad as never]));
    const { error, calls } = await runTask(workflow, undefined, { tasks: [row] });
    expect(error).toMatchObject({ code: 'INVALID_INPUT', message: expect.stringMatching(message) });
    expect(calls).toEqual([]);
  });

  test.for([
    [new Set([1]), {}, /inputs of fanOut "rows" must be an array/],
    [[], { onSettled: 1 }, /"onSettled"/],
    [[], { attempts: 0 }, /^attempts/],
  ] as const)('refuses %o with %o', async ([inputs, options, message]) => {
    const workflow = workflowOf((flow) => flow.fanOut('rows', defineRow().row, inputs as never, options as never));
    expect((await runTask(workflow)).error?.message).toMatch(message);
  });

  test('takes the array as it was at the call, and an empty one settles at once', async () => {
    const { row, ran } = defineRow();
    const workflow = workflowOf(async (flow) => {
      const inputs = [1, 2];
      const first = flow.fanOut('first', row, inputs);
      inputs.length = 0;
      return Promise.all([first, flow.fanOut('second', row, inputs)]);
    });
    expect((await runTask(workflow, undefined, { tasks: [row] })).result).toMatchObject([{ total: 2 }, { total: 0 }]);
    expect(ran).toEqual([1, 2]);
  });

  test('one that has lost a race is cancelled when the function ends, and its options apply to each child', async () => {
    const flaky = defineTask({ name: 'flaky', run: (_: number) => Promise.reject(new Error('down')) });
    const options = { attempts: 5, backoff: { delay: '1h', jitter: 0 } };
    const workflow = workflowOf((flow) =>
      Promise.race([flow.fanOut('rows', flaky, [1, 2], options), flow.sleep('deadline', '90m')]),
    );
    const { state, calls, trace } = await runTask(workflow, undefined, { tasks: [flaky] });
    expect(state).toBe('completed');
    expect(calls.map((child) => `${child.state} ${child.errors.length}`)).toEqual(['cancelled 2', 'cancelled 2']);
    expect(trace.at(-1)).toMatchObject({ type: 'fanOut', status: 'cancelled' });
  });

  test('gives its undo its result and its children', async () => {
    const [{ row }, undone] = [defineRow(), [] as unknown[]];
    const workflow = workflowOf(async (flow) => {
      await flow.fanOut('rows', row, [1, 2], {
        undo: async (_, result, children) => undone.push(result, ...(await collect(children))),
      });
      throw new Error('too late');
    });
    await runTask(workflow, undefined, { tasks: [row] });
    expect(undone).toMatchObject([{ completed: 2 }, { result: 2 }, { result: 4 }]);
  });

  test('gives its undo the children that completed before it was cut short', async () => {
    const undone: unknown[] = [];
    const row = defineTask({ name: 'row', run: (n: number, ctx) => n || ctx.snooze('1d') });
    const workflow = workflowOf((flow) =>
      flow.fanOut('rows', row, [7, 0], {
        undo: async (_, result, all) => undone.push(result, ...(await collect(all))),
      }),
    );
    await runTask(workflow, undefined, { tasks: [row], cancelAfter: '1h' });
    expect(undone).toMatchObject([undefined, { state: 'completed', result: 7 }, { state: 'cancelled' }]);
  });

  test('says which task is missing', async () => {
    const workflow = workflowOf((flow) => flow.fanOut('rows', defineRow().row, [1]));
    await expect(runTask(workflow)).rejects.toThrow(/calls task "row". Pass it in `tasks`/);
  });
});

describe('the testing kit', () => {
  test('a recording producer keeps a fan-out and its children, and enqueues onSettled once it has settled', async () => {
    const [{ row }, producer] = [defineRow(), createRecordingProducer()];
    const done = defineTask({ name: 'done', run() {} });
    const id = await producer.fanOut(row, numbers(2), { onSettled: done, meta: { user: 7 } });
    expect(producer.fannedOut(row)).toEqual([{ id, task: 'row', queue: 'rows', inputs: [0, 1], onSettled: 'done' }]);
    expect(producer.enqueued()).toMatchObject([0, 1].map((input) => ({ input, parentId: id })));
    await producer.dequeue(id);
    const input = { id, state: 'cancelled', meta: { user: 7 }, ...countsOf({ cancelled: 2 }) };
    expect(producer.enqueued()).toMatchObject([{ task: 'done', input }]);
  });

  test("a test fleet's drain waits for a fan-out's onSettled, and for a run that awaits one", async () => {
    const [{ row }, settled] = [defineRow(), [] as unknown[]];
    const done = defineTask({ name: 'done', run: (input: unknown) => void settled.push(input) });
    const workflow = workflowOf((flow) => flow.fanOut('rows', row, [1, -2]));
    const kit = await startTestFleet({ redis: fleet.redis.url, tasks: [row, done, workflow] });
    onTestFinished(() => kit.stop());
    const { producer } = kit;
    await producer.fanOut(row, numbers(20), { onSettled: done });
    const run = await producer.enqueue(workflow);
    await kit.drain();
    expect(settled).toMatchObject([countsOf({ completed: 20 })]);
    expect(await producer.get(run)).toMatchObject({ result: countsOf({ completed: 1, failed: 1 }) });
  });
});
