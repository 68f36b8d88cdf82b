import { expect, test } from 'vitest';
import { useRedis } from '../support/redis.js';
import { obedientTask, openFleet } from './fleet.js';

const redis = useRedis();
const options = { tasks: [obedientTask('mail')], name: 'host-a', concurrency: 4 };

test('a limit by id ends with its process, though that was alone with its name', async () => {
  const { admin, producer, work } = openFleet(redis.options);
  const first = await work(options);
  expect(await admin.nodes.update(first.id!, { concurrency: 0 })).toMatchObject([{ overriddenFor: 'process' }]);
  await first.stop();
  await work(options);
  expect(await admin.nodes.list()).toMatchObject([{ concurrency: 4, overridden: false }]);
  expect(await producer.result(await producer.enqueue(options.tasks[0]!, {}))).toBe('done');
});

test("a process's limit outranks its name's, which it leaves as it is", async () => {
  const { admin, work } = openFleet(redis.options);
  const { id = '' } = await work(options);
  await admin.nodes.update('host-a', { concurrency: 2 });
  expect(await admin.nodes.update(id, { concurrency: 1 })).toMatchObject([{ concurrency: 1 }]);
  expect(await admin.nodes.update(id, { concurrency: null })).toMatchObject([
    { concurrency: 2, overriddenFor: 'name' },
  ]);
  await admin.nodes.update(id, { concurrency: 1 });
  expect(await admin.nodes.update('host-a', { concurrency: null })).toMatchObject([{ concurrency: 4 }]);
});
