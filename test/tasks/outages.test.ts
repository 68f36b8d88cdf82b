import { inspect } from 'node:util';
import { deferred, pause } from '@drover/core';
import { toClientSettings } from '@drover/redis';
import { Engine, TaskWriter } from '@drover/engine';
import { defineQueue, defineTask } from 'drovermq';
import { expect, it, onTestFinished, vi } from 'vitest';
import { aborted, reaches, useFleet, watchStarts } from '../support/fleet.js';
import { startProxy } from '../support/proxy.js';

const fleet = useFleet();
const echo = defineTask({ name: 'echo', run: (input: unknown) => input });
const waiting = () => fleet.redis.client.zcard(`${fleet.redis.namespace}:{default}:prioritized`);

async function useProxy() {
  const proxy = await startProxy(fleet.redis.server.port);
  onTestFinished(() => proxy.close());
  return proxy;
}

it.each([0, 1])(
  'rejects with NOT_SENT while Redis is down after %i enqueues, and never sends it later',
  async (before) => {
    const proxy = await useProxy();
    const logger = { debug: vi.fn(), info: vi.fn(), warn: vi.fn(), error: vi.fn() };
    const producer = fleet.producer({ redis: proxy.url, timeout: '1s', logger });
    if (before) await producer.enqueue(echo, 'before');
    proxy.down();
    // A call that is written to the dying socket cannot know its fate, so let one take that.
    await producer.get(producer.newId(echo)).catch(() => {});
    await expect(producer.enqueue(echo, 'refused')).rejects.toMatchObject({ code: 'NOT_SENT' });
    proxy.heal();
    await expect.poll(() => producer.get(producer.newId(echo))).toBeUndefined();
    await producer.enqueue(echo, 'after');
    expect(await waiting()).toBe(before + 1);
  },
);

it('writes nothing of an enqueueMany after a batch that Redis refused', async () => {
  const { client, namespace } = fleet.redis;
  const producer = fleet.producer();
  const inputs = Array.from({ length: 1000 }, (_, n) => n);
  // One input of the first batch has an id whose receipt cannot be read, which fails that batch and no other.
  const id = producer.newId(echo);
  await client.set(`${namespace}:own:{default}:receipt:${id.slice(9, 13)}`, 'not a hash');
  const error = await producer
    .enqueueMany(echo, inputs, (n) => (n === 0 ? { id } : undefined))
    .catch((thrown) => thrown);
  expect(error).toMatchObject({ code: 'REDIS_ERROR', index: 0, ids: [] });
  expect(await waiting()).toBe(0);
});

it('makes one task when the reply to an enqueue is lost', async () => {
  const proxy = await useProxy();
  const producer = fleet.producer({ redis: proxy.url });
  const first = await producer.enqueue(echo, 0, { unique: { key: 'k' } });
  proxy.dropReplyTo(/marked/);
  const [id, duplicate] = await Promise.all([
    producer.enqueue(echo, 'marked'),
    producer.enqueue(echo, 1, { unique: { key: 'k' } }),
  ]);
  expect([proxy.droppedReplies(), await waiting(), duplicate]).toEqual([1, 2, first]);
  expect((await producer.get(id))?.input).toBe('marked');
});

it('gives the id with OUTCOME_UNKNOWN, and sending it again makes no second task even if the first is gone', async () => {
  const run = vi.fn();
  const brief = defineTask({ name: 'brief', queue: defineQueue({ name: 'q', keep: false }), run });
  const proxy = await useProxy();
  await fleet.worker({ tasks: [brief], concurrency: 1 });
  const unsure = fleet.producer({ redis: proxy.url, timeout: '1s' });
  await unsure.enqueue(brief, 'first');
  proxy.mute();
  const error = await unsure.enqueue(brief, 'unsure').catch((thrown) => thrown);
  expect(error).toMatchObject({ code: 'OUTCOME_UNKNOWN', id: expect.stringMatching(/^[\da-f-]{36}$/) });

  const producer = fleet.producer();
  await expect.poll(() => run).toHaveBeenCalledTimes(2);
  await expect.poll(() => producer.get(error.id)).toBeUndefined();
  expect(await producer.enqueue(brief, 'unsure', { id: error.id })).toBe(error.id);
  await producer.result(await producer.enqueue(brief, 'last', { keepResult: '1m' }));
  expect(run.mock.calls.map(([input]) => input)).toEqual(['first', 'unsure', 'last']);
});

it('strands nothing when the reply to a finish-and-claim is lost', async () => {
  const proxy = await useProxy();
  const producer = fleet.producer();
  const ids = await producer.enqueueMany(echo, ['marked', 'next']);
  proxy.dropReplyTo(/completed.*marked/s);
  const worker = fleet.idleWorker({ redis: proxy.url, tasks: [echo], concurrency: 1, lease: '1h' });
  const completed = worker.seen('task:completed');
  await worker.start();
  await expect.poll(() => completed.map(({ id }) => id)).toEqual(ids);
  expect(proxy.droppedReplies()).toBe(1);
});

/** A worker claims a task, and its lease lapses before the reply gets through. */
async function lapseUnansweredClaim() {
  const proxy = await useProxy();
  const producer = fleet.producer();
  const mute = defineTask({ name: 'mute', run: () => proxy.mute() });
  const [, id] = await Promise.all([producer.enqueue(mute), producer.enqueue(echo, 'ran')]);
  const worker = fleet.idleWorker({ redis: proxy.url, tasks: [mute, echo], concurrency: 1, lease: '1h' });
  const started = worker.seen('task:started');
  await worker.start();
  await reaches(producer, id, 'running');
  const job = `${fleet.redis.namespace}:{default}:${id}`;
  await fleet.redis.client.del(`${job}:lock`);
  return { proxy, producer, id, job, started };
}

it('does not take back a lapsed lease once another worker has claimed the task', async () => {
  const { proxy, producer, id, job, started } = await lapseUnansweredClaim();
  // As after a claim that was only for keying: the count of starts is the same.
  await fleet.redis.client.hset(job, 'pb', 'another');
  proxy.heal();
  await producer.result(await producer.enqueue(echo, 'next'));
  expect(started.map((event) => event.id)).not.toContain(id);
});

it('starts a task whose claim had no reply until its lease had lapsed', async () => {
  const { proxy, producer, id } = await lapseUnansweredClaim();
  proxy.heal();
  expect(await reaches(producer, id, 'completed')).toMatchObject({ result: 'ran', history: [] });
});

it("keeps a producer's order when it learns of the queue while a task waits for the registry", async () => {
  await fleet.producer().enqueue(echo, 0);
  const proxy = await useProxy();
  const engine = new Engine(toClientSettings({ ...fleet.redis.options, redis: proxy.url }), 30_000);
  onTestFinished(() => engine.close());
  const writer = new TaskWriter(engine);
  const added: Promise<string>[] = [];
  const add = () => added.push(writer.add('default', { name: 'echo', data: '' }));
  await engine.queues.checkCompatibility();
  proxy.delay(200);
  // The pause makes the two replies arrive apart.
  await Promise.all([engine.queues.find('default').then(add), pause(50).then(add)]);
  const ids = await Promise.all(added);
  expect(await fleet.redis.client.zrange(`${fleet.redis.namespace}:{default}:prioritized`, 1, '2')).toEqual(ids);
});

it("answers 'cancelled' when the reply to a dequeue is lost", async () => {
  const proxy = await useProxy();
  const producer = fleet.producer({ redis: proxy.url });
  const id = await producer.enqueue(echo, 1);
  proxy.dropReplyTo(new RegExp(id));
  expect([await producer.dequeue(id), proxy.droppedReplies()]).toEqual(['cancelled', 1]);
});

it("answers 'cancelling' when the reply to a dequeue is lost, also if the task has ended since", async () => {
  const proxy = await useProxy();
  const long = defineTask({ name: 'long', run: (_: void, ctx) => aborted(ctx.signal) });
  const [producer, direct] = [fleet.producer({ redis: proxy.url }), fleet.producer()];
  const starts = watchStarts(await fleet.worker({ tasks: [long] }));
  const id = await producer.enqueue(long);
  await starts(id);
  // Redis learns the script, since its request for that would be swallowed too.
  await producer.dequeue(producer.newId(long));
  proxy.mute();
  const answer = producer.dequeue(id);
  await reaches(direct, id, 'cancelled');
  proxy.heal();
  expect(await answer).toBe('cancelling');
});

it('aborts a task that was dequeued while its worker was reconnecting', async () => {
  const [running, reason] = [deferred(), deferred<unknown>()];
  const long = defineTask({
    name: 'long',
    run: async (_: void, ctx) => (running.resolve(), reason.resolve((await aborted(ctx.signal)).code)),
  });
  const proxy = await useProxy();
  const producer = fleet.producer();
  await fleet.worker({ redis: proxy.url, tasks: [long], lease: '1h' });
  const id = await producer.enqueue(long);
  await running.promise;
  // Past its first renewal, so that only the reconnect can bring the news.
  const lock = `${fleet.redis.namespace}:{default}:${id}:lock`;
  await fleet.redis.client.pexpire(lock, 600_000);
  await expect.poll(() => fleet.redis.client.pttl(lock)).toBeGreaterThan(600_000);
  proxy.down();
  expect(await producer.dequeue(id)).toBe('cancelling');
  proxy.heal();
  expect(await reason.promise).toBe('TASK_CANCELLED');
});

it('gives a result that came while the producer was cut off', async () => {
  const proxy = await useProxy();
  const producer = fleet.producer({ redis: proxy.url });
  const id = await producer.enqueue(echo, 'late');
  const result = producer.result(id);
  await expect.poll(() => fleet.redis.client.hexists(`${fleet.redis.namespace}:{default}:${id}`, 'd.watchers')).toBe(1);
  proxy.down();
  await fleet.worker({ tasks: [echo] });
  await reaches(fleet.producer(), id, 'completed');
  proxy.heal();
  expect(await result).toBe('late');
});

it.each(['down', 'freeze'] as const)('stops with an endless handler while Redis is %s', async (fault) => {
  const running = deferred<AbortSignal>();
  const endless = defineTask({
    name: 'endless',
    run: (_: void, ctx) => (running.resolve(ctx.signal), new Promise(() => {})),
  });
  const proxy = await useProxy();
  const worker = await fleet.worker({ redis: proxy.url, tasks: [endless], shutdownTimeout: 200, scheduler: true });
  await fleet.producer().enqueue(endless);
  const signal = await running.promise;
  proxy[fault]();
  await worker.stop();
  expect(signal.reason.code).toBe('STOPPED');
});

it('starts once Redis can be reached, and says meanwhile that it is alive but not ready', async () => {
  const proxy = await useProxy();
  proxy.down();
  const worker = fleet.idleWorker({ redis: proxy.url, tasks: [echo], metricsPort: 0, metricsHost: '127.0.0.1' });
  const status = async (path: string) => (await fetch(`http://127.0.0.1:${worker.metricsPort}${path}`)).status;
  const started = worker.start();
  await expect.poll(() => worker.metricsPort).toBeDefined();
  expect([await status('/healthz'), await status('/readyz')]).toEqual([200, 503]);
  proxy.heal();
  await started;
  expect(await status('/readyz')).toBe(200);
});

it('keeps a password out of logs and errors', async () => {
  const lines: unknown[] = [];
  const note = (...line: unknown[]) => void lines.push(line);
  const options = {
    redis: `redis://nobody:s3cret@127.0.0.1:${fleet.redis.server.port}`,
    logger: { debug: note, info: note, warn: note, error: note },
  };
  await Promise.all([
    fleet
      .producer({ ...options, timeout: '2s' })
      .enqueue(echo, 1)
      .catch(note),
    fleet
      .idleWorker({ ...options, tasks: [echo] })
      .start()
      .catch(note),
  ]);
  for (const redis of ['redis://:s3cret@', 'http://:s3cret@127.0.0.1', 'redis://:s3cret/x@127.0.0.1']) {
    await (async () => fleet.producer({ redis }))().then(() => expect.unreachable(), note);
  }
  const text = inspect(lines, { depth: 10, showHidden: true });
  expect(text).toMatch(/WRONGPASS/);
  expect(text).not.toContain('s3cret');
});

it('refuses a namespace in a newer format', async () => {
  const { namespace, client } = fleet.redis;
  await client.set(`${namespace}:fleet:{${namespace}}:format`, 3);
  const refusal = { code: 'INCOMPATIBLE', message: expect.stringMatching(/format 3/) };
  await expect(fleet.producer().enqueue(echo, 1)).rejects.toMatchObject(refusal);
  await expect(fleet.worker({ tasks: [echo] })).rejects.toMatchObject(refusal);
  expect(await fleet.redis.keys()).toHaveLength(1);
});
