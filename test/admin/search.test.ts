import { defineQueue, defineTask, defineWorkflow } from 'drovermq';
import { expect, test } from 'vitest';
import { commandOn } from '../cli/command.js';
import { useRedis } from '../support/redis.js';
import { idsOf, listAll, obedientTask, openFleet } from './fleet.js';
import { openServer } from './http.js';

const redis = useRedis();
const { json } = commandOn(redis);
const mail = defineQueue({ name: 'mail', shards: 2 });
const obey = obedientTask(mail);

test('finds tasks by their meta, and by a value in quotes', async () => {
  const { admin, producer } = openFleet(redis.options);
  const { call } = openServer(redis.options);
  const ada = await producer.enqueue(obey, { name: 'Ada Lovelace', id: 7 }, { meta: { user: { id: 7n } } });
  await producer.enqueue(obey, { name: 'Ada' }, { meta: { user: { id: 8 } } });
  await producer.enqueue(obey, {});

  const meta = { 'user.id': 7 };
  expect(idsOf(await listAll(admin, { meta }))).toEqual([ada]);
  expect((await call(`GET tasks/count?meta=${JSON.stringify(meta)}`)).body).toEqual({ count: 1 });
  for (const flag of ['--meta=user.id="7"', '--input=name="Ada Lovelace"', "--input=name='Ada Lovelace'"]) {
    expect(idsOf((await json('task', 'list', flag)).items)).toEqual([ada]);
  }
  expect(await admin.tasks.bulk('cancel', { meta })).toEqual({ matched: 1, changed: 1 });
  const flat = await producer.enqueue(obey, { 'a.b': { c: 1 } }, { meta });
  expect(idsOf(await listAll(admin, { meta, input: { 'a.b.c': 1 } }))).toEqual([flat]);
  await expect(admin.tasks.list({ meta: { user: {} as never } })).rejects.toThrow('meta.user');
});

test("finds a schedule's tasks by its id or its name", async () => {
  const { admin, producer } = openFleet(redis.options);
  const [yearly] = await Promise.all(
    ['yearly', 'other'].map((name) => producer.enqueueEvery({ cron: '0 0 1 1 *' }, obey, { name }, { name })),
  );
  const run = await admin.schedules.runNow('yearly');
  await admin.schedules.runNow('other');
  expect(idsOf(await listAll(admin, { schedule: yearly }))).toEqual([run]);
  expect(idsOf((await json('task', 'list', '--schedule', 'yearly')).items)).toEqual([run]);
  expect(await admin.tasks.count({ schedule: 'unknown' })).toBe(0);
});

test('finds the error of an earlier attempt, of a task or a step that has since completed', async () => {
  const { admin, producer, work } = openFleet(redis.options);
  const failOnce = ({ attempt }: { attempt: number }) => {
    if (attempt === 1) throw Object.assign(new Error('no answer'), { code: 'ECONNRESET' });
  };
  const flaky = defineTask({ name: 'flaky', queue: mail, backoff: 0, run: (_: void, ctx) => failOnce(ctx) });
  const flow = defineWorkflow({
    name: 'flow',
    queue: mail,
    run: (_: void, run) => run.step('call', failOnce, { attempts: 2, backoff: 0 }),
  });
  await work({ tasks: [flaky, flow, obey] });
  const ids = [await producer.enqueue(flaky), await producer.enqueue(flow)];
  await Promise.all([...ids, await producer.enqueue(obey, {})].map((id) => producer.result(id)));

  expect(idsOf(await listAll(admin, { pastError: 'econnreset' })).sort()).toEqual(ids.toSorted());
  expect(await admin.tasks.count({ error: 'ECONNRESET' })).toBe(0);
  expect(await json('task', 'count', '--past-error', 'EPIPE')).toEqual({ count: 0 });
});
