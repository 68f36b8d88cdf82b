import { createRequire } from 'node:module';
import { defineSchedule, defineTask, firstSlot, planStep, toSeriesRules } from '@drover/core';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { timetableOf, toPeriod } from '../../packages/core/src/recurrence/timetable.js';

const { CronExpressionParser } = createRequire(new URL('../../packages/core/', import.meta.url))('cron-parser');
const DAY = 86_400_000;

function slots(cron, timezone, from, count) {
  const timetable = timetableOf(toPeriod({ cron, timezone }), 0);
  let slot = Date.parse(from) - 1;
  return Array.from({ length: count }, () => new Date((slot = timetable.first(slot + 1))).toISOString().slice(0, 16));
}

describe('daylight saving', () => {
  // prettier-ignore
  test.each([
    ['a missing time is shifted', '30 2 * * *', 'Europe/Oslo', '2027-03-27T00:00Z', ['2027-03-27T01:30', '2027-03-28T01:30', '2027-03-29T00:30']],
    ['a repeated time runs once', '30 2 * * *', 'Europe/Oslo', '2027-10-30T00:00Z', ['2027-10-30T00:30', '2027-10-31T00:30', '2027-11-01T01:30']],
    ['also when asked within the repeat', '30 1 * * *', 'America/New_York', '2027-11-07T06:10Z', ['2027-11-08T06:30']],
    ['a shifted time that meets another runs once', '30 2,3 * * *', 'Europe/Oslo', '2027-03-28T00:00Z', ['2027-03-28T01:30', '2027-03-29T00:30']],
    ['a missing midnight is shifted', '0 0 * * *', 'America/Santiago', '2024-09-07T12:00Z', ['2024-09-08T04:00', '2024-09-09T03:00']],
    ['a half-hour change shifts by half an hour', '15 2 * * *', 'Australia/Lord_Howe', '2024-10-05T00:00Z', ['2024-10-05T15:45', '2024-10-06T15:15']],
    ['hourly keeps its pace in autumn', '0 * * * *', 'Europe/Oslo', '2027-10-31T00:00Z', ['2027-10-31T00:00', '2027-10-31T01:00', '2027-10-31T02:00']],
    ['hourly keeps its pace in spring', '0 * * * *', 'Europe/Oslo', '2027-03-28T00:00Z', ['2027-03-28T00:00', '2027-03-28T01:00', '2027-03-28T02:00']],
    ['a pace within some hours goes on through the repeat', '*/30 0-5 * * *', 'Europe/Oslo', '2027-10-31T00:30Z', ['2027-10-31T00:30', '2027-10-31T01:00', '2027-10-31T01:30']],
  ])('%s', (_, cron, zone, from, expected) => {
    expect(slots(cron, zone, from, expected.length)).toEqual(expected);
  });

  test('a year has one slot a day, and one for every second', () => {
    const [from, to] = [Date.UTC(2027, 0, 1), Date.UTC(2028, 0, 1)];
    const count = (cron) => timetableOf(toPeriod({ cron, timezone: 'Europe/Oslo' }), 0).count(from, to);
    expect([count('30 2 * * *'), count('* * * * * *')]).toEqual([365, 365 * 86_400]);
  });
});

describe('cron', () => {
  const expressions = fc
    .tuple(
      fc.constantFrom('', '0', '*/20', '5,50'),
      fc.constantFrom('*', '0', '*/7', '10-12', '59'),
      fc.constantFrom('*', '0', '2', '1-3', '*/5', '23'),
      fc.constantFrom('*', '?', '1', 'L', '13,28', '1-31/10'),
      fc.constantFrom('*', '2', 'MAR,oct', '*/5'),
      fc.constantFrom('*', '0', '7', '1-5', '5L', 'THU', '1#2', '5-7'),
    )
    .map((fields) => fields.join(' ').trim());
  const moments = fc.integer({ min: Date.UTC(2026, 0), max: Date.UTC(2030, 0) });

  test('agrees with cron-parser where clocks do not change', () => {
    const zones = fc.constantFrom('UTC', 'Asia/Kathmandu', 'Pacific/Kiritimati', 'Pacific/Honolulu');
    const agrees = fc.property(expressions, zones, moments, (cron, timezone, moment) => {
      const peer = CronExpressionParser.parse(cron, { tz: timezone, currentDate: moment });
      expect(timetableOf(toPeriod({ cron, timezone }), 0).first(moment + 1)).toBe(peer.next().getTime());
    });
    fc.assert(agrees, { seed: 3, numRuns: 300 });
  });

  test('counting agrees with stepping across a change', () => {
    const changes = fc.constantFrom(Date.UTC(2027, 2, 28, 1), Date.UTC(2027, 9, 31, 1));
    const agrees = fc.property(expressions, changes, fc.nat(DAY / 4), fc.nat(DAY / 4), (cron, change, back, on) => {
      const timetable = timetableOf(toPeriod({ cron, timezone: 'Europe/Oslo' }), 0);
      let steps = 0;
      for (let slot = timetable.first(change - back); slot < change + on; slot = timetable.first(slot + 1)) steps++;
      expect(timetable.count(change - back, change + on)).toBe(steps);
    });
    fc.assert(agrees, { seed: 4, numRuns: 300 });
  });

  test('finds rare dates', () => {
    expect(slots('0 0 29 2 *', 'UTC', '2097-01-01T00:00Z', 1)).toEqual(['2104-02-29T00:00']);
    expect(slots('0 0 * 2 1#5', 'UTC', '2027-01-01T00:00Z', 1)).toEqual(['2044-02-29T00:00']);
    expect(slots('@monthly', 'UTC', '2027-01-02T00:00Z', 1)).toEqual(['2027-02-01T00:00']);
  });
});

test.each([
  [{ cron: '0 0 30 2 *' }, {}, /never comes/],
  [{ cron: '0 0 31 4,6 *' }, {}, /never comes/],
  [{ cron: '* * *' }, {}, /3 fields/],
  [{ cron: '' }, {}, /cron/],
  [{ cron: '61 * * * *' }, {}, /61/],
  [{ cron: 'H * * * *' }, {}, /H is not/],
  [{ cron: '@reboot' }, {}, /cron/],
  [{ cron: '* * * * *', timezone: 'Mars/Olympus' }, {}, /IANA/],
  [{ cron: '* * * * *', timezone: '+01:00' }, {}, /IANA/],
  [{ cron: '* * * * *', tz: 'UTC' }, {}, /Unknown option "tz"/],
  [{ cron: '* * * * *', every: '1s' }, {}, /not both/],
  [{ every: '1s', timezone: 'UTC' }, {}, /timezone/],
  ['0 8 * * *', {}, /\{ cron/],
  [99, {}, /at least 100ms/],
  [null, {}, /recurrence/],
  ['1s', { overlap: 'replace' }, /overlap/],
  ['1s', { catchUp: -1 }, /catchUp/],
  ['1s', { limit: 0 }, /limit/],
  ['1s', { startAt: 2000, endAt: 1000 }, /endAt/],
])('refuses %j with %j', (recurrence, options, message) => {
  expect(() => toSeriesRules(recurrence, options)).toThrow(
    expect.objectContaining({ code: 'INVALID_ARGUMENT', message: expect.stringMatching(message) }),
  );
});

test('defineSchedule checks at the call', () => {
  const task = defineTask({ name: 'report', queue: 'reports' });
  expect(defineSchedule({ name: 'daily', cron: '0 8 * * *', task })).toMatchObject({ name: 'daily', queue: 'reports' });
  expect(() => defineSchedule({ name: 'daily', task })).toThrow(/every or cron/);
  expect(() => defineSchedule({ every: '1s', task })).toThrow(/schedule name/);
  expect(() => defineSchedule({ name: 'daily', every: '1s', task: 'report' })).toThrow(/task definition/);
  expect(() => defineSchedule({ name: 'daily', every: '1s', task, unique: {} })).toThrow(/Unknown option/);
});

describe('planning', () => {
  const at = (slot, more = {}) => ({ slot, dueAt: slot, owedUntil: 0, runs: 0, lastRunAt: 0, busy: false, ...more });
  const plan = (options, position, now) => planStep(toSeriesRules('1s', options), position, now, 100);

  test('the first slot', () => {
    const first = (options) => firstSlot(toSeriesRules('1h', options), DAY);
    expect(first({})).toBe(DAY + 3_600_000);
    expect(first({ startAt: DAY + 5 })).toBe(DAY + 5);
    expect(first({ startAt: DAY - 5 })).toBe(DAY - 5);
    expect(first({ startAt: 60_000 })).toBe(DAY + 60_000);
    expect(first({ endAt: DAY + 5 })).toBeUndefined();
  });

  test.each([
    ['once', [10_000], 9],
    ['none', [], 10],
    [3, [8000, 9000, 10_000], 7],
  ])('catchUp %s after downtime', (catchUp, expected, missed) => {
    expect(plan({ catchUp, overlap: 'allow' }, at(1000), 10_200)).toMatchObject({
      slots: expected,
      missed,
      next: { slot: 11_000, dueAt: 11_000 },
    });
  });

  test('a change of leader is not downtime for a daily schedule', () => {
    const rules = toSeriesRules({ cron: '@daily' }, { catchUp: 'none' });
    expect(planStep(rules, at(DAY), DAY + 10_000, 1).slots).toEqual([DAY]);
    expect(planStep(rules, at(DAY), DAY + 600_000, 1)).toMatchObject({ slots: [], missed: 1 });
  });

  test('slots that are caught up take turns, also under skip', () => {
    const first = plan({ catchUp: 2 }, at(1000), 10_200);
    expect(first.slots).toEqual([9000]);
    const waiting = plan({ catchUp: 2 }, at(0, { ...first.next, busy: true, lastRunAt: 10_200 }), 10_300);
    expect(waiting).toMatchObject({ slots: [], overlapped: 0, next: { slot: 10_000 } });
    expect(plan({ catchUp: 2 }, at(0, waiting.next), 10_400).slots).toEqual([10_000]);
  });

  test('after a short stall, skip runs the latest slot and leaves none waiting', () => {
    const step = planStep(toSeriesRules(100, {}), at(1000), 1250, 100);
    expect(step).toMatchObject({ slots: [1200], overlapped: 2, next: { slot: 1300, dueAt: 1300 } });
  });

  test('downtime does not shorten the line of a queueing series', () => {
    const step = plan({ overlap: 'queue' }, at(1000, { dueAt: 4100 }), 10_200);
    expect(step).toMatchObject({ slots: [6000], missed: 5 });
  });

  test('every slot is run, skipped or still to come, exactly once', () => {
    const options = fc.record({
      overlap: fc.constantFrom('skip', 'allow', 'queue'),
      catchUp: fc.constantFrom('once', 'none', 3, 500),
      endAt: fc.constantFrom(undefined, 40_500),
      limit: fc.constantFrom(undefined, 5),
    });
    const looks = fc.array(fc.tuple(fc.oneof(fc.nat(400), fc.nat(200_000)), fc.boolean()), { maxLength: 30 });
    const accounted = fc.property(options, looks, (given, steps) => {
      let position = at(1000);
      let passed = 0;
      for (const [lateness, busy] of steps) {
        const now = position.dueAt + lateness;
        const { slots: run, missed, overlapped, next } = plan(given, { ...position, busy }, now);
        expect(run.every((slot) => slot >= position.slot && slot <= Math.min(now, given.endAt ?? now))).toBe(true);
        if (given.overlap !== 'allow') expect(run.length).toBeLessThanOrEqual(busy ? 0 : 1);
        expect(position.runs + run.length).toBeLessThanOrEqual(given.limit ?? Infinity);
        if (!next) return;
        passed += run.length + missed + overlapped;
        expect(next.slot).toBe(1000 + passed * 1000);
        position = { ...position, ...next, runs: position.runs + run.length };
      }
    });
    fc.assert(accounted, { seed: 5, numRuns: 300 });
  });
});

test('@midnight is @daily, and an H inside a name is no hash', () => {
  const first = (cron) => timetableOf(toPeriod({ cron }), 0).first(1);
  expect([first('@midnight'), first('0 0 * * THU')]).toEqual([86_400_000, 7 * 86_400_000]);
  expect(() => first('0 0 1 MARCH *')).toThrow(/^(?!.*H is not supported)/);
});
