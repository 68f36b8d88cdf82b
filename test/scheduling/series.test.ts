import { deferred, silentLogger } from '@drover/core';
import { advanceSchedules } from '@drover/engine/schedules';
import { createScheduler, defineQueue, defineSchedule, defineTask } from 'drovermq';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { startProxy } from '../support/proxy.js';
import { freePort, useRedis } from '../support/redis.js';
import { fleetOn, grid, recorder } from './fleet.js';
import { metric, newRegistry } from './metrics.js';

const redis = useRedis();
const fleet = fleetOn(redis);
const tick = defineTask({ name: 'tick' });
const own = (key) => `${redis.namespace}:own:{default}:${key}`;
const waiting = () => redis.client.zrange(`${redis.namespace}:{default}:prioritized`, 0, -1);
const scheduleKeys = async () => (await redis.keys()).filter((key) => /:schedule(?!-request)/.test(key));
const EVERY_SLOT = { overlap: 'allow', catchUp: 10_000 };

/** Runs one pass of a leader by hand. */
async function pass(engine = fleet.engine()) {
  return advanceSchedules(engine, (await engine.queues.resolve('default')).shards[0]);
}

/** As if an hourly series had missed this many slots. Returns the first of them. */
async function rewind(id, slots) {
  const first = Date.now() - (slots - 0.5) * 3_600_000;
  await redis.client
    .multi()
    .hset(own(`schedule:${id}`), 'slot', first)
    .zadd(own('schedules'), first, id)
    .exec();
  return first;
}

describe('registering', () => {
  test('twenty replicas make one series, and none moves its next run', async () => {
    const producers = Array.from({ length: 20 }, () => fleet.producer());
    const before = Date.now();
    const ids = await Promise.all(producers.map((producer) => producer.enqueueEvery('1h', tick, { a: 1, b: 2 })));
    const info = await producers[0].get(ids[0]);
    expect(info).toMatchObject({
      state: 'scheduled',
      task: 'tick',
      input: { a: 1, b: 2 },
      series: { every: 3_600_000 },
    });
    expect(info.nextRunAt.getTime()).toBeGreaterThanOrEqual(before + 3_600_000);
    expect(new Set([...ids, await producers[1].enqueueEvery('60m', tick, { b: 2, a: 1 })]).size).toBe(1);
    expect(await producers[0].get(ids[0])).toEqual(info);
    expect(await producers[0].enqueueEvery('1h', tick, { a: 2, b: 2 })).not.toBe(ids[0]);
    expect(await producers[0].enqueueEvery('2h', tick, { a: 1, b: 2 })).not.toBe(ids[0]);
  });

  test('under a name a definition is replaced, and only new timing moves the next run', async () => {
    const producer = fleet.producer();
    const id = await producer.enqueueEvery('1h', tick, 'old', { name: 'a' });
    const { nextRunAt } = await producer.get(id);
    expect(await producer.enqueueEvery('1h', tick, new Date(5), { name: 'a', priority: 3 })).toBe(id);
    expect(await producer.get(id)).toMatchObject({ input: new Date(5), priority: 3, nextRunAt });
    await producer.enqueueEvery({ cron: '0 0 1 1 *', timezone: 'Asia/Tokyo' }, tick, 'new', { name: 'a' });
    expect((await producer.get(id)).nextRunAt.toISOString()).toMatch(/-12-31T15:00:00/);
  });

  test('replicas that each say "start now" start it once', async () => {
    const producer = fleet.producer();
    for (const age of [30, 20, 10]) {
      await producer.enqueueEvery('1h', tick, undefined, { overlap: 'allow', startAt: Date.now() - age });
      await pass();
    }
    expect(await waiting()).toHaveLength(1);
  });

  test('so do replicas whose clocks are ahead of Redis', async () => {
    const producer = fleet.producer();
    const register = () => producer.enqueueEvery('1h', tick, undefined, { startAt: new Date() });
    const id = await register();
    await pass();
    const { nextRunAt } = await producer.get(id);
    onTestFinished(() => vi.useRealTimers());
    for (const ahead of [20_000, 10_000]) {
      vi.setSystemTime(vi.getRealSystemTime() + ahead);
      await register();
      expect((await producer.get(id)).nextRunAt).toEqual(nextRunAt);
    }
  });

  test('one whose due time is lost says so, and registering mends it', async () => {
    const producer = fleet.producer();
    const id = await producer.enqueueEvery('1h', tick);
    const { nextRunAt } = await producer.get(id);
    await redis.client.del(own('schedules'));
    expect((await producer.get(id)).error.message).toMatch(/due time is lost/);
    await producer.enqueueEvery('1h', tick);
    expect(Number(await redis.client.zscore(own('schedules'), id))).toBe(nextRunAt.getTime());
  });

  test('one that is begun again does not overlap its last run from before', async () => {
    const producer = fleet.producer();
    for (const age of [20, 10]) {
      await producer.enqueueEvery('1h', tick, age, { name: 'a', limit: 1, startAt: Date.now() - age });
      await pass();
    }
    expect(await waiting()).toHaveLength(1);
    await producer.dequeue({ schedule: 'a' });
    expect(await waiting()).toEqual([]);
  });

  test('bad arguments store nothing', async () => {
    const producer = fleet.producer();
    const refused = { code: 'INVALID_ARGUMENT' };
    await expect(producer.enqueueEvery({ cron: '0 0 30 2 *' }, tick)).rejects.toMatchObject(refused);
    await expect(producer.enqueueEvery('1h', tick, 1, { unique: { key: 1 } })).rejects.toMatchObject(refused);
    await expect(producer.enqueueEvery('1h', tick, 1, { priority: 0.5 })).rejects.toMatchObject(refused);
    await expect(producer.enqueueEvery('1h', 'tick')).rejects.toMatchObject(refused);
    await expect(producer.enqueueEvery('1h', tick, () => {})).rejects.toMatchObject({ code: 'INVALID_INPUT' });
    expect(await scheduleKeys()).toEqual([]);
  });
});

describe('running', () => {
  test('a worker alone runs the slots on the grid, up to the limit, and the series stays ended', async () => {
    const { task, slots } = recorder();
    const [producer, registry] = [fleet.producer(), newRegistry()];
    await fleet.worker({ tasks: [task], registry });
    const options = { ...EVERY_SLOT, limit: 4, startAt: Date.now() + 100 };
    const id = await producer.enqueueEvery(100, task, undefined, options);
    await expect.poll(() => slots).toEqual(grid(options.startAt, 100, 4));
    await producer.enqueueEvery(100, task, undefined, options);
    const info = await producer.get(id);
    expect(info).toMatchObject({ state: 'completed', series: { runs: 4, skipped: 0 } });
    expect(info.nextRunAt).toBeUndefined();
    expect((await producer.get(info.series.lastTaskId)).seriesId).toBe(id);
    for (const key of await scheduleKeys()) expect(await redis.client.pttl(key)).toBeGreaterThan(0);
    expect(await metric(registry, 'drover_scheduler_leader')).toBe(1);
    expect(await registry.metrics()).toContain('drover_schedule_lateness_seconds_count{queue="default"} 4');
    expect([await producer.dequeue(id), await producer.dequeue(id)]).toEqual(['finished', 'not-found']);
  });

  test('cron slots end at endAt', async () => {
    const { task, slots } = recorder();
    const producer = fleet.producer();
    const startAt = Math.floor(Date.now() / 1000) * 1000 - 2000;
    const id = await producer.enqueueEvery({ cron: '* * * * * *' }, task, 1, {
      ...EVERY_SLOT,
      startAt,
      endAt: startAt + 3000,
    });
    await fleet.worker({ tasks: [task] });
    await expect.poll(() => slots).toEqual(grid(startAt, 1000, 4));
    expect((await producer.get(id)).state).toBe('completed');
  });

  test('skip makes no task while the last has not ended, and counts', async () => {
    const mayEnd = deferred();
    const { task, slots } = recorder({}, () => mayEnd.promise);
    const [producer, registry] = [fleet.producer(), newRegistry()];
    await fleet.worker({ tasks: [task], registry });
    const id = await producer.enqueueEvery(100, task);
    await expect.poll(() => metric(registry, 'drover_schedule_skipped_slots_total')).toBeGreaterThan(3);
    await expect.poll(() => slots).toHaveLength(1);
    expect((await producer.get(id)).series).toMatchObject({ runs: 1, skipped: expect.toSatisfy((n) => n > 3) });
    mayEnd.resolve();
    await expect.poll(() => slots.length).toBeGreaterThan(1);
  });

  test('queue runs every slot, one after another', async () => {
    let [active, peak] = [0, 0];
    const { task, slots } = recorder({}, async () => {
      peak = Math.max(peak, ++active);
      await new Promise((resolve) => setTimeout(resolve, 160));
      active--;
    });
    await fleet.worker({ tasks: [task] });
    await fleet.producer().enqueueEvery(100, task, 1, { overlap: 'queue', catchUp: 1000, limit: 5 });
    await expect.poll(() => slots).toHaveLength(5);
    expect([slots, peak]).toEqual([grid(slots[0], 100, 5), 1]);
  });

  test.each([
    [undefined, 1],
    ['none', 0],
    [3, 3],
  ])('catchUp %s after ten missed hours', async (catchUp, runs) => {
    const { task, slots } = recorder();
    const producer = fleet.producer();
    const id = await producer.enqueueEvery('1h', task, 1, { catchUp });
    const first = await rewind(id, 10);
    await fleet.worker({ tasks: [task] });
    await expect.poll(async () => (await producer.get(id)).series).toMatchObject({ runs, skipped: 10 - runs });
    await expect.poll(() => slots).toEqual(grid(first, 3_600_000, 10).slice(10 - runs));
    expect((await producer.get(id)).nextRunAt.getTime()).toBe(first + 10 * 3_600_000);
  });

  test('dequeue ends it with the runs that have not started, and leaves no key', async () => {
    const producer = fleet.producer();
    const id = await producer.enqueueEvery('10s', tick, 1, { ...EVERY_SLOT, name: 'a', startAt: Date.now() - 21_000 });
    await pass();
    const made = await waiting();
    expect(made.length).toBeGreaterThanOrEqual(3);
    expect(await producer.dequeue({ schedule: 'a' })).toBe('cancelled');
    for (const taskId of made) expect((await producer.get(taskId)).state).toBe('cancelled');
    expect([await producer.get(id), await scheduleKeys()]).toEqual([undefined, []]);
    expect(await producer.dequeue({ schedule: 'a', queue: 'unknown' })).toBe('not-found');
  });

  test('dequeue cancels a backlog of any length', async () => {
    const producer = fleet.producer();
    const id = await producer.enqueueEvery('1h', tick, 1, EVERY_SLOT);
    await rewind(id, 1200);
    const engine = fleet.engine();
    while ((await pass(engine)).steps.length > 0);
    expect(await waiting()).toHaveLength(1200);
    expect(await producer.dequeue(id)).toBe('cancelled');
    expect([await waiting(), await scheduleKeys()]).toEqual([[], []]);
  });

  test('runs that have ended are forgotten, also behind one that never does', async () => {
    const [producer, store] = [fleet.producer(), fleet.store()];
    const id = await producer.enqueueEvery('1h', tick);
    const stuck = await store.runNow(id);
    for (let round = 0; round < 20; round++) {
      const pair = [await store.runNow(id), await store.runNow(id)];
      await Promise.all(pair.map((taskId) => producer.dequeue(taskId)));
    }
    expect(await redis.client.llen(own(`schedule-tasks:${id}`))).toBeLessThan(4);
    await producer.dequeue(id);
    expect((await producer.get(stuck)).state).toBe('cancelled');
  });

  test('a leader that a full Redis holds up counts what is overdue', async () => {
    const registry = newRegistry();
    await rewind(await fleet.producer().enqueueEvery('1h', tick), 1);
    await redis.client.config('SET', 'maxmemory', '1');
    onTestFinished(() => redis.client.config('SET', 'maxmemory', '0'));
    await fleet.scheduler({ registry });
    const overdue = () => metric(registry, 'drover_scheduler_overdue_schedules');
    await expect.poll(overdue).toBe(1);
    await redis.client.config('SET', 'maxmemory', '0');
    await expect.poll(overdue).toBe(0);
    expect(await waiting()).toHaveLength(1);
  });

  test('many leaders at once, and a lost reply, make each task once', async () => {
    const producer = fleet.producer();
    const proxy = await startProxy(redis.server.port);
    onTestFinished(() => proxy.close());
    const options = { ...EVERY_SLOT, startAt: Date.now() - 30_000, limit: 3 };
    await Promise.all(grid(0, 1, 50).map((input) => producer.enqueueEvery('10s', tick, input, options)));
    proxy.dropReplyTo(/plans/);
    const engine = fleet.engine({ redis: proxy.url });
    await Promise.all([1, 2, 3, 4].map(() => pass(engine)));
    const { items } = await fleet.store().list();
    expect([proxy.droppedReplies(), (await waiting()).length]).toEqual([1, 150]);
    expect(items).toEqual([]);
    expect(await redis.client.xlen(`${redis.namespace}:{default}:events`)).toBe(300);
  });

  test.each([
    ['its rules', (key) => redis.client.hset(key, 'rules', '{')],
    ['its slot', (key) => redis.client.hset(key, 'slot', 'soon')],
    ['its task', (key) => redis.client.hset(key, 'extra', '[')],
    ['its type', (key) => redis.client.set(key, 'text')],
    ['its existence', (key) => redis.client.del(key)],
  ])('damage to %s holds up no other schedule, and registering mends it', async (_, damage) => {
    const [producer, store, errors] = [fleet.producer(), fleet.store(), []];
    const startAt = Date.now();
    const register = (name) => producer.enqueueEvery('1h', tick, name, { name, startAt });
    const [bad] = [await register('bad'), await register('good')];
    await damage(own(`schedule:${bad}`));
    await fleet.scheduler({ logger: { ...silentLogger, error: ({ schedule }) => errors.push(schedule) } });
    await expect.poll(() => errors).toEqual([bad]);
    expect(await waiting()).toHaveLength(1);
    expect(await store.counts()).toMatchObject([{ total: 2, damaged: 1 }]);
    expect((await store.get(bad)).error).toMatch(/cannot be read/);
    await register('bad');
    await expect.poll(waiting).toHaveLength(2);
    expect(await store.counts()).toMatchObject([{ total: 2, damaged: 0 }]);
  });

  test('on a sharded queue a series follows its key, and is found by name', async () => {
    const queue = defineQueue({ name: 'wide', shards: 4 });
    const { task, inputs } = recorder({ queue, key: { of: (input) => input } });
    const producer = fleet.producer();
    await fleet.worker({ tasks: [task] });
    const keys = 'a b c d e f g h'.split(' ');
    const shardOfId = (id) => id.slice(-10, -8);
    const ids = await Promise.all(
      keys.map((key) => producer.enqueueEvery('1h', task, key, { name: `n${key}`, startAt: Date.now() })),
    );
    await expect.poll(() => inputs.toSorted((a, b) => a.localeCompare(b))).toEqual(keys);
    expect(ids.map(shardOfId)).toEqual(keys.map((key) => shardOfId(producer.newId(task, { key }))));
    const elsewhere = keys[ids.findIndex((id) => shardOfId(id) !== shardOfId(ids[0]))];
    await expect(producer.enqueueEvery('1h', task, elsewhere, { name: 'na' })).rejects.toMatchObject({
      code: 'CONFLICT',
    });
    for (const key of keys) expect(await producer.dequeue({ schedule: `n${key}`, queue })).toBe('cancelled');
  });
});

describe('declared schedules', () => {
  test('come back when Redis is empty, but not after a dequeue', async () => {
    const { task, slots } = recorder();
    const schedules = ['kept', 'dropped'].map((name) => defineSchedule({ name, every: 100, task, input: name }));
    const [producer, store] = [fleet.producer(), fleet.store()];
    const names = async () => (await store.list()).items.map(({ name }) => name);
    const proxy = await startProxy(redis.server.port);
    onTestFinished(() => proxy.close());
    await fleet.worker({ tasks: [task], schedules, redis: proxy.url });
    expect((await store.list()).items).toMatchObject([{ declared: true }, { declared: true }]);

    await producer.dequeue({ schedule: 'dropped' });
    const epochReads = [];
    const monitor = await redis.client.monitor();
    monitor.on('monitor', (_, [, key]) => key === own('schedule-epoch') && epochReads.push(key));
    for (const reads of [1, 2]) {
      proxy.cut();
      await expect.poll(() => epochReads.length).toBeGreaterThanOrEqual(reads);
    }
    monitor.disconnect();
    expect(await names()).toEqual(['kept']);

    await redis.client.flushall();
    await expect.poll(names).toEqual(['dropped', 'kept']);
    const runs = slots.length;
    await expect.poll(() => slots.length).toBeGreaterThan(runs + 2);
  });

  test('one that has ended is not begun again by a restart', async () => {
    const schedules = [defineSchedule({ name: 'once', every: 100, limit: 1, task: tick })];
    const scheduler = await fleet.scheduler({ schedules });
    await expect.poll(waiting).toHaveLength(1);
    await scheduler.stop();
    await scheduler.start();
    const [info] = (await fleet.store().list()).items;
    expect(info).toMatchObject({ runs: 1, endedAt: expect.any(Date) });
    expect(await redis.client.pttl(own(`schedule:${info.id}`))).toBe(-1);
  });

  test('a worker starts at maxmemory, and registers them once there is room', async () => {
    const { task, slots } = recorder();
    await redis.client.config('SET', 'maxmemory', '1');
    onTestFinished(() => redis.client.config('SET', 'maxmemory', '0'));
    await fleet.worker({ tasks: [task], schedules: [defineSchedule({ name: 'a', every: 100, task })] });
    await redis.client.config('SET', 'maxmemory', '0');
    await expect.poll(() => slots.length).toBeGreaterThan(0);
  });

  test('a reload replaces a definition, and keeps one that left the code', async () => {
    const { task, inputs } = recorder();
    const schedule = (name, input) => defineSchedule({ name, every: 100, task, input });
    const worker = await fleet.worker({ tasks: [task], schedules: [schedule('a', 'old'), schedule('b', 'kept')] });
    await worker.reload({ tasks: [task], schedules: [schedule('a', 'new')] });
    await expect.poll(() => inputs).toContain('new');
    expect((await fleet.store().list()).items.map(({ input }) => input)).toEqual(['new', 'kept']);
  });

  test('mistakes are refused with the name of the schedule', async () => {
    const schedule = (input) => defineSchedule({ name: 'a', every: '1h', task: tick, input });
    expect(() => createScheduler({ ...redis.options, schedules: [schedule(1), schedule(2)] })).toThrow(/Two schedules/);
    await expect(fleet.scheduler({ schedules: [schedule(() => {})] })).rejects.toThrow(/Schedule "a"/);
  });
});

describe('an operator', () => {
  test('pages through schedules across queues and shards', async () => {
    const [producer, store] = [fleet.producer(), fleet.store()];
    const queues = [defineQueue({ name: 'a', shards: 3 }), 'b'];
    const ids = await Promise.all(
      grid(0, 1, 25).map((n) => producer.enqueueEvery('1h', tick, n, { queue: queues[n % 2] })),
    );
    const listed = [];
    let cursor;
    do {
      const page = await store.list({ cursor, limit: 4 });
      listed.push(...page.items.map(({ id }) => id));
      cursor = page.cursor;
    } while (cursor);
    expect([listed.length, new Set(listed)]).toEqual([25, new Set(ids)]);
    await expect(store.list({ cursor: 'nonsense' })).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
    await store.removeAll('a');
    expect(await store.counts()).toMatchObject([{ total: 0 }, { total: 12 }]);
  });

  test('sees one overdue, pauses it, runs it and resumes it', async () => {
    const [producer, store] = [fleet.producer(), fleet.store()];
    const options = { name: 'a', startAt: Date.now() - 10_000 };
    const id = await producer.enqueueEvery('1h', tick, 1, options);
    expect(await store.counts('default')).toMatchObject([{ overdue: 1 }]);
    await store.pause(id);
    await producer.enqueueEvery('1h', tick, 2, options);
    await pass();
    expect([await waiting(), (await store.get(id)).nextRunAt]).toEqual([[], undefined]);
    expect(await producer.get(await store.runNow(id))).toMatchObject({ input: 2, seriesId: id, state: 'waiting' });
    await store.resume(id);
    expect(await store.get(id)).toMatchObject({
      paused: false,
      runs: 0,
      nextRunAt: new Date(options.startAt + 3_600_000),
    });
    expect((await store.remove(id)).outcome).not.toBe('not-found');
    for (const act of ['pause', 'resume', 'runNow']) {
      await expect(store[act](id)).rejects.toMatchObject({ code: 'NOT_FOUND' });
    }
  });
});

describe('createScheduler', () => {
  test('hands the lead over when it stops', async () => {
    const first = await fleet.scheduler({ lease: '1s' });
    await expect.poll(() => first.isLeader).toBe(true);
    const second = await fleet.scheduler({ lease: '1s' });
    await first.stop();
    await expect.poll(() => [first.isLeader, second.isLeader]).toEqual([false, true]);
  });

  test('refuses a metricsHost that is not text, which Node would take for no host at all', () => {
    expect(() => createScheduler({ ...redis.options, metricsHost: 127 as never })).toThrow(/metricsHost/);
  });

  test('with Redis down it is not ready, and stops', async () => {
    const scheduler = createScheduler({
      ...redis.options,
      redis: `redis://127.0.0.1:${await freePort()}`,
      metricsPort: 0,
      metricsHost: '127.0.0.1',
    });
    const starting = scheduler.start();
    await expect.poll(() => scheduler.metricsPort).toBeGreaterThan(0);
    expect((await fetch(`http://127.0.0.1:${scheduler.metricsPort}/readyz`)).status).toBe(503);
    await Promise.all([scheduler.stop(), starting]);
    expect(scheduler.metricsPort).toBeUndefined();
  });
});
