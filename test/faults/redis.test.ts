import { defineQueue, defineSchedule, defineTask } from 'drovermq';
import { expect, onTestFinished, test } from 'vitest';
import { openServer } from '../admin/http.js';
import { aborted, watchStarts } from '../support/fleet.js';
import { startProxy } from '../support/proxy.js';
import { clientsOf, MONITORED, range, readiness } from '../topologies/clients.js';
import { infoOf, startServer } from '../topologies/deployment.js';
import { whileDemoted } from './harness/faults.js';

const DURABLE = ['--appendonly', 'yes', '--appendfsync', 'always'];
const echo = defineTask({ name: 'echo', run: (input: unknown) => input });

async function start(args: string[] = []) {
  const server = await startServer(() => args);
  onTestFinished(() => server.close());
  return { server, ...clientsOf(server.url) };
}

type Setting = Awaited<ReturnType<typeof start>>;
type Outage = (setting: Setting, meanwhile: () => Promise<void>) => Promise<void>;

const OUTAGES: Record<string, Outage> = {
  async 'killed, and restarted from its append-only file'({ server }, meanwhile) {
    await server.kill();
    await meanwhile();
    await server.restart();
  },
  async frozen({ server }, meanwhile) {
    server.signal('SIGSTOP');
    await meanwhile().finally(() => server.signal('SIGCONT'));
  },
  'demoted to a replica': ({ server }, meanwhile) => whileDemoted(server, meanwhile),
};

test.for(Object.keys(OUTAGES))('Redis %s: few log lines, a true /readyz, and nothing runs twice', async (how) => {
  const setting = await start(DURABLE);
  const gate = new AbortController();
  let starts = 0;
  const hold = defineTask({
    name: 'hold',
    run: (_, ctx) => (starts++, Promise.race([gate, ctx].map(({ signal }) => aborted(signal)))),
  });
  const worker = await setting.worker({ tasks: [hold, echo], lease: '3s', scheduler: false, ...MONITORED });
  const scheduler = await setting.scheduler({ logger: false, ...MONITORED });
  const { call } = openServer({ ...setting.options, logger: false, timeout: '1s' });
  const serverReadiness = async () => (await call('GET /readyz')).status;
  const producer = setting.producer({ logger: false });
  const held = await producer.enqueue(hold);
  await expect.poll(() => starts).toBe(1);
  expect([await readiness(worker), await readiness(scheduler)]).toEqual([200, 200]);
  await expect.poll(serverReadiness).toBe(200);

  let waiting: Promise<string> | undefined;
  await OUTAGES[how]!(setting, async () => {
    waiting = producer.enqueue(echo, 'waited');
    const impatient = setting.producer({ timeout: '3s', logger: false });
    await expect(impatient.enqueue(echo, 'refused')).rejects.toMatchObject({ code: 'NOT_SENT' });
    await expect.poll(() => setting.logged).toHaveLength(1);
    expect(await readiness(worker)).toBe(503);
    await expect.poll(() => readiness(scheduler)).toBe(503);
    expect(await serverReadiness()).toBe(503);
    expect((await fetch(`http://127.0.0.1:${worker.metricsPort}/healthz`)).status).toBe(200);
  });

  expect(await producer.result(await waiting!)).toBe('waited');
  for (const service of [worker, scheduler]) await expect.poll(() => readiness(service)).toBe(200);
  await expect.poll(serverReadiness).toBe(200);
  gate.abort('done');
  expect(await producer.result(held)).toBe('done');
  expect(starts).toBe(1);
  expect((await setting.admin().queues.get('default'))?.totals.completed).toBe(2);
  expect(setting.logged.slice(0, 2)).toEqual([expect.stringMatching(/^cannot reach/), expect.stringMatching(/again$/)]);
  expect(setting.logged.length).toBeLessThanOrEqual(4);
});

test("a scheduler's /readyz stays at 503 while a demoted Redis lets it connect again and again", async () => {
  const { server, ...clients } = await start();
  const scheduler = await clients.scheduler({ lease: '1s', ...MONITORED });
  const connections = async () => Number((await infoOf(server.client, 'stats')).total_connections_received);
  await whileDemoted(server, async () => {
    await expect.poll(() => clients.logged).toContainEqual(expect.stringMatching(/^cannot reach/));
    const [enough, answers] = [(await connections()) + 8, new Set<number>()];
    await expect
      .poll(async () => (answers.add(await readiness(scheduler)), connections()), { interval: 1 })
      .toBeGreaterThan(enough);
    expect(answers).toEqual(new Set([503]));
  });
  await expect.poll(() => readiness(scheduler)).toBe(200);
});

test('a producer with replicas takes a demoted Redis for an outage, not for one that lacks WAIT', async () => {
  const { server, ...clients } = await start();
  const careful = clients.producer({ replicas: 1, timeout: '3s', logger: false });
  // It knows the queue from here on, so its trial of WAIT is the first thing that the replica refuses.
  await careful.get(await clients.producer().enqueue(echo, 'before'));
  await whileDemoted(server, async () => {
    await expect(careful.enqueue(echo, 'refused')).rejects.toMatchObject({ code: 'NOT_SENT' });
  });
});

test('Redis back empty: queues, limits, nodes and declared schedules return unaided', async () => {
  const { server, ...clients } = await start();
  const queue = defineQueue({ name: 'wide', shards: 2, concurrency: 4 });
  const reasons: unknown[] = [];
  const hold = defineTask({ name: 'hold', queue, run: async (_, ctx) => void reasons.push(await aborted(ctx.signal)) });
  const quick = defineTask({ name: 'quick', queue, run: () => 'ran' });
  const schedules = [defineSchedule({ name: 'often', every: 200, task: echo, input: 1 })];
  const starts = watchStarts(await clients.worker({ tasks: [hold, quick, echo], schedules, lease: '2s' }));
  const [producer, admin] = [clients.producer(), clients.admin()];
  const gone = await producer.enqueue(hold);
  await starts(gone);

  await server.kill();
  await server.restart();

  await expect.poll(() => reasons).toMatchObject([{ code: 'LEASE_LOST' }]);
  await expect(producer.result(gone)).rejects.toMatchObject({ code: 'NOT_FOUND' });
  expect(await clients.producer().result(await producer.enqueue(quick))).toBe('ran');
  await expect.poll(() => admin.queues.get('wide')).toMatchObject({ shards: 2, concurrency: 4 });
  await expect.poll(() => admin.nodes.list()).toMatchObject([{ state: 'live' }]);
  await expect.poll(async () => (await admin.schedules.list()).items[0]?.runs).toBeGreaterThan(1);
});

test('at maxmemory producers get REDIS_FULL, and workers drain until there is room', async () => {
  const { server, ...clients } = await start();
  const bulky = defineTask({ name: 'bulky', queue: defineQueue({ name: 'bulky', keep: false }), run(_: string) {} });
  const producer = clients.producer();
  await producer.enqueueMany(
    bulky,
    range(1000).map(() => 'x'.repeat(20_000)),
  );
  await server.client.config('SET', 'maxmemory', Number((await infoOf(server.client, 'memory')).used_memory) - 8e6);
  await expect(producer.enqueue(bulky, 'more')).rejects.toMatchObject({ code: 'REDIS_FULL' });
  const admin = clients.admin();
  expect((await admin.queues.get('bulky'))?.counts.waiting).toBe(1000);

  await clients.worker({ tasks: [bulky], concurrency: 20 });
  await expect.poll(async () => (await admin.queues.get('bulky'))?.totals.completed).toBe(1000);
  await producer.enqueue(bulky, 'room again');
  expect(clients.logged.length).toBeLessThanOrEqual(3);
});

test('SCRIPT FLUSH goes unnoticed', async () => {
  const { server, ...clients } = await start();
  const producer = clients.producer();
  await clients.worker({ tasks: [echo] });
  for (const n of range(5)) {
    await server.client.script('FLUSH');
    expect(await producer.result(await producer.enqueue(echo, n))).toBe(n);
  }
  expect(clients.logged).toEqual([]);
});

test('in an outage a producer holds a bounded amount, and refuses the rest at once', async () => {
  const { server, ...clients } = await start();
  const producer = clients.producer({ timeout: '1m' });
  await producer.enqueue(echo, 0);
  await server.kill();
  await expect.poll(() => clients.logged).toHaveLength(1);
  const megabyte = 'x'.repeat(2 ** 20);
  const outcomes = range(200).map(() =>
    producer.enqueue(echo, megabyte).then(
      () => 'sent',
      (error) => error.code,
    ),
  );
  expect(new Set(await Promise.all(outcomes.slice(130)))).toEqual(new Set(['NOT_SENT']));
  await server.restart();
  expect(new Set(await Promise.all(outcomes.slice(0, 125)))).toEqual(new Set(['sent']));
});

test('a batch that has to be sent again is not overtaken', async () => {
  const { server, options } = await start();
  const proxy = await startProxy(server.port);
  onTestFinished(() => proxy.close());
  const seen: number[] = [];
  const step = defineTask({
    name: 'step',
    key: { of: () => 'one', ordered: true },
    run: (n: number) => void seen.push(n),
  });
  const producer = clientsOf(proxy.url, options.namespace).producer();
  const sent = [producer.enqueue(step, 0)];
  await sent[0];
  // Redis puts writes off while this is set, and the connection stays up.
  await server.client.config('SET', 'min-replicas-to-write', 1);
  for (const n of range(60).slice(1)) {
    sent.push(producer.enqueue(step, n));
    await server.client.ping();
    if (n === 20) await server.client.config('SET', 'min-replicas-to-write', 0);
    if (n === 40) proxy.cut();
  }
  await Promise.all(sent);
  await clientsOf(server.url, options.namespace).worker({ tasks: [step] });
  await expect.poll(() => seen).toHaveLength(60);
  expect(seen).toEqual(range(60));
});

test('a subscriber whose server has gone silent connects again', async () => {
  const { server, options } = await start();
  const proxy = await startProxy(server.port);
  onTestFinished(() => proxy.close());
  await clientsOf(proxy.url, options.namespace).worker({ tasks: [echo], scheduler: false });
  const subscribers = async () => ((await server.client.client('LIST', 'TYPE', 'PUBSUB')) as string).match(/^id=\d+/gm);
  await expect.poll(subscribers).toHaveLength(1);
  const [first] = (await subscribers())!;
  proxy.mute();
  await expect.poll(async () => (await subscribers()) ?? [], { timeout: 40_000 }).not.toContain(first);
  proxy.heal();
  await expect.poll(subscribers).toHaveLength(1);
});

test('a batch that finds its script gone is not overtaken by one that finds it back', async () => {
  const { server, ...clients } = await start();
  const proxy = await startProxy(server.port);
  onTestFinished(() => proxy.close());
  const seen: number[] = [];
  const step = defineTask({
    name: 'step',
    key: { of: () => 'one', ordered: true },
    run: (n: number) => void seen.push(n),
  });
  const [producer, other] = [clientsOf(proxy.url, clients.options.namespace).producer(), clients.producer()];
  await Promise.all([producer.enqueue(step, 0), other.enqueue(echo, 0)]);

  await server.client.pipeline().script('FLUSH').config('RESETSTAT').exec();
  proxy.delay(1000);
  const first = producer.enqueue(step, 1);
  await expect.poll(() => server.client.info('errorstats')).toContain('NOSCRIPT');
  await other.enqueue(echo, 0);
  await Promise.all([first, producer.enqueue(step, 2)]);

  await clients.worker({ tasks: [step, echo] });
  await expect.poll(() => seen).toHaveLength(3);
  expect(seen).toEqual([0, 1, 2]);
});
