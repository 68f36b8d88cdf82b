import { appendFileSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { startProcess } from '../support/processes.js';
import { useRedis } from '../support/redis.js';

const redis = useRedis();

async function startContenders() {
  const folder = mkdtempSync(join(tmpdir(), 'drover-singleton-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const ledger = join(folder, 'ledger');
  appendFileSync(ledger, '');
  const spawn = () =>
    startProcess(new URL('fixtures/contender.ts', import.meta.url), [redis.url, redis.namespace, ledger]);
  const contenders = Array.from({ length: 5 }, spawn);
  await Promise.all(contenders.map((contender) => contender.printed('ready')));

  const entries = () =>
    readFileSync(ledger, 'utf8')
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  const begun = () => entries().filter(({ event }) => event === 'begin');
  return {
    contenders,
    spawn,
    entries,
    note: (event, pid) => appendFileSync(ledger, `${JSON.stringify({ event, pid })}\n`),
    /** Waits for more runs to begin, and gives the index of the contender that has the last. */
    holderAfter: async (runs) => {
      const target = begun().length + runs;
      await expect.poll(() => begun().length, { interval: 5 }).toBeGreaterThanOrEqual(target);
      return contenders.findIndex(({ child }) => child.pid === begun().at(-1).pid);
    },
  };
}

/** The fences of runs that held their lease to the end, although another had begun meanwhile. */
function overlaps(entries) {
  let latest;
  return entries.flatMap(({ event, fence }) => {
    if (event === 'begin') latest = Math.max(latest ?? 0, fence);
    return event === 'end' && fence !== latest ? [fence] : [];
  });
}

test('the check notices an overlap', () => {
  const entries = ['begin 1', 'begin 2', 'end 1', 'end 2'].map((line) => line.split(' '));
  expect(overlaps(entries.map(([event, fence]) => ({ event, fence: Number(fence) })))).toEqual([1]);
});

test('five contenders under random SIGKILL: no two runs overlap', { timeout: 180_000 }, async () => {
  const { contenders, spawn, entries, holderAfter } = await startContenders();
  const count = (kind) => entries().filter(({ event }) => event === kind).length;
  // One run may be in progress.
  const killedInMidRun = () => count('begin') - count('end') - count('lost') - 1;
  const choices = fc.sample(fc.tuple(fc.integer({ min: 1, max: 3 }), fc.nat(14)), { seed: 1, numRuns: 100 });
  for (const [runs, other] of choices) {
    if (killedInMidRun() >= 4) break;
    const holder = await holderAfter(runs);
    const victim = other < 5 ? other : holder;
    await contenders[victim].kill();
    contenders[victim] = spawn();
  }
  await holderAfter(2);

  expect(overlaps(entries())).toEqual([]);
  expect(count('end')).toBeGreaterThan(0);
  expect(killedInMidRun()).toBeGreaterThanOrEqual(3);
});

test(
  'five contenders under SIGSTOP: a thawed holder has lost, and its fence is lower',
  { timeout: 180_000 },
  async () => {
    const { contenders, entries, note, holderAfter } = await startContenders();
    const thawed = (entry, index, all) =>
      all.slice(0, index).findLast(({ pid }) => pid === entry.pid)?.event === 'thaw';
    const lostWhileFrozen = (all) => all.filter(thawed).filter(({ event }) => event === 'lost');
    while (lostWhileFrozen(entries()).length < 3) {
      const { child } = contenders[await holderAfter(1)];
      child.kill('SIGSTOP');
      await holderAfter(2);
      note('thaw', child.pid);
      child.kill('SIGCONT');
      await holderAfter(1);
    }

    const all = entries();
    const fences = all.filter(({ event }) => event === 'begin').map(({ fence }) => fence);
    expect(new Set(fences).size).toBe(fences.length);
    // A run that ended with its lease has a higher fence than all that ended so before it, unless it was frozen.
    const ends = all
      .filter((entry, index) => entry.event === 'end' && !thawed(entry, index, all))
      .map(({ fence }) => fence);
    expect(ends).toEqual(ends.toSorted((a, b) => a - b));
    for (const entry of lostWhileFrozen(all)) {
      const seen = all.slice(0, all.indexOf(entry)).map(({ fence = 0 }) => fence);
      expect(entry.fence).toBeLessThan(Math.max(...seen));
    }
  },
);
