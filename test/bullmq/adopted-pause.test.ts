import { Queue } from 'bullmq5';
import { createAdmin, defineTask } from 'drovermq';
import { describe, expect, test } from 'vitest';
import { idsOf, listAll } from '../admin/fleet.js';
import { read } from '../repository/checkout.js';
import { aborted, useFleet } from '../support/fleet.js';
import { adopt, flowJob, upTo } from './adoption.js';
import { closeAfterTest } from './stock.js';

const fleet = useFleet();
const { redis } = fleet;
const jobs = (inputs: unknown[]) => inputs.map((data) => ({ name: 'send', data }));
/** Its sweeps come every quarter of a second. */
const QUICK = { lease: '1s' } as const;

test.for([
  ['BullMQ 5', 'Drover'],
  ['Drover', 'Drover'],
  ['Drover', 'BullMQ 5'],
])('when %s pauses and %s resumes, the jobs of BullMQ 5 are counted, and run in order', async ([pauses, resumes]) => {
  const { admin, client, serve, counts } = await adopt(fleet);
  const { queue } = await client(5);
  await queue.addBulk(jobs(upTo(5)));
  await (pauses === 'Drover' ? admin.queues.pause('mail') : queue.pause());
  await queue.add('send', 5);
  expect([(await counts()).waiting, await queue.count()]).toEqual([6, 6]);
  await (resumes === 'Drover' ? admin.queues.resume('mail') : queue.resume());
  expect([(await counts()).waiting, await queue.count()]).toEqual([6, 6]);

  const { inputs } = await serve();
  await expect.poll(() => inputs).toEqual(upTo(6));
});

test('BullMQ 6 goes on counting its jobs when Drover pauses', async () => {
  const { admin, client } = await adopt(fleet);
  const { queue } = await client(6);
  await queue.addBulk(jobs(upTo(3)));
  await admin.queues.pause('mail');
  expect([await queue.isPaused(), await queue.getWaitingCount()]).toEqual([true, 3]);
});

test('the jobs that BullMQ 5 has paused are listed, sampled, cancelled and drained', async () => {
  const { admin, client, prefix } = await adopt(fleet);
  const { queue } = await client(5);
  await queue.addBulk(jobs(upTo(450)));
  await queue.pause();

  expect(idsOf(await listAll(admin, { state: 'waiting' }))).toEqual(upTo(450).map((index) => `mail:${index + 1}`));
  expect((await admin.queues.get('mail'))?.oldestWaitingAge).toBeGreaterThanOrEqual(0);
  await expect(admin.queues.delete('mail')).rejects.toMatchObject({ code: 'CONFLICT' });
  expect(await admin.producer.dequeue('mail:7')).toBe('cancelled');
  expect(await admin.queues.drain('mail')).toBe(449);
  expect(await queue.count()).toBe(0);

  await queue.add('send', 'last');
  await admin.queues.delete('mail', { force: true });
  expect(await redis.client.keys(`${prefix}:*`)).toEqual([]);
});

test('two long lists are listed as one, and joined in order', async () => {
  const { admin, client, prefix } = await adopt(fleet);
  const [five, six] = [await client(5), await client(6)];
  await six.queue.addBulk(jobs(upTo(4100)));
  await six.queue.pause();
  await five.queue.addBulk(jobs(upTo(4200)));
  const ids = upTo(8300).map((index) => String(index + 1));

  expect(idsOf(await listAll(admin, { state: 'waiting', limit: 1000 }))).toEqual(ids.map((id) => `mail:${id}`));
  await admin.queues.resume('mail');
  expect((await redis.client.lrange(`${prefix}:legacy:wait`, 0, -1)).reverse()).toEqual(ids);
});

test('a worker finds the jobs that a resume has left in the paused list', async () => {
  const { client, serve, prefix } = await adopt(fleet);
  const { queue } = await client(5);
  await queue.addBulk(jobs(upTo(3)));
  await queue.pause();
  // A resume that knows nothing of that list.
  await redis.client.hdel(`${prefix}:legacy:meta`, 'paused');
  const { inputs } = await serve();
  await expect.poll(() => inputs).toEqual(upTo(3));
});

test("the narrowest ACL rules are enough to pause and resume Drover's own queue beside BullMQ 5", async () => {
  const [, rules] = /```text\n(~drover[^`]+)```/.exec(read('docs/redis.md'))!;
  await redis.client.call('ACL', 'SETUSER', 'narrow', 'on', '>secret', ...rules!.trim().split(/\s+/));
  const options = { redis: `redis://narrow:secret@127.0.0.1:${redis.server.port}`, namespace: 'drover' };
  const admin = closeAfterTest(createAdmin({ ...options, logger: false }));
  const queue = closeAfterTest(new Queue('{mail}', { prefix: 'drover', connection: { port: redis.server.port } }));
  await admin.producer.enqueue('send', 'task', { queue: 'mail', priority: 1 });
  await queue.addBulk(jobs(upTo(3)));
  await admin.queues.pause('mail');
  await queue.add('send', 3);
  await queue.resume();
  await queue.pause();

  const inputs: unknown[] = [];
  const send = defineTask({ name: 'send', queue: 'mail', run: (input) => inputs.push(input) });
  await fleet.worker({ ...options, tasks: [send], concurrency: 1 });
  await admin.queues.resume('mail');
  await expect.poll(() => inputs).toEqual([...upTo(4), 'task']);
  // ioredis introduces itself with CLIENT SETINFO where the server has it, and does without.
  const denials = (await redis.client.call('ACL', 'LOG')) as unknown[][];
  expect(denials.filter((denial) => !denial.includes('client|setinfo'))).toEqual([]);
});

describe('BullMQ 5 resumes without dropping a job that Drover has made ready meanwhile', () => {
  async function setUp() {
    const adopted = await adopt(fleet);
    const five = await adopted.client(5);
    const { queue } = five;
    const isBack = () => expect.poll(() => queue.getJobState('job')).toBe('waiting');
    /** With no worker to mend anything. */
    async function checkResume(expected: string[]) {
      await queue.add('send', 'other', { jobId: 'other' });
      await queue.resume();
      expect((await redis.client.lrange(`${adopted.prefix}:legacy:wait`, 0, -1)).reverse()).toEqual(expected);
    }
    return { ...adopted, ...five, isBack, checkResume };
  }

  test('because it fell due', async () => {
    const { queue, serve, isBack, checkResume } = await setUp();
    await queue.pause();
    await queue.add('send', 1, { jobId: 'job', delay: 1 });
    const { worker } = await serve();
    await isBack();
    await worker.stop();
    await checkResume(['job', 'other']);
  });

  test('because an operator ran it early', async () => {
    const { admin, queue, checkResume } = await setUp();
    await queue.add('send', 1, { jobId: 'job', delay: 3_600_000 });
    await queue.pause();
    await admin.tasks.runNow('mail:job');
    await checkResume(['job', 'other']);
  });

  test('because its worker stopped', async () => {
    const { queue, serve, checkResume } = await setUp();
    await queue.add('send', 1, { jobId: 'job' });
    const { worker, inputs } = await serve((_, { signal }) => aborted(signal).then(() => signal.throwIfAborted()));
    await expect.poll(() => inputs).toEqual([1]);
    await queue.pause();
    await worker.stop();
    await checkResume(['job', 'other']);
  });

  test('because its last child completed, in another queue', async () => {
    const { client, addFlow, serve, prefix } = await setUp();
    const { queue: reports } = await client(5, 'reports');
    await reports.add('report', 1, { jobId: 'other' });
    await reports.pause();
    const { job } = await addFlow({ ...flowJob('job', {}, [flowJob('child')]), queueName: 'reports' });
    await serve();
    await expect.poll(() => job.getState()).toBe('waiting');
    await reports.resume();
    expect((await redis.client.lrange(`${prefix}:reports:wait`, 0, -1)).reverse()).toEqual(['job', 'other']);
  });

  test('because its last child was deleted', async () => {
    const { admin, queue, addFlow, checkResume } = await setUp();
    await addFlow(flowJob('job', {}, [flowJob('child')]));
    await queue.pause();
    await admin.tasks.delete('mail:child');
    await checkResume(['job', 'other']);
  });
});

describe('a worker puts back what BullMQ 5 drops after BullMQ 6 has written', () => {
  test.for([
    [5, 6],
    [6, 5],
  ] as const)('when %i connects before %i', async (versions) => {
    const { admin, client, serve } = await adopt(fleet);
    const [first, second] = [await client(versions[0]), await client(versions[1])];
    const [five, six] = versions[0] === 5 ? [first, second] : [second, first];
    await five.queue.addBulk(jobs(upTo(3)));
    await admin.queues.pause('mail');
    await six.queue.add('send', 3);
    await five.queue.add('send', 4);
    await five.queue.resume();

    const { inputs } = await serve(undefined, QUICK);
    await expect.poll(() => new Set(inputs)).toEqual(new Set(upTo(5)));
    await expect.poll(async () => (await redis.keys()).filter((key) => /:(at-risk|heard)$/.test(key))).toEqual([]);
    expect(inputs).toHaveLength(5);
  });
});
