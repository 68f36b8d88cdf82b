import { deferred } from '@drover/core';
import { defineQueue, defineTask, type AnyTask } from 'drovermq';
import { describe, expect, onTestFinished, test } from 'vitest';
import { reaches, useFleet } from '../support/fleet.js';
import { startProxy } from '../support/proxy.js';

const fleet = useFleet();
const lease = '2s';
/** The lease guard sends its script whole, so only the worker's own connection has this. */
const ANY_CALL = /evalsha/;
/** A reconnect takes at least 50 ms, so this many outlast the lease. */
const MANY_CUTS = 50;
/** For commands, notices, waiting for work, and the guard, which connects at once under a short lease. */
const CONNECTIONS = 4;

async function useProxy() {
  const proxy = await startProxy(fleet.redis.server.port);
  onTestFinished(() => proxy.close());
  return proxy;
}

async function startWorkerBehindProxy(task: AnyTask) {
  const proxy = await useProxy();
  await fleet.worker({ redis: proxy.url, tasks: [task], lease });
  await expect.poll(proxy.connections).toBe(CONNECTIONS);
  return proxy;
}

/** A task that runs until `finish`, on a worker behind a proxy. A second worker would take it over. */
async function startLongTask() {
  const [producer, end] = [fleet.producer(), deferred<void>()];
  const long = (worker: string) => defineTask({ name: 'long', run: () => end.promise.then(() => worker) });
  const proxy = await startWorkerBehindProxy(long('first'));
  const id = await producer.enqueue(long('first'));
  await reaches(producer, id, 'running');
  await fleet.worker({ tasks: [long('second')], lease });
  return { proxy, read: () => producer.get(id), finish: () => (end.resolve(), reaches(producer, id, 'completed')) };
}

describe('a worker whose connection breaks again and again', () => {
  test('keeps the task that it runs', async () => {
    const { proxy, finish } = await startLongTask();
    proxy.cutAt(ANY_CALL);
    await expect.poll(proxy.cuts).toBeGreaterThan(MANY_CUTS);
    proxy.heal();
    expect(await finish()).toMatchObject({ result: 'first', history: [] });
  });

  test('keeps a claim whose reply it has yet to get', async () => {
    const once = defineTask({ name: 'once', queue: defineQueue({ name: 'once', onOrphan: 'fail' }), run: () => 'ran' });
    const [proxy, producer] = [await startWorkerBehindProxy(once), fleet.producer()];
    // This one only sweeps.
    await fleet.worker({ tasks: [once], lease, concurrency: 0 });
    const id = producer.newId(once);
    proxy.cutAt(ANY_CALL, { afterLosing: new RegExp(id) });
    await producer.enqueue(once, undefined, { id });
    await expect.poll(proxy.cuts).toBeGreaterThan(MANY_CUTS);
    proxy.heal();
    expect(await producer.result(id)).toBe('ran');
  });

  test('has a lease renewed that is much longer than a call waits for Redis', async () => {
    const [proxy, producer, end] = [await useProxy(), fleet.producer(), deferred<void>()];
    const long = defineTask({ name: 'long', run: () => end.promise });
    const id = await producer.enqueue(long);
    await fleet.worker({ redis: proxy.url, tasks: [long], lease: '1m' });
    await reaches(producer, id, 'running');
    proxy.cutAt(ANY_CALL);
    await expect.poll(proxy.cuts).toBeGreaterThan(1);

    const expiry = () => fleet.redis.client.pexpiretime(`${fleet.redis.namespace}:{default}:${id}:lock`);
    await expect.poll(expiry, { timeout: 50_000 }).toBeGreaterThan(await expiry());
    proxy.heal();
    end.resolve();
  });

  test('lets its task go once the connection stays away, though the guard still has one', async () => {
    const { proxy, read, finish } = await startLongTask();
    proxy.refuse();
    proxy.cutAt(ANY_CALL);
    await expect.poll(async () => (await read())?.history.length).toBe(1);
    expect(await finish()).toMatchObject({ result: 'second' });
  });
});
