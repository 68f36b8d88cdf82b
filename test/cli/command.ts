import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { toTaskModule } from '@drover/core';
import { createWorker } from 'drovermq/worker';
import { expect, onTestFinished, vi } from 'vitest';
import { main } from '../../packages/cli/src/program.js';
import { ROOT, startProcess } from '../support/processes.js';

export const BIN = `${ROOT}packages/cli/src/bin.ts`;
export const LIBRARY = `${ROOT}packages/entries/src/producer.ts`;
export const TASKS = `${ROOT}test/cli/fixtures/tasks.ts`;

interface Target {
  url: string;
  namespace: string;
}

/** Ways to run the command against a test's Redis. */
export function commandOn(redis: Target) {
  /** Runs a command line in this process, which saves the start of another. */
  async function drover(...args: string[]) {
    const output = { stdout: '', stderr: '' };
    const spies = (['stdout', 'stderr'] as const).map((name) =>
      vi.spyOn(process[name], 'write').mockImplementation((text, done) => {
        output[name] += String(text);
        if (typeof done === 'function') (done as () => void)();
        return true;
      }),
    );
    // What the command listens for must not outlast it.
    const on = vi.spyOn(process, 'on').mockReturnValue(process);
    const onError = [process.stdout, process.stderr].map((stream) => vi.spyOn(stream, 'on').mockReturnValue(stream));
    vi.stubEnv('FORCE_COLOR', '0');
    try {
      const code = await main(['--redis', redis.url, '--namespace', redis.namespace, ...args]);
      return { code, ...output };
    } finally {
      for (const spy of [...spies, on, ...onError]) spy.mockRestore();
      process.exitCode = undefined;
    }
  }

  /** What a command that must succeed prints. */
  async function text(...args: string[]) {
    const { code, stdout, stderr } = await drover(...args);
    expect(code, stderr).toBe(0);
    return stdout.trimEnd();
  }

  const start = (args: string[], env = {}) =>
    startProcess(BIN, args, {
      env: { REDIS_URL: redis.url, DROVER_NAMESPACE: redis.namespace, FORCE_COLOR: '0', ...env },
    });

  return {
    drover,
    text,
    json: async (...args: string[]) => JSON.parse(await text('--json', ...args)),
    start,
    /** Runs the fixture's tasks in this process, for a test that is not about `drover worker`. */
    serveTasks: async () => {
      const { tasks, config } = toTaskModule(await import('./fixtures/tasks.js'));
      const options = { redis: redis.url, namespace: redis.namespace, logger: false as const, shutdownTimeout: 0 };
      const worker = createWorker({ ...(config as object), ...options, tasks });
      onTestFinished(() => worker.stop());
      await worker.start();
    },
    startWorker: async (args: string[] = [TASKS], env = {}) => {
      const worker = start(['worker', ...args], env);
      await worker.printed('worker started');
      return worker;
    },
  };
}

/** A module that is written here imports `LIBRARY`, since no `drovermq` is installed beside it. */
export function scratchFolder() {
  const path = mkdtempSync(join(tmpdir(), 'drover-cli-'));
  writeFileSync(join(path, 'package.json'), '{ "type": "module" }');
  onTestFinished(() => rmSync(path, { recursive: true, force: true }));
  return {
    path,
    write(name: string, content: string | Buffer) {
      writeFileSync(join(path, name), content);
      return join(path, name);
    },
  };
}

export function isAlive(pid: number) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
