import { derivedId, encode, idSuffix } from '@drover/core';
import { advanceSchedules, findOutdatedSchedules } from '@drover/engine/schedules';
import { createAdmin, defineQueue, defineTask } from 'drovermq';
import { describe, expect, onTestFinished, test } from 'vitest';
import { useRedis } from '../support/redis.js';
import { fleetOn } from './fleet.js';

const redis = useRedis();
const fleet = fleetOn(redis);
const tick = defineTask({ name: 'tick' });
const own = (key) => `${redis.namespace}:own:{default}:${key}`;
const since = new Date('2020-01-01');

/** Writes a series as the first release does. */
async function storeAsFirstRelease({
  name = '',
  input = undefined as unknown,
  timing = {} as { cron?: string },
  slot = 4e12,
}) {
  const rules = { ...(timing.cron ? { cron: '', timezone: 'UTC' } : { every: 3_600_000 }), ...timing };
  const [data, period] = [encode(input), rules.cron ? `${rules.cron} ${rules.timezone}` : String(rules.every)];
  const id = derivedId(idSuffix('default', 0, 'series'), name ? `name\n${name}` : `task\ntick\n${period}\n${data}`);
  const label = `${name || 'tick'}\n${id}`;
  const task = {
    task: 'tick',
    data,
    options: '{}',
    priority: 1_048_576,
    extra: JSON.stringify({ links: { series: id } }),
  };
  const definition = { label, name, rules: JSON.stringify(rules), period, startAt: '', digest: 'older' };
  const position = { revision: 1, slot, owedUntil: 0, runs: 0, skipped: 0, createdAt: 1 };
  await redis.client
    .multi()
    .hset(own(`schedule:${id}`), { ...definition, ...task, ...position })
    .zadd(own('schedules'), slot, id)
    .zadd(own('schedule-list'), 0, label)
    .exec();
  return id;
}

async function pass(engine = fleet.engine()) {
  return advanceSchedules(engine, (await engine.queues.resolve('default')).shards[0]);
}

describe('an unnamed series', () => {
  const ORDERS = [
    [
      { account: 1, since },
      { since, account: 1 },
    ],
    [[{ a: { b: 1n, c: 2 } }], [{ a: { c: 2, b: 1n } }]],
    [
      new Map<unknown, unknown>([
        ['a', { x: 1, y: 2 }],
        [{ k: 1 }, 2],
      ]),
      new Map<unknown, unknown>([
        [{ k: 1 }, 2],
        ['a', { y: 2, x: 1 }],
      ]),
    ],
    [new Set([1, 'b', since]), new Set([since, 1, 'b'])],
  ];

  test.each([1, 4])('is one in any order of its input, from replicas that race, on %i shards', async (shards) => {
    const queue = defineQueue({ name: 'q', shards });
    const producers = [fleet.producer(), fleet.producer()];
    for (const orders of ORDERS) {
      const ids = await Promise.all(orders.map((input, n) => producers[n].enqueueEvery('1h', tick, input, { queue })));
      expect(ids[1]).toBe(ids[0]);
    }
    const { items } = await fleet.store().list();
    expect(items).toHaveLength(ORDERS.length);
    for (const { id } of items) await producers[0].dequeue(id);
    expect((await redis.keys()).filter((key) => /:schedule(?!-request)/.test(key))).toEqual([]);
  });

  test('is another where its input is', async () => {
    const producer = fleet.producer();
    const inputs = [
      [1n, 2n],
      [2n, 1n],
      [1n, 2],
      new Set([1n, 2n]),
      new Map([[1n, 2n]]),
      new Map([[2n, 1n]]),
      { 1: 2n },
    ];
    const ids = await Promise.all(inputs.map((input) => producer.enqueueEvery('1h', tick, input)));
    expect(new Set([...ids, await producer.enqueueEvery('2h', tick, inputs[0])]).size).toBe(inputs.length + 1);
  });

  test.each([0, 1])('is found as the first release stored it, in order %i', async (order) => {
    const producer = fleet.producer();
    for (const orders of ORDERS) {
      const id = await storeAsFirstRelease({ input: orders[order] });
      expect(await producer.enqueueEvery('1h', tick, orders[1 - order])).toBe(id);
      expect(await producer.enqueueEvery('1h', tick, orders[order])).toBe(id);
      expect((await producer.get(id)).nextRunAt).toEqual(new Date(4e12));
    }
  });

  test('is found among many, also one that the first release adds later', async () => {
    const producer = fleet.producer();
    const ids = [];
    for (const [from, to] of [
      [0, 450],
      [450, 451],
    ]) {
      for (let account = from; account < to; account++) {
        ids.push(await storeAsFirstRelease({ input: { account, since } }));
      }
      expect(await Promise.all(ids.map((_, account) => producer.enqueueEvery('1h', tick, { since, account })))).toEqual(
        ids,
      );
    }
  });

  test('gets the id by which the first release looks for it', async () => {
    const input = { since, account: 1 };
    expect(await fleet.producer().enqueueEvery('1h', tick, input)).toBe(await storeAsFirstRelease({ input }));
  });

  test.each([undefined, 'named'])('stays ended when its input and meta come in another order (%s)', async (name) => {
    const producer = fleet.producer();
    const register = (input) => producer.enqueueEvery('1h', tick, input, { name, meta: input, limit: 1, startAt });
    const startAt = Date.now();
    const id = await register(ORDERS[0][0]);
    await pass();
    expect(await register(ORDERS[0][1])).toBe(id);
    expect(await producer.get(id)).toMatchObject({ state: 'completed', series: { runs: 1 } });
  });
});

describe('a stored cron', () => {
  test.each([
    [{ cron: '*/90 * * * *' }, /interval/, 0],
    [{ cron: '0 * * * *', timezone: 'IST' }, /IANA/, 30],
    [{ cron: '0 * */1 * 1-5' }, /either day field/, 0],
  ])('that is outdated goes on as it ran, and is named: %j', async (timing, reason, minute) => {
    const slot = Date.now() - ((Date.now() - minute * 60_000) % 3_600_000);
    const id = await storeAsFirstRelease({ name: 'old', timing, slot });
    await fleet.producer().enqueueEvery({ cron: '0 9 */2 * SAT-SUN' }, tick);
    expect(await pass()).toMatchObject({ steps: [{ slots: [expect.any(Number)] }], damaged: [] });
    const store = fleet.store();
    await store.pause(id);
    await store.resume(id);
    const info = await store.get(id);
    expect([info.cron, info.error, info.nextRunAt.getUTCMinutes()]).toEqual([timing.cron, undefined, minute]);
    expect(await findOutdatedSchedules(fleet.engine())).toEqual({
      total: 1,
      items: [{ id, queue: 'default', name: 'old', task: 'tick', reason: expect.stringMatching(reason) }],
    });
    const admin = createAdmin(redis.options);
    onTestFinished(() => admin.close());
    expect(await admin.doctor()).toContainEqual(
      expect.objectContaining({
        check: 'schedules',
        status: 'warning',
        message: expect.stringContaining(`"old" (${id})`),
      }),
    );
  });

  test('takes its right meaning when it is registered again, as the same series', async () => {
    const [cron, saturday] = ['0 9 */1 * 1-5', Date.UTC(2100, 0, 2, 9)];
    const id = await storeAsFirstRelease({ timing: { cron }, slot: saturday });
    const producer = fleet.producer();
    expect(await producer.enqueueEvery({ cron }, tick)).toBe(id);
    const { nextRunAt, series } = await producer.get(id);
    expect([nextRunAt, series.cron, 'written' in series]).toEqual([new Date('2100-01-04T09:00Z'), cron, false]);
    expect((await findOutdatedSchedules(fleet.engine())).total).toBe(0);
  });
});
