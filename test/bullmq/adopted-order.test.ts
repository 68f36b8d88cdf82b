import { defineTask } from 'drovermq';
import { describe, expect, test } from 'vitest';
import { deferred } from '@drover/core';
import { useFleet } from '../support/fleet.js';
import { adopt, flowJob, upTo, VERSIONS } from './adoption.js';

const fleet = useFleet();

describe.for(VERSIONS)('on a queue adopted from BullMQ %i', (version) => {
  test.for([1, 7])('jobs start in the order that a BullMQ worker gives them, %i at a time', async (concurrency) => {
    const { client, serve, enqueue } = await adopt(fleet);
    const [adopted, twin] = [await client(version), await client(version, 'twin')];
    const priorities = [1000, undefined, 2_000_000, 1, 1_048_576, undefined, 100_000];
    for (const index of upTo(40)) {
      const options = { priority: priorities[index % priorities.length], lifo: index % 3 === 0 };
      for (const { queue } of [adopted, twin]) await queue.add('send', index, options);
      if (index % 4 === 0) await enqueue('task', (index % 3) - 1);
    }
    const expected: unknown[] = [];
    twin.work(async ({ data }) => void expected.push(data));
    const { inputs } = await serve(undefined, { concurrency });

    await expect.poll(() => [inputs.length, expected.length]).toEqual([50, 40]);
    expect(inputs.filter((input) => input !== 'task')).toEqual(expected);
  });

  test("a parent whose id is a version 8 UUID is BullMQ's, and fails with its child", async () => {
    const { client, serve } = await adopt(fleet);
    const { addFlow } = await client(version);
    const { inputs } = await serve(() => Promise.reject(new Error('broken')));
    const child = flowJob('child', { failParentOnFailure: true });
    const { job } = await addFlow(flowJob('0192f0c1-7b2e-8d4a-9c3f-5a6b7c8d9e0f', {}, [child]));

    await expect.poll(() => job.getState()).toBe('failed');
    expect(inputs).toEqual(['child']);
  });
});

test.for([undefined, 1000, 500_000])(
  'tasks take turns with a backlog of jobs of priority %s, in their own order',
  async (priority) => {
    const { client, serve, enqueue } = await adopt(fleet);
    const { queue } = await client(5);
    await queue.addBulk(upTo(200).map(() => ({ name: 'send', data: 'job', opts: { priority } })));
    for (const own of [5, 0, -5]) await enqueue(own, own);
    const { inputs } = await serve();

    await expect.poll(() => inputs.length).toBe(203);
    expect(inputs.slice(0, 8).filter((input) => input !== 'job')).toEqual([-5, 0, 5]);
  },
);

test('a job with a priority stands behind one with none in the line of their key', async () => {
  const { client, mail } = await adopt(fleet);
  const { queue } = await client(5);
  const inputs: unknown[] = [];
  const { promise: opened, resolve: open } = deferred();
  const run = (input: unknown) => (inputs.push(input), opened);
  await fleet.worker({ tasks: [defineTask({ name: 'send', queue: mail, key: { of: () => 'tenant' }, run })] });
  await queue.add('send', 'first');
  await expect.poll(() => inputs).toEqual(['first']);
  await queue.add('send', 1000, { priority: 1000 });
  await queue.add('send', 'none');
  await expect.poll(() => queue.getWaitingChildrenCount()).toBe(2);
  open();
  await expect.poll(() => inputs).toEqual(['first', 'none', 1000]);
});

test('jobs take turns with a backlog of urgent tasks', async () => {
  const { client, serve, enqueue } = await adopt(fleet);
  await Promise.all(upTo(50).map(() => enqueue('task', -1)));
  await (await client(5)).queue.add('send', 'job');
  const { inputs } = await serve();

  await expect.poll(() => inputs.length).toBe(51);
  expect(inputs.slice(0, 2)).toContain('job');
});
