import { createAdmin, defineQueue, defineWorkflow, PermanentError, type Task, type WorkflowOptions } from 'drovermq';
import { createRecordingProducer, runTask } from 'drovermq/testing';
import { describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { reaches, useFleet } from '../support/fleet.js';

const fleet = useFleet();
const { redis } = fleet;
const jobKey = (id: string) => `${redis.namespace}:{default}:${id}`;
const key = (idempotencyKey: string) => ({ idempotencyKey });

const defineReview = (options: Pick<WorkflowOptions, 'queue'> = {}) =>
  defineWorkflow({
    name: 'review',
    ...options,
    data: () => ({ seen: [] as unknown[] }),
    steps: (w) => [
      w.iterate('rounds', () => [1, 2], [w.waitFor('approval', { onSignal: (ctx, by) => ctx.data.seen.push(by) })]),
      w.step('check', (ctx) => (ctx.data.seen.includes('veto') ? Promise.reject(new PermanentError('No.')) : 0)),
    ],
  });
const review = defineReview();

test('a key holds for its own run alone, under any name, and for longer than any receipt', async () => {
  const producer = fleet.producer();
  await fleet.worker({ tasks: [review] });
  const [id, other] = [await producer.enqueue(review), await producer.enqueue(review)];
  await producer.signal(id, 'approval', 'ann', key('click'));
  await expect.poll(() => producer.data(id)).toEqual({ seen: ['ann'] });
  expect(await redis.client.del(await redis.client.keys(`${redis.namespace}:own:{default}:message:*`))).toBe(1);

  await producer.signal(id, 'approval', 'ann again', key('click'));
  await producer.signal(id, 'refusal', 'ann', key('click'));
  expect(await redis.client.hget(jobKey(id), 'd.received')).toBe('1');
  await producer.signal(id, 'approval', 'bo');
  for (const options of [key('click'), undefined]) await producer.signal(other, 'approval', 'cy', options);
  expect([await producer.result(id), await producer.result(other)]).toEqual([
    { seen: ['ann', 'bo'] },
    { seen: ['cy', 'cy'] },
  ]);
});

test('of many producers that send one key at once, one gets through', async () => {
  const sharded = defineReview({ queue: defineQueue({ name: 'wide', shards: 3 }) });
  const producer = fleet.producer();
  const id = await producer.enqueue(sharded);
  await Promise.all([1, 2, 3, 4, 5].map(() => fleet.producer().signal(id, 'approval', 'ann', key('click'))));
  await producer.signal(id, 'approval', 'bo', key('other'));
  await fleet.worker({ tasks: [sharded] });
  expect(await producer.result(id)).toEqual({ seen: ['ann', 'bo'] });
});

test('a repeat is no error after the run has failed, and is still dropped once it has started over', async () => {
  const [producer, admin] = [fleet.producer(), createAdmin(redis.options)];
  onTestFinished(() => admin.close());
  await fleet.worker({ tasks: [review] });
  const id = await producer.enqueue(review);
  for (const by of ['ann', 'veto']) await producer.signal(id, 'approval', by, key(by));
  await reaches(producer, id, 'failed');
  await producer.signal(id, 'approval', 'veto', key('veto'));
  await admin.tasks.retry(id);
  for (const by of ['veto', 'bo', 'cy']) await producer.signal(id, 'approval', by, key(by));
  expect(await producer.result(id)).toEqual({ seen: ['bo', 'cy'] });
});

test('a repeat is no error just after retention has removed the run', async () => {
  const brief = defineReview({ queue: defineQueue({ name: 'default', keep: { completed: { count: 0 } } }) });
  const producer = fleet.producer();
  await fleet.worker({ tasks: [brief] });
  const id = await producer.enqueue(brief);
  for (const by of ['ann', 'bo']) await producer.signal(id, 'approval', by, key(by));
  await expect.poll(() => redis.client.exists(jobKey(id))).toBe(0);
  await producer.signal(id, 'approval', 'bo', key('bo'));
  await expect(producer.signal(id, 'approval', 'cy', key('cy'))).rejects.toMatchObject({ code: 'NOT_FOUND' });
  expect(await redis.client.exists(jobKey(id))).toBe(0);
});

test('a signal that is refused does not use up its key', async () => {
  const producer = fleet.producer();
  const id = await producer.enqueue(review);
  const namesake = defineWorkflow({ name: 'other', signals: { approval: z.string() } });
  const misdirected = () => producer.signal(namesake, id, 'approval', 'lost', key('click'));
  await expect(misdirected()).rejects.toThrow('not "other"');
  await redis.client.hset(jobKey(id), 'j:signals', 10_000);
  await expect(producer.signal(id, 'approval', 'lost', key('click'))).rejects.toThrow('Send this one later');
  await redis.client.hdel(jobKey(id), 'j:signals');

  await producer.signal(id, 'approval', 'ann', key('click'));
  await expect(misdirected()).rejects.toThrow('not "other"');
  await producer.signal(id, 'approval', 'bo');
  await fleet.worker({ tasks: [review] });
  expect(await producer.result(id)).toEqual({ seen: ['ann', 'bo'] });
});

const signals = { approval: z.string() };
describe.each([
  [
    'a function',
    defineWorkflow({
      name: 'strict',
      signals,
      run: (_: void, flow) => flow.waitFor('approval').then((by) => ({ by })),
    }),
  ],
  [
    'nodes',
    defineWorkflow({
      name: 'strict',
      signals,
      data: () => ({ by: '' }),
      steps: (w) => [w.waitFor('approval', { onSignal: (ctx, by) => (ctx.data.by = by) })],
    }),
  ],
] as [string, Task<void, unknown>][])('a signal that a run of %s drops', (_, strict) => {
  const mistakes = [
    { name: 'approval', value: 7 },
    { name: 'aproval', value: 'ann' },
  ];

  test.each(mistakes)('frees its key: $name, $value', async ({ name, value }) => {
    const producer = fleet.producer();
    const id = await producer.enqueue(strict);
    await producer.signal(id, name, value, key('click'));
    await fleet.worker({ tasks: [strict] });
    await reaches(producer, id, 'suspended');
    await producer.signal(id, 'approval', 'ann', key('click'));
    expect(await producer.result(id, { timeout: '10s' })).toEqual({ by: 'ann' });
    await producer.signal(id, 'approval', 'a repeat', key('click'));
    expect(await redis.client.hget(jobKey(id), 'd.signalKeys')).toBe('1');
  });

  test.each(mistakes)('frees its key in runTask: $name, $value', async (mistake) => {
    const sent = [mistake, { name: 'approval', value: 'ann', after: '1h' }].map((one) => ({ ...one, ...key('click') }));
    expect((await runTask(strict, undefined, { signals: sent })).result).toEqual({ by: 'ann' });
  });
});

test('a run remembers 100,000 keys, each in 24 bytes, and then refuses new ones', async () => {
  const producer = fleet.producer();
  const [id, long] = [await producer.enqueue(review), '😀'.repeat(512)];
  await redis.client.hset(jobKey(id), 'd.signalKeys', 99_999);
  await producer.signal(id, 'approval', 'ann', key(long));
  const stored = (await redis.client.hkeys(jobKey(id))).filter((field) => field.startsWith('s:'));
  expect(stored.map((field) => Buffer.byteLength(field))).toEqual([24]);

  await expect(producer.signal(id, 'approval', 'lost', key('new'))).rejects.toMatchObject({
    code: 'TOO_LARGE',
    message: expect.stringContaining('100000 signals with an idempotencyKey'),
  });
  await producer.signal(id, 'approval', 'ann', key(long));
  await producer.signal(id, 'approval', 'bo');
  await fleet.worker({ tasks: [review] });
  expect(await producer.result(id)).toEqual({ seen: ['ann', 'bo'] });
});

test('runTask takes the first signal with a key by its clock', async () => {
  const signals = [
    { name: 'approval', value: 'late', after: '2h', idempotencyKey: 7 },
    { name: 'approval', value: 'early', after: '1h', idempotencyKey: '7' },
    { name: 'approval', value: 'bo', after: '3h' },
  ];
  expect((await runTask(review, undefined, { signals })).result).toEqual({ seen: ['early', 'bo'] });
  const empty = { signals: [{ name: 'approval', idempotencyKey: '' }] };
  await expect(runTask(review, undefined, empty)).rejects.toThrow('idempotencyKey must be');
});

test('a recording producer keeps the first signal with a key for each run, until it is cleared', async () => {
  const producer = createRecordingProducer();
  for (const [value, id] of ['a', 'a', 'b'].entries()) await producer.signal(id, 'approval', value, key('click'));
  expect(producer.signalled()).toEqual([
    { id: 'a', name: 'approval', value: 0, idempotencyKey: 'click' },
    { id: 'b', name: 'approval', value: 2, idempotencyKey: 'click' },
  ]);
  producer.clear();
  await producer.signal('a', 'approval', 3, key('click'));
  expect(producer.signalled()).toMatchObject([{ value: 3 }]);
});

test("a run that moves to its key's shard takes its early signals along, in order and with their keys", async () => {
  const queue = defineQueue({ name: 'sharded', shards: 4 });
  const votes = defineWorkflow({
    name: 'votes',
    queue,
    key: { of: (tenant: number) => tenant },
    run: (_, flow) => Promise.all([1, 2, 3].map((n) => flow.waitFor(`vote ${n}`, { signal: 'vote' }))),
  });
  const producer = fleet.producer();
  const ids: string[] = [];
  for (let tenant = 0; tenant < 12; tenant++) {
    const id = await producer.enqueue('votes', tenant, { queue });
    await producer.signal(id, 'vote', 'first', { idempotencyKey: 'click' });
    await producer.signal(id, 'vote', 'second');
    ids.push(id);
  }
  await fleet.worker({ tasks: [votes] });
  for (const id of ids) {
    await expect.poll(async () => (await producer.get(id))?.position).toEqual(['vote 3']);
    await producer.signal(id, 'vote', 'repeat', { idempotencyKey: 'click' });
    await producer.signal(id, 'vote', 'third');
    expect(await producer.result(id)).toEqual(['first', 'second', 'third']);
  }
});

test('signals keep their order when there are many or large ones, and when more come during the move', async () => {
  const queue = defineQueue({ name: 'sharded', shards: 4 });
  const tally = defineWorkflow({
    name: 'tally',
    queue,
    key: { of: (tenant: number) => tenant },
    async run(_, flow) {
      const seen: number[] = [];
      for (let vote; (vote = await flow.waitFor(`vote ${seen.length}`, { signal: 'vote' }));) {
        seen.push((vote as [number])[0]);
      }
      return seen;
    },
  });
  const producer = fleet.producer();
  const sent = new Map<string, number[]>();
  function send(id: string) {
    const n = sent.get(id)!.push(sent.get(id)!.length) - 1;
    return producer.signal(id, 'vote', [n, 'x'.repeat(n < 3 ? 600_000 : 0)], n % 2 ? key(`vote ${n}`) : undefined);
  }
  // With one id's shard for all, most must move.
  while (sent.size < 4) {
    const id = producer.newId(tally, { key: 0 });
    sent.set(await producer.enqueue('tally', sent.size, { queue, id }), []);
    for (let n = 0; n < (sent.size === 2 ? 520 : 20); n++) await send(id);
  }
  const started = fleet.worker({ tasks: [tally] });
  const votingOn = [...sent.keys()].map(async (id) => {
    do {
      for (let n = 0; n < 20; n++) await send(id);
    } while ((await producer.get(id))?.version === undefined);
    await producer.signal(id, 'vote', ['a repeat'], key('vote 1'));
    await producer.signal(id, 'vote', null);
    return producer.result(id);
  });
  expect(await Promise.all(votingOn)).toEqual([...sent.values()]);
  await started;
  const copies = await redis.client.keys(`${redis.namespace}:{sharded*}:????????-*-????????????`);
  const carried = await Promise.all(copies.map((copy) => redis.client.hget(copy, 'd.carried')));
  expect(Math.max(...carried.map(Number))).toBeGreaterThanOrEqual(520);
});
