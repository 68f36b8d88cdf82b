import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createPool, type AnyTask } from 'drovermq';
import { describe, expect, onTestFinished, test } from 'vitest';
import { useFleet } from '../support/fleet.js';
import { startProcess } from '../support/processes.js';
import { fragile, fragileFunction } from './fixtures/tasks.js';

const fleet = useFleet();

async function enqueue(input: { killAt: string[]; poison?: string }, workflow: AnyTask = fragile) {
  const folder = mkdtempSync(join(tmpdir(), 'drover-effects-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const file = join(folder, 'effects');
  writeFileSync(file, '');
  const producer = fleet.producer();
  const result = producer.result(await producer.enqueue(workflow, { file, ...input }));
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

const newPool = () =>
  createPool({ name: 'flows', module: new URL('fixtures/tasks.ts', import.meta.url), size: 1, logger: false });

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
  const { result } = await enqueue({ killAt: ['undo flight'], poison: 'book hotel' });
  await fleet.worker({ pools: [newPool()] });
  expect(await result).toEqual({ done: ['book flight', 'undo hotel', 'undo flight', 'apologise PROCESS_DIED'] });
});

describe('a function', { timeout: 180_000 }, () => {
  async function start(input: { killAt: string[]; poison?: string }) {
    const { result, effects } = await enqueue(input, fragileFunction);
    return { failure: result.catch((error) => error.cause), effects };
  }
  const thrice = (what: string) => [what, what, what];

  test('repeats only the step or undo that SIGKILL met, under the same key', async () => {
    const killAt = ['book flight', 'quote hotel', 'undo flight at quote flight'];
    const { failure, effects } = await start({ killAt });
    expect(await keepAlive(failure)).toBe(3);
    expect(await failure).toMatchObject({ message: 'declined' });
    const once = ['quote flight', 'book flight', 'quote hotel', 'book hotel', 'undo hotel at quote hotel', killAt[2]!];
    expect(effects().map(nameOf)).toEqual(once.flatMap((what) => (killAt.includes(what) ? [what, what] : [what])));
    expect(new Set(effects()).size).toBe(once.length);
  });

  test('can catch the failure of a step with no undo that keeps killing its worker', async () => {
    const { failure, effects } = await start({ killAt: [], poison: 'quote flight' });
    expect(await keepAlive(failure)).toBe(3);
    expect(await failure).toMatchObject({ message: 'declined' });
    expect(effects().map(nameOf)).toEqual([
      ...thrice('quote flight'),
      'book flight',
      'quote hotel',
      'book hotel',
      'undo hotel at quote hotel',
      'undo flight at PROCESS_DIED',
    ]);
  });

  test('is undone when a step that keeps killing its worker ends it', async () => {
    const { failure, effects } = await start({ killAt: [], poison: 'book hotel' });
    expect(await keepAlive(failure)).toBe(3);
    expect(await failure).toMatchObject({ code: 'PROCESS_DIED', message: expect.stringContaining('"book hotel"') });
    expect(effects().map(nameOf).slice(3)).toEqual([
      ...thrice('book hotel'),
      'undo hotel at undefined',
      'undo flight at quote flight',
    ]);
  });

  test('outlives the processes of a pool', async () => {
    const undo = 'undo hotel at PROCESS_DIED';
    const { failure, effects } = await start({ killAt: [undo], poison: 'quote hotel' });
    await fleet.worker({ pools: [newPool()] });
    expect(await failure).toMatchObject({ message: 'declined' });
    expect(effects().map(nameOf)).toEqual([
      'quote flight',
      'book flight',
      ...thrice('quote hotel'),
      'book hotel',
      undo,
      undo,
      'undo flight at quote flight',
    ]);
  });
});
