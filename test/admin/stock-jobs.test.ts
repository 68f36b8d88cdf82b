import { FlowProducer, Queue } from 'bullmq';
import { expect, onTestFinished, test } from 'vitest';
import { useRedis } from '../support/redis.js';
import { openFleet } from './fleet.js';

const redis = useRedis();

async function adopt() {
  const fleet = openFleet(redis.options);
  const options = { prefix: `${redis.namespace}-bull`, connection: { port: redis.server.port } };
  const [stock, flows] = [new Queue('legacy', options), new FlowProducer(options)];
  for (const client of [stock, flows]) onTestFinished(() => client.close());
  await fleet.admin.queues.create({ name: 'legacy', bullmq: { prefix: options.prefix } });
  const job = (jobId: string) => ({ name: jobId, queueName: 'legacy', opts: { jobId } });
  const addFlow = () => flows.add({ ...job('parent'), children: [job('first'), job('second')] });
  return { ...fleet, stock, addFlow };
}

test('a deleted child is gone, and its parent waits only for the others', async () => {
  const { admin, stock, addFlow, counts } = await adopt();
  const { job: parent } = await addFlow();
  await admin.tasks.delete('legacy:first');
  expect(await admin.tasks.get('legacy:first')).toBeUndefined();
  expect(await counts('legacy')).toMatchObject({ waiting: 2, running: 0, failed: 0, cancelled: 0 });
  expect(await parent.getDependenciesCount()).toMatchObject({ unprocessed: 1 });
  expect(await stock.getJobState('parent')).toBe('waiting-children');
});

test('draining a flow does not start its parent', async () => {
  const { admin, addFlow } = await adopt();
  await addFlow();
  expect(await admin.queues.drain('legacy')).toBe(3);
  expect(await admin.tasks.count()).toBe(0);
});

test('a deduplicated job that is deleted, or cancelled and not kept, frees its id and is not counted', async () => {
  const { admin, stock } = await adopt();
  for (const action of ['delete', 'cancel'] as const) {
    const { id } = await stock.add('job', {}, { deduplication: { id: 'one' }, removeOnFail: action === 'cancel' });
    await admin.tasks[action](`legacy:${id}`);
    await expect.poll(() => stock.getJob(id!)).toBeUndefined();
    expect(await stock.getDeduplicationJobId('one')).toBeNull();
    await expect.poll(() => admin.tasks.count(), { timeout: 3000 }).toBe(0);
  }
});

test("a change to many leaves a job scheduler's next job alone, since each would bring another", async () => {
  const { admin, stock } = await adopt();
  const next = await stock.upsertJobScheduler('yearly', { pattern: '0 0 1 1 *' });
  for (const action of ['cancel', 'delete', 'runNow'] as const) {
    expect(await admin.tasks.bulk(action, {}, { within: '2s' })).toEqual({
      matched: 0,
      changed: 0,
      exempt: { repeats: 1 },
    });
  }
  expect(await admin.queues.drain('legacy')).toBe(0);

  await admin.tasks.delete(`legacy:${next.id}`);
  const { items } = await admin.tasks.list();
  expect(items).toMatchObject([{ state: 'scheduled', id: expect.not.stringContaining(next.id!) }]);
});
