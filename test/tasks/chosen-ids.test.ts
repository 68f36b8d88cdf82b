import { defineQueue, defineTask, defineWorkflow } from 'drovermq';
import { describe, expect, it } from 'vitest';
import { openFleet } from '../admin/fleet.js';
import { openServer } from '../admin/http.js';
import { reaches, useFleet } from '../support/fleet.js';

const fleet = useFleet();
const { redis } = fleet;
const range = (length: number) => Array.from({ length }, (_, n) => n);

describe.each([1, 8])('an id that another task absorbed, on %i shards', (shards) => {
  const task = defineTask({ name: 'task', queue: defineQueue({ name: 'q', shards }), run: (input: string) => input });
  const debounce = { key: 'k', wait: '1h' };

  it.each([[{ debounce }], [{ unique: { key: 'k' } }]])('adds nothing when sent again, with %j', async (options) => {
    const { admin, producer, work, counts } = openFleet(redis.options);
    const first = await producer.enqueue(task, 'a', { ...options, id: producer.newId(task) });
    const id = producer.newId(task);
    expect(await producer.enqueue(task, 'b', { ...options, id })).toBe(first);
    if ('debounce' in options) await admin.tasks.runNow(first);
    await work({ tasks: [task] });
    expect(await producer.result(id)).toBe('debounce' in options ? 'b' : 'a');
    expect(await producer.enqueue(task, 'b', { ...options, id })).toBe(first);
    expect(await producer.get(id)).toMatchObject({ id: first });
    expect(await counts('q')).toMatchObject({ completed: 1, scheduled: 0, waiting: 0, running: 0 });
  });

  it("does not put its input back over a later call's", async () => {
    const { producer } = openFleet(redis.options);
    const id = producer.newId(task);
    const first = await producer.enqueue(task, 'a', { debounce });
    await producer.enqueue(task, 'b', { debounce, id });
    await producer.enqueue(task, 'c', { debounce });
    await producer.enqueue(task, 'b', { debounce, id });
    expect(await producer.get(first)).toMatchObject({ input: 'c' });
  });

  it('is known too if it came from OUTCOME_UNKNOWN', async () => {
    const { admin, producer, counts } = openFleet(redis.options);
    const first = await producer.enqueue(task, 'a', { debounce });
    // There is no replica, so the enqueue is written and not acknowledged.
    const unsure = fleet.producer({ replicas: 1, timeout: 300 });
    const error = await unsure.enqueue(task, 'b', { debounce }).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: 'OUTCOME_UNKNOWN' });
    await admin.tasks.runNow(first);
    expect(await producer.enqueue(task, 'b', { debounce, id: error.id })).toBe(first);
    expect(await counts('q')).toMatchObject({ waiting: 1, scheduled: 0 });
  });
});

it("accepts any id from newId for a keyed task on a sharded queue, and keeps each key's order", async () => {
  const { admin, producer, work } = openFleet(redis.options);
  const ran = range(5).map((): number[] => []);
  const task = defineTask({
    name: 'task',
    queue: defineQueue({ name: 'wide', shards: 8 }),
    key: { of: (n: number) => n % 5, ordered: true },
    run: (n: number) => (ran[n % 5]!.push(n), n),
  });
  const ids = range(40).map(() => producer.newId(task));
  const send = () => producer.enqueueMany(task, range(40), (n) => ({ id: ids[n] }));
  expect(await send()).toEqual(ids);
  expect(await producer.get(ids[7]!)).toMatchObject({ id: ids[7], input: 7, key: '2' });
  expect(await producer.dequeue(ids[39]!)).toBe('cancelled');
  await admin.tasks.retry(ids[39]!);
  // By name it goes where its id says, and is dropped when it has been keyed.
  await Promise.all(range(40).map((n) => producer.enqueue('task', n, { queue: 'wide', id: ids[n] })));
  await work({ tasks: [task] });
  expect(await Promise.all(ids.map((id) => producer.result(id)))).toEqual(range(40));
  expect(await send()).toEqual(ids);
  await reaches(producer, ids[0]!, 'completed');
  await expect
    .poll(async () => (await admin.queues.get('wide'))?.counts)
    .toMatchObject({ waiting: 0, running: 0, completed: 40 });
  expect(ran).toEqual(range(5).map((key) => range(8).map((turn) => turn * 5 + key)));
});

it('accepts such ids over HTTP, with or without the key, and with a burst', async () => {
  const { producer, work } = openFleet(redis.options);
  const { call } = openServer({ ...redis.options, requireToken: false });
  const queue = defineQueue({ name: 'wide', shards: 8 });
  const task = defineTask({ name: 'task', queue, key: { of: (n: number) => n }, run: (n: number) => n });
  await work({ tasks: [task] });
  const results = range(18).map(async (n) => {
    const id = producer.newId(task);
    const options = [{}, { key: n, unique: { key: `${n}:once` } }, { debounce: { key: `burst ${n}`, wait: 1 } }][n % 3];
    const sent = await call('POST tasks', { body: { task: 'task', queue: 'wide', input: n, id, ...options } });
    expect(sent.body).toEqual({ id });
    return (await call(`GET tasks/${id}/result`)).body.result;
  });
  expect(await Promise.all(results)).toEqual(range(18));
});

it.each([{ attempts: 3 }, { timeout: '1m' }])('refuses %j for a workflow', async (options) => {
  const workflow = defineWorkflow({ name: 'flow', steps: (w) => [w.step('one', () => {})] });
  await expect(openFleet(redis.options).producer.enqueue(workflow, undefined, options)).rejects.toThrow(/on the steps/);
});
