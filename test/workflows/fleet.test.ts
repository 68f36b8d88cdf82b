import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';
import { deferred } from '@drover/core';
import { createAdmin, createProducer, defineQueue, defineTask, defineWorkflow, PermanentError } from 'drovermq';
import type { WorkflowBuilder } from 'drovermq';
import { describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { aborted, reaches, useFleet } from '../support/fleet.js';
import { startProxy } from '../support/proxy.js';

const fleet = useFleet();

function admin() {
  const created = createAdmin({ ...fleet.redis.options, timeout: '30s' });
  onTestFinished(() => created.close());
  return created;
}

const booked = (w: WorkflowBuilder, effects: string[], name: string) =>
  w.step(name, () => effects.push(name), { undo: () => effects.push(`undo ${name}`) });
const fail = (message: string) => () => Promise.reject(new PermanentError(message));

/** The id of the one task in a queue, once there is one. */
async function onlyTaskOf(queue: string): Promise<string> {
  const { tasks } = admin();
  const list = () =>
    tasks.list({ queue }).then(
      ({ items }) => items,
      () => [],
    );
  await expect.poll(list).toHaveLength(1);
  return (await list())[0]!.id;
}

describe('waiting', () => {
  test('a waiting run holds no slot, shows where it is, and goes on at a signal', async () => {
    const flow = defineWorkflow({
      name: 'flow',
      signals: { approval: z.object({ at: z.date() }) },
      steps: (w) => [
        w.step('flaky', (ctx) => (ctx.attempt === 1 ? Promise.reject(new Error('once')) : 0), { backoff: 50 }),
        w.sleep('nap', 50),
        w.waitFor('approval', { onSignal: (ctx, { at }) => (ctx.data.at = at) }),
      ],
    });
    const producer = fleet.producer();
    const [late, early] = await producer.enqueueMany(flow, [1, 2]);
    await producer.signal(flow, early!, 'approval', { at: new Date(2) });
    await fleet.worker({ tasks: [flow], concurrency: 1 });
    expect(await producer.result(early!)).toEqual({ at: new Date(2) });

    await expect
      .poll(() => producer.get(late!))
      .toMatchObject({ state: 'suspended', position: ['approval'], version: 1 });
    await producer.signal(late!, 'approval', { at: new Date(1) });
    const { result, trace = [], position } = await reaches(producer, late!, 'completed');
    expect(result).toEqual({ at: new Date(1) });
    expect(position ?? []).toEqual([]);
    expect(trace).toMatchObject([
      { node: 'flaky', status: 'retrying', attempts: 1, error: { message: 'once' } },
      { node: 'flaky', status: 'completed', attempts: 2 },
      { node: 'nap', status: 'completed' },
      { node: 'approval', status: 'completed' },
    ]);
    expect(trace[2]!.finishedAt - trace[2]!.startedAt).toBeGreaterThanOrEqual(50);
  });

  test('a signal reaches one branch while another is at work', async () => {
    const [started, heard] = [deferred(), deferred()];
    const flow = defineWorkflow({
      name: 'flow',
      steps: (w) => [
        w.parallel('both', [
          [w.waitFor('go', { onSignal: () => heard.resolve() })],
          [w.sleep('first', 50), w.step('busy', () => (started.resolve(), heard.promise))],
        ]),
      ],
    });
    await fleet.worker({ tasks: [flow] });
    const producer = fleet.producer();
    const id = await producer.enqueue(flow);
    await started.promise;
    await producer.signal(id, 'go');
    expect(await producer.result(id)).toEqual({});
  });

  test('signals that race with suspension are all taken, in order', async () => {
    const flow = defineWorkflow({
      name: 'flow',
      data: () => ({ got: [] as unknown[] }),
      steps: (w) => [
        w.loop('all', (ctx) => ctx.data.got.length < 200, [
          w.waitFor('n', { onSignal: (ctx, n) => ctx.data.got.push(n) }),
        ]),
      ],
    });
    await fleet.worker({ tasks: [flow] });
    const producer = fleet.producer();
    const id = await producer.enqueue(flow);
    const sent = Array.from({ length: 200 }, (_, n) => n);
    for (const n of sent) await producer.signal(id, 'n', n);
    expect(await producer.result(id)).toEqual({ got: sent });
  });
});

describe('call', () => {
  test('fans out to another worker and a sharded queue, each child once', async () => {
    const calls: number[] = [];
    const queue = defineQueue({ name: 'math', shards: 3, keep: false });
    const square = defineTask({ name: 'square', queue, input: z.number(), output: z.number() });
    const flow = defineWorkflow({
      name: 'flow',
      data: () => ({ total: 0 }),
      steps: (w) => [
        w.iterate(
          'all',
          () => Array.from({ length: 100 }, (_, n) => n),
          (w) => [
            w.call('square', square, (ctx) => ctx.currentIteration, { onResult: (ctx, n) => (ctx.data.total += n) }),
          ],
          { concurrency: 20 },
        ),
      ],
    });
    await fleet.worker({ tasks: [flow], concurrency: 1 });
    await fleet.worker({ tasks: [square.implement((n) => (calls.push(n), n * n))] });
    const producer = fleet.producer();
    expect(await producer.result(await producer.enqueue(flow))).toEqual({ total: 328_350 });
    expect(calls).toHaveLength(100);
  });

  const child = defineTask({ name: 'child', queue: 'children', attempts: 1, timeout: 100 });
  const parent = defineWorkflow({ name: 'parent', steps: (w) => [w.call('child', child)] });
  type Ending = (id: string) => Promise<unknown>;

  test.each<[string, Ending, string, RegExp]>([
    ['fails', () => fleet.worker({ tasks: [child.implement(fail('boom'))] }), 'TASK_FAILED', /"child".* failed: boom/],
    [
      'times out',
      () => fleet.worker({ tasks: [child.implement((_, ctx) => aborted(ctx.signal))] }),
      'TASK_FAILED',
      /time/i,
    ],
    ['is dequeued', (id) => fleet.producer().dequeue(id), 'TASK_CANCELLED', /was cancelled/],
    ['is deleted', (id) => admin().tasks.delete(id), 'TASK_CANCELLED', /was cancelled/],
    ['is drained', () => admin().queues.drain('children'), 'TASK_CANCELLED', /was cancelled/],
    ['loses its queue', () => admin().queues.delete('children', { force: true }), 'TASK_CANCELLED', /was cancelled/],
  ])('a child that %s fails its parent', async (_, end, code, message) => {
    await fleet.worker({ tasks: [parent] });
    const producer = fleet.producer();
    const id = await producer.enqueue(parent);
    const childId = await onlyTaskOf('children');
    expect((await producer.get(childId))?.parentId).toBe(id);
    await end(childId);
    expect((await reaches(producer, id, 'failed')).error).toMatchObject({
      code,
      message: expect.stringMatching(message),
    });
  });

  test('a child is added at maxmemory, since only its end can free its parent', async () => {
    const { client } = fleet.redis;
    const id = await fleet.producer().enqueue(parent);
    await client.config('SET', 'maxmemory', '1');
    onTestFinished(() => client.config('SET', 'maxmemory', '0'));
    await fleet.worker({ tasks: [parent, child.implement(() => {})] });
    await reaches(fleet.producer(), id, 'completed');
  });

  test('a child that expires fails its parent', async () => {
    await fleet.worker({ tasks: [parent] });
    const producer = fleet.producer();
    const id = await producer.enqueue(parent);
    const childId = await onlyTaskOf('children');
    // A call sets no expiry, so the child is given one as it would be stored.
    const { client, namespace } = fleet.redis;
    const links = { parent: { id, call: '0:child' }, expires: 1 };
    await client.hset(`${namespace}:{children}:${childId}`, 'd.links', JSON.stringify(links));
    await client.zadd(`${namespace}:own:{children}:expiring`, 1, childId);
    await fleet.worker({ tasks: [child.implement((_, ctx) => ctx.snooze('1h'))] });
    expect((await reaches(producer, id, 'failed')).error).toMatchObject({ code: 'TASK_EXPIRED' });
  });

  test('cancelling a parent cancels its child, whose undos come first', async () => {
    const effects: string[] = [];
    const inner = defineWorkflow({
      name: 'inner',
      queue: 'children',
      steps: (w) => [booked(w, effects, 'inner'), w.waitFor('never')],
    });
    const outer = defineWorkflow({
      name: 'outer',
      steps: (w) => [booked(w, effects, 'outer'), w.call('inner', inner)],
    });
    await fleet.worker({ tasks: [inner, outer], concurrency: 1 });
    const producer = fleet.producer();
    const id = await producer.enqueue(outer);
    const childId = await onlyTaskOf('children');
    await reaches(producer, childId, 'suspended');
    expect(await producer.dequeue(id)).toBe('cancelling');
    await expect(producer.result(id)).rejects.toMatchObject({ code: 'TASK_CANCELLED' });
    expect(effects).toEqual(['outer', 'inner', 'undo inner', 'undo outer']);
    expect((await producer.get(childId))?.state).toBe('cancelled');
  });
});

describe('interruptions', () => {
  test('dequeue aborts the running step, and undos may back off past the grace of a task', async () => {
    const effects: string[] = [];
    const flow = defineWorkflow({
      name: 'flow',
      steps: (w) => [
        w.step('long', async (ctx) => effects.push('long', (await aborted(ctx.signal)).code!), {
          backoff: 200,
          undo(ctx) {
            effects.push(`undo ${ctx.attempt} ${ctx.signal.aborted}`);
            if (ctx.attempt === 1) throw new Error('again');
          },
        }),
        booked(w, effects, 'never'),
      ],
    });
    await fleet.worker({ tasks: [flow], timeoutGrace: 50 });
    const producer = fleet.producer();
    const id = await producer.enqueue(flow);
    await expect.poll(async () => (await producer.get(id))?.position).toEqual(['long']);
    await producer.dequeue(id);
    await reaches(producer, id, 'cancelled');
    expect(effects.slice(-3)).toEqual(['TASK_CANCELLED', 'undo 1 false', 'undo 2 false']);
  });

  test('a cancellation that lands as the run returns still undoes it', async () => {
    const effects: string[] = [];
    const flow = defineWorkflow({ name: 'flow', steps: (w) => [booked(w, effects, 'a')] });
    const producer = fleet.producer();
    await fleet.worker({ tasks: [flow], middleware: [async (ctx, next) => (await next(), producer.dequeue(ctx.id))] });
    await reaches(producer, await producer.enqueue(flow), 'cancelled');
    expect(effects).toEqual(['a', 'undo a']);
  });

  test('a worker that stops hands the run on, and the step in flight uses no attempt', async () => {
    const effects: string[] = [];
    const flow = defineWorkflow({
      name: 'flow',
      steps: (w) => [
        booked(w, effects, 'a'),
        w.step(
          'b',
          async (ctx) => {
            if (effects.push(`b ${ctx.attempt}`) === 2) throw await aborted(ctx.signal);
          },
          { attempts: 1 },
        ),
      ],
    });
    const first = await fleet.worker({ tasks: [flow] });
    const producer = fleet.producer();
    const id = await producer.enqueue(flow);
    await expect.poll(() => effects).toHaveLength(2);
    await first.stop();
    await fleet.worker({ tasks: [flow] });
    await producer.result(id);
    expect(effects).toEqual(['a', 'b 1', 'b 1']);
  });

  test('a lost reply to a checkpoint repeats nothing', async () => {
    const proxy = await startProxy(fleet.redis.server.port);
    onTestFinished(() => proxy.close());
    const flow = defineWorkflow({
      name: 'flow',
      data: () => ({ done: [] as number[] }),
      steps: (w) => [
        w.iterate(
          'all',
          () => [1, 2, 3],
          (w) => [w.step('cut', (ctx) => (ctx.data.done.push(ctx.currentIteration), proxy.dropReplyTo(/j:change/)))],
        ),
      ],
    });
    await fleet.worker({ tasks: [flow], redis: proxy.url });
    const producer = fleet.producer();
    const { result, trace } = await reaches(producer, await producer.enqueue(flow), 'completed');
    expect(proxy.droppedReplies()).toBe(3);
    expect(result).toEqual({ done: [1, 2, 3] });
    expect(trace?.map(({ path }) => path)).toEqual(['all[0]/cut', 'all[1]/cut', 'all[2]/cut', 'all']);
  });
});

describe('versions', () => {
  const define = (version: number, last: string) =>
    defineWorkflow({
      name: 'flow',
      version,
      steps: (w) => [w.waitFor('go'), w.step(last, (ctx) => (ctx.data.last = last))],
    });

  async function startOnVersionOne(producer: ReturnType<typeof createProducer>) {
    const worker = await fleet.worker({ tasks: [define(1, 'old')] });
    const id = await producer.enqueue(define(1, 'old'));
    await reaches(producer, id, 'suspended');
    await worker.stop();
    await producer.signal(id, 'go');
    return id;
  }

  test('a run waits for a worker with its version, and new runs take the newest', async () => {
    const producer = fleet.producer();
    const old = await startOnVersionOne(producer);
    const worker = await fleet.worker({ tasks: [define(2, 'new')] });
    const between = await producer.enqueue(define(2, 'new'));
    await reaches(producer, between, 'suspended');
    expect((await producer.get(old))?.finishedAt).toBeUndefined();
    await worker.reload({ tasks: [define(1, 'old'), define(2, 'new')] });
    const fresh = await producer.enqueue(define(1, 'old'));
    await producer.signal(fresh, 'go');
    expect(await producer.result(fresh)).toEqual({ last: 'new' });
    expect(await producer.result(old)).toEqual({ last: 'old' });
  });

  test('a definition that changed under its version is reported, and the run can go on once it is restored', async () => {
    const producer = fleet.producer();
    const id = await startOnVersionOne(producer);
    const worker = await fleet.worker({ tasks: [define(1, 'changed')] });
    expect(await reaches(producer, id, 'failed')).toMatchObject({
      error: { code: 'INCOMPATIBLE' },
      needsAttention: true,
    });
    await worker.reload({ tasks: [define(1, 'old')] });
    await admin().tasks.retry(id);
    expect(await producer.result(id)).toEqual({ last: 'old' });
    expect((await producer.get(id))?.needsAttention).toBeFalsy();
  });
});

test("a run whose data has outgrown the worker's maxDataSize is undone", async () => {
  const effects: string[] = [];
  const grow = (w: WorkflowBuilder, name: string) => w.step(name, (ctx) => (ctx.data[name] = 'x'.repeat(600)));
  const flow = defineWorkflow({ name: 'flow', steps: (w) => [booked(w, effects, 'pay'), grow(w, 'a'), grow(w, 'b')] });
  await fleet.worker({ tasks: [flow], maxDataSize: 1000 });
  const producer = fleet.producer();
  expect((await reaches(producer, await producer.enqueue(flow), 'failed')).error?.code).toBe('TOO_LARGE');
  expect(effects).toEqual(['pay', 'undo pay']);
});

test('retention leaves a completed run whose recovery failed to undo a step', async () => {
  const flow = defineWorkflow({
    name: 'flow',
    queue: defineQueue({ name: 'orders', keep: false }),
    steps: (w) => [
      w.compensated('pay', { recover: true, steps: [w.step('charge', fail('declined'), { undo: fail('down') })] }),
    ],
  });
  await fleet.worker({ tasks: [flow] });
  const producer = fleet.producer();
  const info = await reaches(producer, await producer.enqueue(flow), 'completed');
  expect(info).toMatchObject({ needsAttention: true, notUndone: ['pay/charge: down'] });
});

describe("an operator's retry", () => {
  test('of a run that needs attention, which retention has left, finishes its compensation', async () => {
    const effects: string[] = [];
    let isBankDown = true;
    const atBank = (what: string) => () => (isBankDown ? fail('bank down')() : effects.push(what));
    const flow = defineWorkflow({
      name: 'flow',
      queue: defineQueue({ name: 'orders', keep: { failed: { count: 1 } } }),
      steps: (w) => [booked(w, effects, 'reserve'), w.step('charge', fail('declined'), { undo: atBank('refund') })],
      compensation: (w) => [w.iterate('each', () => ['ada'], [w.step('tell', atBank('tell'))])],
    });
    const other = defineTask({ name: 'other', queue: flow.queue, run: fail('other') });
    await fleet.worker({ tasks: [flow, other] });
    const producer = fleet.producer();
    const id = await producer.enqueue(flow);
    const notUndone = ['charge: bank down', '[compensation]/each: bank down'];
    expect(await reaches(producer, id, 'failed')).toMatchObject({ needsAttention: true, notUndone });
    // They fail at once, so any of them may be the one that is kept.
    const others = await producer.enqueueMany(other, [1, 2, 3]);
    const kept = async () => (await Promise.all(others.map((one) => producer.get(one)))).filter(Boolean).length;
    await expect.poll(kept).toBeLessThanOrEqual(1);

    const { tasks } = admin();
    await tasks.retry(id);
    expect(await reaches(producer, id, 'failed')).toMatchObject({ needsAttention: true, notUndone });
    isBankDown = false;
    await tasks.retry(id);
    const { error, needsAttention } = await reaches(producer, id, 'failed');
    expect([error?.message, !!needsAttention]).toEqual(['declined', false]);
    expect(effects).toEqual(['reserve', 'undo reserve', 'refund', 'tell']);
  });

  test.each(['failed', 'cancelled'])(
    'of a run that %s cleanly starts anew, with new keys and new children',
    async (state) => {
      const keys: string[] = [];
      const child = defineTask({ name: 'child', run: (_, ctx) => void keys.push(ctx.id) });
      const flow = defineWorkflow({
        name: 'flow',
        steps: (w) => [
          w.step('key', (ctx) => keys.push(ctx.idempotencyKey)),
          w.call('child', child),
          w.step('end', (ctx) => keys.length === 2 && (state === 'failed' ? fail('once')() : ctx.cancel())),
        ],
      });
      await fleet.worker({ tasks: [flow, child] });
      const producer = fleet.producer();
      const id = await producer.enqueue(flow);
      await reaches(producer, id, state);
      await admin().tasks.retry(id);
      await reaches(producer, id, 'completed');
      expect(new Set(keys).size).toBe(4);
    },
  );
});

// Last, since a tracer provider stays registered.
test('a trace goes from the enqueue through each step and into a child', async () => {
  const exporter = new InMemorySpanExporter();
  new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
  const child = defineTask({ name: 'child', queue: 'children', run() {} });
  const flow = defineWorkflow({
    name: 'flow',
    steps: (w) => [w.step('a', () => {}, { undo() {} }), w.call('child', child), w.step('b', fail('no'))],
  });
  await fleet.worker({ tasks: [flow, child] });
  const producer = fleet.producer();
  await reaches(producer, await producer.enqueue(flow), 'failed');
  const spans = exporter.getFinishedSpans();
  expect(spans.map(({ name }) => name)).toEqual(
    expect.arrayContaining(['send default', 'step a', 'process children', 'step b', 'undo a']),
  );
  expect(new Set(spans.map((span) => span.spanContext().traceId)).size).toBe(1);
  expect(spans.find(({ name }) => name === 'step b')?.status.message).toBe('no');
});
