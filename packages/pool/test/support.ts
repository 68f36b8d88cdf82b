import { mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { deferred } from '@drover/core';
import { afterAll, onTestFinished } from 'vitest';
import {
  createPool,
  type Launcher,
  type Pool,
  type PoolEvents,
  type PoolOptions,
  type PoolRunOptions,
} from '../src/index.js';
import { bundleModule, bundleProgram } from '../src/launchers/bundle.js';
import { forkChild } from '../src/launchers/subprocess.js';

export const TASKS = new URL('./fixtures/tasks.js', import.meta.url);

const builds = new Map<string, Promise<string>>();
afterAll(async () => {
  for (const directory of builds.values()) rmSync(await directory, { recursive: true });
});

async function build(module: string) {
  const [program, bundle] = await Promise.all([bundleProgram(), bundleModule(module)]);
  const directory = mkdtempSync(join(tmpdir(), 'drover-pool-'));
  writeFileSync(join(directory, 'main.mjs'), program);
  writeFileSync(join(directory, 'tasks.mjs'), bundle);
  return directory;
}

/** Like `local()`, but the code is compiled once for a test file, and not by every process as it starts. */
export function compiled(env: Record<string, string> = {}): Launcher {
  return {
    name: 'compiled',
    async prepare(module) {
      if (!builds.has(module)) builds.set(module, build(module));
      const directory = await builds.get(module)!;
      return (listener) => forkChild(join(directory, 'main.mjs'), join(directory, 'tasks.mjs'), { env }, listener);
    },
  };
}

export function newPool(options: Partial<PoolOptions> = {}) {
  const pool = createPool({ name: 'test', module: TASKS, size: 1, launchers: [compiled()], logger: false, ...options });
  onTestFinished(() => pool.stop({ timeout: 0 }));
  return pool;
}

export async function startPool(options: Partial<PoolOptions> = {}) {
  const pool = newPool(options);
  await pool.start();
  return pool;
}

export function scratchDirectory() {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), 'drover-pool-')));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

/** A file that a task in another process waits for. */
export function newGate() {
  const gate = join(scratchDirectory(), 'open');
  return { gate, open: () => writeFileSync(gate, '') };
}

/** Starts work that goes on until `finish` is called. */
export function hold(pool: Pool, input: object = {}) {
  const { gate, open } = newGate();
  const result = pool.run('wait', { gate, ...input });
  result.catch(() => {});
  return { result, finish: () => (open(), result) };
}

/** Resolves once the task has reported progress. Its `outcome` is its result or its error. */
export async function begin(pool: Pool, task: string, input?: unknown, options: PoolRunOptions = {}) {
  const progress = deferred<unknown>();
  const outcome = pool.run(task, input, { ...options, onProgress: progress.resolve }).catch((error) => error);
  return { progress: await progress.promise, outcome };
}

export function record<Name extends keyof PoolEvents>(pool: Pool, name: Name) {
  const events: PoolEvents[Name][] = [];
  pool.on(name, (event) => events.push(event));
  return events;
}

/** A zombie counts as dead: in a container, nobody may be there to collect it. */
export function isAlive(pid: number) {
  try {
    process.kill(pid, 0);
    return process.platform !== 'linux' || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}
