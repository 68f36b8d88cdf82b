import { randomBytes } from 'node:crypto';
import { expectedFor, isPreparedId } from '@drover/core';
import { createAdmin, defineQueue, defineTask, defineWorkflow, openRelayPort } from 'drovermq';
import type { Prepared, Producer, RelayPort } from 'drovermq';
import { createServer } from 'drovermq/server';
import { createRecordingProducer } from 'drovermq/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { buildFirstRelease, canBuildFirstRelease, loadRelease } from '../faults/harness/releases.js';
import { reaches, useFleet } from '../support/fleet.js';
import { collect } from '../watch/watching.js';

const fleet = useFleet();
const { redis } = fleet;
const MINUTE = 60_000;

const run = (input: unknown) => input;
const echo = defineTask({ name: 'echo', run });
const fleeting = defineTask({ name: 'fleeting', queue: defineQueue({ name: 'fleeting', keep: false }), run });
const spread = defineTask({ name: 'spread', queue: defineQueue({ name: 'spread', shards: 4, keep: false }), run });

const own = (name: string, queue = 'default') => `${redis.namespace}:own:{${queue}}:${name}`;
const job = (id: string) => `${redis.namespace}:{default}:${id}`;
const send = (producer: Producer, ...all: Prepared[]) => producer.enqueuePrepared(all.map(({ record }) => record));
const rows = (...all: { record: string }[]) => all.map(({ record }) => ({ record, age: 0 }));
const relay = async (port: RelayPort, ...all: { record: string }[]) =>
  (await port.begin().send(rows(...all))).map(({ status }) => status);
const keysLike = async (part: string) => (await redis.keys()).filter((key) => key.includes(part));
const someoneWaits = () => expect.poll(() => keysLike(':arrivals:')).not.toEqual([]);
const arrivalKeys = async () => (await redis.keys()).filter((key) => /:(arrivals|relay-log):/.test(key));
/** As sixteen minutes would. */
const letArrivalsLapse = async () => redis.client.del(await arrivalKeys());

function changed(
  { record }: Prepared,
  change: (stored: Record<string, unknown> & { task: Record<string, unknown> }) => unknown,
) {
  const stored = JSON.parse(record);
  change(stored);
  return { record: JSON.stringify(stored) };
}

async function ago<Value>(millis: number, work: () => Promise<Value>): Promise<Value> {
  const clock = vi.spyOn(Date, 'now').mockReturnValue(Date.now() - millis);
  return work().finally(() => clock.mockRestore());
}

function openAdmin() {
  const admin = createAdmin(redis.options);
  onTestFinished(() => admin.close());
  return admin;
}

async function storedCount() {
  return (await openAdmin().tasks.list({ queue: 'default' })).items.length;
}

describe('a record', () => {
  test('is made without a connection', async () => {
    const connections = async () => /total_connections_received:(\d+)/.exec(await redis.client.info('stats'))?.[1];
    const before = await connections();
    await fleet.producer().prepare(echo, 1);
    expect(await connections()).toBe(before);
  });

  test('is ASCII without NUL, and stores what enqueue does, with its keys in any order', async () => {
    const producer = fleet.producer();
    const keyed = defineTask<unknown>({
      name: 'größe',
      key: { of: () => 'a\0%00é', rateLimit: { max: 2, per: '1s' } },
    });
    const input = { at: new Date(5), text: 'Zoë \0 😀 \ud800' };
    const options = { attempts: 3, backoff: '2s', timeout: '1m', priority: -4, keepResult: '1h', meta: { é: '\0' } };
    const at = Date.now() + MINUTE;
    const { id, record } = await producer.prepare(keyed, input, { ...options, at, expiresIn: '1h' });
    expect(record).toMatch(/^[ -~]+$/);
    const reversed = JSON.parse(record, (_, value) => {
      if (typeof value === 'string') expect(value).not.toContain('\0');
      return typeof value === 'object' ? Object.fromEntries(Object.entries(value).reverse()) : value;
    });
    await producer.enqueuePrepared([JSON.stringify(reversed, null, 1)]);
    const direct = await producer.enqueueAt(at, keyed, input, { ...options, expiresIn: '1h' });
    const stored = (of: string) => redis.client.hmget(job(of), 'name', 'data', 'opts', 'priority', 'd.links', 'd.due');
    expect(await stored(id)).toEqual(await stored(direct));
    expect((await producer.get(id))?.input).toEqual(input);
  });

  test.for<[string, string, RegExp, Parameters<typeof changed>[1]]>([
    ['a newer version', 'INCOMPATIBLE', /version 2.*Upgrade/, (r) => (r.version = 2)],
    ['no version', 'INVALID_INPUT', /no version/, (r) => delete r.version],
    ['another namespace', 'INCOMPATIBLE', /namespace "other"/, (r) => (r.namespace = 'other')],
    ['another queue', 'INVALID_INPUT', /another queue/, (r) => (r.queue = 'other')],
    ['damaged data', 'INVALID_INPUT', /its data/, (r) => (r.task.data = '{"private')],
    ['no data', 'INVALID_INPUT', /its task/, (r) => delete r.task.data],
    ['text for a number', 'INVALID_INPUT', /its delay/, (r) => (r.task.delay = 'private')],
    ['an option of the engine', 'INVALID_INPUT', /list of options/, (r) => (r.task.parent = { id: 'private' })],
    ['a burst without a wait', 'INVALID_INPUT', /its task/, (r) => (r.task.debounce = 'private')],
    ['plain data that claims to be sealed', 'INVALID_INPUT', /its task/, (r) => (r.task.isSealed = true)],
  ])('with %s is refused by its index, before anything is sent', async ([, code, message, change]) => {
    const producer = fleet.producer();
    const good = await producer.prepare(echo, 'private');
    const error = await producer.enqueuePrepared([good.record, changed(good, change).record]).catch((e) => e);
    expect(error).toMatchObject({ code, index: 1, ids: [], message: expect.stringMatching(message) });
    expect(error.message).not.toContain('private');
    expect(await redis.keys()).toEqual([]);
  });

  test('that is sent again makes no second task, after its task is gone or for as long as that is stored', async () => {
    const [producer, worker] = [fleet.producer(), await fleet.worker({ tasks: [fleeting] })];
    const [gone, stored] = [await producer.prepare(fleeting, 1), await producer.prepare(echo, 1)];
    const completed = worker.seen('task:completed');
    await send(producer, gone, stored);
    await expect.poll(() => completed).toHaveLength(1);
    await worker.stop();
    await send(producer, gone);
    await producer.dequeue(stored.id);
    await letArrivalsLapse();
    await send(producer, stored);
    expect(await producer.get(gone.id)).toBeUndefined();
    expect(await redis.client.exists(`${redis.namespace}:{default}:prioritized`)).toBe(0);
  });

  test('keeps its place among many, and an id that its caller chose', async () => {
    const producer = fleet.producer();
    const all = await Promise.all(Array.from({ length: 1100 }, (_, index) => producer.prepare(echo, index)));
    const chosen = producer.newId(echo);
    all.splice(600, 0, await producer.prepare(echo, 0, { id: chosen }));
    const ids = await send(producer, ...all);
    expect(ids).toEqual(all.map(({ id }) => id));
    expect(await redis.client.zrange(`${redis.namespace}:{default}:prioritized`, 0, '-1')).toEqual(ids);
    expect(ids[600]).toBe(chosen);
  });

  test('is listed by a recording producer, which can be no relay', async () => {
    const producer = createRecordingProducer();
    const { id, record } = await producer.prepare(echo, 1, { delay: '1s', priority: 2 });
    const recorded = [{ id, task: 'echo', queue: 'default', input: 1, delay: 1000, options: { priority: 2 } }];
    expect([producer.prepared(echo), producer.enqueued()]).toEqual([recorded, []]);
    await producer.enqueuePrepared([record]);
    expect(producer.enqueued()).toEqual(recorded);
    expect(() => openRelayPort(producer, 'outbox')).toThrow(/needs a producer from createProducer/);
  });
});

describe('a prepared id', () => {
  test('is told from others, and is expected for ten to eleven minutes', async () => {
    const producer = fleet.producer();
    expect(Array.from({ length: 200 }, () => producer.newId(echo)).filter(isPreparedId)).toEqual([]);
    const start = Date.now();
    const { id } = await producer.prepare(echo);
    const isExpected = (after: number) => expectedFor(id, start + after * MINUTE) > 0;
    expect([-7, -2, 0, 9.99, 11.5, 100_000].map(isExpected)).toEqual([false, true, true, true, false, false]);
  });

  const ways = {
    'a queue that does not exist yet': {
      task: fleeting,
      isNew: true,
      prepare: (p: Producer) => p.prepare(fleeting, 7),
    },
    'a queue that exists': { task: fleeting, isNew: false, prepare: (p: Producer) => p.prepare(fleeting, 7) },
    'a new sharded queue': { task: spread, isNew: true, prepare: (p: Producer) => p.prepare(spread, 7, { key: 'c' }) },
    'a sharded queue given by name': {
      task: spread,
      isNew: false,
      prepare: (p: Producer) => p.prepare('spread', 7, { queue: 'spread' }),
    },
  };

  describe.for(Object.entries(ways))('of %s', ([, { task, isNew, prepare }]) => {
    test('is waited for, and its result outlives retention', async () => {
      const [producer, waiter] = [fleet.producer(), fleet.producer()];
      if (!isNew) await fleet.worker({ tasks: [task] });
      const prepared = await prepare(producer);
      const waits = Promise.all([waiter.result(prepared.id), collect(waiter.watch(prepared.id))]);
      await someoneWaits();
      if (isNew) await fleet.worker({ tasks: [task] });
      await send(producer, prepared);
      const [result, events] = await waits;
      expect([result, events.at(-1)]).toMatchObject([7, { state: 'completed', result: 7 }]);
      await expect.poll(() => keysLike(`outcome:${prepared.id}`)).toHaveLength(1);
    });

    test('never runs once it is dequeued, however late its record comes', async () => {
      const [producer, other] = [fleet.producer(), fleet.producer()];
      if (!isNew) await producer.dequeue(await producer.enqueue(task));
      const prepared = await prepare(producer);
      const waiting = other.result(prepared.id).catch((error) => error.code);
      await someoneWaits();
      expect(await fleet.producer().dequeue(prepared.id)).toBe('cancelled');
      expect(await waiting).toBe('TASK_CANCELLED');
      await letArrivalsLapse();
      expect(await send(producer, prepared)).toEqual([prepared.id]);
      expect(await keysLike(':prioritized')).toEqual([]);
      expect(await other.dequeue(prepared.id)).toBe('finished');
      await ago(-60 * MINUTE, async () => {
        await expect(other.result(prepared.id)).rejects.toMatchObject({ code: 'TASK_CANCELLED' });
      });
    });

    test('never runs if it is dequeued when it is overdue, as behind a relay that is down', async () => {
      const producer = fleet.producer();
      if (!isNew) await producer.dequeue(await producer.enqueue(task));
      const prepared = await ago(60 * MINUTE, () => prepare(producer));
      expect(await fleet.producer().dequeue(prepared.id)).toBe('not-found');
      expect(await relay(openRelayPort(producer, 'a'), prepared)).toEqual(['sent']);
      expect(await keysLike(':prioritized')).toEqual([]);
    });

    test('is not said to be cancelled after it has run and been removed, then or later', async () => {
      const [producer, worker] = [fleet.producer(), await fleet.worker({ tasks: [task] })];
      const [sent, relayed] = [await prepare(producer), await prepare(producer)];
      const completed = worker.seen('task:completed');
      await send(producer, sent);
      await relay(openRelayPort(producer, 'a'), relayed);
      await expect.poll(() => completed).toHaveLength(2);
      async function expectBothGone() {
        for (const { id } of [sent, relayed]) {
          await expect.poll(() => producer.get(id)).toBeUndefined();
          expect(await producer.dequeue(id)).toBe('not-found');
          await expect(producer.result(id)).rejects.toMatchObject({ code: 'NOT_FOUND' });
        }
      }
      await expectBothGone();
      await letArrivalsLapse();
      await ago(-60 * MINUTE, expectBothGone);
      expect(await keysLike('forestalled')).toEqual([]);
    });
  });

  test('stays dequeued when a queue that was only named turns out to be adopted', async () => {
    const producer = fleet.producer();
    const queue = defineQueue({ name: 'old', bullmq: { prefix: `${redis.namespace}:bull` } });
    const prepared = await producer.prepare(echo, 1, { queue });
    await producer
      .enqueue('echo', 1, { queue: 'old' })
      .then((id) => redis.client.del(`${redis.namespace}:{old}:prioritized`, id));
    expect(await producer.dequeue(prepared.id)).toBe('cancelled');
    const kept = await producer.prepare(echo, 2, { queue });
    await send(producer, prepared, kept);
    expect(await redis.client.zrange(`${redis.namespace}:bull:old:prioritized`, 0, '-1')).toEqual([kept.id]);
  });

  test('that was rolled back ends in TIMEOUT, STOPPED or, once it is overdue, NOT_FOUND', async () => {
    const producer = fleet.producer({ timeout: '300ms' });
    const { id } = await producer.prepare(echo);
    await expect(producer.result(id, { timeout: 30 })).rejects.toMatchObject({ code: 'TIMEOUT' });
    await expect(producer.signal(id, 'go')).rejects.toThrow(/was prepared, but has not reached Redis/);

    const closing = fleet.producer();
    const stopped = expect(closing.result(id)).rejects.toMatchObject({ code: 'STOPPED' });
    await closing.get(id);
    await closing.close();
    await stopped;

    const overdue = expect(producer.result(id)).rejects.toMatchObject({ code: 'NOT_FOUND' });
    await producer.get(id);
    await ago(-11 * MINUTE, async () => {
      await overdue;
      expect(await producer.dequeue(id)).toBe('not-found');
      await expect(collect(producer.watch(id))).rejects.toMatchObject({ code: 'NOT_FOUND' });
      await expect(producer.result(id)).rejects.toThrow(/its relay may be behind/);
    });
  });

  test('is not said to be cancelled once there is no room to remember that', async () => {
    const producer = fleet.producer();
    await producer.enqueue(echo);
    const fill = "for n = 1, 250000 do redis.call('ZADD', KEYS[1], ARGV[1], n) end";
    await redis.client.eval(fill, 1, own('forestalled'), Date.now());
    const { id } = await producer.prepare(echo);
    await expect(producer.dequeue(id)).rejects.toMatchObject({ code: 'TOO_LARGE' });
    await redis.client.zadd(own('forestalled'), Date.now() - 25 * 60 * MINUTE, 1);
    expect(await producer.dequeue(id)).toBe('cancelled');
    await redis.client.unlink(own('forestalled'));
  });

  test('has its stream of events opened, and can be cancelled, over HTTP', async () => {
    const server = createServer({ ...redis.options, authorize: () => ({ role: 'admin', name: 'ada' }) });
    onTestFinished(() => server.stop());
    const { id } = await fleet.producer().prepare(echo);
    const url = `http://localhost/api/v1/tasks/${id}`;
    const events = await server.fetch(new Request(`${url}/events`));
    const headers = { 'content-type': 'application/json' };
    const cancelled = await server.fetch(new Request(`${url}/cancel`, { method: 'POST', headers }));
    expect([events.status, await cancelled.json()]).toEqual([200, { outcome: 'cancelled' }]);
    expect(await events.text()).toContain('"state":"cancelled"');
  });

  test('takes a signal that is sent just before it arrives', async () => {
    const asking = defineWorkflow({ name: 'asking', run: (_: undefined, ctx) => ctx.waitFor('answer') });
    const producer = fleet.producer();
    await fleet.worker({ tasks: [asking] });
    const prepared = await producer.prepare(asking);
    const signalled = producer.signal(prepared.id, 'answer', 42);
    await someoneWaits();
    await send(producer, prepared);
    await signalled;
    expect(await producer.result(prepared.id)).toBe(42);
  });

  test.for([{ unique: { key: 'k' } }, { debounce: { key: 'k', wait: '1h' } }])(
    'leads to the task that absorbed it: %j',
    async (options) => {
      const [producer, port] = [fleet.producer(), openRelayPort(fleet.producer(), 'outbox')];
      const first = await producer.enqueue(echo, 1, options);
      const prepared = await producer.prepare(echo, 2, options);
      const waiting = producer.result(prepared.id).catch((error) => error.code);
      await someoneWaits();
      expect(await port.begin().send(rows(prepared))).toEqual([{ status: 'sent', id: prepared.id }]);
      await letArrivalsLapse();
      expect(await send(producer, prepared)).toEqual([first]);
      expect((await producer.get(prepared.id))?.id).toBe(first);
      expect(await producer.dequeue(prepared.id)).toBe('cancelled');
      expect(await waiting).toBe('TASK_CANCELLED');
      expect((await collect(producer.watch(prepared.id))).at(-1)).toMatchObject({ state: 'cancelled' });
    },
  );

  test('that was absorbed is forgotten with that task, and no sooner', async () => {
    const producer = fleet.producer();
    const absorb = async (key: string) => {
      const holder = await producer.enqueueIn('1d', echo, 1, { unique: { key } });
      const prepared = await producer.prepare(echo, 1, { unique: { key } });
      await send(producer, prepared);
      return { holder, id: prepared.id };
    };
    const [living, removed] = [await absorb('a'), await absorb('b')];
    await redis.client.del(job(removed.holder));
    await redis.client.zadd(own('absorbed'), 0, living.id, 0, removed.id);
    await fleet.worker({ tasks: [echo] });
    await expect.poll(() => keysLike('stand-in:')).toEqual([own(`stand-in:${living.id}`)]);
    expect(await redis.client.zrange(own('absorbed'), Date.now(), '+inf', 'BYSCORE')).toEqual([living.id]);
  });

  test('that was absorbed is forgotten sooner while its shard has too many', async () => {
    const producer = fleet.producer();
    const prepare = () => producer.prepare(echo, 1, { unique: { key: 'k' } });
    const [holder, older, newer, last] = [await prepare(), await prepare(), await prepare(), await prepare()];
    await send(producer, holder, older, newer);
    const fill = "for n = 1, 99998 do redis.call('ZADD', KEYS[1], '+inf', n) end";
    await redis.client.eval(fill, 1, own('absorbed'));
    await redis.client.zadd(own('absorbed'), 0, older.id, 1, newer.id);
    await send(producer, last);
    const leads = await Promise.all([older, newer, last].map(async ({ id }) => (await producer.get(id))?.id));
    expect(leads).toEqual([undefined, holder.id, holder.id]);
    await redis.client.unlink(own('absorbed'));
  });

  test.runIf(canBuildFirstRelease())(
    'is that of an ordinary task to the first release',
    async () => {
      await buildFirstRelease();
      await redis.startAtFormat1();
      const [first, producer] = [await loadRelease('first'), fleet.producer()];
      const queue = first.defineQueue({ name: 'fleeting', keep: false });
      const worker = first.createWorker({
        ...redis.options,
        tasks: [first.defineTask({ name: 'fleeting', queue, run })],
      });
      const old = first.createProducer(redis.options);
      onTestFinished(() => Promise.all([worker.stop(), old.close()]).then(() => {}));
      await worker.start();
      const prepared = await producer.prepare(fleeting, 7);
      const result = producer.result(prepared.id);
      await someoneWaits();
      await send(producer, prepared);
      expect([await result, await old.result(prepared.id)]).toEqual([7, 7]);
    },
    180_000,
  );
});

describe("a relay's port", () => {
  test('remembers an id until it is forgotten, for each outbox apart, and then keeps nothing for good', async () => {
    const producer = fleet.producer();
    const [port, otherTable] = [openRelayPort(producer, 'a'), openRelayPort(producer, 'b')];
    const all = [await producer.prepare(spread, 1), await producer.prepare(fleeting, 1)];
    await relay(port, ...all);
    for (const key of 'abcd') all.push(await producer.prepare('spread', 1, { queue: 'spread', key }));
    expect(new Set(await relay(port, ...all))).toEqual(new Set(['sent']));
    const ids = all.map(({ id }) => id);
    for (const id of ids) await producer.dequeue(id);
    await Promise.all(
      ids.map((id) =>
        redis.keys().then((keys) => keys.filter((key) => key.endsWith(id)).map((key) => redis.client.del(key))),
      ),
    );
    await letArrivalsLapse();
    await otherTable.forget(ids);

    const successor = openRelayPort(fleet.producer(), 'a');
    expect((await successor.remembered()).sort()).toEqual(ids.toSorted());
    expect(await otherTable.remembered()).toEqual([]);
    expect(new Set(await relay(successor, ...all))).toEqual(new Set(['sent']));
    expect(await keysLike(':prioritized')).toEqual([]);
    await successor.forget(ids);
    expect(await keysLike(':relayed:')).toEqual([]);
    for (const key of await keysLike(':relay-fence:')) expect(await redis.client.pttl(key)).toBeGreaterThan(0);
  });

  test('drops a late copy of a send that it has forgotten, by a few bytes for each id', async () => {
    const producer = fleet.producer();
    const port = openRelayPort(producer, 'a');
    const all = await ago(0, () => Promise.all(Array.from({ length: 5000 }, () => producer.prepare(echo))));
    const ids = all.map(({ id }) => id);
    await relay(port, ...all);
    await port.forget(ids);
    await redis.client.del(`${redis.namespace}:{default}:prioritized`, ...ids.map(job));

    const [keys, next] = [await arrivalKeys(), await producer.prepare(echo)];
    const sizes = await Promise.all(keys.map((key) => redis.client.memory('USAGE', key)));
    expect(sizes.reduce((sum: number, size) => sum + Number(size), 0) / ids.length).toBeLessThan(15);
    for (const key of keys) expect(await redis.client.pttl(key)).toBeGreaterThan(15 * MINUTE);
    expect(new Set(await relay(port, ...all, next))).toEqual(new Set(['sent']));
    expect(await redis.client.zrange(`${redis.namespace}:{default}:prioritized`, 0, '-1')).toEqual([next.id]);
  });

  test('refuses rows that were read before another relay forgot there', async () => {
    const producer = fleet.producer();
    const [zombie, successor] = [openRelayPort(producer, 'a'), openRelayPort(producer, 'a')];
    const [earlier, row, next] = (await Promise.all([1, 2, 3].map((input) => producer.prepare(echo, input)))) as [
      Prepared,
      Prepared,
      Prepared,
    ];
    await relay(zombie, earlier);
    const [stalled, overlapping] = [zombie.begin(), successor.begin()];
    await relay(successor, row);
    await successor.forget([row.id]);
    // Its own forgetting neither stops a relay nor clears the way for it.
    expect(await overlapping.send(rows(row))).toMatchObject([{ status: 'sent' }]);
    await zombie.forget([earlier.id]);
    expect(await stalled.send(rows(row, next))).toEqual([{ status: 'stale' }, { status: 'stale' }]);
    expect(await producer.get(next.id)).toBeUndefined();
    expect(await relay(zombie, next)).toEqual(['sent']);
    expect([await relay(successor, next), await relay(successor, next)]).toEqual([['stale'], ['sent']]);
  });

  test('keeps the order of batches that are on their way together, and writes none behind one that fails', async () => {
    const producer = fleet.producer();
    const port = openRelayPort(producer, 'a');
    const all = await Promise.all(Array.from({ length: 400 }, (_, index) => producer.prepare(echo, index)));
    const ready = () => redis.client.zrange(`${redis.namespace}:{default}:prioritized`, 0, '-1');
    // Only the first batch reads this key, and fails on its type before it writes.
    const first = await ago(60 * MINUTE, () => producer.prepare(echo));
    const inTheWay = own(`arrivals:${first.id.slice(9, 16)}`);
    await redis.client.set(inTheWay, '');
    expect(new Set(await relay(port, first, ...all))).toEqual(new Set(['later']));
    expect(await ready()).toEqual([]);

    await redis.client.del(inTheWay);
    await redis.client.script('FLUSH');
    expect(new Set(await relay(port, first, ...all, first))).toEqual(new Set(['sent']));
    expect(await ready()).toEqual([first, ...all].map(({ id }) => id));
  });

  test('refuses an age that is no number, and sends nothing', async () => {
    const producer = fleet.producer();
    const [port, { record }] = [openRelayPort(producer, 'a'), await producer.prepare(echo)];
    const sending = port.begin().send([...rows({ record }), { record, age: '5.2' as never }]);
    await expect(sending).rejects.toThrow("rows[1].age must be a number of milliseconds, but it is '5.2'.");
    await expect(port.forget([7 as never])).rejects.toThrow(/^ids\[0] must be/);
    expect(await redis.keys()).toEqual([]);
  });

  test('counts delays and expiry from the insert', async () => {
    const producer = fleet.producer();
    const start = Date.now();
    const all = await Promise.all(
      [
        { delay: '1h', expiresIn: '5m' },
        { delay: '4m', expiresIn: '20m' },
        { debounce: { key: 'k', wait: '30m' }, expiresIn: '5m' },
        { at: start - 3 * MINUTE, expiresIn: '5m' },
        { at: start - 60 * MINUTE, expiresIn: '15m' },
        { expiresIn: '5m' },
      ].map((options) => producer.prepare(echo, 1, options)),
    );
    await openRelayPort(producer, 'a')
      .begin()
      .send(all.map(({ record }) => ({ record, age: 10 * MINUTE })));
    const inMinutes = (time: string | null) => time && Math.round((Number(time) - start) / MINUTE);
    const times = all.map(async ({ id }) =>
      [await redis.client.hget(job(id), 'd.due'), await redis.client.zscore(own('expiring'), id)].map(inMinutes),
    );
    expect(await Promise.all(times)).toEqual([
      [50, 55],
      [-6, 14],
      [20, 25],
      [-3, 2],
      [-60, 5],
      [null, -5],
    ]);
    await fleet.worker({ tasks: [echo] });
    await reaches(producer, all[5]!.id, 'expired');
  });

  test('sets aside only what can never be sent, and holds a queue behind a row that must wait', async () => {
    const producer = fleet.producer();
    await fleet.worker({ tasks: [defineWorkflow({ name: 'flow', run: () => 1 })] });
    const good = () => producer.prepare(echo, 1);
    await producer.enqueue(echo, 0);
    const outcomes = await openRelayPort(producer, 'a')
      .begin()
      .send(
        rows(
          { record: 'garbage' },
          await producer.prepare(echo, 1, { queue: defineQueue({ name: 'default', bullmq: {} }) }),
          await producer.prepare('flow', 1, { queue: 'default', attempts: 2 }),
          changed(await good(), (stored) => (stored.namespace = 'other')),
          await good(),
          changed(await good(), (stored) => (stored.version = 2)),
          await good(),
          await producer.prepare(fleeting, 1),
        ),
      );
    expect(
      outcomes.map((outcome) => `${outcome.status} ${'error' in outcome ? outcome.error.code : ''}`.trim()),
    ).toEqual([
      'refused INVALID_INPUT',
      'refused INCOMPATIBLE',
      'refused INVALID_ARGUMENT',
      'later INCOMPATIBLE',
      'sent',
      'later INCOMPATIBLE',
      'later INCOMPATIBLE',
      'sent',
    ]);
  });

  test('only delays a row while Redis is full or lacks replicas, and can forget there', async () => {
    const producer = fleet.producer();
    const port = openRelayPort(producer, 'a');
    const [first, second] = [await producer.prepare(echo, 1), await producer.prepare(echo, 2)];
    const careful = openRelayPort(fleet.producer({ replicas: 1, timeout: '300ms' }), 'a');
    expect(await careful.begin().send(rows(first))).toMatchObject([
      { status: 'later', error: { code: 'OUTCOME_UNKNOWN' } },
    ]);
    expect(await relay(port, first)).toEqual(['sent']);
    await redis.client.config('SET', 'maxmemory', '1');
    try {
      expect(await port.begin().send(rows(second))).toMatchObject([{ status: 'later', error: { code: 'REDIS_FULL' } }]);
      await port.forget([first.id]);
    } finally {
      await redis.client.config('SET', 'maxmemory', '0');
    }
    expect(await relay(port, second)).toEqual(['sent']);
    expect([await storedCount(), await port.remembered()]).toEqual([2, [second.id]]);
  });
});

describe('with encryption', () => {
  const encryption = { secrets: [randomBytes(32).toString('base64')] };

  test('a record is sealed, and a relay needs a secret only for a plain one', async () => {
    const [sealing, plain] = [fleet.producer({ encryption }), fleet.producer()];
    const sealed = await sealing.prepare(echo, 'private', { meta: { by: 'private' } });
    const [empty, open] = [await sealing.prepare(echo), await plain.prepare(echo, 'private')];
    expect(sealed.record).not.toContain('private');
    expect(
      await openRelayPort(plain, 'a')
        .begin()
        .send(rows(sealed, empty, open, await sealing.prepare(echo))),
    ).toMatchObject([
      { status: 'sent' },
      { status: 'sent' },
      { status: 'later', error: { code: 'NO_SECRET' } },
      { status: 'later' },
    ]);
    const second = await sealing.prepare(echo, 'private');
    await send(sealing, open, second);
    expect(await redis.client.hget(job(open.id), 'data')).toContain('"encrypted"');
    await fleet.worker({ tasks: [echo], encryption });
    for (const { id } of [sealed, open, second]) expect(await sealing.result(id)).toBe('private');
  });

  test('a sealed record waits for a namespace of format 1 to be upgraded', async () => {
    await redis.startAtFormat1();
    const sealed = await fleet.producer({ encryption }).prepare(echo, 1);
    const port = openRelayPort(fleet.producer(), 'a');
    expect(await port.begin().send(rows(sealed))).toMatchObject([{ status: 'later', error: { code: 'INCOMPATIBLE' } }]);
    await openAdmin().upgrade();
    expect(await relay(port, sealed)).toEqual(['sent']);
  });
});
