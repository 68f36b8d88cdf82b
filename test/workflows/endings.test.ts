import { Suspended, type RunContext } from '@drover/core';
import { Queue } from 'bullmq';
import { createAdmin, createPool, defineQueue, defineTask, defineWorkflow, PermanentError } from 'drovermq';
import type { AnyTask, Middleware } from 'drovermq';
import { runTask } from 'drovermq/testing';
import { describe, expect, onTestFinished, test } from 'vitest';
import { aborted, reaches, useFleet } from '../support/fleet.js';
import { approved, calling, deadly, order, slow, unrefundable } from './fixtures/orders.js';
import { withJournal } from './interference.js';

const fleet = useFleet();
const ORDERS = new URL('fixtures/orders.ts', import.meta.url);
const STOPPED_CHARGE = [expect.stringMatching(/^charge: the run was stopped: /)];

function admin() {
  const created = createAdmin({ ...fleet.redis.options, timeout: '30s' });
  onTestFinished(() => created.close());
  return created;
}

const pool = () => createPool({ name: 'orders', module: ORDERS, size: 1, logger: false });
const jobKey = (queue: string, id: string) => `${fleet.redis.namespace}:{${queue}}:${id}`;

/** Middleware that behaves as `layer` in the turns that `when` picks, counted from 1. */
function inTurns(when: (turn: number) => boolean, layer: Middleware): Middleware {
  let turn = 0;
  return (ctx, next) => (when(++turn) ? layer(ctx, next) : next());
}

const before: Middleware = () => Promise.reject(new Error('database down'));
const after: Middleware = async (ctx, next) => (await next(), before(ctx, next));

/** A short sleep that ended while its turn was still under way would shift the count of turns. */
const alwaysSuspend = withJournal((journal) => (journal.sleep = (_, signal) => aborted(signal).then(() => {})));

const inKit = (task: AnyTask, layer: Middleware) =>
  runTask(task, undefined as never, { middleware: [alwaysSuspend, layer] });

async function onWorker(task: AnyTask, layer: Middleware, where: object = { tasks: [task] }) {
  await fleet.worker({ ...where, middleware: [alwaysSuspend, layer] });
  const producer = fleet.producer();
  const id = await producer.enqueue(task.name, undefined, { queue: task.queue, backoff: 1 });
  await producer.result(id).catch(() => {});
  const { state, logs, error, notUndone = [] } = (await producer.get(id))!;
  return { id, state, logs, error, notUndone };
}

describe.each([
  ['on a worker', onWorker],
  ['in the testing kit', inKit],
])('middleware %s', (_, run) => {
  const SHIPPED = { state: 'completed', logs: ['charge', 'ship'], notUndone: [] };

  test.each<[string, Middleware]>([
    ['throws at the start', inTurns((turn) => turn === 1, before)],
    ['throws at the wake', inTurns((turn) => turn === 2, before)],
    ['throws after the last step', inTurns((turn) => turn === 2, after)],
    [
      'skips the wake',
      inTurns(
        (turn) => turn === 2,
        () => 'cached',
      ),
    ],
  ])('that %s costs only a turn', async (_, layer) => {
    expect(await run(order, layer)).toMatchObject(SHIPPED);
  });

  test('that swallows errors, calls twice or does not wait changes nothing', async () => {
    const careless: Middleware = (_, next) => void Promise.allSettled([next(), next()]);
    expect(await run(order, careless)).toMatchObject(SHIPPED);
  });

  test('cannot make a run that was undone complete', async () => {
    const ended = await run(unrefundable, (_, next) => next().catch(() => 'fine'));
    expect(ended).toMatchObject({ state: 'failed', notUndone: ['charge: bank down'] });
  });

  test('may replace the error of a failed run', async () => {
    const redact: Middleware = (_, next) => next().catch(() => Promise.reject(new Error('redacted')));
    expect(await run(unrefundable, redact)).toMatchObject({ state: 'failed', error: { message: 'redacted' } });
  });

  test.each<[string, Middleware, string[]]>([
    ['keeps throwing', before, ['charge']],
    ['keeps throwing after the last step', after, ['charge', 'ship']],
    ['throws a PermanentError', () => Promise.reject(new PermanentError('no tenant')), ['charge']],
    ['returns what cannot be stored', async (_, next) => (await next(), Symbol()), ['charge', 'ship']],
  ])('that %s leaves a run that needs attention', async (_, layer, logs) => {
    const ended = await run(
      order,
      inTurns((turn) => turn > 1, layer),
    );
    expect(ended).toMatchObject({ state: 'failed', logs, notUndone: STOPPED_CHARGE });
  });

  test('that fails five times at each of two wakes does not stop the run', async () => {
    const flow = defineWorkflow({ name: 'naps', steps: (w) => [w.sleep('a', 100), w.sleep('b', 100)] });
    expect(
      await run(
        flow,
        inTurns((turn) => turn % 6 !== 1, before),
      ),
    ).toMatchObject({ state: 'completed' });
  });

  test('that fails a sixth time, but after a step has been stored, does not stop the run', async () => {
    let turn = 0;
    const layer: Middleware = (ctx, next) =>
      ++turn === 1 || turn > 7 ? next() : (turn < 7 ? before : after)(ctx, next);
    expect(await run(order, layer)).toMatchObject(SHIPPED);
  });

  test('that never lets a run begin leaves nothing to attend to', async () => {
    expect(await run(order, before)).toMatchObject({ state: 'failed', logs: [], notUndone: [] });
  });

  test('a journal that refuses every write after a step stops the run, and does not repeat the step for ever', async () => {
    const refuse: Middleware = (ctx, next) => {
      (ctx as RunContext).port.journal.commit = () => Promise.reject(new Error('refused'));
      return next();
    };
    const ended = await run(
      order,
      inTurns((turn) => turn > 1, refuse),
    );
    expect(ended).toMatchObject({ state: 'failed', notUndone: ['charge: the run was stopped: refused'] });
  });
});

describe('a run that was stopped', () => {
  /** A worker whose middleware refuses every turn while `gate.isShut`. */
  async function gatedWorker(tasks: AnyTask[]) {
    const gate = { isShut: false };
    const layer: Middleware = (ctx, next) =>
      gate.isShut && ctx.task !== 'pack' ? Promise.reject(new PermanentError('shut')) : next();
    await fleet.worker({ tasks, middleware: [layer] });
    return gate;
  }

  test('goes on at a retry, however often it was stopped', async () => {
    const [gate, producer, { tasks }] = [await gatedWorker([approved]), fleet.producer(), admin()];
    const id = await producer.enqueue(approved);
    await reaches(producer, id, 'suspended');
    gate.isShut = true;
    await producer.signal(id, 'go');
    await reaches(producer, id, 'failed');
    await tasks.retry(id);
    expect(await reaches(producer, id, 'failed')).toMatchObject({ needsAttention: true, notUndone: STOPPED_CHARGE });
    gate.isShut = false;
    await tasks.retry(id);
    expect(await reaches(producer, id, 'completed')).toMatchObject({ needsAttention: false, logs: ['charge', 'ship'] });
  });

  test('before it saw its cancellation is undone at a retry', async () => {
    const [gate, producer] = [await gatedWorker([approved]), fleet.producer()];
    const id = await producer.enqueue(approved);
    await reaches(producer, id, 'suspended');
    gate.isShut = true;
    await producer.dequeue(id);
    expect(await reaches(producer, id, 'cancelled')).toMatchObject({
      notUndone: ['charge: the run was stopped: shut'],
    });
    gate.isShut = false;
    await admin().tasks.retry(id);
    expect(await reaches(producer, id, 'cancelled')).toMatchObject({
      needsAttention: false,
      logs: ['charge', 'refund'],
    });
  });

  test('names the child that it awaits, and hears of its end', async () => {
    const [gate, producer] = [await gatedWorker([calling]), fleet.producer()];
    const id = await producer.enqueue(calling);
    await reaches(producer, id, 'suspended');
    gate.isShut = true;
    await producer.signal(id, 'wake');
    expect((await reaches(producer, id, 'failed')).notUndone).toEqual([
      expect.stringMatching(/^pack: /),
      ...STOPPED_CHARGE,
    ]);
    gate.isShut = false;
    await fleet.worker({ tasks: [defineTask({ name: 'pack', run: () => {} })] });
    await expect.poll(() => fleet.redis.client.hget(jobKey('default', id), 'd.received')).toBe('2');
    await admin().tasks.retry(id);
    expect((await reaches(producer, id, 'completed')).logs).toEqual([
      'charge',
      expect.stringContaining('wake'),
      'ship',
    ]);
  });

  test('lists its latest hundred undos, whatever their names and elements', async () => {
    const elements = Array.from({ length: 103 }, (_, index) => (index % 2 ? new Date(index) : { path: 'x' }));
    const flow = defineWorkflow({
      name: 'many',
      steps: (w) => [
        w.iterate('é","i', () => elements, [w.step('book', () => {}, { undo() {} })]),
        w.sleep('nap', 200),
      ],
    });
    const stop = () =>
      inTurns(
        (turn) => turn > 1,
        () => Promise.reject(new PermanentError('stop')),
      );
    const listed = Array.from({ length: 100 }, (_, index) => `é","i[${102 - index}]/book: the run was stopped: stop`);
    expect((await onWorker(flow, stop())).notUndone).toEqual([...listed, 'and 3 more']);
    expect((await inKit(flow, stop())).notUndone).toEqual([...listed, 'and 3 more']);
  });

  test.each([
    ["with onOrphan: 'fail'", 'fail', '0'],
    ['for the sixth time', 'retry', '5'],
  ] as const)('by losing its worker %s needs attention, and is kept', async (_, onOrphan, lost) => {
    const flow = defineWorkflow({
      name: 'flow',
      queue: defineQueue({ name: 'orders', onOrphan, keep: false }),
      steps: (w) => [w.step('charge', () => {}, { undo() {} }), w.step('hang', (ctx) => aborted(ctx.signal))],
    });
    await fleet.worker({ tasks: [flow], lease: '1s' });
    const producer = fleet.producer();
    const id = await producer.enqueue(flow);
    await expect.poll(async () => (await producer.get(id))?.position).toEqual(['hang']);
    // As if a worker that has died since had taken it.
    const job = jobKey('orders', id);
    await fleet.redis.client.multi().hset(job, 'pb', 'dead', 'd.lost', lost, 'd.alone', 1).del(`${job}:lock`).exec();
    const expected = { error: { code: 'PROCESS_DIED' }, needsAttention: true, notUndone: STOPPED_CHARGE };
    expect(await reaches(producer, id, 'failed')).toMatchObject(expected);
  });

  test('is kept also when BullMQ finishes its job, whatever the job asks for', async () => {
    const [gate, producer] = [await gatedWorker([approved]), fleet.producer()];
    const { namespace, server, client } = fleet.redis;
    const queue = new Queue('{default}', { prefix: namespace, connection: { host: '127.0.0.1', port: server.port } });
    onTestFinished(() => queue.close());
    const { id = '' } = await queue.add('approved', {}, { deduplication: { id: 'once' }, removeOnFail: true });
    await reaches(producer, `default:${id}`, 'suspended');
    gate.isShut = true;
    await producer.signal(`default:${id}`, 'go');
    await expect.poll(async () => Number(await client.zscore(jobKey('default', 'failed'), id))).toBeGreaterThan(1e15);
    expect((await producer.get(`default:${id}`))?.notUndone).toEqual(STOPPED_CHARGE);
  });

  test('by a changed definition lists its undos too', async () => {
    const worker = await fleet.worker({ tasks: [approved] });
    const producer = fleet.producer();
    const id = await producer.enqueue(approved);
    await reaches(producer, id, 'suspended');
    await worker.reload({ tasks: [defineWorkflow({ name: 'approved', steps: (w) => [w.waitFor('go')] })] });
    await producer.signal(id, 'go');
    const { notUndone } = await reaches(producer, id, 'failed');
    expect(notUndone).toEqual([expect.stringContaining('have changed'), ...STOPPED_CHARGE]);
  });
});

test('a run whose definition gains a key goes on in its own shard, with its journal', async () => {
  const queue = defineQueue({ name: 'wide', shards: 4 });
  const define = (key?: { of: (input: number) => string }) =>
    defineWorkflow({
      name: 'flow',
      queue,
      key,
      steps: (w) => [w.step('charge', (ctx) => ctx.log('charge')), w.waitFor('go')],
    });
  const worker = await fleet.worker({ tasks: [define()] });
  const producer = fleet.producer();
  const ids = await Promise.all([0, 1, 2, 3, 4, 5, 6, 7].map((input) => producer.enqueue(define(), input)));
  for (const id of ids) await reaches(producer, id, 'suspended');
  await worker.reload({ tasks: [define({ of: (input) => (input === 0 ? '' : `tenant ${input}`) })] });
  for (const id of ids) await producer.signal(id, 'go');
  for (const id of ids) expect((await reaches(producer, id, 'completed')).logs).toEqual(['charge']);
});

test('a parent needs attention for as long as its failed child does', async () => {
  const parent = defineWorkflow({ name: 'parent', steps: (w) => [w.call('pay', unrefundable)] });
  const flagged = [expect.stringMatching(/^pay: its run \S+ needs attention$/)];
  expect((await runTask(parent, undefined, { tasks: [unrefundable] })).notUndone).toEqual(flagged);

  await fleet.worker({ tasks: [parent, unrefundable] });
  const [producer, { tasks }] = [fleet.producer(), admin()];
  const id = await producer.enqueue(parent);
  const { notUndone = [] } = await reaches(producer, id, 'failed');
  expect(notUndone).toEqual(flagged);
  await tasks.retry(id);
  expect(await reaches(producer, id, 'failed')).toMatchObject({ notUndone });
  await tasks.delete(notUndone[0]!.split(' ')[3]!);
  await tasks.retry(id);
  expect(await reaches(producer, id, 'failed')).toMatchObject({ needsAttention: false });
});

describe('in a pool', { timeout: 60_000 }, () => {
  test('middleware that fails once or hides a suspension costs nothing, and a death is flagged', async () => {
    const hide: Middleware = (_, next) =>
      next().catch((error) => (error instanceof Suspended ? 1 : Promise.reject(error)));
    const flaky = inTurns((turn) => turn === 2, before);
    const layer: Middleware = (ctx, next) => flaky(ctx, async () => hide(ctx, next));
    expect(await onWorker(order, layer, { pools: [pool()] })).toMatchObject({ logs: ['charge', 'ship'] });

    const producer = fleet.producer();
    const died = await reaches(producer, await producer.enqueue(deadly), 'failed');
    expect(died).toMatchObject({ error: { code: 'PROCESS_DIED' }, notUndone: STOPPED_CHARGE });
  });

  test('pool.run undoes a run that cannot go on, and says what it could not', async () => {
    const direct = pool();
    await direct.start();
    onTestFinished(() => direct.stop());
    async function run(task: AnyTask, timeout?: number) {
      const logs: string[] = [];
      const error: unknown = await direct
        .run(task.name, undefined, { timeout, onLog: (line) => logs.push(line) })
        .catch((thrown) => thrown);
      return { error, logs };
    }
    const logs = ['charge', 'refund'];
    expect(await run(approved)).toMatchObject({ error: { code: 'INVALID_ARGUMENT' }, logs });
    expect(await run(calling)).toMatchObject({ error: { code: 'INVALID_ARGUMENT' }, logs });
    expect(await run(slow, 1000)).toMatchObject({ error: { code: 'TIMEOUT' }, logs });
    expect(await run(unrefundable)).toMatchObject({ error: { notUndone: ['charge: bank down'] } });
    expect(await run(deadly)).toMatchObject({ error: { code: 'PROCESS_DIED', notUndone: STOPPED_CHARGE } });

    const resting = run(slow);
    await expect.poll(() => direct.processes()[0]?.running).toBe(1);
    await direct.stop({ timeout: 1000 });
    expect(await resting).toMatchObject({ error: { code: 'STOPPED', notUndone: STOPPED_CHARGE } });
  });
});
