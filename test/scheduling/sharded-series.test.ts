import { deferred, parseId, shardOf } from '@drover/core';
import { createAdmin, defineQueue, defineTask } from 'drovermq';
import { describe, expect, onTestFinished, test } from 'vitest';
import { useRedis } from '../support/redis.js';
import { fleetOn, recorder } from './fleet.js';

const redis = useRedis();
const fleet = fleetOn(redis);
const queue = defineQueue({ name: 'wide', shards: 4 });
/** A key whose shard is not the one that a series named `sync` gets by its name. */
const KEY = ['a', 'b', 'c', 'd'].find((key) => shardOf(key, 4) !== shardOf('name\nsync', 4));

describe("a keyed series that is registered by its task's name", () => {
  async function start(options) {
    const gate = deferred();
    onTestFinished(() => gate.resolve());
    const { task, slots } = recorder({ queue, key: { of: (input) => input } }, () => gate.promise);
    const [producer, store, admin] = [fleet.producer(), fleet.store(), createAdmin(redis.options)];
    onTestFinished(() => admin.close());
    await fleet.worker({ tasks: [task], shutdownTimeout: 100 });
    const id = await producer.enqueueEvery(100, 'tick', KEY, { queue: 'wide', name: 'sync', ...options });
    expect(parseId(id).shard).not.toBe(shardOf(KEY, 4));
    await expect.poll(() => slots.length).toBe(1);
    const counts = async () => (await admin.queues.get('wide')).counts;
    return { id, task, slots, gate, producer, store, counts };
  }

  test('skips slots while its task runs in the shard of its key, and then goes on', async () => {
    const { id, slots, gate, store } = await start({});
    await expect.poll(async () => (await store.get(id)).skipped).toBeGreaterThan(3);
    expect((await store.get(id)).runs).toBe(1);
    gate.resolve();
    await expect.poll(() => slots.length).toBeGreaterThan(4);
    const [moved] = (await redis.keys()).filter((key) => key.includes('schedule-moved'));
    expect(moved ? await redis.client.zcard(moved) : 0).toBeLessThan(3);
  });

  test('takes its waiting tasks with it when it is dequeued', async () => {
    const { id, store, counts } = await start({ overlap: 'allow' });
    await expect.poll(async () => (await counts()).waiting).toBeGreaterThan(4);
    expect((await store.remove(id)).cancelled).toBeGreaterThan(4);
    await expect.poll(counts).toMatchObject({ waiting: 0, running: 1 });
    expect((await redis.keys()).filter((key) => /:schedule(?!-request)/.test(key))).toEqual([]);
  });

  test('is the same series when it is registered by its definition', async () => {
    const { id, task, slots, gate, producer } = await start({});
    const register = () => producer.enqueueEvery(100, task, KEY, { name: 'sync' });
    expect([await register(), await register()]).toEqual([id, id]);
    gate.resolve();
    await expect.poll(() => slots.length).toBeGreaterThan(3);
    const { lastTaskId } = (await producer.get(id)).series;
    await expect.poll(() => producer.get(lastTaskId)).toMatchObject({ state: 'completed', key: KEY });
  });

  test('takes a task with it whose key a worker is still working out', async () => {
    const [asked, answer] = [deferred(), deferred()];
    const validate = async (value) => (asked.resolve(), await answer.promise, { value });
    const input = { '~standard': { version: 1, vendor: 'test', validate } };
    const task = defineTask({ name: 'tick', queue, input, key: { of: (key) => key }, run: () => {} });
    const producer = fleet.producer();
    await fleet.worker({ tasks: [task] });
    const id = await producer.enqueueEvery('1h', 'tick', KEY, { queue: 'wide', name: 'sync', startAt: new Date() });
    await asked.promise;
    const { lastTaskId } = (await producer.get(id)).series;
    await producer.dequeue(id);
    answer.resolve();
    await expect.poll(() => producer.get(lastTaskId)).toMatchObject({ state: 'cancelled' });
  });
});
