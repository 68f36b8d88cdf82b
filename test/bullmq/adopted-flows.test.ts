import { defineWorkflow, PermanentError } from 'drovermq';
import { describe, expect, test } from 'vitest';
import { useFleet } from '../support/fleet.js';
import { adopt, flowJob, upTo, VERSIONS } from './adoption.js';

const fleet = useFleet();

describe.for(VERSIONS)('with the jobs of BullMQ %i', (version) => {
  async function setUp() {
    const adopted = await adopt(fleet);
    const stock = await adopted.client(version);
    const reaches = (id: string, state: string) => expect.poll(() => stock.queue.getJobState(id)).toBe(state);
    return { ...adopted, ...stock, reaches };
  }
  const failChild = (input: unknown) => (input === 'child' ? Promise.reject(new Error('broken')) : 'sent');

  test('deleting a failed child lets its parent run', async () => {
    const { admin, addFlow, serve, reaches } = await setUp();
    await addFlow(flowJob('parent', {}, [flowJob('child')]));
    await serve(failChild);
    await reaches('child', 'failed');
    await admin.tasks.delete('mail:child');
    await reaches('parent', 'completed');
  });

  test('jobs whose ids come from newId are still jobs', async () => {
    const { admin, addFlow, serve, reaches, mail } = await setUp();
    const newId = () => admin.producer.newId('send', { queue: mail });
    const [parent, child, sibling] = [newId(), newId(), newId()];
    await addFlow(
      flowJob('parent', { jobId: parent }, [
        flowJob('sibling', { jobId: sibling }),
        flowJob('child', { jobId: child, failParentOnFailure: true }),
      ]),
    );
    const { inputs, worker } = await serve(failChild);
    await reaches(parent, 'failed');
    expect(inputs).toEqual(['sibling', 'child']);

    await worker.stop();
    for (const id of [parent, child]) await admin.tasks.retry(id);
    await serve();
    await reaches(parent, 'completed');
    await admin.tasks.delete(parent);
    expect(await fleet.redis.client.keys(`*:${parent}*`)).toEqual([]);
  });

  test('deleting a waiting child is no failure of it', async () => {
    const { admin, addFlow, serve, reaches } = await setUp();
    await addFlow(flowJob('parent', {}, [flowJob('child', { failParentOnFailure: true })]));
    await admin.tasks.delete('mail:child');
    await serve();
    await reaches('parent', 'completed');
  });

  test('draining the children releases a parent in another queue', async () => {
    const { admin, addFlow } = await setUp();
    const children = [flowJob('first', { failParentOnFailure: true }), flowJob('second', { delay: 3_600_000 })];
    const { job } = await addFlow({ ...flowJob('parent', {}, children), queueName: 'reports' });
    expect(await admin.queues.drain('mail')).toBe(2);
    expect(await job.getState()).toBe('waiting');
    expect(await job.getDependenciesCount()).toMatchObject({ unprocessed: 0, failed: 0 });
  });

  test('a parent stops waiting for a cancelled child, and waits again if it is retried in time', async () => {
    const { admin, addFlow, reaches } = await setUp();
    await addFlow(flowJob('parent', {}, [flowJob('first'), flowJob('second')]));
    const cancel = async (id: string) => (await admin.tasks.cancel(`mail:${id}`), reaches(id, 'failed'));
    await cancel('first');
    await admin.tasks.retry('mail:first');
    await cancel('second');
    await reaches('parent', 'waiting-children');
    await cancel('first');
    await reaches('parent', 'waiting');
  });

  test("a parent stops waiting for a failed child that the queue's keep removes", async () => {
    const { admin, addFlow, serve, reaches } = await setUp();
    await admin.queues.update('mail', { keep: { failed: { age: 1 } } });
    await addFlow(flowJob('parent', {}, [flowJob('child')]));
    await serve(failChild, { lease: '1s' });
    await reaches('parent', 'completed');
  });

  test.for([
    ['child', 'parent'],
    ['parent', 'child'],
  ])('after retrying the %s and then the %s that failed, the child runs first', async (ids) => {
    const { admin, addFlow, serve, reaches } = await setUp();
    await addFlow(flowJob('parent', {}, [flowJob('child', { failParentOnFailure: true })]));
    const { worker } = await serve(failChild);
    await reaches('parent', 'failed');
    await worker.stop();
    for (const id of ids) await admin.tasks.retry(`mail:${id}`);
    await reaches('parent', 'waiting-children');

    const { inputs } = await serve();
    await reaches('parent', 'completed');
    expect(inputs).toEqual(['child', 'parent']);
  });

  test.for(['delete', 'cancel'] as const)(
    'after a %s, a job that never ran stands for no duplicate',
    async (action) => {
      const { admin, queue } = await setUp();
      await queue.add('send', 1, { deduplication: { id: 'ada', ttl: 3_600_000 } });
      await admin.tasks[action]('mail:1');
      await expect.poll(() => queue.getDeduplicationJobId('ada')).toBeNull();
    },
  );

  test('a lifo job that is tried again at once goes first', async () => {
    const { queue, serve } = await setUp();
    await queue.add('send', 'other');
    await queue.add('send', 'child', { lifo: true, attempts: 2 });
    const { inputs } = await serve(failChild);
    await expect.poll(() => inputs).toEqual(['child', 'child', 'other']);
  });

  test.for([{ every: 40 }, { pattern: '* * * * * *' }])(
    'a job scheduler keeps its data and options: %o',
    async (when) => {
      const { queue, serve } = await setUp();
      const opts = { attempts: 4, priority: 9, backoff: { type: 'fixed', delay: 7 } };
      await queue.upsertJobScheduler('tick', { ...when, limit: 2 }, { name: 'send', data: { x: 1 }, opts });
      await serve();
      await expect.poll(() => queue.getCompleted()).toMatchObject(upTo(2).map(() => ({ data: { x: 1 }, opts })));
    },
  );
});

test('a workflow run that BullMQ finishes is kept if it needs attention, whatever its options remove', async () => {
  const { admin, client, mail, prefix } = await adopt(fleet);
  const refuse = () => Promise.reject(new PermanentError('refused'));
  const order = defineWorkflow({
    name: 'order',
    queue: mail,
    steps: (w) => [w.step('charge', () => {}, { undo: refuse }), w.step('ship', refuse)],
  });
  await (await client(5)).queue.add('order', {}, { deduplication: { id: 'ada' }, removeOnFail: true });
  await fleet.worker({ tasks: [order] });

  await expect
    .poll(async () => Number(await fleet.redis.client.zscore(`${prefix}:legacy:failed`, '1')))
    .toBeGreaterThan(1e15);
  expect(await admin.tasks.get('mail:1')).toMatchObject({ state: 'failed', needsAttention: true });
});

describe("BullMQ 5's repeatable jobs", () => {
  const opts = { attempts: 4, priority: 9 };

  test.for([{}, { key: 'mine' }, { key: 'a:b:c' }, { immediately: true }])(
    'keep their data and options: %o',
    async (more) => {
      const { client, serve } = await adopt(fleet);
      const { queue } = await client(5);
      await queue.add('send', { x: 1 }, { ...opts, repeat: { every: 40, limit: 3, ...more } });
      await serve();
      await expect.poll(() => queue.getJobCounts('completed', 'delayed')).toEqual({ completed: 3, delayed: 0 });
      expect(await queue.getCompleted()).toMatchObject(upTo(3).map(() => ({ data: { x: 1 }, opts })));
    },
  );

  test('take the data that they were last added with', async () => {
    const { admin, client } = await adopt(fleet);
    const { queue } = await client(5);
    for (const data of [{ x: 1 }, { x: 2 }, {}]) {
      const { id } = await queue.add('send', data, { repeat: { pattern: '0 0 1 1 *' } });
      await admin.tasks.delete(`mail:${id}`);
      await expect.poll(async () => (await queue.getDelayed()).map((job) => job.data)).toEqual([data]);
    }
  });

  test('go on under a key from before 5.10, until they are removed', async () => {
    const { client, serve, prefix } = await adopt(fleet);
    const { queue } = await client(5);
    // BullMQ 5 goes on with a key of the old form if it finds one.
    await fleet.redis.client.zadd(`${prefix}:legacy:repeat`, 0, 'send::::40');
    await queue.add('send', { x: 1 }, { ...opts, repeat: { every: 40 } });
    const { inputs, worker } = await serve();
    await expect.poll(() => inputs.length).toBeGreaterThan(3);
    await worker.stop();
    expect(await queue.getCompleted(0, 2)).toMatchObject(upTo(3).map(() => ({ data: { x: 1 }, opts })));

    expect(await queue.getDelayedCount()).toBeLessThan(2);
    expect(await queue.removeRepeatable('send', { every: 40 })).toBe(true);
    expect(await queue.getDelayedCount()).toBe(0);
  });
});
