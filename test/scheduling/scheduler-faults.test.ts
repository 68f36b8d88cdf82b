import { setTimeout as sleep } from 'node:timers/promises';
import { defineQueue } from 'drovermq';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { startProcess } from '../support/processes.js';
import { startProxy } from '../support/proxy.js';
import { useRedis } from '../support/redis.js';
import { fleetOn, grid, recorder } from './fleet.js';

const redis = useRedis();
const fleet = fleetOn(redis);

test('three schedulers under random SIGKILL: 500 slots, none missed or doubled', { timeout: 180_000 }, async () => {
  const { task, slots, inputs } = recorder({ queue: defineQueue({ name: 'ticks', keep: false }) });
  const spawn = () => startProcess(new URL('fixtures/scheduler.ts', import.meta.url), [redis.url, redis.namespace]);
  const schedulers = [spawn(), spawn(), spawn()];
  await fleet.worker({ tasks: [task], scheduler: false });
  await Promise.all(schedulers.map((scheduler) => scheduler.printed('ready')));

  const producer = fleet.producer();
  const starts = grid(Date.now(), 20, 5);
  const options = { overlap: 'allow', catchUp: 1000, limit: 100 };
  const ids = await Promise.all(
    starts.map((startAt) => producer.enqueueEvery(100, task, startAt, { ...options, startAt })),
  );
  const isOver = async () =>
    (await Promise.all(ids.map((id) => producer.get(id)))).every(({ finishedAt }) => finishedAt);

  let kills = 0;
  for (const lifetime of fc.sample(fc.nat(400), { seed: 2, numRuns: 100 })) {
    if (await isOver()) break;
    const findLeader = () => schedulers.findIndex(({ stdout }) => stdout.includes('leading'));
    await expect.poll(findLeader).toBeGreaterThanOrEqual(0);
    const leader = findLeader();
    await sleep(lifetime);
    await schedulers[leader].kill();
    schedulers[leader] = spawn();
    kills++;
  }

  const unfinished = () =>
    redis.client.exists(...['prioritized', 'active'].map((key) => `${redis.namespace}:{ticks}:${key}`));
  await expect.poll(unfinished).toBe(0);
  expect(kills).toBeGreaterThan(1);
  for (const startAt of starts) {
    const ran = slots.filter((_, index) => inputs[index] === startAt);
    expect(ran.toSorted((a, b) => a - b)).toEqual(grid(startAt, 100, 100));
  }
});

test('a leader and a singleton that stop while Redis is frozen leave nothing open', async () => {
  const proxy = await startProxy(redis.server.port);
  onTestFinished(() => proxy.close());
  const holder = startProcess(new URL('fixtures/stop-in-outage.ts', import.meta.url), [proxy.url, redis.namespace]);
  await holder.printed('holding');
  proxy.freeze();
  expect(await holder.kill('SIGTERM')).toBe(0);
});
