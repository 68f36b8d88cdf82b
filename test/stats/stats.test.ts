import { countRun, countWait, addAt, HOUR, MINUTE, OUTCOME_PLACES, StatsRecorder } from '@drover/engine/stats';
import { noteBacklog } from '@drover/engine/stats';
import { createAdmin, defineBatchTask, defineQueue, defineTask, defineWorkflow, PermanentError } from 'drovermq';
import type { Admin, StatsQuery } from 'drovermq';
import { describe, expect, onTestFinished, test } from 'vitest';
import { openServer } from '../admin/http.js';
import { commandOn } from '../cli/command.js';
import { seeded } from '../faults/harness/seeded.js';
import { fleetOn } from '../scheduling/fleet.js';
import { reaches, useFleet } from '../support/fleet.js';
import { startProxy } from '../support/proxy.js';

const DAY = 24 * HOUR;
const fleet = useFleet();
const { redis } = fleet;
/** So that heartbeats come often. */
const lease = '1s';

function openAdmin() {
  const admin = createAdmin(redis.options);
  onTestFinished(() => admin.close());
  return admin;
}

/** Counts into a queue's history as a worker does, but for any time. */
async function openRecorder(admin: Admin, queue: string, options = {}) {
  if (!(await admin.queues.get(queue))) await admin.queues.create({ name: queue, concurrency: 1 });
  const engine = fleetOn(redis).engine(options);
  const recorder = new StatsRecorder(engine, (await engine.queues.resolve(queue)).shards[0]);
  const complete = (task: string, at: number, count = 1) =>
    addAt(recorder.countsOf(task, at), OUTCOME_PLACES.completed, count);
  return Object.assign(recorder, { complete });
}

const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);
const historyKeys = async () => (await redis.keys()).filter((key) => /}:(stats|backlog:)/.test(key));

async function completedIn(admin: Admin, query?: StatsQuery) {
  const { points, tasks } = await admin.stats(query);
  const total = sum(points.map(({ completed }) => completed));
  expect(sum(tasks.map(({ completed }) => completed))).toBe(total);
  return total;
}

const mostWaiting = async (admin: Admin, queue?: string) =>
  Math.max(...(await admin.stats({ queue })).points.map(({ waiting }) => waiting));

describe('workers', () => {
  test('count outcomes by name, on every surface, and a stop loses none', async () => {
    const queue = defineQueue({ name: 'mail', shards: 3 });
    const send = defineTask({ name: 'send', queue, run: () => new Promise((resolve) => setTimeout(resolve, 30)) });
    const flaky = defineTask({ name: 'flaky', queue, attempts: 3, backoff: 0, run: () => Promise.reject(Error('no')) });
    const admin = openAdmin();
    const tasks = [send, flaky];
    const workers = [await fleet.worker({ tasks, name: 'alpha' }), await fleet.worker({ tasks, name: 'beta' })];
    await Promise.all(
      Array.from({ length: 20 }, async () => admin.producer.result(await admin.producer.enqueue(send))),
    );
    await reaches(admin.producer, await admin.producer.enqueue(flaky), 'failed');
    await Promise.all(workers.map((worker) => worker.stop()));

    const stats = await admin.stats({ queue: 'mail' });
    expect(stats.step).toBe(MINUTE);
    // Each start is dated when its note reaches Redis, so two that are milliseconds apart may swap.
    expect(stats.starts.map(({ name }) => name).sort()).toEqual(['alpha', 'beta']);
    expect(stats.points).toHaveLength(61);
    expect(stats.tasks).toMatchObject([
      { queue: 'mail', task: 'flaky', completed: 0, failed: 1, retried: 2 },
      { queue: 'mail', task: 'send', completed: 20, failed: 0, retried: 0 },
    ]);
    expect(stats.tasks[1]?.run.p50).toBeGreaterThan(25);
    expect([await completedIn(admin), await completedIn(admin, { task: 'flaky' })]).toEqual([20, 0]);
    await admin.queues.create('other');
    expect(await admin.stats({ queue: 'other' })).toMatchObject({ tasks: [], starts: [] });

    const { drover } = commandOn(redis);
    expect((await drover('stats', 'mail', '--since', '7d')).stdout).toMatch(/^mail +flaky +0 +1 +2( +[\d.]+m?s){6}$/m);
    const { token } = await admin.tokens.create({ name: 'wall', role: 'viewer', data: false });
    const reply = await openServer(redis.options).call(`GET stats?task=send&since=${Date.now() - DAY}`, { token });
    expect(reply.body).toMatchObject({ step: MINUTE, tasks: [stats.tasks[1]] });
  });

  test("count a batch's tasks and a workflow's run once each, by the minute and by the hour, while Redis is full", async () => {
    const batch = defineBatchTask({ name: 'batch', size: 50, run: (items) => items.map(() => true) });
    const flow = defineWorkflow({ name: 'flow', steps: (w) => [w.sleep('nap', 50), w.step('end', () => {})] });
    const admin = openAdmin();
    const run = await admin.producer.enqueue(flow);
    const worker = await fleet.worker({ tasks: [batch, flow] });
    const completed = worker.seen('task:completed');
    await reaches(admin.producer, run, 'completed');
    await admin.producer.enqueueMany(batch, Array.from({ length: 100 }));
    await expect.poll(() => completed.filter(({ task }) => task === 'batch')).toHaveLength(100);
    await redis.client.config('SET', 'maxmemory', 1);
    onTestFinished(() => redis.client.config('SET', 'maxmemory', 0).then(() => {}));
    await worker.stop();

    for (const since of [undefined, new Date(Date.now() - HOUR), Date.now() - 3 * DAY]) {
      const sums = [undefined, 'batch', 'flow'].map((task) => completedIn(admin, { queue: 'default', task, since }));
      expect(await Promise.all(sums)).toEqual([101, 100, 1]);
    }
  });

  test('write more queues than a heartbeat carries in turn, while the first ones stay busy', async () => {
    const tasks = Array.from({ length: 110 }, (_, index) => defineTask({ name: 'a', queue: `q${index}`, run() {} }));
    const admin = openAdmin();
    const runEach = () =>
      Promise.all(tasks.map(async (task) => admin.producer.result(await admin.producer.enqueue(task))));
    await fleet.worker({ tasks });
    await expect
      .poll(() => runEach().then(async () => (await admin.stats()).tasks), { interval: 500 })
      .toHaveLength(110);
  });

  test('count an outcome once though the reply to it is lost', async () => {
    const proxy = await startProxy(redis.server.port);
    onTestFinished(() => proxy.close());
    const admin = openAdmin();
    const run = (reason: string) => (proxy.dropReplyTo(/marked/), reason ? Promise.reject(Error(reason)) : 'marked');
    const task = defineTask({ name: 'a', attempts: 2, backoff: 0, run });
    const worker = await fleet.worker({ redis: proxy.url, tasks: [task], concurrency: 1 });
    const failed = worker.seen('task:failed');
    await admin.producer.enqueueMany(task, ['', 'marked']);
    await expect.poll(() => failed).toHaveLength(1);
    await worker.stop();
    expect(proxy.droppedReplies()).toBeGreaterThan(0);
    expect((await admin.stats()).tasks).toMatchObject([{ completed: 1, failed: 1, retried: 1 }]);
  });

  test('leave no hole in the backlog while none is alive, neither then nor afterwards', async () => {
    const admin = openAdmin();
    const task = defineTask({ name: 'a', queue: 'q', run() {} });
    const ids = await admin.producer.enqueueMany(task, Array<undefined>(200).fill(undefined));
    const start = Math.floor(Date.now() / HOUR) * HOUR - 3 * HOUR;
    const job = (id: string) => `${redis.namespace}:{q}:${id}`;
    await Promise.all(ids.map((id, n) => redis.client.hset(job(id), 'timestamp', start + (n < 40 ? 0 : HOUR))));
    // These ran for most of that time, and were put back.
    await Promise.all(ids.slice(-20).map((id) => redis.client.hset(job(id), 'processedOn', start + HOUR)));
    const backlogs = async (since: number) => {
      const { points } = await admin.stats({ since });
      return [-HOUR, 0, HOUR, 2 * HOUR].map((after) => points.find(({ at }) => +at === start + after)?.waiting);
    };
    const byMinuteAndHour = () => Promise.all([start - HOUR, start - 2 * DAY].map(backlogs));
    const truth = [0, 40, 180, 180];
    expect(await byMinuteAndHour()).toEqual([truth, truth]);
    expect((await admin.stats()).points.at(-1)?.waiting).toBe(200);

    const worker = await fleet.worker({ tasks: [task], concurrency: 200 });
    await reaches(admin.producer, ids.at(-1)!, 'completed');
    await worker.stop();
    expect(await byMinuteAndHour()).toEqual([truth, truth]);
  });

  test("begin a delayed task's wait when it was due", async () => {
    const task = defineTask({ name: 'late', run() {} });
    const admin = openAdmin();
    const id = await admin.producer.enqueueIn(300, task);
    const worker = await fleet.worker({ tasks: [task] });
    const { startedAt, enqueuedAt } = await reaches(admin.producer, id, 'completed');
    await worker.stop();
    const waited = startedAt!.getTime() - enqueuedAt.getTime() - 300;
    expect(Math.abs((await admin.stats()).tasks[0]!.wait.p50 - waited)).toBeLessThanOrEqual(waited / 10 + 1);
  });

  test('count a task that fails because its lease ran out, and not its late result', async () => {
    const admin = openAdmin();
    const task = defineTask({
      name: 'doomed',
      queue: defineQueue({ name: 'once', onOrphan: 'fail' }),
      run: (_input, { id }) => redis.client.set(`${redis.namespace}:{once}:${id}:lock`, 'of another', 'PX', 1500),
    });
    await fleet.worker({ tasks: [task], lease });
    await reaches(admin.producer, await admin.producer.enqueue(task), 'failed');
    // The sweep counts it as it fails it, so there is no reply to lose.
    expect((await admin.stats()).tasks).toMatchObject([{ completed: 0, failed: 1 }]);
  });

  test('note the backlogs of a paused queue and of one that nobody serves, once however many they are', async () => {
    const admin = openAdmin();
    const paused = defineTask({ name: 'a', queue: defineQueue({ name: 'paused', shards: 2 }), run() {} });
    await admin.producer.enqueueMany(paused, Array<undefined>(7).fill(undefined));
    await admin.producer.enqueueMany(defineTask({ name: 'b', queue: 'unserved', run() {} }), [undefined, undefined]);
    await admin.queues.pause('paused');
    const idle = defineTask({ name: 'c', queue: 'idle', run() {} });
    await Promise.all([1, 2].map(() => fleet.worker({ tasks: [paused, idle], lease })));

    const isNoted = async (queue: string) => (await historyKeys()).some((key) => key.includes(queue));
    await expect.poll(() => Promise.all(['paused', 'unserved'].map(isNoted))).toEqual([true, true]);
    await admin.queues.drain('unserved');
    expect([await mostWaiting(admin, 'paused'), await mostWaiting(admin, 'unserved')]).toEqual([7, 2]);
    expect((await historyKeys()).filter((key) => key.includes('idle'))).toEqual([]);
  });

  test('go on with tasks and heartbeats while Redis refuses their history, and write it afterwards', async () => {
    const admin = openAdmin();
    const task = defineTask({ name: 'a', queue: 'q', run: () => Promise.reject(new PermanentError('no')) });
    const errors: string[] = [];
    const logger = { debug() {}, info() {}, warn() {}, error: (_: object, text: string) => void errors.push(text) };
    await fleet.worker({ tasks: [task], lease, logger });
    const receipt = `${redis.namespace}:own:{q}:stats-receipt:${(await admin.nodes.list())[0]!.id}`;
    await redis.client.sadd(receipt, 'of the wrong type');

    await reaches(admin.producer, await admin.producer.enqueue(task), 'failed');
    await expect.poll(() => errors).toContain('could not write history');
    const beat = async () => (await admin.nodes.list())[0]!.heartbeatAt.getTime();
    await expect.poll(beat).toBeGreaterThan(await beat());
    await redis.client.del(receipt);
    await expect.poll(async () => (await admin.stats()).tasks).toMatchObject([{ failed: 1 }]);
  });
});

describe('history', () => {
  test('counts a write once though its reply is lost', async () => {
    const proxy = await startProxy(redis.server.port);
    onTestFinished(() => proxy.close());
    const admin = openAdmin();
    const recorder = await openRecorder(admin, 'q', { redis: proxy.url });
    for (const at of [Date.now(), Date.now() - 5 * MINUTE]) {
      recorder.complete('a', at, 3);
      proxy.dropReplyTo(/sequence/);
      await recorder.write();
    }
    expect([proxy.droppedReplies(), await completedIn(admin)]).toEqual([2, 6]);
  });

  test.each([1, 2])('gives percentiles close to the truth, however they are merged (seed %i)', async (seed) => {
    const random = seeded(`stats ${seed}`);
    const between = (low: number, high: number) => low * (high / low) ** random();
    const admin = openAdmin();
    const recorders = [await openRecorder(admin, 'q'), await openRecorder(admin, 'q'), await openRecorder(admin, 'r')];
    const now = Date.now();
    const runs: { queue: string; task: string; at: number; wait: number; run: number }[] = [];
    for (let burst = 0; burst < 60; burst++) {
      const [writer, task, at] = [burst % 3, `t${burst % 4}`, now - between(1000, 29 * DAY)];
      const [least, spread] = [between(0.01, 1e6), between(1, 1e4)];
      const recorder = recorders[writer]!;
      for (let left = between(1, 1000); left > 0; left--) {
        const run = { wait: Math.floor(between(least, least * spread)), run: between(least, least * spread) };
        countWait(recorder.countsOf(task, at), run.wait);
        countRun(recorder.countsOf(task, at), run.run);
        recorder.complete(task, at);
        runs.push({ queue: writer < 2 ? 'q' : 'r', task, at, ...run });
      }
      await recorder.write();
    }

    for (const query of [{ since: now - 30 * DAY }, { since: now - DAY / 2 }, { since: now - 9 * DAY, task: 't1' }]) {
      const { step, points, tasks } = await admin.stats(query);
      const asked = runs.filter(({ at, task }) => at >= +points[0]!.at && task === (query.task ?? task));
      const groups = [
        ...points.map((point) => [point, asked.filter(({ at }) => at >= +point.at && at < +point.at + step)] as const),
        ...tasks.map(
          (row) => [row, asked.filter(({ queue, task }) => queue === row.queue && task === row.task)] as const,
        ),
      ];
      expect(groups.map(([found]) => found.completed)).toEqual(groups.map(([, truth]) => truth.length));
      expect(sum(tasks.map(({ completed }) => completed))).toBe(asked.length);
      const errors = groups.flatMap(([found, truth]) =>
        (['wait', 'run'] as const).flatMap((kind) => {
          const sorted = Float64Array.from(truth, (run) => run[kind]).sort();
          return ([50, 95, 99] as const).map((percent) => {
            const exact = sorted[Math.ceil((sorted.length * percent) / 100) - 1] ?? 0;
            return Math.abs(found[kind][`p${percent}`] - exact) / (exact || 1);
          });
        }),
      );
      expect(Math.max(...errors)).toBeLessThan(0.09);
    }
  });

  test('keeps huge counts exact, and names beyond fifty under one', async () => {
    const admin = openAdmin();
    const recorder = await openRecorder(admin, 'q');
    const at = Date.now() - 2 * MINUTE;
    recorder.complete('a:{b} é', at, 2 ** 40 + 1);
    addAt(recorder.countsOf('a:{b} é', at), OUTCOME_PLACES.failed, 7);
    for (let name = 1; name < 130; name++) recorder.complete(`t${name}`, at);
    await recorder.write();
    const { tasks } = await admin.stats();
    expect(tasks).toHaveLength(51);
    expect(tasks.slice(0, 2)).toMatchObject([
      { task: '(other)', completed: 80 },
      { task: 'a:{b} é', completed: 2 ** 40 + 1, failed: 7 },
    ]);
  });

  test('waits in a worker only up to a bound, and the latest stays', async () => {
    const admin = openAdmin();
    const recorder = await openRecorder(admin, 'q');
    const now = Date.now();
    for (let ago = 1000; ago >= 0; ago--) recorder.complete('a', now - ago * MINUTE);
    await recorder.write();
    expect(await completedIn(admin, { since: now - 1000 * MINUTE })).toBe(501);
    expect(await completedIn(admin, { since: now - 500 * MINUTE })).toBe(501);
  });

  test('expires by itself, and goes with its queue', async () => {
    const admin = openAdmin();
    const recorder = await openRecorder(admin, 'q');
    for (const ago of [29 * DAY, DAY, HOUR, 0]) {
      recorder.complete('a', Date.now() - ago);
      await recorder.write();
    }
    await admin.producer.enqueue(defineTask({ name: 'a', queue: 'q', run() {} }));
    await noteBacklog(fleetOn(redis).engine(), { name: 'q', shards: 1 });
    for (const key of await historyKeys()) {
      expect(await redis.client.pttl(key)).toSatisfy((left: number) => left > 0 && left < 32 * DAY);
    }
    await admin.queues.delete('q', { force: true });
    recorder.complete('a', Date.now());
    await recorder.write();
    expect(await historyKeys()).toEqual([expect.stringContaining('stats-receipt')]);
  });

  test('bounds its range, and refuses a bad query by name', async () => {
    const admin = openAdmin();
    const now = Date.now();
    const hour = now - (now % HOUR) - 2 * HOUR;
    expect(await admin.stats({ since: 0 })).toMatchObject({ step: HOUR, points: { length: 721 } });
    expect((await admin.stats({ since: hour, until: hour + HOUR })).points).toHaveLength(60);
    expect((await admin.stats({ since: now + DAY })).points).toEqual([]);
    await expect(admin.stats({ since: now, until: hour })).rejects.toThrow(/since.*until/);
    await expect(admin.stats({ since: 'yesterday' })).rejects.toThrow(/since/);
    await expect(admin.stats({ task: '' })).rejects.toThrow(/task/);
    await expect(admin.stats({ queue: 'none' })).rejects.toMatchObject({ code: 'NOT_FOUND' });
  });
});
