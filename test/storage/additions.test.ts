import { Queue } from 'bullmq';
import { Queue as Queue5 } from 'bullmq5';
import type { Middleware } from 'drovermq';
import { describe, expect, it } from 'vitest';
import { closeAfterTest } from '../bullmq/stock.js';
import { reaches, useFleet } from '../support/fleet.js';
import { BULKY, BYTES, CRON, FAR_OFF, FIXTURE, gather, measure, mixed, order, pack } from './additions.js';
import { paused, perKey, perQueue, sized, versioned } from './additions.js';
import { echo, FOREVER } from './definitions.js';
import { useFixture } from './stored-fleet.js';

// A fixture's keys are loaded without their expiry, so those that last for minutes are there on any date.
const fleet = useFleet();
const { redis } = fleet;
const { fixture, tasks, idOf, openAdmin } = useFixture(fleet, FIXTURE);
const stockOptions = () => ({ connection: { host: '127.0.0.1', port: redis.server.port } });
/** Its sweeps come every quarter of a second. */
const QUICK = { lease: '1s' } as const;

it('has each task in the state that it was stored in', async () => {
  const producer = fleet.producer();
  for (const { id, state } of Object.values(tasks)) expect(await producer.get(id)).toMatchObject({ id, state });
});

describe('a stored error', () => {
  it('keeps its inner errors and cause, also when the history grows', async () => {
    const [producer, id] = [fleet.producer(), idOf('inner errors')];
    const error = {
      name: 'AggregateError',
      cause: { message: 'offline', code: 'ENETDOWN' },
      errors: Array.from({ length: 20 }, (_, index) => ({ name: 'RangeError', message: `host ${index}` })),
      omittedErrors: 2,
    };
    const stored = (await producer.get(id))!;
    expect(stored).toMatchObject({ error, history: [{ error }] });

    await fleet.worker({ tasks: [gather] });
    await openAdmin().tasks.runNow(id);
    expect((await reaches(producer, id, 'failed')).history).toMatchObject([stored.history[0]!, { attempt: 2 }]);
  });

  it('keeps its properties inside data', async () => {
    const { refusal } = (await fleet.producer().result(idOf('error as data'))) as { refusal: Error };
    expect(refusal).toBeInstanceOf(Error);
    expect([refusal.name, refusal.message, (refusal.cause as Error).message]).toEqual([
      'TypeError',
      'refused',
      'quota',
    ]);
    expect(Object.fromEntries(Object.entries(refusal))).toMatchObject({ status: 429, sent: 1n });
  });
});

describe('a stored workflow run', () => {
  it.each([
    ['parsed input', 'nobody'],
    ['unchanged input', 'nobody'],
    ['input with a URL', 'localhost'],
    ['partial input', 'localhost'],
  ])('goes on with its %s', async (name, host) => {
    const producer = fleet.producer();
    const [charge = ''] = (await producer.get(idOf(name)))!.logs;
    await fleet.worker({ tasks: [order] });
    await producer.signal(idOf(name), 'go');
    const { logs } = await reaches(producer, idOf(name), 'completed');
    expect(logs).toEqual([charge, `${charge.replace('charge', 'ship')} to ${host}`]);
  });

  it('that was stopped says what it owes, hears of its child, and goes on at a retry', async () => {
    const [producer, id] = [fleet.producer(), idOf('stopped')];
    expect(await producer.get(id)).toMatchObject({
      needsAttention: true,
      notUndone: [expect.stringMatching(/child: the run was stopped: shut$/), 'charge: the run was stopped: shut'],
    });
    await fleet.worker({ tasks: [order, pack] });
    await expect.poll(async () => (await openAdmin().queues.get('packing'))?.counts.completed).toBe(2);
    await openAdmin().tasks.retry(id);
    expect(await reaches(producer, id, 'completed')).toMatchObject({
      needsAttention: false,
      logs: ['charge stopped', 'ship stopped to nobody'],
    });
  });

  it('that was stopped before it saw its cancellation is undone at a retry', async () => {
    const id = idOf('stopped when cancelled');
    await fleet.worker({ tasks: [order] });
    await openAdmin().tasks.retry(id);
    expect(await reaches(fleet.producer(), id, 'cancelled')).toMatchObject({
      needsAttention: false,
      logs: ['charge stopped when cancelled', 'refund'],
    });
  });

  it.each(['stuck child', 'stopped before its child'])('needs attention while its child does: %s', async (name) => {
    const [admin, id] = [openAdmin(), idOf(name)];
    const retry = async () => (await admin.tasks.retry(id), reaches(admin.producer, id, 'failed'));
    await fleet.worker({ tasks: [order] });
    const { notUndone = [] } = await retry();
    expect(notUndone).toEqual([expect.stringMatching(/child: its run \S+ needs attention$/)]);
    await admin.tasks.delete(/its run (\S+)/.exec(notUndone[0]!)![1]!);
    expect(await retry()).toMatchObject({ needsAttention: false, logs: [expect.stringMatching(/^charge/), 'refund'] });
  });

  it('counts the setback that it has had', async () => {
    const [admin, id] = [openAdmin(), idOf('set back')];
    let turns = 0;
    const down: Middleware = () => Promise.reject(new Error(`down ${++turns}`));
    await fleet.worker({ tasks: [order], middleware: [down] });
    // The sixth in a row stops the run, and the first is stored.
    for (let turn = 1; turn <= 5; turn++) {
      await admin.tasks.runNow(id);
      await expect.poll(async () => (await admin.producer.get(id))?.error?.message).toBe(`down ${turn}`);
    }
    expect(await admin.producer.get(id)).toMatchObject({ state: 'failed', needsAttention: true });
  });
});

describe('a stored series', () => {
  it('keeps its cron as written and its days, and is found by its input in another order', async () => {
    const admin = openAdmin();
    const stored = await admin.schedules.get(fixture.twin);
    // The first odd day of 2190 that falls on a weekend.
    expect(stored).toMatchObject({ ...CRON, nextRunAt: new Date('2190-01-03T09:00Z') });
    expect(await admin.producer.enqueueEvery(CRON, echo, { b: 2n, a: 1n }, FAR_OFF)).toBe(fixture.twin);
    expect(await admin.schedules.get(fixture.twin)).toEqual(stored);
  });

  it('takes with it a task that has moved to another shard', async () => {
    const producer = fleet.producer();
    expect(await producer.dequeue(fixture.moving)).toBe('cancelled');
    expect(await producer.get(idOf('moved'))).toMatchObject({ state: 'cancelled', key: fixture.key });
  });
});

describe('a stored unique key with `for`', () => {
  const enqueue = (key: string) => fleet.producer().enqueue(pack, undefined, { unique: { key, for: FOREVER } });

  it('outlasts its task, for which an absorbed id stands', async () => {
    const producer = fleet.producer();
    expect(await producer.enqueue(pack, undefined, { id: fixture.absorbed })).toBe(idOf('holder'));
    await fleet.worker({ tasks: [pack] });
    expect(await producer.result(fixture.absorbed)).toBe('packed');
    expect(await enqueue('held')).toBe(idOf('holder'));
  });

  it('is freed by a task that never starts', async () => {
    await fleet.producer().dequeue(idOf('holder'));
    expect(await enqueue('held')).not.toBe(idOf('holder'));
    expect(await enqueue('removed')).not.toBe(fixture.removed);
  });
});

it("a task that is stored as keyed needs its key beside a unique one, though no worker's code is at hand", async () => {
  const enqueued = fleet.producer().enqueue(perKey.name, 'a', { queue: 'wide', unique: { key: 'a' } });
  await expect(enqueued).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
});

it('a client that waits for a result gets it in the shape that it reads', async () => {
  const [box] = await redis.client.keys('*{packing}:results:*');
  await fleet.worker({ tasks: [pack] });
  await reaches(fleet.producer(), idOf('holder'), 'completed');
  const read = `return cjson.encode(cmsgpack.unpack(redis.call('HGET', KEYS[1], ARGV[1])))`;
  const boxed = (await redis.client.eval(read, 1, box!, idOf('holder'))) as string;
  expect(JSON.parse(boxed)).toEqual(['pack', 'completed', '"packed"', false]);
});

it('stored starts count against the rate limits of a queue and of a key', async () => {
  const admin = openAdmin();
  // As when the fixed windows and the key's rest have ended, which leaves the logs.
  await redis.client.del((await redis.client.keys('*')).filter((key) => /:(limiter$|rate:)/.test(key)));
  await admin.producer.dequeue(idOf('moved'));
  await redis.client.del(await redis.client.keys('*:key-timers'));
  const ids = [...(await admin.producer.enqueueMany(perQueue, [undefined, undefined]))];
  ids.push(await admin.producer.enqueue(perKey, fixture.key));

  const worker = await fleet.worker({ tasks: [perQueue, perKey], concurrency: 10 });
  await admin.producer.result(ids[0]!);
  await expect.poll(() => redis.client.keys('*:key-timers')).toHaveLength(1);
  await worker.stop();
  const states = await Promise.all(ids.map(async (id) => (await admin.producer.get(id))?.state));
  expect(states).toEqual(['completed', 'waiting', 'waiting']);
});

describe('stored retention', () => {
  it.each([
    ['completed', BULKY],
    ['failed', `fail${BULKY}`],
  ] as const)('goes on counting the bytes of %s tasks', async (state, input) => {
    const { queues, producer } = openAdmin();
    expect((await queues.get('sized'))?.keep[state].bytes).toBe(BYTES);
    const worker = await fleet.worker({ tasks: [sized], ...QUICK });
    await reaches(producer, await producer.enqueue(sized, input), state);
    await expect.poll(() => producer.get(idOf(`older ${state}`))).toBeUndefined();
    await worker.stop();
    expect(await producer.get(idOf(`newer ${state}`))).toMatchObject({ state, input });
  });

  // No worker runs here, since one would drop an outcome that is ten minutes old.
  it('knows the outcome of a task that it has removed, until that is deleted', async () => {
    const [admin, id] = [openAdmin(), idOf('outcome')];
    expect(await admin.producer.result(measure, id)).toEqual({ length: 3_000_000n });
    expect(await admin.producer.get(id)).toMatchObject({ task: 'measure', attempts: 1, input: undefined });
    await admin.tasks.delete(id);
    expect(await admin.producer.get(id)).toBeUndefined();
  });

  it("removes an adopted queue's old tasks, and leaves BullMQ's jobs to their own rule", async () => {
    const producer = fleet.producer();
    await fleet.worker({ tasks: [mixed], ...QUICK });
    for (const name of ['own completed', 'own failed']) {
      await expect.poll(() => producer.get(idOf(name))).toBeUndefined();
    }
    expect(await producer.get(idOf('stock'))).toMatchObject({ state: 'completed' });

    await closeAfterTest(new Queue('mixed', stockOptions())).add('send', 'fine', { removeOnComplete: 1 });
    await expect.poll(() => producer.get(idOf('stock'))).toBeUndefined();
  });
});

it('a stored pause finds the job that BullMQ 5 drops as it resumes', async () => {
  // BullMQ 6 adds to the list that BullMQ 5's resume replaces.
  await closeAfterTest(new Queue('paused', stockOptions())).add(paused.name, 2, { jobId: 'dropped' });
  await closeAfterTest(new Queue5('paused', stockOptions())).resume();
  expect(await redis.client.lrange('bull:paused:wait', 0, -1)).toEqual(['at-risk']);
  await fleet.worker({ tasks: [paused], ...QUICK });
  for (const id of [idOf('at risk'), 'paused:dropped']) await reaches(fleet.producer(), id, 'completed');
});

it('a stored selection changes only the tasks that it counted', async () => {
  const admin = openAdmin();
  const { selection } = fixture;
  expect(await admin.tasks.bulk('delete', { state: 'failed' }, { selection })).toMatchObject({
    matched: 2,
    changed: 2,
  });
  expect(await admin.producer.get(idOf('own failed'))).toMatchObject({ state: 'failed' });
});

it("a node's stored report tells of its pool that is down, and of the version that it lacks", async () => {
  const admin = openAdmin();
  expect(await admin.nodes.list()).toMatchObject([{ name: 'successor', state: 'live' }]);
  expect((await admin.queues.get('versions'))?.warnings).toMatchObject([
    { type: 'pool-down', pool: 'images', message: expect.stringContaining('It could not load.') },
    { type: 'no-version', versions: [{ task: 'versioned', version: 1 }] },
  ]);
  await fleet.worker({ tasks: [versioned(1)] });
  await reaches(admin.producer, idOf('unserved'), 'completed');
});
