import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { Queue, Worker } from 'bullmq';
import { createPool, defineBatchTask, defineQueue, defineSharedLimit, defineTask, defineWorkflow } from 'drovermq';
import type { Admin, QueueRef, TaskContext, WorkerOptions } from 'drovermq';
import { describe, expect, onTestFinished, test } from 'vitest';
import { compiled } from '../../packages/pool/test/support.js';
import { commandOn, scratchFolder } from '../cli/command.js';
import { aborted } from '../support/fleet.js';
import { startProxy } from '../support/proxy.js';
import { useRedis } from '../support/redis.js';
import { numbered, obedientTask, openFleet } from './fleet.js';
import { openServer } from './http.js';

const redis = useRedis();
const { drover } = commandOn(redis);

const hang = (_: unknown, ctx: TaskContext) => aborted(ctx.signal);
const endless = (queue: QueueRef, more: object = {}) => defineTask({ name: 'endless', queue, run: hang, ...more });
const tenant = (limits: object = {}) => ({ key: { group: 'tenant', of: (name: string) => name, ...limits } });
const times = <Item>(count: number, item: Item) => Array<Item>(count).fill(item);

function open() {
  const fleet = openFleet(redis.options);
  const { admin } = fleet;
  /** Waits until exactly these reasons are given, and resolves with them. */
  async function settles(explain: () => ReturnType<Admin['queues']['explain']>, reasons: string[]) {
    let given: Awaited<ReturnType<typeof explain>> = [];
    await expect.poll(async () => (given = await explain()).map(({ reason }) => reason)).toEqual(reasons);
    return given;
  }
  return {
    ...fleet,
    // A short lease brings a heartbeat each second.
    work: (options: WorkerOptions) => fleet.work({ name: 'alpha', lease: '3s', scheduler: false, ...options }),
    queueHas: (name: string, ...reasons: string[]) => settles(() => admin.queues.explain(name), reasons),
    taskHas: (id: string | undefined, ...reasons: string[]) => settles(() => admin.tasks.explain(id!), reasons),
    ready: async (name: string) => (await admin.queues.get(name))?.readyTasks,
    reaches: (name: string, counts: object) => expect.poll(() => fleet.counts(name)).toMatchObject(counts),
  };
}

describe('nodes', () => {
  test('no-node, then nothing once a worker has kept up', async () => {
    const { admin, producer, work, queueHas, taskHas, ready, reaches } = open();
    const obey = obedientTask('mail');
    const ids = await producer.enqueueMany(obey, numbered(1500));
    expect((await queueHas('mail', 'no-node'))[0]?.message).toMatch(/no live node.*1,500.*Start a worker/);
    expect(await ready('mail')).toBe(1500);
    await taskHas(ids[0], 'no-node');
    expect((await taskHas(ids[1200], 'no-node', 'behind'))[1]?.message).toContain('behind 1,200 waiting tasks');

    await work({ tasks: [obey], concurrency: 50 });
    await reaches('mail', { waiting: 0, running: 0 });
    await admin.queues.pause('mail');
    expect([await admin.queues.explain('mail'), await admin.tasks.explain(ids[1499]!)]).toEqual([[], []]);
    await expect(admin.queues.explain('post')).rejects.toMatchObject({ code: 'NOT_FOUND' });
    await expect(admin.tasks.explain(producer.newId(obey))).rejects.toMatchObject({ code: 'NOT_FOUND' });
  });

  test('a dead node is named, and the task that it had counts as ready', async () => {
    const { producer, work, queueHas, ready, reaches } = open();
    const proxy = await startProxy(redis.server.port);
    await work({ tasks: [endless('mail')], redis: proxy.url, lease: '1s', logger: false });
    onTestFinished(() => proxy.heal());
    await producer.enqueue(endless('mail'), 1);
    await reaches('mail', { running: 1 });
    proxy.down();
    expect((await queueHas('mail', 'no-node'))[0]?.message).toMatch(/served by alpha, which died \d+ s ago/);
    expect(await ready('mail')).toBe(1);
  });

  test('no-handler is for the one name that lacks it', async () => {
    const { producer, work, queueHas, taskHas, ready } = open();
    await work({ tasks: [obedientTask('mail')] });
    const [stray] = await producer.enqueueMany(defineTask({ name: 'stray', queue: 'mail' }), times(3, undefined));
    await expect
      .poll(async () => (await queueHas('mail', 'no-handler'))[0]?.message)
      .toMatch(/stray\. That holds up 3 tasks\./);
    await taskHas(stray, 'no-handler');
    expect(await ready('mail')).toBe(0);
  });

  test('no-secret', async () => {
    const secrets = (byte: number) => ({ encryption: { secrets: [Buffer.alloc(32, byte).toString('base64')] } });
    const { admin, producer, work } = openFleet({ ...redis.options, ...secrets(1) });
    await work({ tasks: [obedientTask('mail')], ...secrets(2), logger: false });
    const id = await producer.enqueue(obedientTask('mail'), {});
    await expect.poll(() => admin.queues.explain('mail')).toMatchObject([{ reason: 'no-secret' }]);
    await expect.poll(() => admin.tasks.explain(id)).toMatchObject([{ reason: 'no-secret' }]);
  });

  test('slots that another queue has taken, and nodes that are drained', async () => {
    const { admin, producer, work, queueHas, taskHas, ready, reaches } = open();
    const tasks = [endless('mail'), obedientTask('post')];
    await work({ tasks, concurrency: 10, lease: '30s' });
    const [running] = await producer.enqueueMany(endless('mail'), numbered(10));
    await reaches('mail', { running: 10 });
    const id = await producer.enqueue(obedientTask('post'), {});
    // At once, though no heartbeat has told of those tasks yet.
    expect((await admin.queues.explain('post'))[0]?.message).toContain('All 10 slots of alpha are taken by queue mail');
    await Promise.all([taskHas(id, 'nodes-full'), taskHas(running), queueHas('mail')]);

    await work({ tasks, name: 'beta', concurrency: 0 });
    expect((await queueHas('post', 'nodes-full', 'nodes-drained'))[1]?.message).toContain('drained (beta)');
    await admin.nodes.update('alpha', { concurrency: 4 });
    expect((await admin.queues.explain('post'))[0]?.message).toContain('limited alpha to 4 of 10 slots');
    await admin.nodes.update('alpha', { concurrency: 0 });
    expect((await queueHas('post', 'nodes-drained'))[0]?.message).toContain('drained (alpha and beta), with 1 waiting');
    expect(await ready('post')).toBe(1);
  });

  test('a batch takes one slot, and a free node without the handler is no help', async () => {
    const { producer, work, queueHas, reaches } = open();
    const batch = defineBatchTask({
      name: 'batch',
      queue: 'mail',
      size: 5,
      wait: '10ms',
      run: () => new Promise<never>(() => {}),
    });
    await producer.enqueueMany(batch, times(12, undefined));
    await work({ tasks: [batch], concurrency: 2, timeoutGrace: 0, logger: false });
    await reaches('mail', { running: 10 });
    await work({ tasks: [obedientTask('mail')], name: 'beta', logger: false });
    expect((await queueHas('mail', 'nodes-full'))[0]?.message).toContain('All 2 slots of alpha are');
  });

  test('a pool that is busy, and then down', async () => {
    const { admin, producer, work, queueHas, reaches } = open();
    const folder = scratchFolder();
    const module = new URL('../isolation/fixtures/tasks.js', import.meta.url);
    const launchers = [compiled({ BROKEN_BY: join(folder.path, 'broken') })];
    const pool = createPool({ name: 'images', module, size: 1, launchers });
    await work({ pools: [pool], lease: '1s', logger: false });
    const ids = await producer.enqueueMany(defineTask<string>({ name: 'wait' }), times(4, join(folder.path, 'never')));
    await reaches('default', { running: 1 });
    expect((await queueHas('default', 'nodes-full'))[0]?.message).toContain(
      '1 process of pool images on alpha is busy',
    );

    folder.write('broken', '');
    process.kill(pool.processes()[0]!.pid!, 'SIGKILL');
    const [down] = await queueHas('default', 'pool-down');
    expect([down?.message, down?.redacted].map((text) => text?.includes('settings are missing'))).toEqual([
      true,
      false,
    ]);
    await expect.poll(async () => (await admin.tasks.explain(ids[3]!))[0]?.reason).toBe('pool-down');
  });

  test('an adopted queue that a stock worker serves is not unserved', async () => {
    const { admin, queueHas, taskHas, reaches } = open();
    const options = { connection: { port: redis.server.port, host: '127.0.0.1' }, prefix: `bull-${redis.namespace}` };
    const stock = new Queue('legacy', options);
    onTestFinished(() => stock.close());
    await admin.queues.create({ name: 'legacy', bullmq: { prefix: options.prefix } });
    await stock.addBulk(times(4, { name: 'job', data: {} }));
    await queueHas('legacy', 'no-node');

    const worker = new Worker('legacy', () => new Promise(() => {}), options);
    onTestFinished(() => worker.close(true));
    await reaches('legacy', { running: 1 });
    expect((await admin.queues.get('legacy'))?.warnings).toEqual([]);
    expect((await queueHas('legacy', 'nodes-full'))[0]?.message).toContain('Stock BullMQ workers are running 1 task');
    expect((await taskHas('legacy:4', 'nodes-full', 'behind'))[1]?.message).toContain('behind 2 waiting');
  });
});

describe('limits', () => {
  test('none is named while it is set but has room', async () => {
    const { admin, producer, work, queueHas, taskHas, ready, reaches } = open();
    const limits = (concurrency: number) => ({ concurrency, rateLimit: { max: 50, per: '1h' } });
    const sharedLimit = defineSharedLimit({ name: 'stripe', ...limits(6) });
    const task = endless(defineQueue({ name: 'mail', ...limits(9) }), { ...tenant(limits(8)), sharedLimit });
    const ids = await producer.enqueueMany(task, times(20, 'acme'));
    await admin.keys.pause({ queue: 'mail', group: 'tenant', key: 'idle' });
    await queueHas('mail', 'no-node');

    await work({ tasks: [task], concurrency: 2 });
    await reaches('mail', { running: 2 });
    await queueHas('mail', 'nodes-full');
    await taskHas(ids[19], 'nodes-full', 'behind');
    await expect.poll(() => ready('mail')).toBe(4);
    await admin.sharedLimits.update('stripe', { concurrency: 100 });
    expect(await ready('mail')).toBe(6);
    await admin.queues.update('mail', { concurrency: 5 });
    expect(await ready('mail')).toBe(3);
    await admin.queues.update('mail', { rateLimit: { max: 3, per: '1h' } });
    expect(await ready('mail')).toBe(1);
  });

  test('paused, and concurrency', async () => {
    const { admin, producer, work, queueHas, taskHas, ready, reaches } = open();
    const task = endless(defineQueue({ name: 'mail', concurrency: 2 }));
    await admin.queues.create('mail');
    await admin.queues.pause('mail');
    const ids = await producer.enqueueMany(task, numbered(5));
    await work({ tasks: [task] });
    expect((await queueHas('mail', 'paused'))[0]?.message).toMatch(/with 5 waiting.*drover queue resume mail/);
    expect(await ready('mail')).toBe(0);

    await admin.queues.resume('mail');
    await reaches('mail', { running: 2 });
    expect((await queueHas('mail', 'concurrency'))[0]?.message).toContain(
      'concurrency of 2: 2 running, with 3 waiting',
    );
    await taskHas(ids[2], 'concurrency');
    expect(await ready('mail')).toBe(0);
    await admin.queues.update('mail', { concurrency: 0 });
    expect((await queueHas('mail', 'concurrency'))[0]?.message).toContain('has a concurrency of 0');
  });

  test('rate-limit says when the next task starts', async () => {
    const { admin, producer, work, queueHas, ready, reaches } = open();
    const task = obedientTask(defineQueue({ name: 'mail', rateLimit: { max: 2, per: '1m' } }));
    await work({ tasks: [task] });
    const [first] = await producer.enqueueMany(task, numbered(5));
    await reaches('mail', { completed: 2 });
    const [held] = await queueHas('mail', 'rate-limit');
    expect(held?.message).toMatch(/held by its rate limit of 2 a minute; next start in \d+ s/);
    const startedAt = (await admin.tasks.get(first!))!.startedAt!.getTime();
    expect(Math.abs(held!.until!.getTime() - startedAt - 60_000)).toBeLessThan(1000);
    expect(await ready('mail')).toBe(0);
  });

  test('a slow rate that is nearly used up does not hide a lack of slots', async () => {
    const { producer, work, queueHas, ready, reaches } = open();
    const task = obedientTask(defineQueue({ name: 'mail', rateLimit: { max: 100, per: '1h' } }));
    await work({ tasks: [task], concurrency: 1, prefetch: false });
    await producer.enqueueMany(task, [...numbered(98), ...times(5, { hang: true })]);
    await reaches('mail', { completed: 98, running: 1 });
    await queueHas('mail', 'nodes-full');
    expect(await ready('mail')).toBe(1);
  });

  test("a key's concurrency is not named while more tasks than it holds wait for a slot", async () => {
    const { producer, work, queueHas, reaches } = open();
    const task = endless('mail', tenant());
    await producer.enqueueMany(task, 'aabcd'.split(''));
    await work({ tasks: [task], concurrency: 1 });
    await reaches('mail', { running: 1 });
    await queueHas('mail', 'nodes-full');
  });

  test('a shared limit is named also between two quick tasks', async () => {
    const { admin, producer, work, queueHas } = open();
    const sharedLimit = defineSharedLimit({ name: 'stripe', concurrency: 2 });
    const task = defineTask({ name: 'call', queue: 'mail', sharedLimit, run: () => setTimeout(5) });
    await producer.enqueueMany(task, times(3000, undefined));
    await work({ tasks: [task], concurrency: 50 });
    await queueHas('mail', 'shared-limit');
    for (let look = 0; look < 40; look++) {
      expect(await admin.queues.explain('mail')).toMatchObject([{ reason: 'shared-limit' }]);
    }
  });

  test("one shard's share can bind while the others idle", async () => {
    const { producer, work, queueHas, ready, reaches } = open();
    const task = endless(defineQueue({ name: 'mail', shards: 4, concurrency: 8 }), tenant({ concurrency: 9 }));
    await work({ tasks: [task] });
    await producer.enqueueMany(task, times(5, 'acme'));
    await reaches('mail', { running: 2 });
    expect((await queueHas('mail', 'concurrency'))[0]?.message).toContain('in 1 of the 4 shards');
    expect(await ready('mail')).toBe(0);
  });

  test.each(['queue', 'key', 'sharedLimit'] as const)('on-hold, for a %s', async (hold) => {
    const { producer, work, queueHas, taskHas, ready, reaches } = open();
    const task = defineTask({
      name: 'call',
      queue: defineQueue({ name: 'mail', rateLimit: { max: 100, per: '1m' } }),
      sharedLimit: defineSharedLimit({ name: 'stripe', concurrency: 5 }),
      ...tenant(),
      run: (_: string, ctx) => ctx.snooze('1h', { hold }),
    });
    await work({ tasks: [task] });
    await producer.enqueue(task, 'acme');
    await reaches('mail', { running: 0, waiting: 0 });
    await queueHas('mail');
    const id = await producer.enqueue(task, 'acme');
    const [held] = await queueHas('mail', 'on-hold');
    expect(held).toMatchObject({ message: expect.stringContaining('another 60 min'), until: expect.any(Date) });
    await taskHas(id, 'on-hold');
    expect(await ready('mail')).toBe(0);
  });

  test('a key at its limit or paused holds only its own tasks', async () => {
    const { admin, producer, work, queueHas, taskHas, ready, reaches } = open();
    const task = endless('mail', tenant());
    await work({ tasks: [task] });
    const ids = await producer.enqueueMany(task, times(500, 'acme'));
    await reaches('mail', { running: 1 });
    expect((await queueHas('mail', 'key'))[0]?.message).toContain('concurrency of 1: 1 running, with 499 waiting');
    expect((await taskHas(ids[8], 'key', 'behind'))[1]?.message).toContain('behind 7 waiting tasks of key tenant acme');
    expect(await ready('mail')).toBe(0);

    await admin.keys.pause({ queue: 'mail', group: 'tenant', key: 'bolt' });
    await producer.enqueueMany(task, times(1484, 'bolt'));
    expect((await queueHas('mail', 'key', 'key'))[0]?.message).toContain('tenant bolt is paused, with 1,484 waiting');
    await admin.nodes.update('alpha', { concurrency: 1 });
    await expect.poll(async () => (await admin.nodes.list())[0]?.concurrency).toBe(1);
    await admin.queues.pause('mail');
    await taskHas(await producer.enqueue(task, 'cove'), 'paused');
  });

  test('an ordered key waits for its first task, and only the largest keys are named', async () => {
    const { producer, work, queueHas, reaches } = open();
    const task = defineTask({
      name: 'sync',
      queue: 'mail',
      backoff: '1h',
      ...tenant({ ordered: true }),
      run: (_: string) => Promise.reject(new Error('not yet')),
    });
    await work({ tasks: [task], logger: false });
    await producer.enqueueMany(task, 'aaaaabbbbcccddee'.split(''));
    await reaches('mail', { retrying: 5 });
    const reasons = await queueHas('mail', 'key', 'key', 'key', 'key');
    expect(reasons[0]?.message).toMatch(/tenant a runs its tasks in order, and the first is backing off.*4 waiting/);
    expect(reasons[3]?.message).toContain('at least 2 more tasks');
  });

  test("a key's tasks become ready when its rate has room again, though no worker is left to see that", async () => {
    const { producer, work, queueHas, ready, reaches } = open();
    const rateLimit = { max: 2, per: '3s' };
    const task = defineTask({ name: 'sync', queue: 'mail', ...tenant({ concurrency: 5, rateLimit }), run() {} });
    const worker = await work({ tasks: [task] });
    await producer.enqueueMany(task, times(50, 'acme'));
    await reaches('mail', { running: 0 });
    expect((await queueHas('mail', 'key'))[0]).toMatchObject({ until: expect.any(Date) });
    await worker.stop();
    await expect.poll(() => ready('mail')).toBe(2);
    await queueHas('mail', 'no-node');
  });

  test('delayed tasks that are due count as ready only as far as their key has room', async () => {
    const { admin, producer, queueHas, taskHas, ready, reaches } = open();
    const task = endless('mail', tenant({ concurrency: 2 }));
    const ids = await Promise.all(times(9, 'acme').map((name) => producer.enqueueIn('200ms', task, name)));
    await reaches('mail', { waiting: 9 });
    expect(await ready('mail')).toBe(2);
    await admin.keys.pause({ queue: 'mail', group: 'tenant', key: 'acme' });
    expect((await queueHas('mail', 'no-node', 'key'))[1]?.message).toContain('paused, with 9 waiting');
    await taskHas(ids[8], 'no-node', 'key', 'behind');
    expect(await ready('mail')).toBe(0);
  });

  test('a shared limit that another queue has used up', async () => {
    const { admin, producer, work, queueHas, taskHas, ready, reaches } = open();
    const sharedLimit = defineSharedLimit({ name: 'stripe', concurrency: 2 });
    const [mail, post] = [endless('mail', { sharedLimit }), endless('post', { sharedLimit })];
    await work({ tasks: [mail, post] });
    await producer.enqueueMany(mail, numbered(2));
    await reaches('mail', { running: 2 });
    const ids = await producer.enqueueMany(post, numbered(6));
    expect((await queueHas('post', 'shared-limit'))[0]?.message).toMatch(
      /stripe is at its concurrency of 2.*6 waiting/,
    );
    await taskHas(ids[5], 'shared-limit', 'behind');
    expect(await ready('post')).toBe(0);

    await admin.sharedLimits.update('stripe', { concurrency: 9, rateLimit: { max: 1, per: '1h' } });
    await reaches('post', { running: 1 });
    expect((await queueHas('post', 'shared-limit'))[0]?.message).toContain('rate limit of 1 an hour; next start in');
  });
});

describe('one task', () => {
  test('not-due: a delay, a backoff and a schedule', async () => {
    const { admin, producer, work, taskHas, queueHas } = open();
    const obey = obedientTask('mail');
    await work({ tasks: [obey] });
    const delayed = await producer.enqueueIn('3h', obey, {});
    expect((await taskHas(delayed, 'not-due'))[0]?.until).toEqual((await admin.tasks.get(delayed))?.nextRunAt);
    const [backoff] = await taskHas(await producer.enqueue(obey, { retry: true }), 'not-due');
    expect(backoff?.message).toContain('backing off after 1 failed attempt');
    const schedule = await producer.enqueueEvery('1h', obey, {});
    await taskHas(schedule, 'not-due');
    await admin.schedules.pause(schedule);
    await Promise.all([taskHas(schedule, 'paused'), queueHas('mail')]);
    await admin.queues.pause('mail');
    await taskHas(delayed, 'not-due', 'paused');
  });

  test("waiting-for: a sleep, a signal, a child, a fan-out's children, and a record", async () => {
    const { producer, work, taskHas } = open();
    const child = obedientTask('post');
    const workflows = [
      defineWorkflow({ name: 'nap', steps: (w) => [w.sleep('rest', '1h')] }),
      defineWorkflow({ name: 'ask', steps: (w) => [w.waitFor('approval')] }),
      defineWorkflow({ name: 'delegate', steps: (w) => [w.call('help', child, () => ({}))] }),
    ];
    await work({ tasks: workflows });
    const told = async (id: string) => (await taskHas(id, 'waiting-for'))[0];
    const runs = await Promise.all(
      workflows.map(({ name }) => producer.enqueue(name, undefined, { queue: 'default' })),
    );
    expect(await Promise.all(runs.map(told))).toMatchObject([
      { message: expect.stringContaining('At rest, it sleeps'), until: expect.any(Date) },
      { message: expect.stringContaining('the signal "approval"') },
      { message: expect.stringMatching(/its child [\da-f-]{36}/) },
    ]);
    expect((await told(await producer.fanOut(child, numbered(3))))?.message).toContain('3 of its 3 children');
    const { id } = await producer.prepare(child, {});
    expect((await told(id))?.message).toContain('has not reached Redis');
  });
});

test('a queue is behind once a task has waited for a second, and that does not fail `doctor --strict`', async () => {
  const { admin, producer, work, reaches } = open();
  const task = endless('mail', tenant());
  await work({ tasks: [task] });
  await producer.enqueue(task, 'acme');
  await reaches('mail', { running: 1 });
  const before = Date.now();
  await producer.enqueue(task, 'acme');
  await expect.poll(() => admin.queues.get('mail')).toMatchObject({ reasons: [{ reason: 'key' }], behind: true });
  expect(Date.now() - before).toBeGreaterThanOrEqual(1000);

  await redis.client.config('SET', 'appendonly', 'yes');
  expect(await drover('doctor', '--strict')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/warning +queues +mail: Key tenant acme/),
  });
});

test('the command, HTTP and the gauge say the same, and hide a key from a token without data', async () => {
  const { admin, producer, work, queueHas } = open();
  const task = endless('mail', tenant());
  await work({ tasks: [task] });
  await admin.keys.pause({ queue: 'mail', group: 'tenant', key: 'acme\x1b' });
  const ids = await producer.enqueueMany(task, times(5, 'acme\x1b'));
  await producer.enqueueMany(obedientTask('alerts'), numbered(2));
  const reasons = await queueHas('mail', 'key');

  expect(JSON.parse((await drover('why', 'mail', '--json')).stdout)).toEqual(reasons);
  expect((await drover('why', ids[2]!.slice(0, 8))).stdout).toMatch(
    /^key +Key tenant acme\\u001b is paused[^]*→[^]*behind/,
  );
  expect(await drover('why', 'post')).toMatchObject({ stderr: expect.stringContaining('no queue or task "post"') });
  for (const command of ['status', 'doctor']) {
    expect((await drover(command)).stdout).toMatch(/mail: Key tenant acme\S+ is paused[^]*alerts: Tasks are waiting/);
  }

  const { call } = openServer(redis.options);
  expect((await call('GET queues/mail/explain')).body).toEqual({ items: reasons });
  expect((await call('GET /metrics')).body).toMatch(/ready_tasks{queue="alerts"} 2\n.*ready_tasks{queue="mail"} 0/);
  const { token } = await admin.tokens.create({ name: 'eve', role: 'viewer', data: false });
  for (const path of ['queues', 'queues/mail', 'queues/mail/explain', `tasks/${ids[2]}/explain`]) {
    const seen = JSON.stringify((await call(`GET ${path}`, { token })).body);
    expect(seen).toContain('A key of tenant is paused');
    expect(seen).not.toContain('acme');
  }
  expect(JSON.stringify((await call('GET doctor', { token })).body)).not.toContain('acme');
});
