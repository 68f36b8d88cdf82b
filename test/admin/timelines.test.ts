import { EventEmitter, once } from 'node:events';
import { defineWorkflow, PermanentError, type TimelineStep } from 'drovermq';
import { describe, expect, test } from 'vitest';
import { reaches } from '../support/fleet.js';
import { useRedis } from '../support/redis.js';
import { obedientTask, openFleet } from './fleet.js';
import { openServer } from './http.js';
import { FORMS, workflowsOf } from './runs.js';

const redis = useRedis();
const brief = ({ path, status, undo }: TimelineStep) => [path, status, undo?.status].filter(Boolean).join(' ');

function open() {
  const fleet = openFleet(redis.options);
  async function outcomes(id: string) {
    const { steps, earlier, failedAt } = (await fleet.admin.workflows.timeline(id))!;
    return { steps: steps.map(brief), earlier: earlier.map(brief), failedAt };
  }
  return { ...fleet, outcomes };
}

describe.each(FORMS)('the timeline of %s', (form) => {
  test('has both outcomes of a step that failed and was undone, and sets them aside at each retry', async () => {
    const { admin, producer, work, outcomes } = open();
    const { publish, tasks, broken } = workflowsOf(form, 'upload');
    await work({ tasks });
    const id = await producer.enqueue(publish);
    await producer.signal(id, 'approval', { by: 'ada' });
    await reaches(producer, id, 'failed');
    const [kept, failure] = [['draft completed', 'approval completed'], 'upload failed undone'];
    expect(await outcomes(id)).toEqual({ steps: [...kept, failure], earlier: [], failedAt: 'upload' });

    await admin.queues.pause('press');
    await admin.tasks.retryStep(id);
    expect(await outcomes(id)).toEqual({ steps: kept, earlier: [failure] });
    await admin.queues.resume('press');
    await reaches(producer, id, 'failed');
    expect(await outcomes(id)).toEqual({ steps: [...kept, failure], earlier: [failure], failedAt: 'upload' });

    await admin.queues.pause('press');
    await admin.tasks.retry(id);
    const earlier = [...kept, failure, failure];
    expect(await outcomes(id)).toEqual({ steps: [], earlier });
    await admin.queues.resume('press');
    await reaches(producer, id, 'suspended');
    expect(await outcomes(id)).toEqual({ steps: ['draft completed'], earlier });

    await producer.signal(id, 'approval', { by: 'bo' });
    for (let retries = 0; retries < 25; retries++) {
      await reaches(producer, id, 'failed');
      if (retries === 24) broken.clear();
      await admin.tasks.retryStep(id);
    }
    await producer.result(id);
    expect(await outcomes(id)).toMatchObject({ steps: [...kept, 'upload completed'], failedAt: undefined });
  });

  test("has the last try's data beside it only if a retry keeps that", async () => {
    const { admin, producer, work } = open();
    const { publish, tasks, broken } = workflowsOf(form, 'upload', 'remove');
    await work({ tasks });
    const id = await producer.enqueue(publish);
    await producer.signal(id, 'approval', { by: 'ada' });
    async function dataAfter(action: 'retry' | 'retryStep') {
      await reaches(producer, id, 'failed');
      broken.delete('remove');
      await admin.queues.pause('press');
      await admin.tasks[action](id);
      const read = [await producer.data(id), await admin.workflows.stepResult(id, 'draft').catch(() => undefined)];
      await admin.queues.resume('press');
      return read;
    }
    const kept = [{ draft: 'draft 1' }, form === 'function' ? 'draft 1' : undefined];
    // The first only takes up the undo that failed.
    expect(await dataAfter('retry')).toMatchObject(kept);
    expect(await dataAfter('retryStep')).toMatchObject(kept);
    expect(await dataAfter('retry')).toEqual([undefined, undefined]);
    await expect.poll(() => producer.data(id)).toEqual({ draft: 'draft 7' });
  });

  test('keeps the failure that the trace has lost', async () => {
    const { admin, producer, work } = open();
    const { long, tasks } = workflowsOf(form, 'ship');
    await work({ tasks });
    const id = await producer.enqueue(long);
    const { trace } = await reaches(producer, id, 'failed');
    expect(trace?.filter(({ path }) => path === 'ship')).toEqual([]);
    const { steps, failedAt, omitted, traced } = (await admin.workflows.timeline(id))!;
    expect([failedAt, traced - omitted]).toEqual(['ship', 500]);
    expect(steps[0]).toMatchObject({
      path: 'ship',
      status: 'failed',
      error: { message: 'No ship today' },
      undo: { status: 'undone' },
    });
  });

  test("has each try's child", async () => {
    const { admin, producer, work } = open();
    const { announce, tasks, broken } = workflowsOf(form, 'mail');
    await work({ tasks });
    const id = await producer.enqueue(announce);
    await reaches(producer, id, 'failed');
    broken.clear();
    await admin.tasks.retryStep(id);
    await producer.result(id);
    const { steps, earlier } = (await admin.workflows.timeline(id))!;
    expect(await Promise.all([...earlier, ...steps].map(({ child }) => producer.get(child!)))).toMatchObject([
      { state: 'failed', parentId: id },
      { state: 'completed', parentId: id },
    ]);
  });

  test("goes over HTTP with the run's data and waits, and a signal's key drops its repeat", async () => {
    const { admin, producer, work } = open();
    const { call } = openServer(redis.options);
    const { publish, tasks } = workflowsOf(form);
    const id = await producer.enqueue(publish);
    expect((await call(`GET tasks/${id}/data`)).body).toEqual({});
    expect((await call(`GET tasks/${id}/timeline`)).status).toBe(404);
    expect((await call(`GET tasks/${producer.newId(publish)}/data`)).status).toBe(404);

    await work({ tasks });
    await reaches(producer, id, 'suspended');
    expect((await call(`GET tasks/${id}/data`)).body).toEqual({ data: { draft: 'draft 1' } });
    expect((await call(`GET tasks/${id}`)).body.waitingFor).toEqual([
      { path: 'approval', signal: 'approval', until: expect.stringMatching(/Z$/) },
    ]);
    const send = (value: unknown, idempotencyKey: unknown) =>
      call(`POST tasks/${id}/signals`, { body: { name: 'approval', value, idempotencyKey } });
    await admin.queues.pause('press');
    for (const value of ['not an approval', { by: 'a repeat' }]) expect((await send(value, 7)).status).toBe(204);
    await admin.queues.resume('press');
    for (const key of ['', {}]) expect((await send({ by: 'ada' }, key)).status).toBe(400);
    const approval = async () => (await call(`GET tasks/${id}/timeline`)).body.steps[1];
    await expect.poll(approval).toMatchObject({ status: 'retrying' });
    await reaches(producer, id, 'suspended');
    await send({ by: 'ada' }, 'second');
    await producer.result(id);
    expect(await approval()).toMatchObject({ status: 'completed', setbacks: [{ code: 'INVALID_INPUT' }] });
  });
});

test('a block comes before its nodes, and a failure that was caught outlasts a retry of a later step', async () => {
  const { admin, producer, work, outcomes } = open();
  let tries = 0;
  const refuse = () => Promise.reject(new PermanentError('No'));
  const careful = defineWorkflow({
    name: 'careful',
    steps: (w) => [
      w.compensated('try', { steps: [w.step('cache', refuse)], compensation: [], recover: true }),
      w.sleep('pause', 5),
      w.iterate('items', () => [1], [w.step('send', () => (tries++ ? 1 : refuse()))]),
    ],
  });
  await work({ tasks: [careful] });
  const id = await producer.enqueue(careful);
  await reaches(producer, id, 'failed');
  await admin.tasks.retryStep(id);
  await producer.result(id);
  expect(await outcomes(id)).toEqual({
    steps: ['try completed', 'try/cache failed', 'pause completed', 'items completed', 'items[0]/send completed'],
    earlier: ['items failed', 'items[0]/send failed'],
  });
});

test('a function that goes on shows no failure that it has forgotten, and each that it keeps', async () => {
  const { admin, producer, work, outcomes } = open();
  let isBroken = true;
  const refuse = () => Promise.reject(new PermanentError('No'));
  const cues = new EventEmitter();
  const [aFailed, mayEnd] = [once(cues, 'a failed'), once(cues, 'end')];
  const both = defineWorkflow({
    name: 'both',
    async run(_: void, flow) {
      await flow.step('caught', refuse).catch(() => {});
      const a = flow.step('a', () => (isBroken ? refuse() : mayEnd));
      const b = flow.step('b', () => (isBroken ? aFailed.then(refuse) : mayEnd));
      const [, ofB] = await Promise.allSettled([a, b]);
      if (ofB.status === 'rejected') throw ofB.reason;
    },
  });
  await work({ tasks: [both] });
  const id = await producer.enqueue(both);
  await expect.poll(async () => (await producer.get(id))?.trace).toHaveLength(2);
  cues.emit('a failed');
  await reaches(producer, id, 'failed');
  isBroken = false;
  await admin.tasks.retryStep(id);
  const earlier = ['a failed', 'b failed'];
  await expect
    .poll(() => outcomes(id), { timeout: 10_000 })
    .toEqual({ steps: ['caught failed'], earlier })
    .finally(() => cues.emit('end'));
  await producer.result(id);
  expect(await outcomes(id)).toEqual({ steps: ['caught failed', 'a completed', 'b completed'], earlier });
});

test("a function's results are there within a budget of bytes, and any of them on request", async () => {
  const { admin, producer, work } = open();
  const { call } = openServer(redis.options);
  const names = ['__proto__', 'a/b[0]?&=#%', 'ü'.repeat(1024), 'line\nbreak'];
  const wordy = defineWorkflow({
    name: 'wordy',
    async run(_: void, flow) {
      for (let n = 0; n < 100; n++) await flow.step(`page ${n}`, () => 'p'.repeat(5000));
      await flow.step('book', () => 'b'.repeat(2_000_000));
      await flow.step('nothing', () => {});
      await flow.step('caught', () => Promise.reject(new PermanentError('No'))).catch(() => {});
      for (const name of names) await flow.step(name, () => ({ name, at: new Date(0) }));
    },
  });
  await work({ tasks: [wordy] });
  const id = await producer.enqueue(wordy);
  await producer.result(id);

  const { steps, form } = (await admin.workflows.timeline(id))!;
  const step = (name: string) => steps.find(({ path }) => path === name);
  expect(form).toBe('function');
  expect(JSON.stringify(steps).length).toBeLessThan(300_000);
  expect([step('page 0')?.result, step('page 99')?.result]).toEqual([undefined, 'p'.repeat(5000)]);
  expect(step('book')?.resultSize).toBeGreaterThan(2_000_000);
  expect(await admin.workflows.stepResult(id, 'book')).toHaveLength(2_000_000);
  expect(await admin.workflows.stepResult(id, 'nothing')).toBeUndefined();
  for (const name of names) {
    expect(step(name)?.result).toEqual({ name, at: new Date(0) });
    expect((await call(`GET tasks/${id}/data?step=${encodeURIComponent(name)}`)).body.data.name).toBe(name);
  }
  for (const name of ['caught', 'unknown']) {
    await expect(admin.workflows.stepResult(id, name)).rejects.toMatchObject({ code: 'NOT_FOUND' });
  }
  await expect(admin.workflows.stepResult(id, '')).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
});

test('with data: false, a timeline has no results or messages, and the data is refused', async () => {
  const { producer, work } = open();
  const { call } = openServer({ ...redis.options, authorize: () => ({ role: 'admin', name: 'ada', data: false }) });
  const spill = defineWorkflow({
    name: 'spill',
    async run(_: void, flow) {
      await flow.step('read', () => 'secret');
      await flow.step('write', () => Promise.reject(new Error('secret')), {
        attempts: 2,
        backoff: 1,
        undo: () => Promise.reject(new PermanentError('secret')),
      });
    },
  });
  await work({ tasks: [spill] });
  const id = await producer.enqueue(spill);
  await reaches(producer, id, 'failed');
  const { body } = await call(`GET tasks/${id}/timeline`);
  expect(body.steps.map(brief)).toEqual(['read completed', 'write failed undo-failed']);
  expect(JSON.stringify(body)).not.toContain('secret');
  for (const query of ['', '?step=read']) expect((await call(`GET tasks/${id}/data${query}`)).status).toBe(403);
});

test('a plain task, a series and an unknown id have no timeline', async () => {
  const { admin, producer } = open();
  const obey = obedientTask('mail');
  const ids = [await producer.enqueue(obey, {}), await producer.enqueueEvery('1h', obey, {}), 'mail:wait', 'nothing'];
  for (const id of ids) {
    expect(await admin.workflows.timeline(id)).toBeUndefined();
    await expect(admin.workflows.stepResult(id, 'draft')).rejects.toMatchObject({ code: 'NOT_FOUND' });
  }
});
