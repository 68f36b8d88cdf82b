import { deferred } from '@drover/core';
import { defineQueue, defineTask } from 'drovermq';
import { describe, expect, onTestFinished, test } from 'vitest';
import { reaches, useFleet, watchStarts } from '../support/fleet.js';
import { startProxy, type Proxy } from '../support/proxy.js';

const fleet = useFleet();
/** The lease guard sends its script whole, so only the worker's own connection has this. */
const ANY_CALL = /evalsha/;
/** For commands, notices, waiting for work, and the guard, which connects at once under a short lease. */
const CONNECTIONS = 4;

async function useProxy() {
  const proxy = await startProxy(fleet.redis.server.port);
  onTestFinished(() => proxy.close());
  return proxy;
}

/** Resolves when the lease on the task is extended although none of the worker's calls gets through. */
async function renewedByGuard(proxy: Proxy, queue: string, id: string) {
  const expiry = () => fleet.redis.client.pexpiretime(`${fleet.redis.namespace}:{${queue}}:${id}:lock`);
  await expect.poll(proxy.cuts).toBeGreaterThan(1);
  await expect.poll(expiry).toBeGreaterThan(await expiry());
}

describe('a worker whose connection breaks again and again', () => {
  // The guard steps in after a third of it, which is later than a single call gives up.
  const lease = '25s';

  test('keeps the task that it runs', async () => {
    const [proxy, producer, end] = [await useProxy(), fleet.producer(), deferred<void>()];
    const long = defineTask({ name: 'long', run: () => end.promise });
    const id = await producer.enqueue(long);
    const worker = fleet.idleWorker({ redis: proxy.url, tasks: [long], lease, concurrency: 1 });
    const started = worker.seen('task:started');
    await worker.start();
    await expect.poll(() => started.length).toBe(1);
    proxy.cutAt(ANY_CALL);
    await renewedByGuard(proxy, 'default', id);
    proxy.heal();
    end.resolve();
    expect((await reaches(producer, id, 'completed')).history).toEqual([]);
  });

  test('keeps a claim whose reply it has yet to get', async () => {
    const once = defineTask({ name: 'once', queue: defineQueue({ name: 'once', onOrphan: 'fail' }), run: () => 'ran' });
    const [proxy, producer] = [await useProxy(), fleet.producer()];
    const id = await producer.enqueue(once);
    proxy.cutAt(ANY_CALL, { afterLosing: new RegExp(id) });
    await fleet.worker({ redis: proxy.url, tasks: [once], lease });
    await renewedByGuard(proxy, 'once', id);
    proxy.heal();
    expect(await producer.result(id)).toBe('ran');
  });
});

test.each(['keeps breaking', 'stays away'])(
  "a task passes to another worker in the end if its own worker's connection %s, though the guard has one",
  async (trouble) => {
    const [proxy, producer, end, lease] = [await useProxy(), fleet.producer(), deferred<void>(), '2s'];
    const long = (worker: string) => defineTask({ name: 'long', run: () => end.promise.then(() => worker) });
    const starts = watchStarts(await fleet.worker({ redis: proxy.url, tasks: [long('first')], lease }));
    await expect.poll(proxy.connections).toBe(CONNECTIONS);
    const id = await producer.enqueue(long('first'));
    await starts(id);
    await fleet.worker({ tasks: [long('second')], lease });
    if (trouble === 'stays away') proxy.refuse();
    proxy.cutAt(ANY_CALL);
    end.resolve();
    expect((await reaches(producer, id, 'completed')).result).toBe('second');
  },
);

test('under a short lease, a worker begins to serve only when its guard has connected', async () => {
  const proxy = await useProxy();
  await fleet.worker({ redis: proxy.url, tasks: [defineTask({ name: 'any', run() {} })], lease: '1s' });
  // The connections for notices and for waiting have yet to be opened.
  expect(proxy.connections()).toBe(2);
});
