import { createSingleton, defineBatchTask, defineQueue, defineSchedule, defineTask, openRelayPort } from 'drovermq';
import { defineWorkflow, PermanentError } from 'drovermq';
import { Cluster as ClusterClient } from 'ioredis';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { aborted, reaches, watchStarts } from '../support/fleet.js';
import { startProxy } from '../support/proxy.js';
import { clientsOf, MONITORED, range, readiness } from './clients.js';
import { startCluster, type Cluster } from './cluster.js';
import { expectEveryConnectionToWork } from './every-connection.js';

let cluster: Cluster;
beforeAll(async () => void (cluster = await startCluster()));
afterAll(() => cluster.close());

const listClients = async () =>
  (await Promise.all(cluster.servers.map(({ client }) => client.client('LIST')))).join('');
const wide = defineQueue({ name: 'wide', shards: 6 });
const echo = defineTask({ name: 'echo', queue: wide, run: (input: number) => input });

describe('on three primaries with replicas', () => {
  test('every connection works', () => expectEveryConnectionToWork(cluster.redis, listClients));

  test('prepared tasks are awaited, dequeued and relayed', async () => {
    const clients = clientsOf(cluster.redis);
    const producer = clients.producer({ replicas: 1 });
    const dropped = await producer.prepare(echo, -1);
    expect(await producer.dequeue(dropped.id)).toBe('cancelled');
    const all = await Promise.all(range(20).map((n) => producer.prepare(n % 2 ? echo : 'echo', n, { queue: 'wide' })));
    const results = Promise.all(all.map(({ id }) => producer.result(id)));
    await clients.worker({ tasks: [echo] });
    const port = openRelayPort(producer, 'outbox');
    await port.begin().send([dropped, ...all].map(({ record }) => ({ record, age: 0 })));
    expect(await results).toEqual(range(20));
    expect(await producer.get(dropped.id)).toBeUndefined();
    expect((await port.remembered()).sort()).toEqual(all.map(({ id }) => id).sort());
    await port.forget(all.map(({ id }) => id));
    expect(await port.remembered()).toEqual([]);
  });

  test('a fan-out spans the primaries', async () => {
    const clients = clientsOf(cluster.redis);
    const [producer, settled] = [clients.producer({ replicas: 1 }), [] as unknown[]];
    const done = defineTask({ name: 'done', run: (input: unknown) => void settled.push(input) });
    await clients.worker({ tasks: [echo, done] });
    const id = await producer.fanOut(echo, range(60), { onSettled: done });
    await expect.poll(() => settled).toMatchObject([{ id, total: 60, completed: 60 }]);
    const results = [];
    for await (const { result } of producer.children(id)) results.push(result);
    expect(results).toEqual(range(60));
  });

  test("a function's fan-out spans the primaries", async () => {
    const clients = clientsOf(cluster.redis);
    const all = defineWorkflow({ name: 'all', run: (n: number, flow) => flow.fanOut('echoes', echo, range(n)) });
    await clients.worker({ tasks: [echo, all] });
    const producer = clients.producer();
    expect(await producer.result(await producer.enqueue(all, 60))).toMatchObject({ total: 60, completed: 60 });
  });

  test('tasks are delayed, retried, made unique, debounced, batched, expired and cancelled', async () => {
    const clients = clientsOf(cluster.redis);
    const producer = clients.producer({ replicas: 1 });
    const alerts: unknown[] = [];
    const alert = defineTask({ name: 'alert', queue: 'alerts', run: (input) => void alerts.push(input) });
    const flaky = defineTask({
      name: 'flaky',
      queue: wide,
      backoff: 10,
      async run(_, ctx) {
        if (ctx.attempt === 2) return ctx.checkpoint.get();
        await ctx.checkpoint.set('kept');
        throw new Error('once');
      },
    });
    const doomed = defineTask({
      name: 'doomed',
      onFailure: alert,
      run: () => Promise.reject(new PermanentError('no')),
    });
    const endless = defineTask({ name: 'endless', queue: wide, run: (_, ctx) => aborted(ctx.signal) });
    const double = defineBatchTask({
      name: 'double',
      queue: wide,
      size: 5,
      wait: 20,
      run: (items) => items.map(() => 2),
    });

    const expiring = await producer.enqueue(echo, 0, { expiresIn: 1 });
    const unique = await producer.enqueue(echo, 1, { unique: { key: 'u' } });
    expect(await clients.producer().enqueue(echo, 2, { unique: { key: 'u' } })).toBe(unique);
    const [burst] = await Promise.all(
      [3, 4].map((n) => producer.enqueue(echo, n, { debounce: { key: 'd', wait: 50 } })),
    );
    const starts = watchStarts(await clients.worker({ tasks: [echo, flaky, doomed, alert, endless, double] }));

    const results = [unique, burst!, await producer.enqueueIn(30, echo, 5), await producer.enqueue(flaky)];
    results.push(await producer.enqueue(double, 1));
    expect(await Promise.all(results.map((id) => producer.result(id)))).toEqual([1, 4, 5, 'kept', 2]);
    await reaches(producer, expiring, 'expired');
    await producer.enqueue(doomed);
    await expect.poll(() => alerts).toHaveLength(1);
    const running = await producer.enqueue(endless);
    await starts(running);
    expect(await producer.dequeue(running)).toBe('cancelling');
    await reaches(producer, running, 'cancelled');
  });

  test('a child that is stopped on a sharded queue needs attention, and so does its parent', async () => {
    const clients = clientsOf(cluster.redis);
    const child = defineWorkflow({
      name: 'child',
      queue: wide,
      steps: (w) => [w.step('charge', () => {}, { undo() {} })],
    });
    const parent = defineWorkflow({ name: 'parent', queue: 'flows', steps: (w) => [w.call('pay', child)] });
    await clients.worker({ tasks: [parent] });
    await clients.worker({
      tasks: [child],
      middleware: [(_, next) => next().then(() => Promise.reject(new PermanentError('no')))],
    });
    const producer = clients.producer();
    const { notUndone } = await reaches(producer, await producer.enqueue(parent), 'failed');
    const [, childId = ''] = /^pay: its run (\S+) needs attention$/.exec(String(notUndone)) ?? [];
    expect((await producer.get(childId))?.notUndone).toEqual(['charge: the run was stopped: no']);
  });

  test("a run's waits, data and signal keys are read, and its children get their options, across slots", async () => {
    const clients = clientsOf(cluster.redis);
    const producer = clients.producer();
    const child = defineTask({ name: 'child', queue: wide, run: (_: unknown, ctx) => ctx.meta.by });
    const flow = defineWorkflow({
      name: 'flow',
      queue: defineQueue({ name: 'flows', shards: 3 }),
      run: (_: unknown, run) =>
        Promise.all([
          run.call('own', child, undefined, { priority: -3, meta: { by: 'bo' } }),
          run.call('plain', child, undefined),
          run.waitFor('go').then((first) => run.waitFor('again', { signal: 'go' }).then((second) => [first, second])),
        ]),
    });
    await clients.worker({ tasks: [flow] });
    const id = await producer.enqueue(flow, undefined, { meta: { by: 'ann' } });
    const children = (await reaches(producer, id, 'suspended')).waitingFor!.flatMap(({ child }) => child ?? []);
    await expect
      .poll(() => Promise.all(children.map((one) => producer.get(one))))
      .toMatchObject([
        { parentId: id, priority: -3, meta: { by: 'bo' } },
        { parentId: id, priority: 0, meta: { by: 'ann' } },
      ]);
    for (const value of [1, 1, 2]) await producer.signal(id, 'go', value, { idempotencyKey: value });
    await clients.worker({ tasks: [child] });
    expect(await producer.result(id)).toEqual(['bo', 'ann', [1, 2]]);
    expect(await producer.data(id)).toEqual({ own: 'bo', plain: 'ann', go: 1, again: 2 });
    expect(clients.logged).toEqual([]);
  });

  test('workflows, schedules, singletons and blobs work across slots', async () => {
    const clients = clientsOf(cluster.redis);
    const [producer, admin] = [clients.producer({ replicas: 1 }), clients.admin()];
    const flow = defineWorkflow({
      name: 'flow',
      queue: 'flows',
      data: () => ({ seen: [] as unknown[] }),
      steps: (w) => [
        w.call('child', echo, () => 7, { onResult: (ctx, result) => void ctx.data.seen.push(result) }),
        w.sleep('rest', 10),
        w.waitFor('go'),
        w.step('read', async (ctx) => void ctx.data.seen.push(await ctx.blobs.text('note.txt'))),
      ],
    });
    const declared = defineSchedule({ name: 'declared', every: 100, task: echo, input: 1 });
    await clients.worker({ tasks: [flow, echo], schedules: [declared] });
    const blob = await admin.blobs.put('hello', { filename: 'note.txt' });
    const large = await admin.blobs.put(Buffer.alloc(3_000_000, 1));
    const run = await producer.enqueue(flow);
    await producer.signal(run, 'go');
    expect(await producer.result(run)).toEqual({ seen: [7, 'hello'] });
    expect((await admin.blobs.get(large)).equals(Buffer.alloc(3_000_000, 1))).toBe(true);
    expect([await admin.blobs.delete(blob), await admin.blobs.delete(large)]).toEqual([true, true]);

    const series = await producer.enqueueEvery(100, echo, 2, { name: 'sent' });
    await expect.poll(async () => (await admin.schedules.list()).items.filter(({ runs }) => runs > 1)).toHaveLength(2);
    await admin.schedules.pause('declared');
    expect(await producer.result(await admin.schedules.runNow('declared'))).toBe(1);
    expect(await producer.dequeue(series)).toBe('cancelled');

    const fences: number[] = [];
    const singleton = createSingleton({ ...clients.options, name: 'one', interval: 10, ping: 50 }, async (lease) => {
      await lease.extend(100);
      fences.push(lease.fence);
    });
    onTestFinished(() => singleton.stop());
    await singleton.start();
    await expect.poll(() => fences[1]! > fences[0]!).toBe(true);
    await admin.singletons.pause('one');
    expect(await admin.singletons.list()).toContainEqual(expect.objectContaining({ name: 'one', paused: true }));
  });

  test('the admin API shows a sharded queue as one, and changes all of it', async () => {
    const clients = clientsOf(cluster.redis);
    const [producer, admin] = [clients.producer(), clients.admin()];
    const ids = await producer.enqueueMany(echo, range(120), (n) => ({ key: n }));
    const later = await producer.enqueueIn('1h', echo, 0);
    expect(await admin.queues.list()).toMatchObject([
      { name: 'wide', shards: 6, counts: { waiting: 120, scheduled: 1 } },
    ]);
    const listed: string[] = [];
    for (let cursor: string | undefined, page = 0; page === 0 || cursor; page++) {
      const next = await admin.tasks.list({ queue: 'wide', state: 'waiting', limit: 50, cursor });
      listed.push(...next.items.map(({ id }) => id));
      cursor = next.cursor;
    }
    expect(listed.sort()).toEqual(ids.toSorted());

    expect(await admin.tasks.bulk('cancel', { queue: 'wide', state: 'waiting' })).toMatchObject({ changed: 120 });
    await admin.queues.pause('wide');
    expect(await admin.queues.update('wide', { concurrency: 12 })).toMatchObject({ concurrency: 12, paused: true });
    const worker = await clients.worker({ tasks: [echo] });
    expect(await admin.tasks.bulk('retry', { queue: 'wide', state: 'cancelled' })).toMatchObject({ changed: 120 });
    await admin.tasks.runNow(later);
    expect((await admin.queues.get('wide'))?.counts).toMatchObject({ waiting: 121, completed: 0 });
    await admin.queues.resume('wide');
    await expect.poll(async () => (await admin.queues.get('wide'))?.totals.completed).toBe(121);

    await admin.keys.pause({ queue: 'wide', group: 'echo', key: 'k' });
    expect(await admin.keys.list('wide')).toMatchObject([{ key: 'k', paused: true }]);
    await admin.nodes.update(worker.id, { concurrency: 2 });
    await expect.poll(() => admin.nodes.list()).toMatchObject([{ concurrency: 2, queues: ['wide'] }]);
    const { token } = await admin.tokens.create({ name: 'ci', role: 'viewer' });
    expect(await admin.tokens.verify(token)).toMatchObject({ role: 'viewer' });
    expect(await admin.tasks.failures()).toMatchObject({ total: 0 });
    expect((await admin.doctor()).filter(({ status }) => status === 'problem')).toEqual([]);
    await worker.stop();
    await admin.queues.delete('wide', { force: true });
    expect(await admin.queues.list()).toEqual([]);
  });

  test('an ioredis cluster client lends its settings', async () => {
    const lender = new ClusterClient(cluster.redis.cluster, { lazyConnect: true });
    const clients = clientsOf(lender);
    const producer = clients.producer();
    await clients.worker({ tasks: [echo] });
    expect(await producer.result(await producer.enqueue(echo, 1))).toBe(1);
    expect(lender.status).toBe('wait');
  });

  test('the plain URL of a node is refused with advice', async () => {
    const [holder] = await cluster.holdersOf(await cluster.slotOf('plain'));
    const other = (await cluster.primaries()).find((server) => server !== holder)!;
    await expect(clientsOf(other.url, 'plain').worker({ tasks: [echo] })).rejects.toThrow('{ cluster: [url');
  });

  test('an adopted queue without a hash tag is refused', async () => {
    const queue = defineQueue({ name: 'old', bullmq: { prefix: 'bull', name: 'old' } });
    await expect(clientsOf(cluster.redis).producer().enqueue('any', 1, { queue })).rejects.toThrow('no hash tag');
  });
});

test('when every known node is gone, a client starts again from the URLs that it was given', async () => {
  const old = await startCluster({ primaries: 1, withReplicas: false });
  onTestFinished(() => old.servers[0]!.close());
  // No node announces a proxy's address, so only the given URLs lead to them.
  const [toOld, toNew] = [await startProxy(old.servers[0]!.port), await startProxy(cluster.servers[0]!.port)];
  for (const proxy of [toOld, toNew]) onTestFinished(() => proxy.close());
  toNew.down();
  const clients = clientsOf({ cluster: [toOld.url, toNew.url] });
  const producer = clients.producer();
  const before = await producer.enqueue(echo, 1);

  toOld.down();
  await old.servers[0]!.kill();
  toNew.heal();
  const after = await producer.enqueue(echo, 2);
  const direct = clientsOf(cluster.redis, clients.options.namespace).producer();
  await direct.enqueue(echo, 3);
  expect(await direct.get(after)).toMatchObject({ state: 'waiting' });
  expect(await direct.get(before)).toBeFalsy();
});

describe('shards', () => {
  test('are spread evenly over the primaries, and so are their tasks', async () => {
    const clients = clientsOf(cluster.redis);
    const producer = clients.producer();
    for (const n of range(60)) await producer.enqueue(echo, n);
    for (const { client } of await cluster.primaries()) {
      const lines = await client.keys(`${clients.options.namespace}:{wide*:prioritized`);
      expect(await Promise.all(lines.map((key) => client.zcard(key)))).toEqual([10, 10]);
    }
  });

  test('keep a key in order, whichever producer sends it', async () => {
    const clients = clientsOf(cluster.redis);
    const seen: number[][] = range(10).map(() => []);
    const step = defineTask({
      name: 'step',
      queue: wide,
      key: { of: (n: number) => n % 10, ordered: true },
      run: (n: number) => void seen[n % 10]!.push(n),
    });
    await clients.worker({ tasks: [step], concurrency: 20 });
    await clients.producer().enqueueMany(step, range(1500));
    await clients.producer().enqueueMany(step, range(2000).slice(1500));
    await expect.poll(() => seen.flat().length).toBe(2000);
    expect(seen).toEqual(range(10).map((key) => range(200).map((turn) => turn * 10 + key)));
  });

  test('are set by the first definition of a queue that was only named, unless it holds a task', async () => {
    const clients = clientsOf(cluster.redis);
    const enqueueOn = (name: string, shards: number) =>
      clients.producer().enqueue('echo', 1, { queue: defineQueue({ name, shards }) });
    const worker = await clients.worker({ tasks: [defineTask({ name: 'echo', queue: 'empty', run() {} })] });
    await worker.stop();
    await clients.producer().enqueue('echo', 1, { queue: 'used' });
    const admin = clients.admin();
    expect(await admin.queues.get('empty')).toMatchObject({ shards: 1 });

    await enqueueOn('empty', 3);
    expect(await clients.admin().queues.get('empty')).toMatchObject({ shards: 3, counts: { waiting: 1 } });
    await expect(enqueueOn('empty', 6)).rejects.toMatchObject({ code: 'INCOMPATIBLE' });
    await expect(enqueueOn('used', 3)).rejects.toMatchObject({ code: 'INCOMPATIBLE' });
  });

  test('cannot change in number until the queue has been deleted', async () => {
    const clients = clientsOf(cluster.redis);
    const queue = defineQueue({ name: 'wide', shards: 9 });
    await clients.producer().enqueue(echo, 1);
    await expect(clients.producer().enqueue('echo', 1, { queue })).rejects.toMatchObject({
      code: 'INCOMPATIBLE',
      message: expect.stringContaining('stored as 6 shards, but defined here as 9 shards'),
    });
    const admin = clients.admin();
    await admin.queues.delete('wide', { force: true });
    await clients.producer().enqueue('echo', 1, { queue });
    expect(await admin.queues.get('wide')).toMatchObject({ shards: 9, counts: { waiting: 1 } });
  });
});

describe('when a slot moves', () => {
  async function withRunningTask(queue: string) {
    const clients = clientsOf(cluster.redis);
    const [producer, gate] = [clients.producer(), new AbortController()];
    const starts: number[] = [];
    const hold = defineTask({ name: 'hold', queue, run: (n: number) => (starts.push(n), n || aborted(gate.signal)) });
    const worker = await clients.worker({ tasks: [hold], lease: '2s', scheduler: false, ...MONITORED });
    const held = await producer.enqueue(hold, 0);
    await expect.poll(() => starts).toEqual([0]);
    return { clients, producer, gate, starts, hold, worker, held, slot: await cluster.slotOf(queue) };
  }

  test('by a migration longer than a lease, its queue waits, says so, and nothing runs twice', async () => {
    const { clients, producer, gate, starts, hold, worker, held, slot } = await withRunningTask('moving');
    let waiting: Promise<string> | undefined;
    const moved = await cluster.migrate(slot, async () => {
      waiting = producer.enqueue(hold, 1);
      await expect(clients.producer({ timeout: '3s' }).enqueue(hold, 2)).rejects.toMatchObject({ code: 'NOT_SENT' });
      await expect.poll(() => readiness(worker)).toBe(503);
      await producer.enqueue('other', 1, { queue: 'elsewhere' });
    });
    expect(moved).toBeGreaterThan(5);
    await producer.result(await waiting!);
    await expect.poll(() => readiness(worker)).toBe(200);
    gate.abort('done');
    expect(await producer.result(held)).toBe('done');
    expect(starts).toEqual([0, 1]);
    expect(clients.logged.length).toBeLessThanOrEqual(6);
  });

  test('by the failover of a frozen primary, every connection leaves it', async () => {
    const { producer, gate, starts, hold, held, slot } = await withRunningTask('freezing');
    const [primary, replica] = await cluster.holdersOf(slot);
    await primary.client.multi().set('{freezing}', 1).del('{freezing}').exec();
    await primary.client.wait(1, 0);
    await cluster.failOver(slot, 'frozen', async () => {
      expect(await producer.result(await producer.enqueue(hold, 1))).toBe(1);
      await expect.poll(() => replica.client.client('LIST')).toMatch(/flags=b .*cmd=bzpopmin/);
      gate.abort('done');
      expect(await producer.result(held)).toBe('done');
    });
    expect(starts).toEqual([0, 1]);
  });
});
