import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { command, createAdmin, local } from 'drovermq';
import { Registry } from 'prom-client';
import { describe, expect, onTestFinished, test } from 'vitest';
import { compiled, isAlive, newGate, newPool, record, scratchDirectory } from '../../packages/pool/test/support.js';
import { reaches, useFleet, watchStarts } from '../support/fleet.js';

const fleet = useFleet();
const module = new URL('./fixtures/tasks.js', import.meta.url);

async function serve(poolOptions = {}, workerOptions = {}) {
  const pool = newPool({ module, ...poolOptions });
  const worker = await fleet.worker({ pools: [pool], ...workerOptions });
  const producer = fleet.producer();
  const enqueue = (task, input?, options?) => producer.enqueue(task, input, { queue: 'default', ...options });
  const progressOf = async (id) => {
    await expect.poll(async () => (await producer.get(id)).progress).toBeDefined();
    return (await producer.get(id)).progress;
  };
  return { pool, worker, producer, enqueue, progressOf };
}

describe.each([
  ['local', () => [local()]],
  ['pushed', () => [command(['env'], { directory: scratchDirectory() })]],
])('a %s process under a worker', (_, launchers) => {
  test('has a whole ctx', async () => {
    const { pool, producer, enqueue } = await serve({ launchers: launchers(), strategy: 'round-robin' });
    const [{ pid }] = pool.processes();
    const id = await enqueue('report', new Set([1]), { meta: { by: 'ann' }, attempts: 4 });
    const result = {
      input: new Set([1]),
      id,
      meta: { by: 'ann' },
      maxAttempts: 4,
      scheduledFor: expect.any(Date),
      pid,
    };
    expect(await reaches(producer, id, 'completed')).toMatchObject({
      result,
      progress: 50n,
      logs: ['a line'],
      stdout: 'to stdout\n',
      stderr: 'to stderr\n',
    });

    const taskId = await enqueue('store');
    expect(await producer.result(taskId)).toEqual({
      intact: true,
      text: 'é',
      taskId,
      failed: expect.stringContaining('the source broke'),
      missing: 'NOT_FOUND',
      deleted: true,
      left: 1,
    });
  });
});

test('errors steer retries, and a backoff function sees the error itself', async () => {
  const { worker, producer, enqueue } = await serve();
  const retries = worker.seen('task:retrying');
  const failed = await reaches(producer, await enqueue('steer', 'permanent'), 'failed');
  expect(failed).toMatchObject({ attempts: 1, error: { message: 'never', cause: { message: 'because' } } });
  const snoozed = await reaches(producer, await enqueue('steer', 'snooze'), 'scheduled');
  expect(snoozed.attempts).toBe(0);
  for (const how of ['retry', 'throttle', 'exit']) await reaches(producer, await enqueue('steer', how), 'retrying');
  await expect.poll(() => retries.map(({ delay }) => delay)).toEqual([3_600_000, 4_321_000, 1_234_000]);

  await worker.stop();
  const admin = createAdmin(fleet.redis.options);
  onTestFinished(() => admin.close());
  expect((await admin.stats()).tasks).toMatchObject([{ task: 'steer', completed: 0, failed: 1, retried: 3 }]);
});

test('a process keys a task that came by name, and runs a batch', async () => {
  const { producer, enqueue } = await serve();
  const keyed = await reaches(producer, await enqueue('bill', { tenant: 'acme', amount: '7' }), 'completed');
  expect(keyed).toMatchObject({ key: 'acme', result: 7 });
  const [two, three, four] = await producer.enqueueMany('halve', [2, 3, 4], { queue: 'default' });
  expect(await reaches(producer, two, 'completed')).toMatchObject({ result: 1, logs: ['item 2'] });
  expect(await reaches(producer, three, 'failed')).toMatchObject({ error: { message: 'odd' }, logs: ['item 3'] });
  expect(await producer.result(four)).toBe(2);
});

test('the worker claims only what the pool can start', async () => {
  const { pool, worker, producer, enqueue } = await serve({ size: 1 }, { concurrency: 10 });
  const started = worker.seen('task:started');
  const { gate, open } = newGate();
  const ids = await Promise.all([1, 2, 3, 4].map(() => enqueue('wait', gate)));
  const states = () => Promise.all(ids.map(async (id) => (await producer.get(id)).state));
  await expect.poll(states).toEqual(['running', 'waiting', 'waiting', 'waiting']);
  await pool.scale(2);
  await expect.poll(states).toEqual(['running', 'running', 'waiting', 'waiting']);
  await expect.poll(() => started.length).toBe(2);
  expect(pool.backlog).toBe(0);
  open();
  await Promise.all(ids.map((id) => producer.result(id)));
});

test('one call finishes a task and claims the next for the process that it frees', async () => {
  const { worker, enqueue } = await serve({ size: 1 }, { concurrency: 10, prefetch: false });
  const completed = worker.seen('task:completed');
  const { gate, open } = newGate();
  await Promise.all(Array.from({ length: 100 }, () => enqueue('wait', gate)));
  await fleet.redis.client.config('RESETSTAT');
  open();
  await expect.poll(() => completed).toHaveLength(100);
  // Each call reads its receipt and its locks with one MGET.
  const calls = Number(/_mget:calls=(\d+)/.exec(await fleet.redis.client.info('commandstats'))?.[1]);
  expect(calls).toBeGreaterThanOrEqual(100);
  expect(calls).toBeLessThan(150);
});

test('a task whose process dies is retried from its checkpoint, and the death is counted', async () => {
  const registry = new Registry();
  const { producer, enqueue } = await serve({}, { registry });
  expect(await reaches(producer, await enqueue('crash-once'), 'completed')).toMatchObject({
    result: new Date(3),
    history: [{ error: { code: 'PROCESS_DIED', message: expect.stringMatching(/code 7[^]*going down/) } }],
  });
  expect(await registry.metrics()).toMatch(/pool_processes{pool="test"} 1[^]*pool_deaths_total{pool="test"} 1/);
});

test('a timeout or cancellation ends an endless loop, and its neighbour keeps its attempt', async () => {
  const { worker, producer, enqueue, progressOf } = await serve({ strategy: 'round-robin', killGrace: 50 });
  const { gate, open } = newGate();
  const neighbour = await enqueue('wait', gate);
  const pid = await progressOf(neighbour);
  expect(await reaches(producer, await enqueue('spin'), 'failed')).toMatchObject({ error: { code: 'TIMEOUT' } });
  expect(isAlive(pid)).toBe(false);
  open();
  expect(await reaches(producer, neighbour, 'completed')).toMatchObject({ result: 1, history: [] });

  const starts = watchStarts(worker);
  const endless = await enqueue('spin', null, { timeout: '1h' });
  await starts(endless);
  await producer.dequeue(endless);
  await reaches(producer, endless, 'cancelled');
});

test('while launching fails the node claims nothing for the pool, and then it carries on', async () => {
  const POISON = join(scratchDirectory(), 'poison');
  const { pool, worker, producer, enqueue } = await serve({ launchers: [compiled({ POISON })] });
  const [died, started] = [record(pool, 'process:died'), worker.seen('task:started')];
  writeFileSync(POISON, '');
  process.kill(pool.processes()[0].pid, 'SIGKILL');
  await expect.poll(() => died.length).toBeGreaterThan(0);
  const id = await enqueue('report');
  await expect.poll(() => died.length).toBeGreaterThan(2);
  expect(died[1].error.message).toContain('a bad deploy');
  expect([(await producer.get(id)).state, started]).toEqual(['waiting', []]);
  rmSync(POISON);
  expect(await reaches(producer, id, 'completed')).toMatchObject({ attempts: 1, history: [] });
});

test('a task that was claimed before launching failed goes back unharmed', async () => {
  const POISON = join(scratchDirectory(), 'poison');
  const middleware = async (_, next) => {
    if (died.length === 0) {
      writeFileSync(POISON, '');
      process.kill(pool.processes()[0].pid, 'SIGKILL');
      await expect.poll(() => died.length).toBeGreaterThan(0);
    }
    return next();
  };
  const { pool, producer, enqueue } = await serve({ launchers: [compiled({ POISON })] }, { middleware: [middleware] });
  const died = record(pool, 'process:died');
  const id = await enqueue('report');
  await expect.poll(() => died.length).toBeGreaterThan(1);
  expect(await reaches(producer, id, 'waiting')).toMatchObject({ attempts: 0, history: [] });
});

test('a worker does not start if the module cannot load', async () => {
  const launchers = [compiled({ POISON: scratchDirectory() })];
  await expect(serve({ launchers })).rejects.toThrow('could not be loaded: a bad deploy');
});

test('a worker that stops puts back what is unfinished, and leaves no process', async () => {
  const { worker, producer, enqueue, progressOf } = await serve();
  const id = await enqueue('wait', newGate().gate);
  const pid = await progressOf(id);
  await worker.stop();
  expect(await producer.get(id)).toMatchObject({ state: 'waiting', attempts: 0 });
  await expect.poll(() => isAlive(pid)).toBe(false);
});

describe('a workflow in a pool', () => {
  const newLog = () => join(scratchDirectory(), 'log');

  test('sleeps, calls a task and waits for a signal in one process, and outlives a crash', async () => {
    const { pool, producer, enqueue } = await serve();
    const [{ pid }] = pool.processes();
    const id = await enqueue('order', { risk: 'crash once' });
    await expect.poll(async () => (await producer.get(id)).position).toEqual(['approval']);
    expect(await producer.result(await enqueue('approve', id))).toBe('INVALID_INPUT');
    expect(await producer.result(id)).toEqual({ pid, amount: 5, by: 'ann' });
  });

  test('may undo for longer than the grace period, and undoes elsewhere if it was stuck', async () => {
    const { pool, producer, enqueue, progressOf } = await serve({ killGrace: '1s' });
    const died = record(pool, 'process:died');
    for (const [input, deaths] of [
      [{ risk: 'wait', undoTakes: 1500 }, 0],
      [{ risk: 'spin' }, 1],
    ]) {
      const log = newLog();
      const id = await enqueue('order', { ...input, log });
      await progressOf(id);
      await producer.dequeue(id);
      await reaches(producer, id, 'cancelled');
      expect([readFileSync(log, 'utf8'), died.length]).toEqual(['undone', deaths]);
    }
  });

  test('runs with no worker, where a step in an endless loop fails and the rest is undone', async () => {
    const pool = newPool({ module, killGrace: 200 });
    await pool.start();
    expect(await pool.run('solitary', {})).toEqual({ at: new Date(1) });
    await expect(pool.run('order', { log: newLog() })).rejects.toThrow('needs Redis');
    const log = newLog();
    await expect(pool.run('solitary', { spins: true, log })).rejects.toThrow('3 times during the step "second"');
    expect(readFileSync(log, 'utf8')).toBe('undone');
  });
});
