import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Registry } from 'prom-client';
import { describe, expect, test } from 'vitest';
import { startProcess } from '../../../test/support/processes.js';
import { local } from '../src/index.js';
import { begin, compiled, hold, isAlive, newGate, newPool, record, scratchDirectory, startPool } from './support.js';

const fixture = (name) => new URL(`./fixtures/${name}`, import.meta.url);
const withEnv = (env) => ({ launchers: [compiled(env)] });

describe('start', () => {
  test('loads a TypeScript module, and can be repeated and raced', async () => {
    const pool = newPool({ module: fixture('typed.ts'), launchers: [local()] });
    await expect(pool.run('measure', 1)).rejects.toMatchObject({ code: 'STOPPED' });
    const ready = record(pool, 'process:ready');
    const [, , , , result] = await Promise.all([
      pool.start(),
      pool.stop(),
      pool.start(),
      pool.start(),
      pool.run('measure', 2),
    ]);
    expect(result).toBe('2m');
    expect(ready).toHaveLength(1);
  });

  test('fails with the real error, leaves no process, and works once the module does', async () => {
    const POISON = join(scratchDirectory(), 'poison');
    writeFileSync(POISON, 'the config is missing');
    const pool = newPool({ launchers: [local({ env: { POISON } })] });
    const error = await pool.start().catch((error) => error);
    expect(error.message).toMatch(/tasks\.js could not be loaded: the config is missing/);
    expect(error.cause).toMatchObject({ name: 'TypeError', stack: expect.stringContaining('tasks.js') });
    expect(pool.processes()).toEqual([]);
    rmSync(POISON);
    await pool.start();
    expect(await pool.run('echo', 1)).toBe(1);
  });

  test.each([
    [{ module: fixture('absent.js'), launchers: [local()] }, 'absent.js does not exist'],
    [{ module: fixture('empty.js') }, 'exports no task with a handler'],
    [{ ...withEnv({ SETUP: 'throw' }), size: 2 }, 'could not start: no database'],
    [{ ...withEnv({ SETUP: 'hang' }), startTimeout: 200 }, 'not ready within the startTimeout of 200ms'],
    [{ launchers: [local({ execArgv: ['--no-such-flag'] })] }, 'bad option: --no-such-flag'],
    [{ launchers: [local({ cwd: '/no/such/place' })] }, 'could not be launched in /no/such/place'],
  ])('says why it failed, case %#', async (options, message) => {
    const pool = newPool(options);
    await expect(pool.start()).rejects.toThrow(message);
    expect(pool.processes()).toEqual([]);
  });

  test('is ended by stop', async () => {
    const pool = newPool(withEnv({ SETUP: 'hang' }));
    const starting = pool.start();
    await expect.poll(() => pool.processes()).toMatchObject([{ state: 'starting' }]);
    await Promise.all([pool.stop(), starting]);
    expect(pool.processes()).toEqual([]);
  });
});

describe('stop', () => {
  test('refuses what waits, lets running work finish, and runs teardown', async () => {
    const LIFE_LOG = join(scratchDirectory(), 'life');
    const pool = await startPool(withEnv({ LIFE_LOG }));
    const [running, waiting] = [hold(pool), hold(pool)];
    const [died, stopped] = [record(pool, 'process:died'), record(pool, 'process:stopped')];
    const stopping = pool.stop();
    await expect(waiting.result).rejects.toMatchObject({ code: 'STOPPED' });
    const pid = await running.finish();
    await stopping;
    expect(readFileSync(LIFE_LOG, 'utf8')).toBe(`teardown ${String(pid)}\n`);
    expect([isAlive(pid), died.length, stopped.length]).toEqual([false, 0, 1]);
  });

  test('aborts and then kills what outlasts its timeout, which a second call can shorten', async () => {
    const pool = await startPool({ size: 2 });
    const reasons = [];
    const obedient = await begin(pool, 'obey', null, { onLog: (line) => reasons.push(line) });
    const endless = await begin(pool, 'spin');
    await Promise.all([pool.stop({ timeout: '1h' }), pool.stop({ timeout: '2s' })]);
    expect([await obedient.outcome, await endless.outcome]).toMatchObject([{ code: 'STOPPED' }, { code: 'STOPPED' }]);
    expect(reasons).toEqual(['STOPPED']);
    expect(isAlive(endless.progress)).toBe(false);
  });
});

test('the backlog is bounded, and cancelled work leaves it', async () => {
  const pool = await startPool({ maxBacklog: 50 });
  const running = hold(pool);
  const controller = new AbortController();
  const waiting = Array.from({ length: 50 }, () => pool.run('die', 'exit', { signal: controller.signal }));
  await expect(pool.run('pid')).rejects.toMatchObject({ code: 'BACKLOG_FULL' });
  controller.abort();
  expect(pool.backlog).toBe(0);
  await Promise.all(waiting.map((run) => expect(run).rejects.toMatchObject({ code: 'TASK_CANCELLED' })));
  const next = pool.run('pid');
  expect(await running.finish()).toBe(await next);
});

test('scaling up drains the backlog at once, and scaling down lets work finish', async () => {
  const registry = new Registry();
  const pool = await startPool({ registry });
  const work = [hold(pool), hold(pool)];
  expect(await registry.metrics()).toContain('drover_pool_backlog{pool="test"} 1');
  await pool.scale(3);
  expect(pool.backlog).toBe(0);
  expect(await registry.metrics()).toMatch(/pool_processes{pool="test"} 3[^]*busy_processes{pool="test"} 2/);

  await pool.scale(1);
  expect(
    pool
      .processes()
      .map(({ state }) => state)
      .sort(),
  ).toEqual(['busy', 'draining']);
  const pids = await Promise.all(work.map(({ finish }) => finish()));
  await expect.poll(() => pids.filter(isAlive)).toHaveLength(1);
  expect(pool.size).toBe(1);
});

test('an endless loop is killed after the grace period, and its neighbour is put back', async () => {
  const registry = new Registry();
  const pool = await startPool({ strategy: 'round-robin', killGrace: 50, registry });
  const [{ pid }] = pool.processes();
  const { gate, open } = newGate();
  const neighbour = await begin(pool, 'resume', gate);
  await expect(pool.run('spin-briefly-allowed')).rejects.toMatchObject({ code: 'TIMEOUT' });
  expect(isAlive(pid)).toBe(false);
  open();
  expect(await neighbour.outcome).toBe(2);
  expect(await registry.metrics()).toContain('drover_pool_deaths_total{pool="test"} 1');
});

test('a process is recycled after a number of tasks, or above a memory limit', async () => {
  const limit = 300 * 1024 * 1024;
  const pool = await startPool({ recycle: { afterTasks: 3, aboveMemory: limit } });
  const died = record(pool, 'process:died');
  const pids = await Promise.all([0, 0, 0, limit, 0].map((bytes) => pool.run('hoard', bytes)));
  expect(pids.map((pid) => pids.indexOf(pid))).toEqual([0, 0, 0, 3, 4]);
  expect(died).toEqual([]);
});

test('while launching fails, waiting work is told why, and the pool keeps trying', async () => {
  const POISON = join(scratchDirectory(), 'poison');
  const pool = await startPool(withEnv({ POISON }));
  writeFileSync(POISON, 'a bad deploy');
  const [, waiting] = await Promise.allSettled([pool.run('die', 'exit'), pool.run('pid')]);
  expect(waiting.reason).toMatchObject({ code: 'PROCESS_DIED', message: expect.stringContaining('a bad deploy') });
  rmSync(POISON);
  await expect.poll(() => pool.processes()).toMatchObject([{ state: 'idle' }]);
  expect(await pool.run('echo', 1)).toBe(1);
});

test.each(['local', 'command'])('no process outlives a parent that is killed (%s)', async (launcher) => {
  const parent = startProcess(fixture('parent.ts'), launcher === 'local' ? [] : [scratchDirectory()]);
  await parent.printed('pids');
  const [{ pids }] = parent.records();
  expect(pids.filter(isAlive)).toHaveLength(3);
  await parent.kill('SIGKILL');
  await expect.poll(() => pids.filter(isAlive)).toEqual([]);
});
