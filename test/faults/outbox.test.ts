import { describe, expect, test } from 'vitest';
import { hasPostgres } from '../support/postgres.js';
import { checkOutbox } from './harness/outbox/checker.js';
import { killBeforeDelete, OUTBOX_FAULTS, type OutboxFault } from './harness/outbox/faults.js';
import { runOutboxChaos } from './harness/outbox/run.js';
import { LIMIT, PLAN } from './plan.js';

const SHORT = { seed: PLAN.seed, tasks: 0, rate: 150 };

describe.skipIf(!hasPostgres())('an outbox', { timeout: LIMIT }, () => {
  test('runs each committed task and no other, through kills of the application, relays, Postgres and Redis', async () => {
    const names = Object.keys(OUTBOX_FAULTS);
    const { violations, faults, committed } = await runOutboxChaos({ ...SHORT, faults: names.length });
    expect(violations.slice(0, 5), faults.join(', ')).toEqual([]);
    expect(faults.toSorted()).toEqual(names.toSorted());
    expect(committed).toBeGreaterThan(100);
  });

  test('is caught if it enqueues outside the transaction, forgets a sent id, or commits with no task', async () => {
    const planted: OutboxFault = (stage) =>
      killBeforeDelete(stage, async () => {
        await stage.deleteKeysLike('relayed');
        await stage.pool.query(`INSERT INTO orders VALUES ('dropped', 0)`);
      });
    const plan = { ...SHORT, faults: 1, relays: 1, repertoire: { planted }, enqueuesOutside: true };
    const { violations } = await runOutboxChaos(plan);
    expect(new Set(violations.map(([rule]) => rule))).toEqual(new Set(['phantom', 'twice', 'lost']));
  });
});

test("the outbox's checker allows a repeated run, and refuses a wrong order, a leftover and a crash", () => {
  const [first, second] = [0, 1].map((n) => ({ lane: 'a', n }));
  const sound = { committed: [first!, second!], completed: 2, leftovers: [], crashes: [] };
  expect(checkOutbox({ ...sound, started: [first!, first!, second!] })).toEqual([]);
  expect(checkOutbox({ ...sound, started: [second!, first!], leftovers: ['1 rows'], crashes: ['relay'] })).toEqual([
    ['order', 'a 0'],
    ['leftover', '1 rows'],
    ['crash', 'relay'],
  ]);
});
