import { defineTask, defineWorkflow } from 'drovermq';
import { expect, it } from 'vitest';
import { reaches, useFleet } from '../support/fleet.js';

const fleet = useFleet();
const HOUR = 3_600_000;
const keyOf = (name: string) => `${fleet.redis.namespace}:{default}:${name}`;
const ownKey = (name: string) => `${fleet.redis.namespace}:own:{default}:${name}`;
const parked = () => fleet.redis.client.zcard(keyOf('delayed'));
const old = defineTask({ name: 'old', run: () => {} });
const added = defineTask({ name: 'added', run: () => {} });

function enqueue(name: string, count: number): Promise<string[]> {
  return fleet.producer().enqueueMany(name, [...Array(count).keys()], { queue: 'default' });
}

/** Leaves the ready tasks as an old worker would, but for an hour, so that only a new worker can end their rest. */
async function park(dueOf = (index: number) => 2 * index): Promise<void> {
  const { client } = fleet.redis;
  const [ids, writes, first] = [
    await client.zrange(keyOf('prioritized'), '0', '-1'),
    client.multi(),
    Date.now() + HOUR,
  ];
  ids.forEach((id, index) => {
    const due = first + dueOf(index);
    writes.zadd(keyOf('delayed'), due * 4096, id).zadd(ownKey('unserved'), due, id);
    writes.hset(keyOf(id), { 'd.bounces': 1, 'd.readyAt': due, delay: HOUR });
  });
  await writes.del(keyOf('prioritized')).exec();
}

async function callsOf(command: string): Promise<number> {
  const stats = await fleet.redis.client.info('commandstats');
  return Number(new RegExp(`cmdstat_${command}:calls=(\\d+)`).exec(stats)?.[1] ?? 0);
}

it('makes all that a new worker knows ready, in order and behind those that are due, and leaves the others', async () => {
  const ids = await enqueue('added', 700);
  await enqueue('unknown', 600);
  ids.push(...(await enqueue('added', 700)));
  await park((index) => (index < 10 ? index - 2 * HOUR : 2 * index));
  await fleet.worker({ tasks: [added], concurrency: 0 });
  await expect.poll(parked).toBe(600);
  expect(await fleet.redis.client.zrange(keyOf('prioritized'), '0', '-1')).toEqual(ids);
  expect(await fleet.redis.client.zcount(ownKey('unserved'), Date.now(), '+inf')).toBe(600);
});

it('rouses more than a step of tasks that are due in the same millisecond', async () => {
  await enqueue('added', 1200);
  await park(() => 0);
  await fleet.worker({ tasks: [added], concurrency: 0 });
  await expect.poll(parked).toBe(0);
});

it('rouses at a reload the runs of the workflow version that it brings', async () => {
  const version = (number: number) =>
    defineWorkflow({ name: 'flow', version: number, steps: (w) => [w.waitFor('go')] });
  const producer = fleet.producer();
  const ids: string[] = [];
  for (const flow of [version(1), version(2)]) {
    const worker = await fleet.worker({ tasks: [flow] });
    ids.push((await reaches(producer, await producer.enqueue(flow), 'suspended')).id);
    await worker.stop();
  }
  for (const id of ids) await producer.signal(id, 'go');
  await park();
  const worker = await fleet.worker({ tasks: [version(3)] });
  await worker.reload({ tasks: [version(2), version(3)] });
  await producer.result(ids[1]!);
  expect(await fleet.redis.client.zrange(keyOf('delayed'), '0', '-1')).toEqual([ids[0]]);
  expect(await fleet.redis.client.hget(keyOf(ids[0]!), 'd.bounces')).toBe('1');
});

it('leaves a task that has since been delayed for another reason', async () => {
  const [moved, other] = await enqueue('added', 2);
  await park();
  await fleet.redis.client.zincrby(keyOf('delayed'), HOUR * 4096, moved!);
  await fleet.worker({ tasks: [added] });
  await fleet.producer().result(other!);
  expect(await fleet.redis.client.zrange(keyOf('delayed'), '0', '-1')).toEqual([moved]);
});

it('looks once through tasks that nobody knows, however many workers start', async () => {
  await enqueue('unknown', 3000);
  await park();
  const before = await callsOf('hmget');
  const last = Number((await fleet.redis.client.zrange(ownKey('unserved'), '-1', '-1', 'WITHSCORES'))[1]);
  const startFive = () => Promise.all([1, 2, 3, 4, 5].map(() => fleet.worker({ tasks: [added] })));
  await startFive();
  await expect.poll(async () => Number(await fleet.redis.client.zscore(ownKey('roused'), ' added'))).toBe(last);
  await Promise.all((await startFive()).map((worker) => worker.stop()));
  expect((await callsOf('hmget')) - before).toBeLessThan(2 * 3000);
  expect(await parked()).toBe(3000);
});

it('keeps rousing what an old worker puts back again, and little more than it runs', async () => {
  // With so many at rest, one that is put back would rest for 100 seconds.
  const script = `for n = 1, 5e4 do redis.call('ZADD', KEYS[1], ARGV[1] + math.floor(n / 10), n) end`;
  await fleet.redis.client.eval(script, 1, ownKey('unserved'), Date.now() + 90_000);
  await fleet.worker({ tasks: [old], concurrency: 100 });
  const ids = await enqueue('added', 500);
  await expect.poll(parked).toBe(500);

  const worker = fleet.idleWorker({ tasks: [added] });
  const completed = worker.seen('task:completed');
  await worker.start();
  await expect.poll(() => completed.length).toBe(500);
  const bounces = await Promise.all(ids.map((id) => fleet.redis.client.hget(keyOf(id), 'd.bounces')));
  const total = bounces.reduce((sum, count) => sum + Number(count), 0);
  expect(total).toBeGreaterThan(500);
  expect(total).toBeLessThan(4 * 500);
});
