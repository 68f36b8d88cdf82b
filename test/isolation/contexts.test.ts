import { AsyncLocalStorage } from 'node:async_hooks';
import { setImmediate } from 'node:timers/promises';
import { createPool, createSingleton, defineBatchTask, defineTask } from 'drovermq';
import { expect, onTestFinished, test } from 'vitest';
import { reaches, useFleet } from '../support/fleet.js';
import { startProcess } from '../support/processes.js';

const { redis, producer, worker, idleWorker } = useFleet();
const NAMES = Array.from({ length: 12 }, (_, n) => `tenant ${n}`);

/** `enter` notes any tenant that it finds, and then leaves its own. */
function tenants() {
  const storage = new AsyncLocalStorage<unknown>();
  const leaks: unknown[] = [];
  const enter = (name: unknown) => {
    if (storage.getStore() !== undefined) leaks.push(storage.getStore());
    storage.enterWith(name);
  };
  return { storage, leaks, enter };
}

async function runAll(task: string) {
  const client = producer();
  return Promise.all((await client.enqueueMany(task, NAMES, { queue: 'default' })).map((id) => client.result(id)));
}

test("a run sees nothing of another's context, its worker's, its producer's or a listener's", async () => {
  const { storage, leaks, enter } = tenants();
  const task = defineTask({
    name: 'enter',
    attempts: 2,
    backoff: () => (enter('backoff'), 0),
    key: { of: (name: string) => (storage.enterWith('key'), name) },
    async run(name: string, ctx) {
      enter(name);
      await ctx.progress(1);
      if (ctx.attempt === 1) throw new Error('Once more.');
      return storage.getStore();
    },
  });
  const info = (_: unknown, message: string) => message.startsWith('task ') && enter('logger');
  const logger = { debug() {}, info, warn() {}, error() {} };
  const running = idleWorker({ tasks: [task], logger, setup: () => (storage.enterWith('setup'), {}) });
  running.on('task:started', () => enter('listener')).on('task:completed', () => enter('listener'));
  await storage.run('starter', () => running.start());
  expect(await storage.run('producer', () => runAll('enter'))).toEqual(NAMES);
  expect(leaks).toEqual([]);
});

test('what middleware enters reaches its own handler and no other, and never a batch', async () => {
  const { storage, leaks, enter } = tenants();
  const single = defineTask({ name: 'single', run: () => setImmediate().then(() => storage.getStore()) });
  const batch = defineBatchTask({ name: 'batch', size: 3, run: () => enter('batch') });
  await worker({ tasks: [single, batch], middleware: [(ctx, next) => (enter(ctx.input), next())] });
  expect(await runAll('single')).toEqual(NAMES);
  await runAll('batch');
  expect(leaks).toEqual([]);
});

test("a signal's listeners see no other run's context", async () => {
  const { storage, leaks, enter } = tenants();
  const run = (_: void, { signal }: { signal: AbortSignal }) =>
    new Promise((resolve) => signal.addEventListener('abort', () => resolve(enter('aborted'))));
  const task = defineTask({ name: 'slow', attempts: 1, timeout: 10, run });
  await storage.run('starter', () => worker({ tasks: [task] }));
  const client = producer();
  await reaches(client, await client.enqueue(task), 'failed');
  expect(leaks).toEqual([]);
});

test("a run in a pool's process starts clean", async () => {
  const module = new URL('./fixtures/tasks.js', import.meta.url);
  await worker({ pools: [createPool({ name: 'one', module, size: 1, strategy: 'round-robin' })] });
  expect(new Set(await runAll('enter'))).toEqual(new Set(['nobody']));
});

test("a singleton's run starts clean", async () => {
  const { storage, leaks, enter } = tenants();
  let runs = 0;
  const singleton = createSingleton({ ...redis.options, name: 'one', interval: 0 }, () => enter(++runs));
  onTestFinished(() => singleton.stop());
  await storage.run('starter', () => singleton.start());
  await expect.poll(() => runs).toBeGreaterThan(2);
  expect(leaks).toEqual([]);
});

test('a run starts clean although Drover was loaded during a request', async () => {
  const program = startProcess(new URL('./fixtures/loaded-late.js', import.meta.url), [redis.url, redis.namespace]);
  expect(await program.exited, program.stderr).toBe(0);
  expect(program.stdout).toBe('nobody\n');
});

test("a process's first store, entered after an await, does not show in the handlers that were waiting", async () => {
  const program = startProcess(new URL('./fixtures/first-store.js', import.meta.url), [redis.url, redis.namespace]);
  expect(await program.exited, program.stderr).toBe(0);
  expect(program.stdout).toBe('nobody,nobody,nobody\n');
});
