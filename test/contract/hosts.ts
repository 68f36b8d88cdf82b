import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { toTaskModule, type TaskModule } from '@drover/core';
import { command, createPool, createProducer, createWorker, defineWorkflow } from 'drovermq';
import type { AnyTask, Launcher, Meta, WorkerOptions } from 'drovermq';
import { runTask } from 'drovermq/testing';
import { afterAll, beforeAll, expect } from 'vitest';
import { compiled } from '../../packages/pool/test/support.js';
import { startRedisServer, type RedisServer } from '../support/redis.js';

export const HOSTS = ['worker', 'encrypting worker', 'pool', 'remote pool', 'pool.run', 'runTask', 'step'] as const;
export type Host = (typeof HOSTS)[number];

export interface RunOptions {
  meta?: Meta;
  /** Cancels the task once it has reported progress. `runTask` cannot. */
  cancel?: boolean;
}

/** What every host can say of a task that has ended. */
export interface Report {
  state: string;
  result?: unknown;
  error?: { name: string; message: string; code?: string };
  logs: string[];
  logLines?: object[];
  /** The last that was reported. */
  progress?: unknown;
  emitted: unknown[];
}

export type RunOn = (task: AnyTask, input?: unknown, options?: RunOptions) => Promise<Report>;
type Defer = (stop: () => unknown) => void;

/**
 * Every place where a handler can run, for the tasks that `module` exports. A host starts when it is first used, has a
 * namespace of its own, and stops with the calling file.
 */
export function useHosts(module: URL): (host: Host) => RunOn {
  const started = new Map<Host, Promise<RunOn>>();
  const stops: (() => unknown)[] = [];
  const defer: Defer = (stop) => void stops.unshift(stop);
  let server: RedisServer;
  let code: TaskModule;
  beforeAll(async () => {
    [server, code] = await Promise.all([startRedisServer(), import(module.href).then(toTaskModule)]);
    defer(() => server.stop('SIGKILL'));
  });
  afterAll(async () => {
    for (const stop of stops) await stop();
  });

  async function start(host: Host): Promise<RunOn> {
    const { tasks, setup, teardown } = code;
    const poolOf = (launcher: Launcher) =>
      createPool({ name: 'contract', module, size: 1, launchers: [launcher], logger: false });
    const serve = (options: WorkerOptions, client = {}) =>
      onWorker({ redis: server.url, namespace: host.replace(' ', '-'), logger: false, ...client }, options, defer);
    switch (host) {
      case 'worker':
        return serve({ tasks, setup, teardown });
      case 'encrypting worker':
        return serve({ tasks, setup, teardown }, { encryption: { secrets: [randomBytes(32).toString('base64')] } });
      case 'pool':
        return serve({ pools: [poolOf(compiled())] });
      case 'remote pool': {
        const directory = mkdtempSync(join(tmpdir(), 'drover-contract-'));
        defer(() => rmSync(directory, { recursive: true }));
        return serve({ pools: [poolOf(command(['env'], { directory }))] });
      }
      case 'pool.run':
        return inPool(poolOf(compiled()), defer);
      case 'runTask':
        return inKit(code);
      case 'step': {
        const run = await serve({ tasks: tasks.map((task) => (task.version ? task : asStep(task))), setup, teardown });
        return async (task, input, options) => {
          const report = await run(task, input, options);
          return task.version ? report : { ...report, result: (report.result as { result?: unknown })?.result };
        };
      }
    }
  }

  return (host) => async (task, input, options) => {
    if (!started.has(host)) started.set(host, start(host));
    return (await started.get(host)!)(task, input, options);
  };
}

/** A workflow of the same name, whose one step is the task. */
function asStep({ name, queue, run, attempts, backoff, timeout }: AnyTask): AnyTask {
  return defineWorkflow({
    name,
    queue,
    steps: (w) => [
      w.step('only', async (ctx) => void (ctx.data.result = await run!(ctx.input as never, ctx as never)), {
        attempts,
        backoff,
        timeout,
      }),
    ],
  });
}

async function onWorker(client: object, options: WorkerOptions, defer: Defer): Promise<RunOn> {
  const producer = createProducer({ ...client, timeout: '30s' });
  const worker = createWorker({ ...client, scheduler: false, shutdownTimeout: '1s', ...options });
  defer(() => Promise.all([worker.stop(), producer.close()]));
  await worker.start();
  return async (task, input, { meta, cancel } = {}) => {
    const id = await producer.enqueue(task.name, input, { queue: task.queue, meta });
    if (cancel) {
      await expect.poll(async () => (await producer.get(id))?.progress).toBeDefined();
      await producer.dequeue(id);
    }
    await producer.result(id).catch(() => {});
    const { state, result, error, logs, logLines, progress } = (await producer.get(id))!;
    const emitted = [];
    for await (const event of producer.watch(id)) if (event.type === 'output') emitted.push(event.value);
    return { state, result, error: state === 'completed' ? undefined : error, logs, logLines, progress, emitted };
  };
}

async function inPool(pool: ReturnType<typeof createPool>, defer: Defer): Promise<RunOn> {
  defer(() => pool.stop({ timeout: 0 }));
  await pool.start();
  return async (task, input, { meta, cancel } = {}) => {
    const report: Report = { state: 'completed', logs: [], emitted: [] };
    const controller = new AbortController();
    const onProgress = (value: unknown) => {
      report.progress = value;
      if (cancel) controller.abort();
    };
    const onLog = (line: string) => report.logs.push(line);
    const onEmit = (value: unknown) => report.emitted.push(value);
    await pool.run(task, input as never, { meta, signal: controller.signal, onProgress, onEmit, onLog }).then(
      (result) => (report.result = result),
      (error) => Object.assign(report, { error, state: error.code === 'TASK_CANCELLED' ? 'cancelled' : 'failed' }),
    );
    return report;
  };
}

async function inKit({ tasks, setup }: TaskModule): Promise<RunOn> {
  const deps = await setup?.();
  return async (task, input, { meta } = {}) => {
    const { state, result, error, logs, logLines, progress, emitted } = await runTask(task, input as never, {
      meta,
      deps,
      tasks,
    });
    return { state, result, error, logs, logLines, progress: progress.at(-1), emitted };
  };
}
