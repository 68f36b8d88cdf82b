import { deferred } from '@drover/core';
import { Queue } from 'bullmq';
import { defineQueue, defineTask, PermanentError, type Admin } from 'drovermq';
import { describe, expect, it } from 'vitest';
import { openFleet } from '../admin/fleet.js';
import { reaches, useFleet } from '../support/fleet.js';

const { redis } = useFleet();
const range = (length: number) => Array.from({ length }, (_, n) => n);
const echo = defineTask({ name: 'echo', run: (input: unknown) => input });

async function withStock(act: (queue: Queue) => Promise<unknown>) {
  const stock = new Queue('{default}', { prefix: redis.namespace, connection: redis.client });
  await act(stock);
  await stock.close();
}

describe.each([
  ['with for', { key: 'k', for: '1h' }],
  ['without for', { key: 'k' }],
])('a unique key %s', (_name, unique) => {
  it.each<[string, (admin: Admin, id: string) => Promise<unknown>]>([
    ['cancelled', (admin, id) => admin.producer.dequeue(id)],
    ['deleted', (admin, id) => admin.tasks.delete(id)],
    ['drained', (admin) => admin.queues.drain('default')],
    ['deleted with its queue', (admin) => admin.queues.delete('default', { force: true })],
    ['cancelled and then deleted', (admin, id) => admin.tasks.cancel(id).then(() => admin.tasks.delete(id))],
    ['removed by a stock client', (_, id) => withStock((queue) => queue.remove(id))],
    ['drained by a stock client', () => withStock((queue) => queue.drain(true))],
  ])('is free once its task is %s before it starts', async (_, remove) => {
    const { admin, producer, work } = openFleet(redis.options);
    await remove(admin, await producer.enqueue(echo, 'first', { unique }));
    const second = await producer.enqueue(echo, 'second', { unique });
    expect(await producer.enqueue(echo, 'third', { unique })).toBe(second);
    await work({ tasks: [echo] });
    expect(await producer.result(second)).toBe('second');
  });

  it('is free once its task is past expiresIn, though nobody has ended it yet', async () => {
    const { producer, work } = openFleet(redis.options);
    const first = await producer.enqueue(echo, 'first', { unique, expiresIn: 1 });
    await expect.poll(() => producer.enqueue(echo, 'second', { unique })).not.toBe(first);
    await work({ tasks: [echo] });
    await reaches(producer, first, 'expired');
  });
});

describe('unique.for', () => {
  const unique = { key: 'k', for: '1h' };

  it.each(['completed', 'failed'])('holds after its task has %s, also if that is not kept', async (end) => {
    const { admin, producer, work } = openFleet(redis.options);
    const task = defineTask({
      name: 'task',
      queue: defineQueue({ name: 'q', keep: false }),
      run: () => (end === 'failed' ? Promise.reject(new PermanentError('no')) : undefined),
    });
    const id = await producer.enqueue(task, 1, { unique });
    await work({ tasks: [task] });
    await expect.poll(async () => (await admin.queues.get('q'))?.totals).toMatchObject({ [end]: 1 });
    expect(await producer.enqueue(task, 2, { unique })).toBe(id);
    expect(await redis.client.exists(`${redis.namespace}:own:{q}:unique`)).toBe(0);
  });

  it("is freed by a worker's upkeep after a stock client removed its task", async () => {
    const { producer, work } = openFleet(redis.options);
    const id = await producer.enqueueIn('1h', echo, 1, { unique });
    await withStock((queue) => queue.remove(id));
    await work({ tasks: [echo] });
    await expect.poll(async () => (await redis.keys()).filter((key) => key.includes(':unique'))).toEqual([]);
  });

  it('is freed when a task that version 0.1 stored is drained', async () => {
    const { admin, producer } = openFleet(redis.options);
    const first = await producer.enqueue(echo, 1, { unique });
    await redis.client.del(`${redis.namespace}:own:{default}:unique`);
    await redis.client.hset(`${redis.namespace}:{default}:${first}`, 'd.links', '{}');
    expect(await producer.enqueue(echo, 2, { unique })).toBe(first);
    await admin.queues.drain('default');
    expect(await producer.enqueue(echo, 3, { unique })).not.toBe(first);
  });

  it("leaves a later task's hold alone when an earlier one is cancelled", async () => {
    const { producer } = openFleet(redis.options);
    const first = await producer.enqueue(echo, 1, { unique: { key: 'k', for: 1 } });
    let second = first;
    await expect.poll(async () => (second = await producer.enqueue(echo, 2, { unique }))).not.toBe(first);
    await producer.dequeue(first);
    expect(await producer.enqueue(echo, 3, { unique })).toBe(second);
  });
});

it('does not let a task that is being cancelled absorb a new one', async () => {
  const { producer, work } = openFleet(redis.options);
  const finish = deferred();
  const task = defineTask({ name: 'task', run: (n: number) => (n === 1 ? finish.promise : n) });
  const first = await producer.enqueue(task, 1, { unique: { key: 'k' } });
  await work({ tasks: [task] });
  await reaches(producer, first, 'running');
  expect(await producer.dequeue(first)).toBe('cancelling');
  const second = await producer.enqueue(task, 2, { unique: { key: 'k' } });
  finish.resolve();
  expect(await producer.result(second)).toBe(2);
});

describe('a burst', () => {
  const debounce = { key: 'k', wait: '1h' };

  it('takes the last priority, and keeps its result for every caller', async () => {
    const { admin, producer, work } = openFleet(redis.options);
    const task = defineTask({ name: 'task', queue: defineQueue({ name: 'q', keep: false }), run: (n: number) => n });
    const id = await producer.enqueue(task, 1, { debounce });
    await producer.enqueue(task, 2, { debounce, keepResult: '1h' });
    await producer.enqueue(task, 3, { debounce, priority: -5 });
    expect(await producer.get(id)).toMatchObject({ priority: -5 });
    await admin.tasks.runNow(id);
    await work({ tasks: [task] });
    expect(await reaches(producer, id, 'completed')).toMatchObject({ result: 3 });
  });

  it('is over once its task has started', async () => {
    const { admin, producer, work } = openFleet(redis.options);
    const task = defineTask({ name: 'task', backoff: '1h', run: (_: number) => Promise.reject(new Error('later')) });
    const first = await producer.enqueue(task, 1, { debounce });
    await admin.tasks.runNow(first);
    await work({ tasks: [task] });
    await reaches(producer, first, 'retrying');
    expect(await producer.enqueue(task, 2, { debounce })).not.toBe(first);
    expect(await producer.get(first)).toMatchObject({ input: 1 });
  });
});

describe('on a sharded queue, over many task keys', () => {
  const queue = defineQueue({ name: 'wide', shards: 8, keep: false });
  const task = defineTask({ name: 'task', queue, key: { of: (n: number) => n }, run: (n: number) => n });

  it('one debounce key makes one task, which runs under the last key', async () => {
    const { admin, producer, work } = openFleet(redis.options);
    const ids = await producer.enqueueMany(task, range(16), { debounce: { key: 'all', wait: '1h' } });
    expect(new Set(ids).size).toBe(1);
    const result = producer.result(ids[0]!);
    const last = { queue: 'wide', group: 'task', key: '15' };
    await work({ tasks: [task] });
    await admin.keys.pause(last);
    await admin.tasks.runNow(ids[0]!);
    await expect.poll(() => admin.keys.get(last)).toMatchObject({ waiting: 1 });
    await admin.keys.resume(last);
    expect(await result).toBe(15);
  });

  it('one unique key is refused, by definition and by name', async () => {
    const { admin, producer, work } = openFleet(redis.options);
    await work({ tasks: [task], concurrency: 0 });
    const unique = { key: 'all' };
    const refusal = { code: 'INVALID_ARGUMENT', message: expect.stringMatching(/is sharded.*unique\.key/) };
    await expect(producer.enqueue(task, 1, { unique })).rejects.toMatchObject(refusal);
    await expect(producer.enqueue('task', 1, { queue: 'wide', key: 1, unique })).rejects.toMatchObject(refusal);
    await expect(producer.enqueue('task', 1, { queue: 'wide', unique })).rejects.toMatchObject(refusal);
    expect((await admin.queues.get('wide'))?.counts.waiting).toBe(0);
  });

  it("a unique key that merely starts like the task's key is refused", async () => {
    const { producer } = openFleet(redis.options);
    await expect(producer.enqueue(task, 1, { unique: { key: '12' } })).rejects.toThrow('is sharded');
  });

  it.each([':', '-', '/'])("a unique key that begins with the task's key and %s is exact", async (separator) => {
    const { producer } = openFleet(redis.options);
    const options = (n: number) => ({ unique: { key: `${n}${separator}report` } });
    const ids = await producer.enqueueMany(task, range(16), options);
    expect(await producer.enqueueMany('task', range(16), (_, n) => ({ ...options(n), queue, key: n }))).toEqual(ids);
  });
});
