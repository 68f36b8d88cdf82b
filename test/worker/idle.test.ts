import { sweepShard, TICK } from '@drover/engine';
import { createSchedulerRole } from '@drover/scheduler';
import { defineSchedule, defineTask } from 'drovermq';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { ErrandScript, type ScriptCall } from '../../packages/engine/src/upkeep/errand-script.js';
import { fleetOn } from '../scheduling/fleet.js';
import { useRedis } from '../support/redis.js';

const redis = useRedis();
const fleet = fleetOn(redis);

/** The commands that clients send from now on, and for each heartbeat after `calmFrom` how many had been sent by then. */
async function watchCommands(calmFrom: number) {
  const monitor = await redis.client.monitor();
  onTestFinished(() => monitor.disconnect());
  const sent: string[] = [];
  const beats: number[] = [];
  monitor.on('monitor', (_time, [command, key]: [string, string?], source: string) => {
    if (source !== 'lua') sent.push(command);
    else if (command === 'ZADD' && key?.endsWith(':heartbeats') && Date.now() > calmFrom) beats.push(sent.length);
  });
  return { sent, beats };
}

/** Keeps the event loop as busy as handlers that each block it for `millis`, until the test ends. */
function blockEachTurn(millis: number) {
  const loop = { turns: 0 };
  const block = () => {
    loop.turns++;
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, millis);
    next = setImmediate(block);
  };
  let next = setImmediate(block);
  onTestFinished(() => clearImmediate(next));
  return loop;
}

test('an idle leader with ten queues, delayed tasks and a schedule sends at most two commands between heartbeats', async () => {
  const tasks = Array.from({ length: 10 }, (_, index) => defineTask({ name: 'rest', queue: `q${index}`, run() {} }));
  const producer = fleet.producer();
  for (const task of tasks) await producer.enqueueIn('1h', task);
  const schedules = [defineSchedule({ name: 'daily', task: tasks[0]!, every: '1d', startAt: Date.now() + 3_600_000 })];
  await fleet.worker({ tasks, schedules });
  await expect.poll(() => redis.client.pubsub('CHANNELS', '*:scheduler')).toHaveLength(1);

  // A heartbeat at the start is not yet one of the regular ones.
  const { sent, beats } = await watchCommands(Date.now() + 2000);
  await expect.poll(() => beats.length, { timeout: 20_000 }).toBeGreaterThanOrEqual(2);
  // The second is the script's text, if the blobs' sweep has just joined it.
  expect(sent.slice(...beats.slice(0, 2)).join()).toMatch(/^evalsha(,eval)?$/);
});

test('a leader that stops tells the next, which would otherwise look only much later', async () => {
  const first = await fleet.scheduler({ lease: '10m' });
  await expect.poll(() => first.isLeader).toBe(true);
  const second = await fleet.scheduler({ lease: '10m' });
  await expect.poll(async () => (await redis.client.pubsub('NUMSUB', `${redis.namespace}:to:candidates`))[1]).toBe(2);
  await first.stop();
  await expect.poll(() => second.isLeader).toBe(true);
});

test("a leader's touch waits neither for a turn of the event loop nor behind the sweeps of its tick", async () => {
  const engine = fleet.engine();
  const { errands } = engine;
  const role = createSchedulerRole(engine, { lead: true });
  onTestFinished(() => role.stop());
  await role.start();
  await expect.poll(() => role.isLeader).toBe(true);

  const send = vi.spyOn(ErrandScript.prototype, 'run');
  onTestFinished(() => send.mockRestore());
  const sentInTheTick = await new Promise<readonly ScriptCall[] | undefined>((resolve) => {
    errands.after(TICK, () => {
      send.mockClear();
      setImmediate(() => resolve(send.mock.calls[0]?.[1]));
    });
    errands.after(TICK, () => {
      for (let count = 0; count < 150; count++) void errands.read('get', 'errand:none').catch(() => {});
    });
  });
  expect(sentInTheTick).toHaveLength(100);
  expect(sentInTheTick?.[0]?.keys).toEqual([expect.stringContaining('drover.scheduler')]);
});

test('a sweep says when a delayed task is due, and calls for a claim only once one is', async () => {
  const task = defineTask({ name: 'later', run() {} });
  await (await fleet.worker({ tasks: [task], scheduler: false })).stop();
  const engine = fleet.engine();
  const [shard] = (await engine.queues.resolve(task.queue)).shards;
  const sweep = () => sweepShard(engine, shard, { period: 1000, grace: 1000 });

  await fleet.producer().enqueueIn('1h', task);
  expect(await sweep()).toMatchObject({ hasWork: false, dueIn: expect.closeTo(3_600_000, -5) });
  await fleet.producer().enqueueIn(20, task);
  await expect.poll(async () => (await sweep()).hasWork).toBe(true);
});

describe('errands that share a command', () => {
  test('fail one by one, each with its own error', async () => {
    await redis.client.set('errand:text', 'é');
    const { errands } = fleet.engine();
    const reads = [
      errands.read('hvals', 'errand:text'),
      errands.read('get', 'errand:text'),
      errands.read('get', 'errand:none'),
    ];
    expect(await Promise.allSettled(reads)).toMatchObject([
      { reason: { code: 'REDIS_ERROR', message: expect.stringContaining('WRONGTYPE') } },
      { value: 'é' },
      { value: null },
    ]);
  });

  test.each([
    ['there are many', 250, 1, 3],
    ['each is much work', 10, 5000, 3],
  ])('take several when %s', async (_, count, fields, commands) => {
    const { errands } = fleet.engine();
    await redis.client.hset('errand:hash', Object.fromEntries(Array.from({ length: count }, (_each, at) => [at, at])));
    const read = (at: number) =>
      errands.read<string[]>('hmget', 'errand:hash', String(at), ...Array<string>(fields - 1).fill(''));
    // Redis learns the script.
    await Promise.all([read(0), read(1)]);

    await redis.client.config('RESETSTAT');
    const replies = await Promise.all(Array.from({ length: count }, (_each, at) => read(at)));
    expect(replies.map(([value]) => Number(value))).toEqual([...replies.keys()]);
    expect(await redis.client.info('commandstats')).toContain(`cmdstat_evalsha:calls=${commands},`);
  });

  // Sweeps that took a turn for each call would leave gaps after which nothing is rescued.
  test('take few turns of an event loop that handlers block, however many they are', async () => {
    const { errands } = fleet.engine();
    const read = () => errands.read('get', 'errand:none');
    await Promise.all([read(), read()]);

    const loop = blockEachTurn(300);
    await Promise.all(Array.from({ length: 1000 }, read));
    expect(loop.turns).toBeLessThan(8);
  });
});
