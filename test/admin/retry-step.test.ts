import { defineWorkflow, PermanentError } from 'drovermq';
import { describe, expect, test } from 'vitest';
import { reaches } from '../support/fleet.js';
import { useRedis } from '../support/redis.js';
import { idsOf, listAll, obedientTask, openFleet } from './fleet.js';
import { openServer } from './http.js';
import { FORMS, workflowsOf } from './runs.js';

const redis = useRedis();
const conflict = (text: string) => ({ code: 'CONFLICT', message: expect.stringContaining(text) });

describe.each(FORMS)('retryStep of %s', (form) => {
  async function stage(...broken: string[]) {
    const fleet = openFleet(redis.options);
    const world = workflowsOf(form, ...broken);
    const worker = await fleet.work({ tasks: world.tasks });
    async function failed(workflow: typeof world.publish) {
      const id = await fleet.producer.enqueue(workflow);
      if (workflow === world.publish) await fleet.producer.signal(id, 'approval', { by: 'ada' });
      await reaches(fleet.producer, id, 'failed');
      return id;
    }
    return { ...fleet, ...world, worker, failed };
  }

  test('repeats only the step that failed, and is done once if two operators ask', async () => {
    const { admin, producer, failed, publish, broken, done } = await stage('upload');
    const id = await failed(publish);
    broken.clear();
    await admin.queues.pause('press');
    const asked = await Promise.allSettled([admin.tasks.retryStep(id), admin.tasks.retryStep(id)]);
    expect(asked.filter(({ status }) => status === 'rejected')).toMatchObject([{ reason: conflict('is waiting') }]);
    await admin.queues.resume('press');
    await producer.result(id);
    expect(done).toEqual(['draft', 'upload', 'remove', 'upload']);
  });

  test('is refused with the reason once an earlier step is undone, and changes nothing', async () => {
    const { admin, failed, order } = await stage('ship');
    const id = await failed(order);
    const before = await admin.tasks.get(id);
    await expect(admin.tasks.retryStep(id)).rejects.toMatchObject(conflict('"charge" has been undone'));
    expect(await admin.tasks.get(id)).toEqual(before);
    expect((await admin.workflows.timeline(id))?.retryStepRefusal).toContain('"charge" has been undone');
  });

  test("waits until a retry has made up for the step's failed undo", async () => {
    const { admin, producer, failed, publish, broken, done } = await stage('upload', 'remove');
    const id = await failed(publish);
    await expect(admin.tasks.retryStep(id)).rejects.toMatchObject(conflict('needs attention'));
    broken.clear();
    await admin.tasks.retry(id);
    await expect.poll(() => producer.get(id)).toMatchObject({ state: 'failed', needsAttention: false });
    expect(await admin.workflows.timeline(id)).toMatchObject({ failedAt: 'upload', earlier: [] });
    await admin.tasks.retryStep(id);
    await producer.result(id);
    expect(done).toEqual(['draft', 'upload', 'remove', 'remove', 'upload']);
  });

  test.each([
    ['retryStep', 'retry', 2],
    ['retry', 'retryStep', 1],
  ] as const)('after a %s that no turn acted on, a %s decides', async (first, second, drafts) => {
    const { admin, producer, work, worker, failed, publish, tasks, broken, done } = await stage('upload');
    const id = await failed(publish);
    await worker.stop();
    const refusing = await work({ tasks, middleware: [() => Promise.reject(new PermanentError('Not now'))] });
    await admin.tasks[first](id);
    await expect.poll(() => producer.get(id)).toMatchObject({ state: 'failed', error: { message: 'Not now' } });
    expect(await admin.workflows.timeline(id)).toMatchObject({ failedAt: 'upload', earlier: [] });
    await refusing.stop();

    broken.clear();
    await admin.tasks[second](id);
    await producer.signal(id, 'approval', { by: 'bo' });
    await work({ tasks });
    await producer.result(id);
    expect(done.filter((name) => name === 'draft')).toHaveLength(drafts);
    const { steps, earlier } = (await admin.workflows.timeline(id))!;
    expect([steps.length, earlier.length]).toEqual([3, drafts === 1 ? 1 : 3]);
  });

  test('lets a stopped run go on where it was, in bulk only if such runs are asked for', async () => {
    const { admin, producer, work, worker, publish, tasks, done } = await stage();
    const id = await producer.enqueue(publish);
    await reaches(producer, id, 'suspended');
    await worker.stop();
    const refusing = await work({ tasks, middleware: [() => Promise.reject(new PermanentError('Not now'))] });
    await producer.signal(id, 'approval', { by: 'ada' });
    expect(await reaches(producer, id, 'failed')).toMatchObject({ needsAttention: true });
    await refusing.stop();

    expect(await admin.tasks.bulk('retryStep', {})).toEqual({ matched: 0, changed: 0, leftForAttention: 1 });
    expect(await admin.tasks.bulk('retryStep', { needsAttention: true })).toEqual({ matched: 1, changed: 1 });
    await work({ tasks });
    await producer.result(id);
    expect(done).toEqual(['draft', 'upload']);
    expect((await admin.workflows.timeline(id))?.earlier).toEqual([]);
  });

  test('in bulk, takes the runs that can go on, counts the others and passes over plain tasks', async () => {
    const { admin, producer, work, failed, stateOf, publish, order, broken } = await stage('upload', 'ship');
    const obey = obedientTask('plain');
    await work({ tasks: [obey] });
    const plain = await producer.enqueue(obey, { fail: 'no' });
    await reaches(producer, plain, 'failed');
    const able = [await failed(publish), await failed(publish)];
    const refused = await failed(order);
    broken.add('remove');
    const flagged = await failed(publish);
    const { groups } = await admin.tasks.failures();
    expect(groups.filter(({ workflow }) => !workflow)).toMatchObject([{ task: 'obey' }]);

    const { selection, ...counted } = await admin.tasks.bulk('retryStep', {}, { dryRun: true });
    expect(counted).toEqual({ matched: 2, changed: 0, refused: 1, exempt: { noStep: 1 }, leftForAttention: 1 });
    broken.delete('remove');
    const late = await failed(publish);
    broken.clear();
    expect(await admin.tasks.bulk('retryStep', {}, { selection })).toMatchObject({ matched: 2, changed: 2 });
    await Promise.all(able.map((id) => producer.result(id)));
    expect(await Promise.all([plain, refused, flagged, late].map(stateOf))).toEqual(Array(4).fill('failed'));
    expect(await admin.tasks.bulk('retryStep', { needsAttention: true })).toEqual({
      matched: 0,
      changed: 0,
      refused: 1,
    });
  });

  test('in bulk, leaves a child to its parent, though it takes one that is named', async () => {
    const { admin, producer, failed, stateOf, close, broken, done } = await stage('file');
    const { call } = openServer(redis.options);
    const id = await failed(close);
    const child = (await admin.workflows.timeline(id))!.steps[0]!.child!;
    broken.clear();
    const body = { action: 'retryStep', filter: { state: 'failed' }, dryRun: true };
    expect((await call('POST tasks/bulk', { body })).body).toMatchObject({ matched: 1, leftToParents: 1 });
    expect(await admin.tasks.bulk('retryStep', {})).toEqual({ matched: 1, changed: 1, leftToParents: 1 });
    await producer.result(id);
    expect([await stateOf(child), done]).toEqual(['failed', ['bill', 'file', 'bill', 'file']]);

    await admin.tasks.retryStep(child);
    await producer.result(child);
    expect(done.slice(4)).toEqual(['file']);
  });

  test('a plain retry in bulk takes a child as well as its parent, as the docs warn', async () => {
    const { admin, failed, counts, close, broken, done } = await stage('file');
    await failed(close);
    broken.clear();
    expect(await admin.tasks.bulk('retry', {})).toEqual({ matched: 2, changed: 2, restarts: 2 });
    await expect.poll(() => counts('press')).toMatchObject({ completed: 3 });
    expect(done.slice(2).sort()).toEqual(['bill', 'bill', 'file', 'file']);
  });

  test('in bulk, takes each run once though it fails again at once', async () => {
    const { admin, producer, counts, publish, done } = await stage('upload');
    const ids = await producer.enqueueMany(publish, Array<void>(450).fill());
    await Promise.all(ids.map((id) => producer.signal(id, 'approval', { by: 'ada' })));
    await expect.poll(() => counts('press')).toMatchObject({ failed: 450 });
    expect(await admin.tasks.bulk('retryStep', { task: 'publish' })).toEqual({ matched: 450, changed: 450 });
    await expect.poll(() => counts('press')).toMatchObject({ failed: 450 });
    expect(['draft', 'upload'].map((name) => done.filter((one) => one === name).length)).toEqual([450, 900]);
  });

  test('over HTTP, answers 204, or 409 with the reason', async () => {
    const { producer, failed, publish, order, broken } = await stage('upload', 'ship');
    const { call } = openServer(redis.options);
    const [able, refused] = [await failed(publish), await failed(order)];
    broken.clear();
    expect(await call(`POST tasks/${refused}/retry-step`)).toMatchObject({
      status: 409,
      body: { error: conflict('"charge" has been undone') },
    });
    const body = { action: 'retryStep', filter: { version: 1 }, dryRun: true };
    expect((await call('POST tasks/bulk', { body })).body).toMatchObject({ matched: 1, refused: 1 });
    expect((await call(`POST tasks/${able}/retry-step`)).status).toBe(204);
    await producer.result(able);
  });
});

test('retryStep says what to do with a plain task, a cancelled run and an unknown id', async () => {
  const { admin, producer, work } = openFleet(redis.options);
  const { publish } = workflowsOf('nodes');
  const obey = obedientTask('mail');
  await work({ tasks: [obey, publish] });
  const [plain, run] = [await producer.enqueue(obey, { fail: 'no' }), await producer.enqueue(publish)];
  await Promise.all([reaches(producer, plain, 'failed'), reaches(producer, run, 'suspended')]);
  await producer.dequeue(run);
  await reaches(producer, run, 'cancelled');

  await expect(admin.tasks.retryStep(plain)).rejects.toMatchObject(conflict('is not a workflow run'));
  await expect(admin.tasks.retryStep(run)).rejects.toMatchObject(conflict('Retry it instead'));
  await expect(admin.tasks.retryStep(producer.newId(obey))).rejects.toMatchObject({ code: 'NOT_FOUND' });
  await expect(admin.tasks.retryStep(7 as never)).rejects.toMatchObject({ code: 'NOT_FOUND' });
});

test('a run that ended with no record of its failure, as under version 0.1, can only start over', async () => {
  const { admin, producer, work } = openFleet(redis.options);
  const { announce, tasks, broken } = workflowsOf('nodes', 'mail');
  await work({ tasks });
  const id = await producer.enqueue(announce);
  await reaches(producer, id, 'failed');
  const hash = (await redis.keys()).find((key) => key.endsWith(`}:${id}`) && !key.includes(':own:'))!;
  expect(await redis.client.hdel(hash, 'j:failure')).toBe(1);

  await expect(admin.tasks.retryStep(id)).rejects.toMatchObject(conflict('kept no place to go on from'));
  expect((await admin.workflows.timeline(id))?.steps).toMatchObject([{ path: 'tell', status: 'failed' }]);
  broken.clear();
  await admin.tasks.retry(id);
  await producer.result(id);
});

test('a name or a message with half of a surrogate pair does not hide where a run can go on', async () => {
  const { admin, producer, work } = openFleet(redis.options);
  let tries = 0;
  const odd = defineWorkflow({
    name: 'odd',
    steps: (w) => [w.step('one', () => (tries++ ? 1 : Promise.reject(new PermanentError('cut \ud83d'))))],
  });
  await work({ tasks: [odd] });
  const id = await producer.enqueue(odd);
  await reaches(producer, id, 'failed');
  await admin.tasks.retryStep(id);
  await producer.result(id);
  expect(tries).toBe(2);
});

test('the filter version finds the runs that began on it, in lists, counts and changes', async () => {
  const { admin, producer, work, stateOf } = openFleet(redis.options);
  const { call } = openServer(redis.options);
  const at = (version: number) => defineWorkflow({ name: 'publish', version, steps: (w) => [w.waitFor('go')] });
  const began: string[][] = [];
  for (const version of [1, 2, 3]) {
    const worker = await work({ tasks: [at(version)] });
    const ids = await producer.enqueueMany(at(version), Array<void>(version).fill());
    await Promise.all(ids.map((id) => reaches(producer, id, 'suspended')));
    await worker.stop();
    began.push(ids);
  }
  await producer.enqueue(at(3));

  const counts = [1, 2, 3, 4].map((version) => admin.tasks.count({ task: 'publish', version }));
  expect(await Promise.all(counts)).toEqual([1, 2, 3, 0]);
  expect(idsOf(await listAll(admin, { version: 2 })).sort()).toEqual(began[1]!.toSorted());
  expect((await call('GET tasks/count?task=publish&version=1')).body).toEqual({ count: 1 });
  expect((await call('GET tasks?version=3')).body.items).toHaveLength(3);
  expect(await admin.tasks.bulk('cancel', { version: 1 })).toEqual({ matched: 1, changed: 1 });
  expect(await Promise.all(began.flat().map(stateOf))).toEqual(['waiting', ...Array(5).fill('suspended')]);

  for (const version of [-1, 1.5, '1', null]) {
    await expect(admin.tasks.count({ version } as never)).rejects.toThrow(/version/);
  }
  for (const version of ['-1', '1.5', 'one', '']) {
    expect((await call(`GET tasks/count?version=${version}`)).status, version).toBe(400);
  }
});
