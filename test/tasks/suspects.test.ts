import { setTimeout } from 'node:timers/promises';
import { deferred } from '@drover/core';
import { createPool, defineBatchTask, defineTask, defineWorkflow, type TaskContext } from 'drovermq';
import { describe, expect, it } from 'vitest';
import { aborted, reaches, useFleet } from '../support/fleet.js';
import { startProcess } from '../support/processes.js';

const fleet = useFleet();
const keyOf = (id: string) => `${fleet.redis.namespace}:{default}:${id}`;
const numbers = (count: number) => [...Array(count).keys()];

/** Enqueues tasks as two crashes would have left them. */
async function suspects(name: string, count: number, options = {}): Promise<string[]> {
  const ids = await fleet.producer().enqueueMany(name, numbers(count), { queue: 'default', ...options });
  await Promise.all(ids.map((id) => fleet.redis.client.hset(keyOf(id), { ats: 2, 'd.lost': 2 })));
  return ids;
}

function fatesOf(ids: string[]): Promise<string[]> {
  const producer = fleet.producer();
  const fateOf = (id: string) => producer.result(id).then(() => 'completed', String);
  return Promise.all(ids.map(fateOf));
}

/** To Redis, as if the worker that holds this task had died and all its leases had expired. */
async function loseWorkerOf(id: string): Promise<void> {
  const script = `
    local node = redis.call('HGET', KEYS[1] .. ARGV[1], 'pb')
    for _, id in ipairs(redis.call('LRANGE', KEYS[1] .. 'active', 0, -1)) do
      if redis.call('HGET', KEYS[1] .. id, 'pb') == node then
        redis.call('HSET', KEYS[1] .. id, 'pb', 'dead')
        redis.call('DEL', KEYS[1] .. id .. ':lock')
      end
    end`;
  await fleet.redis.client.eval(script, 1, keyOf(''), id);
}

describe('suspects that are all innocent', () => {
  /** Notes how many tasks start each time that the worker has been empty. */
  function countingGroups() {
    const groups: number[] = [];
    let running = 0;
    async function run() {
      groups.push(running++ === 0 ? 1 : groups.pop()! + 1);
      await new Promise(setImmediate);
      running--;
    }
    return { groups, task: defineTask({ name: 'innocent', run }) };
  }

  it.each([
    [100, 100, [50, 50]],
    [10, 100, [5, 5]],
    [5, 5, [1, 1, 1, 1, 1]],
    [20, 5, [1, 3, 5, 5, 5, 1]],
  ])('clear together: %i at concurrency %i in groups of %j', async (count, concurrency, expected) => {
    const [ids, { groups, task }] = [await suspects('innocent', count), countingGroups()];
    await fleet.worker({ tasks: [task], concurrency });
    expect(new Set(await fatesOf(ids))).toEqual(new Set(['completed']));
    expect(groups).toEqual(expected);
    expect(await fleet.redis.client.hmget(keyOf(ids[0]!), 'd.lost', 'd.groups', 'd.alone')).toEqual([null, null, null]);
  });

  it('are not suspects after one lost lease', async () => {
    const [ids, { groups, task }] = [await suspects('innocent', 5), countingGroups()];
    await Promise.all(ids.map((id) => fleet.redis.client.hset(keyOf(id), 'd.lost', 1)));
    await fleet.worker({ tasks: [task] });
    await fatesOf(ids);
    expect(groups).toEqual([5]);
  });

  it('form batches within their group, without waiting for more', async () => {
    const [ids, sizes] = [await suspects('batched', 50), [] as number[]];
    const run = (items: unknown[]) => (sizes.push(items.length), items.map(() => 0));
    await fleet.worker({ tasks: [defineBatchTask({ name: 'batched', size: 10, wait: '1h', run })] });
    await fatesOf(ids);
    expect(sizes).toEqual([10, 10, 5, 10, 10, 5]);
  });

  it('run in a pool, in groups that fit it', async () => {
    const module = new URL('fixtures/pooled.js', import.meta.url);
    const ids = await suspects('innocent', 12);
    const warnings: { count?: number }[] = [];
    const logger = { debug() {}, info() {}, error() {}, warn: (fields: object) => void warnings.push(fields) };
    await fleet.worker({
      pools: [createPool({ name: 'two', module, size: 2, logger: false })],
      concurrency: 100,
      logger,
    });
    expect(new Set(await fatesOf(ids))).toEqual(new Set(['completed']));
    expect(Math.max(...warnings.map(({ count = 1 }) => count))).toBe(2);
  });
});

it('finds the task that kills workers among 100 tasks and workflows in three more crashes', async () => {
  // The killer is first in line, and so in a full group each time.
  const ids = [
    ...(await suspects('killer', 1, { priority: -1 })),
    ...(await suspects('flow', 50)),
    ...(await suspects('innocent', 50)),
  ];
  const fates = fatesOf(ids);
  const options = JSON.stringify({ ...fleet.redis.options, lease: '1s', concurrency: 101 });
  const live = () => startProcess(new URL('fixtures/worker.ts', import.meta.url), [options]).exited;
  let deaths = 0;
  while ((await Promise.race([live(), fates])) === 'SIGKILL') deaths++;

  const [killer, ...others] = await fates;
  expect(deaths).toBe(3);
  expect(killer).toMatch(/lost its lease 5 times in a row, the last while running alone/);
  expect(new Set(others)).toEqual(new Set(['completed']));
});

it('finds two culprits on two workers, and fails no step that was running beside them', async () => {
  const crashes = new Map<string, number>();
  let crashing: Promise<unknown> = Promise.resolve();
  async function kill(_: unknown, { id, signal }: TaskContext) {
    crashes.set(id, (crashes.get(id) ?? 0) + 1);
    await (crashing = loseWorkerOf(id));
    await aborted(signal);
  }
  const flow = defineWorkflow({
    name: 'flow',
    steps: (w) => [w.step('rest', () => setTimeout(5).then(() => crashing))],
  });
  const tasks = [defineTask({ name: 'killer', run: kill }), flow];
  const ids = [...(await suspects('killer', 2)), ...(await suspects('flow', 38))];
  await Promise.all([1, 2].map(() => fleet.worker({ tasks, lease: '1s', concurrency: 20 })));

  const fates = await fatesOf(ids);
  expect(fates).toEqual(ids.map((_, index) => (index < 2 ? expect.stringMatching(/keeps killing/) : 'completed')));
  expect(Math.max(...crashes.values())).toBeLessThanOrEqual(3);
});

it.each([1, 8])('holds no crash against %i workflows whose step was cut short, while they wait', async (count) => {
  const release = deferred();
  let isFirstWorker = true;
  const step = ({ signal }: { signal: AbortSignal }) => (isFirstWorker ? aborted(signal) : undefined);
  const flow = defineWorkflow({ name: 'flow', steps: (w) => [w.step('work', step)] });
  const busy = defineTask({ name: 'busy', run: () => release.promise });
  const producer = fleet.producer();
  const first = await fleet.worker({ tasks: [flow], concurrency: 10, shutdownTimeout: 0 });
  const ids = await producer.enqueueMany(flow, Array<undefined>(count).fill(undefined));
  for (const id of ids) await expect.poll(async () => (await producer.get(id))?.position).toEqual(['work']);
  await first.stop();
  isFirstWorker = false;
  for (const id of ids) await reaches(producer, id, 'waiting');
  await Promise.all(ids.map((id) => fleet.redis.client.hset(keyOf(id), 'd.lost', 2)));

  const neighbour = await producer.enqueue(busy, undefined, { priority: -1 });
  await fleet.worker({ tasks: [flow, busy], concurrency: 20, lease: '1s' });
  await expect.poll(() => fleet.redis.client.llen(keyOf('active'))).toBe(1 + Math.ceil(count / 2));
  await loseWorkerOf(neighbour);
  await expect.poll(async () => (await producer.get(neighbour))?.history).toHaveLength(1);
  release.resolve();
  expect(new Set(await fatesOf(ids))).toEqual(new Set(['completed']));
});
