import { Packr } from '@drover/core';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { composeScript } from '../../packages/engine/src/scripts/compose.js';
import { useRedis } from '../support/redis.js';

const redis = useRedis();
const packr = new Packr({ useRecords: false, int64AsType: 'number' });
const source = `${composeScript('limits/start-log')}
  local room, wait = logRoom(own, args.limit)
  local granted = math.min(room, args.wanted)
  if granted > 0 then logStarts(own, args.limit, granted) end
  return reply({ granted, wait or 0 })`;

/** The real Lua, on a clock that the test sets. It starts in the future, so that Redis expires nothing. */
function openLog(limit: { max: number; per: number }) {
  const key = `${redis.namespace}:${Math.random()}`;
  const epoch = Date.now() + 3_600_000;
  const grants: { at: number; count: number }[] = [];
  return {
    grants,
    bytes: () => redis.client.strlen(key),
    within: (from: number, to: number) =>
      grants.reduce((sum, { at, count }) => (at >= from && at <= to ? sum + count : sum), 0),
    async ask(at: number, wanted: number) {
      const args = packr.pack({ now: epoch + at, limit, wanted });
      const reply = await redis.client.callBuffer('eval', source, 2, key, key, args);
      const [count, wait] = packr.unpack(reply as Buffer) as [number, number];
      grants.push({ at, count });
      return { count, wait };
    },
  };
}

it('grants at most max in any span, and holds back only what the last span and a hundredth explain', async () => {
  const limits = fc.record({ max: fc.constantFrom(1, 7, 100, 101, 1e6), per: fc.constantFrom(1, 1000, 86_400_000) });
  const steps = fc.array(fc.tuple(fc.nat(60), fc.nat(40)), { minLength: 100, maxLength: 200 });
  const property = fc.asyncProperty(limits, steps, async ({ max, per }, asks) => {
    const log = openLog({ max, per });
    let at = 0;
    for (const [gap, part] of asks) {
      at += Math.round((per * gap ** 2) / 30_000);
      const wanted = Math.ceil((max * part) / 400);
      const { count } = await log.ask(at, wanted);
      expect(log.within(at - per, at)).toBeLessThanOrEqual(max);
      const counted = max <= 100 ? per : per * 1.01;
      if (count < wanted) expect(log.within(at - counted, at)).toBeGreaterThanOrEqual(max);
    }
  });
  await fc.assert(property, { seed: 3, numRuns: 25 });
});

it('stays small and reaches the rate, at a million a day', async () => {
  const [max, per] = [1e6, 86_400_000];
  const log = openLog({ max, per });
  let largest = 0;
  for (let at = 0; at < 3 * per; at += per / 500) {
    await log.ask(at, 2100);
    largest = Math.max(largest, await log.bytes());
  }
  expect(largest).toBeLessThan(2500);
  expect(log.within(0, 3 * per)).toBeGreaterThanOrEqual(3 * max * 0.99);
});

it('says when the next start is possible', async () => {
  const log = openLog({ max: 2, per: 1000 });
  await log.ask(0, 1);
  await log.ask(900, 1);
  expect(await log.ask(950, 1)).toEqual({ count: 0, wait: 51 });
  expect(await log.ask(1001, 2)).toMatchObject({ count: 1 });
});
