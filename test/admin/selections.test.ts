import { expect, onTestFinished, test } from 'vitest';
import { useRedis } from '../support/redis.js';
import { numbered, obedientTask, openFleet } from './fleet.js';

const redis = useRedis();
const obey = obedientTask('mail');

test('a Redis user that may only read can make a dry run', async () => {
  await openFleet(redis.options).producer.enqueueMany(obey, numbered(3));
  const rules = ['~*', '+@read', '+eval', '+evalsha', '+info', '+time'];
  await redis.client.call('ACL', 'SETUSER', 'reader', 'on', '>secret', ...rules);
  const { admin } = openFleet({ ...redis.options, redis: `redis://reader:secret@127.0.0.1:${redis.server.port}` });
  expect(await admin.tasks.bulk('delete', {}, { dryRun: true })).toEqual({ matched: 3, changed: 0 });
});

test('dry runs take a bounded share of Redis, and the latest works when it is full', async () => {
  const { admin, producer } = openFleet(redis.options);
  await producer.enqueueMany(obey, numbered(2000));
  await redis.client.config('SET', 'maxmemory', '1mb');
  onTestFinished(async () => {
    await redis.client.config('SET', 'maxmemory', '0');
  });

  const selections: (string | undefined)[] = [];
  while (selections.length < 15) selections.push((await admin.tasks.bulk('delete', {}, { dryRun: true })).selection);
  expect((await redis.client.keys('*selection:*')).length).toBeLessThan(14);
  await expect(admin.tasks.bulk('delete', {}, { selection: selections[0] })).rejects.toMatchObject({
    code: 'CONFLICT',
  });
  expect(await admin.tasks.bulk('delete', {}, { selection: selections.at(-1) })).toMatchObject({ changed: 2000 });
});
