import { silentLogger } from '@drover/core';
import { expect, test, vi } from 'vitest';
import { toStrategy } from '../src/backlog/strategies.js';
import { hold, record, startPool } from './support.js';

async function runInTurn(pool, count) {
  const started = record(pool, 'work:started');
  for (let run = 0; run < count; run++) await pool.run('pid');
  return started.map(({ process }) => process.id);
}

test('work-conserving favours the process that finished last, and holds work in order', async () => {
  const pool = await startPool({ size: 2 });
  expect(await runInTurn(pool, 3)).toEqual([1, 1, 1]);
  const [first, second] = [hold(pool), hold(pool)];
  const started = record(pool, 'work:started');
  const waiting = [1, 2, 3].map((input) => pool.run('echo', input));
  expect(pool.backlog).toBe(3);
  await second.finish();
  await Promise.all(waiting);
  expect(started.map(({ process, work }) => `${String(work.input)} in ${process.id}`)).toEqual([
    '1 in 2',
    '2 in 2',
    '3 in 2',
  ]);
  await first.finish();
  expect(await runInTurn(pool, 2)).toEqual([1, 1]);
});

test('first-available picks the process that has rested longest', async () => {
  const pool = await startPool({ size: 3, strategy: 'first-available' });
  const [first, second, third] = [hold(pool), hold(pool), hold(pool)];
  for (const work of [second, third, first]) await work.finish();
  expect(await runInTurn(pool, 6)).toEqual([2, 3, 1, 2, 3, 1]);
});

test('round-robin takes turns whoever is busy', async () => {
  const pool = await startPool({ size: 2, strategy: 'round-robin' });
  hold(pool);
  expect(await runInTurn(pool, 4)).toEqual([2, 1, 2, 1]);
});

test('random reaches every process whoever is busy, in no fixed order', () => {
  const random = toStrategy('random');
  const processes = [1, 2, 3].map((id) => ({ id, free: id > 1 }));
  const picks = Array.from({ length: 1000 }, () => random.pick(processes).id);
  expect(random.onlyFree).toBe(false);
  expect(new Set(picks.map((id, index) => `${picks.at(index - 1)}${id}`)).size).toBe(9);
});

test('ctx.ready() frees a process once, while its work goes on', async () => {
  const pool = await startPool();
  const early = hold(pool, { ready: true });
  const next = hold(pool);
  const last = pool.run('pid');
  await expect.poll(() => pool.processes()).toMatchObject([{ state: 'busy', running: 2, free: false }]);
  await early.finish();
  expect(pool.backlog).toBe(1);
  await next.finish();
  await last;
});

test("a user's strategy sees the work, may hold it, and cannot lose it", async () => {
  const logger = { ...silentLogger, error: vi.fn() };
  const faults = {
    throws: () => JSON.parse('{'),
    stranger: () => ({ id: 99 }),
    nobody: () => undefined,
  };
  const pick = (processes, { input }) => faults[input]?.() ?? processes.find(({ id }) => id === input?.process);
  const pool = await startPool({ size: 2, logger, strategy: { name: 'pinned', onlyFree: true, pick } });

  const pinned = hold(pool, { process: 2 });
  const behind = hold(pool, { process: 2 });
  expect(pool.backlog).toBe(1);
  expect([await pinned.finish(), await behind.finish()]).toEqual(Array(2).fill(pool.processes()[1].pid));

  const failures = record(pool, 'strategy:failed');
  for (const fault of Object.keys(faults)) expect(await pool.run('echo', fault)).toBe(fault);
  expect(failures.map(({ error }) => error.message)).toEqual([
    expect.stringMatching(/^Strategy "pinned" of pool "test" threw: .*JSON/),
    expect.stringContaining('picked { id: 99 }, which is not one of the processes'),
    expect.stringContaining('picked no process although all are idle'),
  ]);
  expect(logger.error).toHaveBeenCalledTimes(3);
});
