import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ROOT } from '../support/processes.js';
import { runChaos, type Plan } from './harness/chaos.js';
import { LONG_OUTAGE } from './harness/venue.js';

const LIMIT = 400_000;
const PLAN: Plan = {
  seed: Number(process.env.SEED ?? 8),
  topology: 'single',
  roles: ['producer', 'worker', 'worker', 'scheduler'],
  tasks: 4000,
  faults: 0,
  rate: 600,
  lease: 2000,
  rest: 200,
};

async function expectNothingLost(changes: Partial<Plan>) {
  const { violations, tally, faults } = await runChaos({ ...PLAN, ...changes });
  expect(violations.slice(0, 5), JSON.stringify(faults)).toEqual([]);
  expect(tally.acknowledged + tally.resent).toBeGreaterThan(PLAN.tasks / 2);
  expect(tally.slots).toBeGreaterThan(0);
  expect(tally.workflows).toBeGreaterThan(0);
  return new Set(faults.map(({ name }) => name));
}

test('one server loses nothing through faults of processes, the network and Redis', { timeout: LIMIT }, async () => {
  const kinds = await expectNothingLost({ faults: 24, uses: (name) => name !== LONG_OUTAGE });
  expect(kinds.size).toBeGreaterThanOrEqual(11);
});

test('Sentinel loses nothing through a forced failover and a killed primary', { timeout: LIMIT }, async () => {
  const kinds = await expectNothingLost({ topology: 'sentinel', faults: 2, uses: (name) => /failover/.test(name) });
  expect(kinds.size).toBe(2);
});

test('a cluster loses nothing through failovers and a live migration', { timeout: LIMIT }, async () => {
  const kinds = await expectNothingLost({ topology: 'cluster', faults: 3, uses: (name) => /failover|slot/.test(name) });
  expect(kinds.size).toBe(3);
});

test('a broken variant of Drover fails the check, with no fault at all', { timeout: LIMIT }, async () => {
  const sabotage: Plan['sabotage'] = [
    // Acknowledges the last task of each batch without storing it.
    ['add', 'local ids,', "if base:find('main') then for _ = 1, 6 do table.remove(tasks) end end local ids,"],
    ['cancel', 'outcome = cancelTask(args.id)', "outcome = 'cancelled'"],
    ['lib/queue', 'concurrency = tonumber(meta[2])', 'concurrency = nil'],
    ['lib/keys', 'ZPOPMIN', 'ZPOPMAX'],
    ['lib/rescue', 'if not lock then', "if not lock or redis.call('HGET', base .. ids[index], 'ats') == '1' then"],
    // Accepts the results of the runs whose tasks the line above takes away.
    ['lib/lease', 'return lock == token', 'return true'],
  ];
  for (const [file, sound] of sabotage) {
    expect(readFileSync(`${ROOT}packages/engine/src/lua/${file}.lua`, 'utf8')).toContain(sound);
  }
  const { violations } = await runChaos({
    ...PLAN,
    tasks: 10_000,
    rate: 4000,
    // Tasks pile up before the first worker starts, so that those which must take turns are ready together.
    backlog: 4000,
    uses: () => false,
    sabotage,
  });
  const broken = [...new Set(violations.map(([rule]) => rule))];
  expect(broken).toEqual(expect.arrayContaining(['lost', 'cancelled', 'limit', 'order', 'rerun']));
  // A quick task can look stale with a sound token check too, if its second claim is the first to start.
  expect(violations).toContainEqual(['stale', expect.stringMatching(/^slow task/)]);
});
