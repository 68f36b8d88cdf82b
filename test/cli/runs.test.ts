import { VERSION } from '@drover/core';
import { describe, expect, test } from 'vitest';
import { obedientTask, openFleet } from '../admin/fleet.js';
import { FORMS, workflowsOf } from '../admin/runs.js';
import { reaches } from '../support/fleet.js';
import { useRedis } from '../support/redis.js';
import { commandOn } from './command.js';

const redis = useRedis();
const { drover, text, json } = commandOn(redis);

describe.each(FORMS)('a run of %s', (form) => {
  test('shows its wait and its data, takes a signal once, and goes on at its step', async () => {
    const { producer, work } = openFleet(redis.options);
    const { publish, tasks, broken, done } = workflowsOf(form, 'upload');
    await work({ tasks });
    const id = await producer.enqueue(publish);
    await reaches(producer, id, 'suspended');
    expect(await text('task', 'show', id)).toMatch(/Waiting for\n.*\n +approval +signal approval +in [23]d/);
    expect((await json('task', 'show', id)).waitingFor).toMatchObject([{ signal: 'approval' }]);
    expect(await text('task', 'data', id)).toBe('{"draft":"draft 1"}');
    expect(await json('task', 'data', id)).toEqual({ id, data: { draft: 'draft 1' } });
    const ofStep = form === 'function' ? { code: 0, stdout: '"draft 1"\n' } : { code: 3 };
    expect(await drover('task', 'data', id, '--step', 'draft')).toMatchObject(ofStep);

    const approve = (key: string) => drover('task', 'signal', id, 'approval', '{"by":"ada"}', '--idempotency-key', key);
    expect((await approve('round-1')).code).toBe(0);
    await reaches(producer, id, 'failed');
    // An ended run refuses a new signal, and knows a repeat.
    expect([(await approve('round-1')).code, (await approve('round-2')).code]).toEqual([0, 4]);

    expect(await text('task', 'show', id)).toMatch(/Failed at +upload\nRetry step +possible/);
    broken.clear();
    expect(await text('task', 'retry-step', id)).toBe(`Retried the failed step of ${id}.`);
    await producer.result(id);
    expect(done).toEqual(['draft', 'upload', 'remove', 'upload']);
  });

  test('that cannot go on says why, and a change to many counts it', async () => {
    const { producer, work } = openFleet(redis.options);
    const { announce, order, tasks, broken } = workflowsOf(form, 'mail', 'ship');
    await work({ tasks });
    const [able, refused] = [await producer.enqueue(announce), await producer.enqueue(order)];
    await Promise.all([able, refused].map((id) => reaches(producer, id, 'failed')));
    broken.clear();

    const reason = '"charge" has been undone';
    expect(await drover('task', 'retry-step', refused)).toMatchObject({
      code: 4,
      stderr: expect.stringContaining(reason),
    });
    expect(await text('task', 'show', refused)).toContain(reason);
    expect(await text('task', 'count', '--version', '1')).toBe('2');
    expect(await text('task', 'retry-step', '--version', '2')).toBe(
      'Retried the failed step of 0 tasks. No failed task matches.',
    );
    expect(await text('task', 'retry-step', '--version', '1')).toMatch(
      /^Retried the failed step of 1 task\. .*step: 1/,
    );
    await producer.result(able);
  });
});

test('task retry-step counts the children that it leaves to their parents', async () => {
  const { producer, work } = openFleet(redis.options);
  const { close, tasks } = workflowsOf('function', 'file');
  await work({ tasks });
  await reaches(producer, await producer.enqueue(close), 'failed');
  expect(await text('task', 'retry-step', '--all', '--dry-run')).toMatch(
    /step of 1 task\. .*another run called them: 1/,
  );
});

test('task data refuses what has none, and --version is the version unless it is a filter', async () => {
  const { producer } = openFleet(redis.options);
  const obey = obedientTask('mail');
  expect((await drover('task', 'data', await producer.enqueue(obey, {}))).code).toBe(4);
  expect((await drover('task', 'data', producer.newId(obey))).code).toBe(3);
  expect((await drover('task', 'count', '--version', 'one')).code).toBe(2);
  expect(await text('task', '--allow-eviction', 'count', '--version=1')).toBe('0');
  for (const line of [
    '--version',
    'task --version',
    '--namespace task --version',
    '--namespace task --version status',
    'task list --version',
    'task list -V',
    'task --version show',
  ]) {
    expect(await text(...line.split(' '))).toBe(VERSION);
  }
});
