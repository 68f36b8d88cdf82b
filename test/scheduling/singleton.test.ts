import { setTimeout as sleep } from 'node:timers/promises';
import { deferred, pause, silentLogger } from '@drover/core';
import { Connection, toRedisTarget } from '@drover/redis';
import { createSingleton, createSingletonAdmin, solo } from '@drover/singleton';
import { Redis } from 'ioredis';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startProxy } from '../support/proxy.js';
import { freePort, startRedisServer, useRedis } from '../support/redis.js';
import { fleetOn } from './fleet.js';
import { metric, newRegistry } from './metrics.js';

const redis = useRedis();
const leaseKey = () => `${redis.namespace}:singleton:{job}:lease`;
const untilAborted = (lease) => pause(3_600_000, lease.signal);

async function start(options, run) {
  const singleton = createSingleton({ ...redis.options, name: 'job', ping: 20, ...options }, run);
  onTestFinished(() => singleton.stop());
  await singleton.start();
  return singleton;
}

/** A singleton whose runs last until their signal aborts. */
async function hold(options = {}) {
  const leases = [];
  const singleton = await start(options, (lease) => (leases.push(lease), untilAborted(lease)));
  await expect.poll(() => leases.length).toBeGreaterThan(0);
  return { singleton, leases, lease: leases[0] };
}

async function proxied() {
  const proxy = await startProxy(redis.server.port);
  onTestFinished(() => proxy.close());
  return proxy;
}

test('runs never overlap, rest between them, and have growing fences', async () => {
  const runs = [];
  const run = async ({ fence }) => {
    const began = performance.now();
    await sleep(5);
    runs.push({ fence, began, ended: performance.now() });
  };
  await Promise.all([1, 2, 3].map(() => start({ interval: 40 }, run)));
  await expect.poll(() => runs.length).toBeGreaterThan(8);
  for (const [index, later] of runs.slice(1).entries()) {
    expect(later.began - runs[index].ended).toBeGreaterThanOrEqual(39);
    expect(later.fence).toBeGreaterThan(runs[index].fence);
  }
});

test('the rest outlives the process that began it', async () => {
  let runs = 0;
  const first = await start({ interval: '1h' }, () => runs++);
  await expect.poll(() => redis.client.get(leaseKey())).toBe('rest');
  await first.stop();
  expect(await redis.client.pttl(leaseKey())).toBeGreaterThan(3_500_000);
  await redis.client.config('RESETSTAT');
  const second = await start({}, () => runs++);
  await expect.poll(() => redis.client.info('commandstats')).toMatch(/cmdstat_pttl:calls=\d\d/);
  expect([runs, second.state]).toEqual([1, 'waiting']);
});

test('extend adds to what is left, and touch never shortens', async () => {
  const { lease } = await hold({ ttl: '1m', autoTouch: false });
  await Promise.all([lease.extend('1h'), lease.extend('1h'), lease.touch()]);
  await lease.touch();
  const left = await redis.client.pttl(leaseKey());
  expect(left).toBeGreaterThan(7_200_000);
  expect(left).toBeLessThan(7_290_000);
  await expect(lease.extend('soon')).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
});

test('a lease is touched automatically', async () => {
  const { lease } = await hold({ ttl: '3s' });
  const expiry = await redis.client.pexpiretime(leaseKey());
  await expect.poll(() => redis.client.pexpiretime(leaseKey())).toBeGreaterThan(expiry + 1500);
  expect(lease.signal.aborted).toBe(false);
});

test('without autoTouch the ttl is a watchdog', async () => {
  const registry = newRegistry();
  const { lease, leases } = await hold({ ttl: 500, autoTouch: false, registry });
  await expect.poll(() => leases.length).toBeGreaterThan(1);
  expect(lease.signal.reason.code).toBe('LEASE_LOST');
  await expect(lease.touch()).rejects.toMatchObject({ code: 'LEASE_LOST' });
  await expect(lease.extend(5)).rejects.toMatchObject({ code: 'LEASE_LOST' });
  expect(await metric(registry, 'drover_singleton_leases_lost_total')).toBeGreaterThan(0);
});

test('a holder that is cut off is aborted before another begins', async () => {
  const proxy = await proxied();
  const { lease, singleton } = await hold({ redis: proxy.url, ttl: '1s' });
  const takenOver = deferred();
  await start({}, () => takenOver.resolve(lease.signal.reason));
  proxy.freeze();
  expect(await takenOver.promise).toMatchObject({ code: 'LEASE_LOST' });
  await expect.poll(() => singleton.state).toBe('unreachable');
});

test('a short outage does not cost the lease', async () => {
  const proxy = await proxied();
  const { lease } = await hold({ redis: proxy.url, ttl: '1m' });
  proxy.dropReplyTo(/evalsha/i);
  await lease.touch();
  expect([proxy.droppedReplies(), lease.signal.aborted]).toEqual([1, false]);
});

test('the fence grows after Redis comes back empty, without its scripts', async () => {
  const { lease, singleton } = await hold();
  await redis.client.flushall();
  await redis.client.script('FLUSH');
  await expect(lease.touch()).rejects.toMatchObject({ code: 'LEASE_LOST' });
  await singleton.stop();
  await redis.client.flushall();
  const [seconds] = await redis.client.time();
  const { fence } = (await hold()).lease;
  expect(fence).toBeGreaterThan(Math.max(lease.fence, seconds * 1e6));
});

test('runs at maxmemory', async () => {
  await redis.client.config('SET', 'maxmemory', '1');
  onTestFinished(() => redis.client.config('SET', 'maxmemory', '0'));
  await expect((await hold()).lease.touch()).resolves.toBeUndefined();
});

test('a run that throws is reported, and the loop goes on after a backoff', async () => {
  const times = [];
  const errors = [];
  const singleton = await start({ backoff: { delay: 40, jitter: false } }, () => {
    times.push(performance.now());
    throw new Error('boom');
  });
  singleton.on('run:failed', ({ error }) => errors.push(error.message));
  await expect.poll(() => errors.slice(0, 3)).toEqual(['boom', 'boom', 'boom']);
  expect(times[2] - times[1]).toBeGreaterThanOrEqual(78);
});

test('a namespace in a newer format is refused, at the start and before any later run', async () => {
  await fleetOn(redis).producer().enqueue('any', 1, { queue: 'default' });
  const [formatKey] = (await redis.keys()).filter((key) => key.endsWith(':format'));
  const { singleton, leases } = await hold({ ttl: '1m' });
  const refusal = deferred();
  singleton.on('redis:unreachable', ({ error }) => refusal.resolve(error));
  await redis.client.multi().incr(formatKey).del(leaseKey()).exec();
  await leases[0].touch().catch(() => {});

  const incompatible = { code: 'INCOMPATIBLE' };
  expect(await refusal.promise).toMatchObject(incompatible);
  await expect(start({}, (lease) => leases.push(lease))).rejects.toMatchObject(incompatible);
  const told = deferred();
  solo('job', { redis: redis.url, prefix: redis.namespace, logger: false }, told.resolve);
  expect(await told.promise).toMatchObject(incompatible);
  expect(leases).toHaveLength(1);
});

describe('stop', () => {
  test('aborts the signal, waits for the run and then releases', async () => {
    const [began, mayEnd] = [deferred(), deferred()];
    const singleton = await start({}, (lease) => (began.resolve(lease), mayEnd.promise));
    const lease = await began.promise;
    const stopped = singleton.stop();
    expect(lease.signal.reason.code).toBe('STOPPED');
    await lease.touch();
    expect(await redis.client.exists(leaseKey())).toBe(1);
    mayEnd.resolve();
    await stopped;
    expect([await redis.client.exists(leaseKey()), singleton.state]).toEqual([0, 'stopped']);
    await singleton.start();
    await expect
      .poll(() => redis.client.hget(leaseKey().replace(/lease$/, 'state'), 'fence'))
      .not.toBe(`${lease.fence}`);
  });

  test('leaves the lease to expire under a run that will not end', async () => {
    const singleton = await start({ ttl: '1m', shutdownTimeout: 20 }, () => new Promise(() => {}));
    await expect.poll(() => singleton.state).toBe('running');
    await singleton.stop();
    expect(await redis.client.pttl(leaseKey())).toBeGreaterThan(0);
  });

  test('does not wait for a Redis that is down', async () => {
    const proxy = await proxied();
    const { singleton } = await hold({ redis: proxy.url, ttl: '1h' });
    proxy.down();
    await singleton.stop();
    expect(singleton.state).toBe('stopped');
  });
});

test('three lock servers: fences grow whichever one is down, and two down is an outage', async () => {
  const servers = await Promise.all([1, 2, 3].map(() => startRedisServer()));
  const proxies = await Promise.all(servers.map(({ port }) => startProxy(port)));
  const first = new Redis(servers[0].url);
  onTestFinished(async () => {
    first.disconnect();
    await Promise.all([...proxies.map((proxy) => proxy.close()), ...servers.map((server) => server.stop('SIGKILL'))]);
  });
  const options = { lockServers: proxies.map(({ url }) => url), ttl: '2s' };
  // As if the first server's clock were far ahead: only spreading its fence keeps the others above it.
  let lastFence = Date.now() * 2000;
  await first.hset(`${redis.namespace}:singleton:{job}:state`, 'fence', lastFence);
  for (const down of [2, 0, 1]) {
    proxies[down].down();
    const { lease, singleton } = await hold(options);
    expect(lease.fence).toBeGreaterThan(lastFence);
    lastFence = lease.fence;
    await singleton.stop();
    proxies[down].heal();
  }

  const { singleton, leases } = await hold(options);
  await first.del(leaseKey());
  await expect.poll(() => first.exists(leaseKey())).toBe(1);
  proxies[1].down();
  await leases.at(-1).touch();
  proxies[2].down();
  await expect.poll(() => singleton.state).toBe('unreachable');
  expect(leases.at(-1).signal.reason.message).toMatch(/could not be reached/);
});

test.each([
  [{ name: '' }, /name/],
  [{ name: 'drover.scheduler' }, /scheduler/],
  [{ ttl: 10 }, /ttl/],
  [{ ping: '5' }, /ping/],
  [{ tll: 5 }, /Unknown option/],
  [{ lockServers: [] }, /odd/],
  [{ lockServers: ['redis://127.0.0.1:1', 'redis://127.0.0.1:2'] }, /odd/],
  [{ lockServers: ['redis://127.0.0.1:1', 'redis://127.0.0.1:2', 'redis://127.0.0.1:1/3'] }, /listed twice/],
])('refuses %j', (options, message) => {
  expect(() => createSingleton({ ...redis.options, name: 'job', ...options }, () => {})).toThrow(message);
});

test('an operator lists, pauses, runs and removes singletons', async () => {
  const connection = new Connection({ target: toRedisTarget(redis.url), logger: silentLogger });
  onTestFinished(() => connection.close());
  const directory = createSingletonAdmin([connection], redis.namespace);
  const name = 'a} b:{c';
  let runs = 0;
  const resting = await start({ name, interval: '1h' }, () => runs++);
  await hold();
  await expect
    .poll(() => directory.list())
    .toMatchObject([
      { name, state: 'resting', nextRunAt: expect.any(Date), lastEndedAt: expect.any(Date) },
      { name: 'job', state: 'running', holder: expect.stringContaining(`:${process.pid}`) },
    ]);

  await directory.pause(name);
  await redis.client.del(`${redis.namespace}:singleton:{${encodeURIComponent(name)}}:lease`);
  await expect.poll(() => resting.state).toBe('paused');
  expect(runs).toBe(1);
  await directory.runNow(name);
  await expect.poll(() => runs).toBe(2);
  await directory.resume(name);
  await expect.poll(async () => (await directory.list())[0]).toMatchObject({ state: 'resting', paused: false });

  await expect(directory.pause('drover.scheduler')).rejects.toMatchObject({ code: 'CONFLICT' });
  await expect(directory.remove('job')).rejects.toMatchObject({ code: 'CONFLICT' });
  await resting.stop();
  await directory.remove(name);
  expect(await directory.list()).toHaveLength(1);
  await expect(directory.pause(name)).rejects.toMatchObject({ code: 'NOT_FOUND' });
});

test('the list has every singleton, however many reads that takes', async () => {
  const connection = new Connection({ target: toRedisTarget(redis.url), logger: silentLogger });
  onTestFinished(() => connection.close());
  const names = Array.from({ length: 250 }, (_, index) => `job-${1000 + index}`);
  for (const name of names) {
    await redis.client.zadd(`${redis.namespace}:singleton:{:all}:names`, 0, name);
    await redis.client.hset(`${redis.namespace}:singleton:{${name}}:state`, 'fence', 1);
  }
  const listed = await createSingletonAdmin([connection], redis.namespace).list();
  expect(listed.map(({ name }) => name)).toEqual(names);
});

describe('solo', () => {
  function startSolo(options, callback) {
    const address = { host: '127.0.0.1', port: redis.server.port };
    const handle = solo('job', { ...address, prefix: redis.namespace, ping: 20, logger: false, ...options }, callback);
    onTestFinished(() => handle.stop());
    return handle;
  }
  const call = (method, ...args) => new Promise((resolve) => method(...args, resolve));

  test('a run lasts until done, and every callback is called', async () => {
    const began = deferred();
    startSolo({ ttl: '1m', interval: '1h' }, (error, worker) => began.resolve([error, worker]));
    const [error, worker] = await began.promise;
    expect([error, await call(worker.touch), await call(worker.extend, 500)]).toEqual([null, null, null]);
    expect(await Promise.all([call(worker.touch), call(worker.done), call(worker.done)])).toEqual([null, null, null]);
    expect(await redis.client.get(leaseKey())).toBe('rest');
    expect(await call(worker.done)).toBeNull();
    expect(await call(worker.touch)).toMatchObject({ code: 'LEASE_LOST' });
  });

  test('a run that never calls done ends with its ttl, and a late done harms no other', async () => {
    const workers = [];
    startSolo({ ttl: 600 }, (_, worker) => workers.push(worker));
    await expect.poll(() => workers.length).toBeGreaterThan(1);
    expect(workers[1].fence - workers[0].fence).toBeGreaterThan(300_000);
    expect(await call(workers[0].done)).toMatchObject({ code: 'LEASE_LOST' });
  });

  test('an outage reaches the callback', async () => {
    const told = deferred();
    startSolo({ port: await freePort() }, told.resolve);
    expect(await told.promise).toMatchObject({ code: 'NOT_SENT' });
  });
});
