import { expect, test } from 'vitest';
import { runChaos, type Plan } from './harness/chaos.js';
import { LONG_OUTAGE } from './harness/venue.js';
import { LIMIT, PLAN } from './plan.js';

const TWENTY_MBITS = 2_500_000;

async function expectNothingLost(changes: Partial<Plan>) {
  const { violations, tally, faults } = await runChaos({ ...PLAN, ...changes });
  expect(violations.slice(0, 5), JSON.stringify(faults)).toEqual([]);
  expect([...tally.kinds]).toContain('shared');
  expect(tally.acknowledged + tally.resent).toBeGreaterThan(PLAN.tasks / 2);
  for (const count of ['slots', 'workflows', 'functions', 'results', 'watches'] as const) {
    expect(tally[count], count).toBeGreaterThan(0);
  }
  expect([...tally.kinds]).toEqual(
    expect.arrayContaining(['intercepted', 'saga', 'sized', 'rated', 'keyRated', 'fanOut']),
  );
  return { tally, names: new Set(faults.map(({ name }) => name)) };
}

test('one server loses nothing through faults of processes, a slow network and Redis', { timeout: LIMIT }, async () => {
  const uses = (name: string) => name !== LONG_OUTAGE;
  const { tally, names } = await expectNothingLost({ faults: 24, bandwidth: TWENTY_MBITS, uses });
  expect(names.size).toBeGreaterThanOrEqual(11);
  expect([...tally.kinds]).toEqual(expect.arrayContaining(['adopted', 'bulk']));
  expect(tally.grants).toBeGreaterThan(0);
  expect(tally.prefetched).toBeGreaterThan(0);
  expect(tally.flagged).toBeGreaterThan(0);
});

test('Sentinel loses nothing through a forced failover and a killed primary', { timeout: LIMIT }, async () => {
  const { names } = await expectNothingLost({ topology: 'sentinel', faults: 2, uses: (name) => /failover/.test(name) });
  expect(names.size).toBe(2);
});

test('a cluster loses nothing through failovers and a live migration', { timeout: LIMIT }, async () => {
  const { names } = await expectNothingLost({
    topology: 'cluster',
    faults: 3,
    uses: (name) => /failover|slot/.test(name),
  });
  expect(names.size).toBe(3);
});
