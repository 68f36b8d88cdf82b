import { defineQueue, defineSchedule, defineSharedLimit, defineTask, type TaskContext } from '@drover/core';
import type { WorkerOptions } from '@drover/worker';
import { defineWorkflow } from '@drover/workflow';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { startRedisServer, startTestFleet } from '../src/index.js';

const [HOUR, DAY] = [3_600_000, 86_400_000];

let server: Awaited<ReturnType<typeof startRedisServer>>;
beforeAll(async () => void (server = await startRedisServer()));
afterAll(() => server.stop('SIGKILL'));

/** A fleet with the task `note`, which records its input and its slot. */
async function start({ tasks = [], ...options }: Partial<WorkerOptions> = {}, queue = defineQueue({ name: 'notes' })) {
  const runs: { text: string; slot: number }[] = [];
  const run = (text: string, ctx: TaskContext) => void runs.push({ text, slot: ctx.scheduledFor.getTime() });
  const note = defineTask({ name: 'note', queue, run });
  const fleet = await startTestFleet({ redis: server.url, tasks: [note, ...tasks], ...options });
  onTestFinished(() => fleet.stop());
  const slotsOf = (text: string) => runs.flatMap((one) => (one.text === text ? one.slot : []));
  const stateOf = async (id: string) => (await fleet.producer.get(id))?.state;
  return { ...fleet, note, runs, slotsOf, stateOf };
}

const series = (first: number, step: number, length: number) => Array.from({ length }, (_, at) => first + at * step);
const nextMidnight = (after: Date) => (Math.floor(after.getTime() / DAY) + 1) * DAY;

test('a daily cron fires for each day, in order with delays, whatever its catchUp; an hourly interval 72 times', async () => {
  const { producer, admin, note, runs, slotsOf, advance, drain } = await start();
  const daily = await producer.enqueueEvery({ cron: '0 0 * * *' }, note, 'daily', { catchUp: 'none' });
  const hourly = await producer.enqueueEvery('1h', note, 'hourly');
  const [midnight = 0, firstHour = 0] = await Promise.all(
    [daily, hourly].map(async (id) => (await producer.get(id))?.nextRunAt?.getTime()),
  );
  await producer.enqueueAt(new Date(midnight + 36 * HOUR), note, 'delayed');

  await Promise.all([advance('1d'), drain({ advance: '2d' })]);
  expect(slotsOf('daily')).toEqual(series(midnight, DAY, 3));
  expect(slotsOf('hourly')).toEqual(series(firstHour, HOUR, 72));
  expect(slotsOf('delayed')).toEqual([midnight + 36 * HOUR]);
  expect(runs).toEqual(runs.toSorted((a, b) => a.slot - b.slot));
  expect(await admin.schedules.get(daily)).toMatchObject({
    runs: 3,
    skipped: 0,
    nextRunAt: new Date(midnight + 3 * DAY),
  });
});

test('bounds, limits and a zone hold, over a change of the clocks, on a sharded queue', async () => {
  const { producer, note, slotsOf, advance, now, stateOf } = await start({}, defineQueue({ name: 'notes', shards: 2 }));
  const year = (await now()).getUTCFullYear() + 1;
  const lastSunday = Date.UTC(year, 2, 31 - new Date(Date.UTC(year, 2, 31)).getUTCDay());
  const bounds = { startAt: new Date(lastSunday - DAY), endAt: new Date(lastSunday + 2 * DAY) };
  const oslo = await producer.enqueueEvery({ cron: '0 9 * * *', timezone: 'Europe/Oslo' }, note, 'oslo', bounds);
  await producer.enqueueEvery('1s', note, 'twice', { limit: 2 });

  await advance('830d');
  expect(slotsOf('oslo').map((slot) => (slot - lastSunday) / HOUR)).toEqual([8 - 24, 7, 7 + 24]);
  expect(slotsOf('twice')).toHaveLength(2);
  expect(await stateOf(oslo)).toBe('completed');
});

test('what is made or resumed after an advance counts from the time already moved', async () => {
  const { producer, admin, note, slotsOf, advance, now } = await start();
  const paused = await producer.enqueueEvery('1d', note, 'paused');
  const first = (await producer.get(paused))?.nextRunAt?.getTime() ?? 0;
  await admin.schedules.pause(paused);
  await advance('3d1h');

  const moved = await now();
  await admin.schedules.resume(paused);
  expect((await producer.get(paused))?.nextRunAt).toEqual(new Date(first + 3 * DAY));
  const cron = await producer.enqueueEvery({ cron: '0 0 * * *' }, note, 'cron');
  expect((await producer.get(cron))?.nextRunAt).toEqual(new Date(nextMidnight(moved)));
  await producer.enqueueEvery('10h', note, 'interval');
  await producer.enqueueEvery('10h', note, 'at once', { startAt: new Date() });
  await producer.enqueueEvery('1h', note, 'over', { endAt: new Date(Date.now() + DAY) });
  await producer.enqueueIn('25h', note, 'later');
  await advance('1d');

  const hoursOf = (text: string) => slotsOf(text).map((slot) => Math.abs(Math.round((slot - moved.getTime()) / HOUR)));
  expect(slotsOf('paused')).toEqual([first + 3 * DAY]);
  expect(slotsOf('cron')).toEqual([nextMidnight(moved)]);
  expect(['interval', 'at once', 'over', 'later'].map(hoursOf)).toEqual([[10, 20], [0, 10, 20], [], []]);
  await advance('2h');
  expect(slotsOf('later')).toHaveLength(1);
});

test('a run that really lasts overlaps the next slots, and a retry keeps its slot', async () => {
  const slow = defineWorkflow({ name: 'slow', steps: (w) => [w.sleep('nap', '150m')] });
  const slots: number[] = [];
  const flaky = defineTask({
    name: 'flaky',
    backoff: { delay: '10m', jitter: false },
    run(_, ctx) {
      slots.push(ctx.scheduledFor.getTime());
      if (ctx.attempt === 1) throw new Error('Not yet.');
    },
  });
  const schedules = [
    ...(['skip', 'queue', 'allow'] as const).map((name) =>
      defineSchedule({ name, every: '1h', task: slow, overlap: name }),
    ),
    defineSchedule({ name: 'flaky', every: '4h', task: flaky }),
  ];
  const { admin, advance } = await start({ tasks: [slow, flaky], schedules });
  const slot = (await admin.schedules.get('flaky'))?.nextRunAt?.getTime();

  await advance('6h10m');
  const { items } = await admin.schedules.list();
  const counts = Object.fromEntries(items.map(({ name, runs, skipped }) => [name, [runs, skipped]]));
  expect(counts).toEqual({ skip: [2, 4], queue: [3, 0], allow: [6, 0], flaky: [1, 0] });
  expect(slots).toEqual([slot, slot]);
});

test('a task expires if its time passes while it waits, and not if it runs first', async () => {
  const { producer, admin, note, runs, advance, stateOf } = await start();
  const inTime = await producer.enqueueIn('1h', note, 'in time', { expiresIn: '10s' });
  await advance('2h');
  await admin.queues.pause('notes');
  const soon = await producer.enqueue(note, 'soon', { expiresIn: '1h' });
  const delayed = await producer.enqueueIn('1h', note, 'delayed', { expiresIn: '1h' });
  const patient = await producer.enqueue(note, 'patient', { expiresIn: '4h' });
  const unserved = await producer.enqueueIn('1h', 'other', 1, { queue: 'unserved' });
  const slots = await producer.enqueueEvery('1h', note, 'slot', { expiresIn: '30m', limit: 2 });

  await advance('59m');
  expect(await stateOf(soon)).toBe('waiting');
  await advance('2h');
  expect(await stateOf(unserved)).toBe('waiting');
  await admin.queues.resume('notes');
  await advance('3h');
  expect(await Promise.all([inTime, soon, delayed, patient].map(stateOf))).toEqual([
    'completed',
    'expired',
    'expired',
    'completed',
  ]);
  expect(runs.map(({ text }) => text)).toEqual(['in time', 'patient']);
  expect((await producer.get(slots))?.series).toMatchObject({ runs: 2, skipped: 0 });
});

test('the windows of unique.for, debounce and rate limits pass', async () => {
  const queue = defineQueue({ name: 'notes', rateLimit: { max: 2, per: '30m' } });
  const { producer, note, runs, slotsOf, advance } = await start({}, queue);
  const once = () => producer.enqueue(note, 'unique', { unique: { key: 'a', for: '2h' } });
  const first = await once();
  await advance('1h');
  expect(await once()).toBe(first);
  await advance('61m');
  expect(await once()).not.toBe(first);

  for (const text of ['dropped', 'kept']) {
    await producer.enqueue(note, text, { debounce: { key: 'b', wait: '1h' } });
    await advance('40m');
  }
  expect(runs.map(({ text }) => text)).toEqual(['unique', 'unique']);
  await producer.enqueueEvery('20m', note, 'paced', { startAt: new Date(Date.now() + 2 * DAY) });
  await advance('2d');
  expect(runs[2]?.text).toBe('kept');
  expect(slotsOf('paced')).toHaveLength(11);
});

test.each(['queue', 'key', 'shared limit'])(
  "tasks wait for a %s's rate limit on the fleet's clock, and may expire",
  async (of) => {
    const rateLimit = { max: 1, per: '1h' } as const;
    const queue = defineQueue({ name: 'slow', ...(of === 'queue' && { rateLimit }) });
    const keyed = { key: { of: () => 'acme', rateLimit } };
    const shared = of === 'shared limit' && { sharedLimit: defineSharedLimit({ name: 'api', rateLimit }) };
    const call = defineTask({ name: 'call', queue, ...(of === 'key' && keyed), ...shared, run: (_: number) => {} });
    const { producer, admin, advance, stateOf } = await start({ tasks: [call] });
    const ids = await producer.enqueueMany(call, [1, 2, 3], { expiresIn: '90m' });

    await advance('59m');
    expect(await Promise.all(ids.map(stateOf))).toEqual(['completed', 'waiting', 'waiting']);
    await advance('2h');
    expect(await Promise.all(ids.map(stateOf))).toEqual(['completed', 'completed', 'expired']);
    expect((await admin.audit.list()).items).toEqual([]);
  },
);

test.each(['key', 'shared limit'])('time passes for the tasks of a paused %s', async (of) => {
  const sharedLimit = defineSharedLimit({ name: 'api', concurrency: 5 });
  const call = defineTask({
    name: 'call',
    key: { of: (tenant: string) => tenant },
    sharedLimit,
    run: (_: string) => {},
  });
  const { producer, admin, advance, stateOf } = await start({ tasks: [call] });
  await (of === 'key'
    ? admin.keys.pause({ queue: 'default', group: 'call', key: 'acme' })
    : admin.sharedLimits.pause('api'));
  const id = await producer.enqueue(call, 'acme', { expiresIn: '1h' });

  await advance('50m');
  expect(await stateOf(id)).toBe('waiting');
  await advance('20m');
  expect(await stateOf(id)).toBe('expired');
});

test('an advance skips a short rate limit too', async () => {
  const queue = defineQueue({ name: 'notes', rateLimit: { max: 1, per: '20s' } });
  const { producer, note, runs, advance } = await start({}, queue);
  await producer.enqueueMany(note, ['a', 'b', 'c', 'd', 'e']);
  await advance('50s');
  expect(runs.map(({ text }) => text)).toEqual(['a', 'b', 'c']);
});

test('an advance that cannot end says why', async () => {
  const { producer, advance } = await start();
  await producer.enqueue('unknown', 1, { queue: 'notes' });
  await expect(advance('1d', { timeout: 300 })).rejects.toThrow(/no live node can run: unknown/);
});

test('drain without advance fires no slots, and too many are refused before time moves', async () => {
  const { producer, admin, note, slotsOf, advance, drain, now } = await start();
  await producer.enqueueEvery('1m', note, 'tick', { name: 'ticker' });
  await producer.enqueueIn('30d', note, 'late');
  await drain();
  expect([slotsOf('tick').length, slotsOf('late').length]).toEqual([0, 1]);

  const before = await now();
  expect((await admin.schedules.get('ticker'))?.nextRunAt?.getTime()).toBeGreaterThan(before.getTime() - HOUR);
  await expect(advance('365d')).rejects.toThrow(/would fire 525600 slots, and the most is 20000.*"ticker"/);
  await expect(advance(undefined as never)).rejects.toThrow(/The time to advance by/);
  await advance('5m');
  expect(slotsOf('tick').map((slot) => slot > before.getTime())).toEqual([true, true, true, true, true]);
  expect(await admin.schedules.get('ticker')).toMatchObject({ skipped: 0 });
});

test('with scheduler: true, slots go on firing in real time after a skip, and none twice', async () => {
  const { producer, note, slotsOf, drain } = await start({ scheduler: true });
  await producer.enqueueIn('1d', note, 'late');
  await drain();
  await producer.enqueueEvery('100ms', note, 'tick');
  await drain({ advance: '1s' });
  const fired = slotsOf('tick').length;
  await vi.waitUntil(() => slotsOf('tick').length > fired + 1, { timeout: 10_000 });
  expect(new Set(slotsOf('tick')).size).toBe(slotsOf('tick').length);
});
