import { createAdmin, createWorker, defineQueue, defineTask, PermanentError, type AdminOptions } from 'drovermq';
import { createServer } from 'drovermq/server';
import { expect, onTestFinished, test } from 'vitest';
import { inZone } from '../../packages/admin/src/api/zoned-time.js';
import { commandOn } from '../cli/command.js';
import { useRedis } from '../support/redis.js';

const redis = useRedis();
const INPUT = { since: new Date('2030-01-31T08:00:00Z'), account: 2n ** 64n };
const TOKYO = { cron: '0 9 1 1 *', timezone: 'Asia/Tokyo' };
const bill = defineTask<unknown>({ name: 'bill', queue: defineQueue({ name: 'billing', shards: 2 }) });

function openAdmin(options?: AdminOptions) {
  const admin = createAdmin({ ...redis.options, ...options });
  onTestFinished(() => admin.close());
  return admin;
}

test('a prefix is text, and is paged across queues and shards', async () => {
  const { schedules, producer } = openAdmin();
  const acme = ['acme/', 'acme/😀', 'acme/ÿ', ...Array.from({ length: 8 }, (_, n) => `acme/${n}`)];
  for (const name of [...acme, 'acme', 'acme0', 'a*', '[a', 'Acme/1']) {
    await producer.enqueueEvery('1d', bill, 0, { name });
  }
  await producer.enqueueEvery('1d', 'acme/unnamed', 0, { queue: 'other' });

  async function find(prefix: string) {
    const names = [];
    let cursor: string | undefined;
    do {
      const page = await schedules.list({ prefix, cursor, limit: 3 });
      names.push(...page.items.map(({ name, task }) => name ?? task));
      cursor = page.cursor;
    } while (cursor);
    return names.sort();
  }
  expect(await find('acme/')).toEqual([...acme, 'acme/unnamed'].sort());
  expect(await Promise.all(['a*', '[', 'b', 'acme/😀'].map(find))).toEqual([['a*'], ['[a'], [], ['acme/😀']]);
  expect(await find('')).toHaveLength(17);
  for (const prefix of ['acme\n', 7 as never]) await expect(schedules.list({ prefix })).rejects.toThrow(/^prefix/);
});

test('a schedule gives its input, and its last ten runs with their states', async () => {
  const { schedules, producer, tasks } = openAdmin();
  const id = await producer.enqueueEvery(TOKYO, bill, INPUT);
  expect(await schedules.get(id)).toMatchObject({ input: INPUT, recentRuns: [] });

  const ids = [];
  for (let run = 0; run < 11; run++) ids.unshift(await schedules.runNow(id));
  await tasks.cancel(ids[0]!);
  await tasks.delete(ids[1]!);
  const run = (_: unknown, ctx: { id: string }) => (ctx.id === failing ? Promise.reject(new PermanentError('No.')) : 1);
  const failing = ids[2];
  const worker = createWorker({ ...redis.options, tasks: [bill.implement(run)] });
  onTestFinished(() => worker.stop());
  await worker.start();

  const states = ['cancelled', undefined, 'failed', ...Array(7).fill('completed')];
  await expect
    .poll(async () => (await schedules.get(id))?.recentRuns?.map((one) => [one.id, one.state]))
    .toEqual(states.map((state, at) => [ids[at], state]));

  // As a leader of version 0.1 leaves it.
  await redis.client.hdel((await redis.client.keys(`${redis.namespace}:*:schedule:${id}`))[0]!, 'recent');
  expect((await schedules.get(id))?.recentRuns).toMatchObject([{ id: ids[0], state: 'cancelled' }]);
});

test('a sealed input is shown only with its secret', async () => {
  const sealing = openAdmin({ encryption: { secrets: [Buffer.alloc(32, 7).toString('base64')] } });
  const id = await sealing.producer.enqueueEvery('1d', bill, INPUT);
  await sealing.schedules.runNow(id);
  expect((await sealing.schedules.get(id))?.input).toEqual(INPUT);
  expect(await openAdmin().schedules.get(id)).toMatchObject({
    input: undefined,
    unopened: { input: 'encrypted' },
    recentRuns: [{ state: 'waiting' }],
  });
});

test('over HTTP, a token with data: false sees the runs and not the input', async () => {
  const { schedules, producer, tokens } = openAdmin();
  const id = await producer.enqueueEvery(TOKYO, bill, INPUT, { name: 'acme/yearly' });
  await producer.enqueueEvery(TOKYO, bill, INPUT, { name: 'other' });
  const recentRuns = [{ id: await schedules.runNow(id), state: 'waiting' }];
  const server = createServer({ ...redis.options, port: 0 });
  onTestFinished(() => server.stop());
  await server.start();
  const reader = async (data: boolean) => {
    const { token } = await tokens.create({ name: `data-${data}`, role: 'viewer', data });
    const headers = { authorization: `Bearer ${token}` };
    return async (path: string) => (await fetch(`${server.url}/api/v1/${path}`, { headers })).json();
  };
  const [full, bare] = [await reader(true), await reader(false)];

  expect(await full(`schedules/${id}`)).toMatchObject({
    input: { since: '2030-01-31T08:00:00.000Z', account: '18446744073709551616' },
    typedInput: { since: { $date: '2030-01-31T08:00:00.000Z' }, account: { $bigint: '18446744073709551616' } },
    recentRuns,
  });
  const shown = await bare(`schedules/${id}`);
  expect(shown).toMatchObject({ recentRuns });
  expect(JSON.stringify(shown)).not.toMatch(/nput|18446744073709551616/);
  expect(await bare('schedules?prefix=acme%2F')).toMatchObject({ items: [{ id }] });
});

test("the command finds by prefix, and shows the input, the runs and the schedule's own time", async () => {
  const { text } = commandOn(redis);
  const { producer } = openAdmin();
  await producer.enqueueEvery(TOKYO, bill, INPUT, { name: 'acme/yearly' });
  await producer.enqueueEvery('1d', bill, 0, { name: 'other' });
  const run = await text('schedule', 'run', 'acme/yearly');

  const listed = await text('schedule', 'list', '--prefix', 'acme/');
  expect(listed).toMatch(/acme\/yearly .* \d{4}-01-01 09:00:00 \+09:00 Asia\/Tokyo/);
  expect(listed).not.toContain('other');
  const shown = await text('schedule', 'show', 'acme/yearly');
  expect(shown).toMatch(/Next run +\d{4}-01-01 09:00:00 \+09:00 Asia\/Tokyo \(in /);
  expect(shown).toContain('{ since: 2030-01-31T08:00:00.000Z, account: 18446744073709551616n }');
  expect(shown).toMatch(new RegExp(`${run} .* Asia/Tokyo +waiting`));
});

test('the hour that the clocks repeat is told apart by its offset, and an unknown zone is given as UTC', () => {
  expect(['00:30', '01:30'].map((time) => inZone(`2030-10-27T${time}Z`, 'Europe/Oslo'))).toEqual(
    ['+02:00', '+01:00'].map((offset) => ({ local: '2030-10-27 02:30:00', zone: 'Europe/Oslo', offset })),
  );
  expect(inZone('2030-01-01T00:00Z', 'Mars/Base')).toEqual({
    local: '2030-01-01 00:00:00',
    zone: 'UTC',
    offset: '+00:00',
  });
});
