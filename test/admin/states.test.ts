// A task's state is worked out in three places of the engine: tasks/lua/state.lua for one task, admin/lua/count.lua for a
// queue's counts, and admin/task-sources.ts for lists and bulk changes. These tests hold them together.
import { FlowProducer, Queue, Worker } from 'bullmq';
import { Queue as Queue5 } from 'bullmq5';
import { defineQueue, defineTask, defineWorkflow, PermanentError, type Admin, type TaskState } from 'drovermq';
import { expect, onTestFinished, test } from 'vitest';
import { TASK_STATES } from '@drover/core';
import { closeAfterTest } from '../bullmq/stock.js';
import { aborted, reaches } from '../support/fleet.js';
import { startProxy } from '../support/proxy.js';
import { useRedis } from '../support/redis.js';
import { idsOf, listAll, obedientTask, openFleet, type Order } from './fleet.js';

const redis = useRedis();
const HOUR = 3_600_000;

/** The ids of all the tasks of the queue `mail`, by state. */
type Expected = Partial<Record<TaskState, string[]>>;

async function expectCountsAndLists(admin: Admin, expected: Expected) {
  const { counts } = (await admin.queues.get('mail'))!;
  for (const state of TASK_STATES) {
    const ids = expected[state] ?? [];
    const found = {
      inQueue: counts[state],
      counted: await admin.tasks.count({ state }),
      // A filter that no count can answer makes it walk.
      walked: await admin.tasks.count({ state, input: { mail: true } }),
      listed: idsOf(await listAll(admin, { state, limit: 2 })).sort(),
    };
    const size = ids.length;
    expect.soft(found, state).toEqual({ inQueue: size, counted: size, walked: size, listed: ids.toSorted() });
  }
}

async function expectAgreement(admin: Admin, expected: Expected) {
  await expectCountsAndLists(admin, expected);
  for (const [state, ids] of Object.entries(expected)) {
    for (const id of ids) expect.soft(await admin.producer.get(id)).toMatchObject({ id, state });
  }
}

/** Stands in for the passing of time: changes when a delayed task is due. Returns whether it was delayed. */
async function setDue(id: string, due: number) {
  const base = (await redis.client.keys(`*}:${id}`))[0]!.slice(0, -id.length);
  const change = redis.client.multi().zadd(`${base}delayed`, 'XX', 'CH', due * 4096, id);
  for (const index of ['retrying', 'suspended', 'unserved']) {
    change.zadd(base.replace(':{', ':own:{') + index, 'XX', due, id);
  }
  return (await change.exec())![0]![1] === 1;
}

async function isIn(set: string, id: string) {
  const keys = await redis.client.keys(`${redis.namespace}:*}:${set}`);
  return (await Promise.all(keys.map((key) => redis.client.zscore(key, id)))).some(Boolean);
}

async function startLink() {
  const link = await startProxy(redis.server.port);
  onTestFinished(() => link.close());
  return link;
}

test.each([1, 3])("every state of Drover's tasks, together on %i shards", async (shards) => {
  const queue = defineQueue({ name: 'mail', shards });
  const task = obedientTask(queue);
  const keyed = defineTask({
    name: 'keyed',
    queue,
    key: { of: () => 'one' },
    run: (_: Order, ctx) => aborted(ctx.signal),
  });
  const broken = () => Promise.reject(new PermanentError('broken'));
  const flow = defineWorkflow<Order>({
    name: 'flow',
    queue,
    key: { of: () => 'one' },
    steps: (w) => [
      w.step('first', (ctx) => ctx.input.hang && aborted(ctx.signal), { undo: broken }),
      w.condition('fails', (ctx) => 'fail' in ctx.input, { whenTrue: [w.step('fail', broken)] }),
      w.condition('sleeps', (ctx) => 'sleep' in ctx.input, { whenTrue: [w.sleep('rest', '1h')] }),
      w.waitFor('go'),
    ],
  });
  const { admin, producer, work } = openFleet(redis.options);
  const link = await startLink();
  await work({ tasks: [task, keyed, flow], redis: link.url, lease: '1h' });
  onTestFinished(() => link.heal());
  const mail = { mail: true };
  const put = async (state: TaskState, what: typeof task | typeof keyed | typeof flow, order: Order = {}) =>
    (await reaches(producer, await producer.enqueue(what as typeof task, { ...mail, ...order }), state)).id;

  const [completed, failed] = [await put('completed', task), await put('failed', task, { fail: 'broken' })];
  const pinned = await put('failed', flow, { fail: 'broken' });
  expect(idsOf(await listAll(admin, { needsAttention: true }))).toEqual([pinned]);
  const [retrying, backoffOver] = [
    await put('retrying', task, { retry: true }),
    await put('retrying', task, { retry: true }),
  ];
  const [withoutDeadline, signalled] = [await put('suspended', flow), await put('suspended', flow)];
  const sleep = () => put('suspended', flow, { sleep: true });
  const [sleeping, sleepOver, woken] = [await sleep(), await sleep(), await sleep()];

  // From here on the keys are taken.
  const [runningFlow, running] = [await put('running', flow, { hang: true }), await put('running', keyed)];
  const held = await put('waiting', keyed);
  await producer.signal(signalled, 'go');
  await setDue(woken, 1);
  await expect.poll(() => isIn('waiting-children', woken)).toBe(true);
  const lapsed = await put('running', task, { hang: true });
  const unserved = await producer.enqueue('unknown', mail, { queue });
  await expect.poll(async () => (await setDue(unserved, Date.now() + HOUR)) && isIn('unserved', unserved)).toBe(true);

  // From here on no worker claims, promotes or sweeps.
  link.freeze();
  const later = () => producer.enqueueIn('1h', task, mail);
  const [scheduled, due, cancelled] = [await later(), await later(), await later()];
  await producer.dequeue(cancelled);
  for (const id of [due, backoffOver, sleepOver]) expect(await setDue(id, Date.now() - 1)).toBe(true);
  expect(await redis.client.del(await redis.client.keys(`*:${lapsed}:lock`))).toBe(1);
  const ready = await producer.enqueue(task, mail);
  const expired = (await reaches(producer, await producer.enqueue(task, mail, { expiresIn: 1 }), 'expired')).id;

  const expected = {
    scheduled: [scheduled],
    waiting: [ready, held, unserved, due, backoffOver, sleepOver, signalled, woken],
    running: [running, runningFlow, lapsed],
    retrying: [retrying],
    suspended: [withoutDeadline, sleeping],
    completed: [completed],
    failed: [failed, pinned],
    cancelled: [cancelled],
    expired: [expired],
  };
  expect(Object.keys(expected).sort()).toEqual(TASK_STATES.toSorted());
  await expectAgreement(admin, expected);
});

test('a task that is past its expiry waits until a sweep or a `get` ends it', async () => {
  const { admin, producer } = openFleet(redis.options);
  const id = await producer.enqueue(obedientTask('mail'), { mail: true }, { expiresIn: 1 });
  const enqueuedBy = await admin.time();
  await expect.poll(async () => Number(await admin.time())).toBeGreaterThan(Number(enqueuedBy) + 1);
  await expectCountsAndLists(admin, { waiting: [id] });
  expect(await producer.get(id)).toMatchObject({ state: 'expired' });
  await expectAgreement(admin, { expired: [id] });
});

async function adopt() {
  const fleet = openFleet(redis.options);
  const options = { prefix: `${redis.namespace}-bull`, connection: { host: '127.0.0.1', port: redis.server.port } };
  const queue = defineQueue({ name: 'mail', bullmq: { prefix: options.prefix } });
  await fleet.admin.queues.create({ name: 'mail', bullmq: { prefix: options.prefix } });
  const job = (jobId: string) => ({ name: 'obey', queueName: 'mail', data: { mail: true }, opts: { jobId } });
  const flows = closeAfterTest(new FlowProducer(options));
  const addFlow = () => flows.add({ ...job('parent-job'), children: [job('child-job')] });
  return { ...fleet, options, queue, addFlow };
}

test("every state of BullMQ's jobs", async () => {
  const { admin, options, addFlow } = await adopt();
  const [stock, stock5] = [closeAfterTest(new Queue('mail', options)), closeAfterTest(new Queue5('mail', options))];
  const worker = closeAfterTest(new Worker('mail', null, { ...options, lockDuration: HOUR }));
  const add = (name: string, more = {}) => stock.add('obey', { mail: true }, { jobId: `${name}-job`, ...more });
  const take = (name: string, more = {}) => add(name, more).then(async () => (await worker.getNextJob('token'))!);

  await (await take('completed')).moveToCompleted('done', 'token', false);
  await (await take('failed')).moveToFailed(new Error('broken'), 'token');
  await (await take('backoff', { attempts: 2, backoff: HOUR })).moveToFailed(new Error('broken'), 'token');
  await take('active');
  await add('delayed', { delay: HOUR });
  await add('due', { delay: 1, timestamp: 1 });
  await add('prioritized', { priority: 1 });
  await addFlow();
  await stock5.pause();
  await add('listed');
  const lists = ['wait', 'paused'].map((list) => redis.client.lrange(stock.toKey(list), 0, -1));
  expect(await Promise.all(lists)).toEqual([['listed-job'], ['child-job']]);

  const ids = (...names: string[]) => names.map((name) => `mail:${name}-job`);
  await expectAgreement(admin, {
    // BullMQ does not record that a delay is a backoff.
    scheduled: ids('delayed', 'backoff'),
    waiting: ids('due', 'prioritized', 'parent', 'child', 'listed'),
    running: ids('active'),
    completed: ids('completed'),
    failed: ids('failed'),
  });
  expect(await admin.tasks.bulk('cancel', { state: 'waiting' })).toEqual({ matched: 5, changed: 5 });
});

// Here they differ, for a round trip or two. `get` must agree with `result`, and the others would have to read every
// running task to do the same.
test("a job that has ended is counted as running, and not listed, until BullMQ's code has finished it", async () => {
  const { admin, producer, queue, work, counts, addFlow } = await adopt();
  await addFlow();
  const link = await startLink();
  // That code begins by reading the job's lock.
  link.rewrite({ reply: (text) => text.replaceAll(/\$\d+\r\nhandover-\w+\r\n/g, '-ERR not yet\r\n') });
  await work({ tasks: [obedientTask(queue)], redis: link.url });
  const [parent, child] = ['mail:parent-job', 'mail:child-job'];
  await reaches(producer, child, 'completed');
  expect(await counts('mail')).toMatchObject({ running: 1, completed: 0, waiting: 1 });
  expect(idsOf(await listAll(admin, {}))).toEqual([parent]);

  await admin.queues.pause('mail');
  link.rewrite({});
  await expect.poll(() => counts('mail')).toMatchObject({ running: 0 });
  await expectAgreement(admin, { completed: [child], waiting: [parent] });
});
