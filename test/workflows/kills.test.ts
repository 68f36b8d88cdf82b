import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createPool } from 'drovermq';
import { expect, onTestFinished, test } from 'vitest';
import { useFleet } from '../support/fleet.js';
import { startProcess } from '../support/processes.js';
import { fragile } from './fixtures/tasks.js';

const fleet = useFleet();

async function enqueue(input: { killAt: string[]; poison?: string }) {
  const folder = mkdtempSync(join(tmpdir(), 'drover-effects-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const file = join(folder, 'effects');
  writeFileSync(file, '');
  const producer = fleet.producer();
  const result = producer.result(await producer.enqueue(fragile, { file, ...input }));
  return { result, effects: () => readFileSync(file, 'utf8').trim().split('\n') };
}

/** Starts a worker process, and another each time that one is killed, until `done`. Returns how many were killed. */
async function keepAlive(done: Promise<unknown>): Promise<number> {
  for (let deaths = 0; ; deaths++) {
    const worker = startProcess(new URL('fixtures/worker.ts', import.meta.url), [
      fleet.redis.url,
      fleet.redis.namespace,
    ]);
    const end = await Promise.race([worker.exited, done.then(() => 'done')]);
    if (end === 'done') return deaths;
    expect(end, worker.stderr).toBe('SIGKILL');
  }
}

const KILL_AT = ['book hotel', 'undo flight', 'apologise declined'];
const EFFECTS = ['book flight', 'book hotel', 'undo hotel', 'undo flight', 'apologise declined'];
const WITH_REPEATS = EFFECTS.flatMap((what) => (KILL_AT.includes(what) ? [what, what] : [what]));
const nameOf = (line: string) => line.split(':')[0];

test(
  'SIGKILL in a step, an undo and a compensation repeats only those, under the same keys',
  { timeout: 180_000 },
  async () => {
    const { result, effects } = await enqueue({ killAt: KILL_AT });
    expect(await keepAlive(result)).toBe(3);
    expect(await result).toEqual({ done: EFFECTS });
    expect(effects().map(nameOf)).toEqual(WITH_REPEATS);
    expect(new Set(effects()).size).toBe(EFFECTS.length);
  },
);

test('a step that keeps killing its worker fails as a step, and is compensated', { timeout: 180_000 }, async () => {
  const { result } = await enqueue({ killAt: [], poison: 'book hotel' });
  expect(await keepAlive(result)).toBe(3);
  expect(await result).toEqual({ done: ['book flight', 'undo hotel', 'undo flight', 'apologise PROCESS_DIED'] });
});

test('in a pool, the death of a child process is a crash like any other', { timeout: 180_000 }, async () => {
  const pool = createPool({
    name: 'flows',
    module: new URL('fixtures/tasks.ts', import.meta.url),
    size: 1,
    logger: false,
  });
  const { result } = await enqueue({ killAt: ['undo flight'], poison: 'book hotel' });
  await fleet.worker({ pools: [pool] });
  expect(await result).toEqual({ done: ['book flight', 'undo hotel', 'undo flight', 'apologise PROCESS_DIED'] });
});
