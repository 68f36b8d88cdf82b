import { existsSync, readFileSync } from 'node:fs';
import { parseSeriesRules, planStep, toSeriesRules } from '@drover/core';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { faultOf, timetableOf, toPeriod } from '../../packages/core/src/recurrence/timetable.js';

const DAY = 86_400_000;
/** A Friday. */
const NEW_YEAR = Date.UTC(2027, 0, 1);

function slotsOf(period, count, from = NEW_YEAR) {
  const timetable = timetableOf(period, 0);
  let slot = from - 1;
  return Array.from({ length: count }, () => (slot = timetable.first(slot + 1)));
}

const days = (cron, count) => slotsOf(toPeriod({ cron }), count).map((slot) => new Date(slot).getUTCDate());

test.each([
  ['0 9 */1 * 1-5', [1, 4, 5, 6, 7, 8, 11]],
  ['0 0 9 1/1 * MON-FRI', [1, 4, 5, 6, 7, 8, 11]],
  ['0 9 15 * */1', [15, 15]],
  ['0 9 */2 * 1-5', [1, 5, 7, 11]],
  ['0 9 1-7 * */7', [3, 7, 7]],
  ['0 9 1-31/2 * 1', [1, 3, 4, 5]],
  ['0 9 * * SAT-SUN', [2, 3, 9, 10]],
  ['0 9 * * fri-mon', [1, 2, 3, 4, 8]],
  ['0 9 * * 0,7', [3, 10]],
  ['0 9 30-2 * *', [1, 2, 30, 31, 1]],
  ['0 9 l * *', [31, 28]],
  ['0 9 * * fril,5L', [29, 26]],
  ['@YEARLY', [1, 1]],
])('%s runs on the days %j', (cron, expected) => {
  expect(days(cron, expected.length)).toEqual(expected);
});

test.each([
  ['*/90 * * * *', /step of "\*\/90".*interval/],
  ['*/61 * * * * *', /interval/],
  ['0 */25 * * *', /interval/],
  ['0 0 */32 * *', /interval/],
  ['0 0 1 */13 *', /interval/],
  ['0 0 * * */8', /interval/],
  ['5,0-59/90 * * * *', /interval/],
  ['30/45 * * * *', /interval/],
  ['0 9-17/12 * * *', /interval/],
  ['*/0 * * * *', /step/],
  ['0 0 28-3/2 * *', /end of the month/],
  ['0 12 * * ? *', /none a year/],
  ['0 0 31 2 */2', /never comes/],
  ['0 0 */20 * 1#2', /never comes/],
  ['0 0 * * 1#2,3#4', /list/],
  ['0 0 * * 8', /0 to 7 or SUN to SAT, not 8/],
  ['0 0 * MON *', /month/],
  ['0 0 * * FOO', /not FOO/],
  ['0 MON * * *', /hour/],
  ['1,,2 * * * *', /minute/],
  ['@fortnightly', /macros/],
])('%s is refused', (cron, message) => {
  expect(() => toPeriod({ cron })).toThrow(message);
});

test.each(['*/60 * * * *', '0 */24 * * *', '0 0 1 */12 *', '*/7 * * * *', '0 8 * * MON-FRI', '0 0 */2 * *', '@daily'])(
  '%s is stored as it is written',
  (cron) => expect(toPeriod({ cron })).toEqual({ cron, timezone: 'UTC' }),
);

test('rewording keeps a pace a pace, and a time of day a time of day', () => {
  const count = (cron) =>
    timetableOf(toPeriod({ cron, timezone: 'Europe/Oslo' }), 0).count(
      Date.UTC(2027, 9, 30, 12),
      Date.UTC(2027, 9, 31, 12),
    );
  expect([count('*/30 2 * * SAT-SUN'), count('0,30 2 * * SAT-SUN')]).toEqual([4, 2]);
});

describe('against a walk round each dial', () => {
  const WEEKDAYS = 'sun MON Tue wed THU fri Sat'.split(' ');
  const MONTHS = ' jan FEB Mar apr MAY jun Jul aug SEP oct Nov dec'.split(' ');

  /** Texts for a field, each with the values that it stands for. */
  function field(min, max, words = []) {
    const value = fc.integer({ min, max });
    const term = fc
      .tuple(value, value, fc.integer({ min: 1, max: 5 }), fc.constantFrom('*', 'one', 'range', 'range'), fc.boolean())
      .map(([from, to, step, shape, inWords]) => {
        if (shape === '*') [from, to] = [min, max];
        if (shape === 'one') to = from;
        const walk = [from];
        while (walk.at(-1) !== to) walk.push(walk.at(-1) === max ? min : walk.at(-1) + 1);
        if (step >= walk.length || (max === 31 && to < from)) step = 1;
        const spell = (n) => (inWords && words[n]) || (words === WEEKDAYS && n === 0 && from % 2 === to % 2 ? 7 : n);
        const text = shape === '*' ? '*' : from === to ? spell(from) : `${spell(from)}-${spell(to)}`;
        const suffix = step > 1 || (shape === '*' && inWords) ? `/${step}` : '';
        return { text: `${text}${suffix}`, values: walk.filter((_, index) => index % step === 0) };
      });
    return fc.array(term, { minLength: 1, maxLength: 3 }).map((terms) => ({
      text: terms.map(({ text }) => text).join(),
      values: new Set(terms.flatMap(({ values }) => values)),
    }));
  }

  function* walkClock([minutes, hours, monthDays, months, weekdays], from) {
    for (let day = from; day < from + 45 * 366 * DAY; day += DAY) {
      const date = new Date(day);
      const matches = [monthDays.values.has(date.getUTCDate()), weekdays.values.has(date.getUTCDay())];
      const isStarred = monthDays.text.startsWith('*') || weekdays.text.startsWith('*');
      if (!months.values.has(date.getUTCMonth() + 1) || !matches[isStarred ? 'every' : 'some'](Boolean)) continue;
      for (let minute = 0; minute < 1440; minute++) {
        if (hours.values.has(Math.floor(minute / 60)) && minutes.values.has(minute % 60)) yield day + minute * 60_000;
      }
    }
  }

  test('every expression has the same slots, also for a scheduler that reads only `cron`', () => {
    const fields = fc.tuple(field(0, 59), field(0, 23), field(1, 31), field(1, 12, MONTHS), field(0, 6, WEEKDAYS));
    const agrees = fc.property(fields, fc.nat(1500), (given, offset) => {
      const [cron, from] = [given.map(({ text }) => text).join(' '), NEW_YEAR + offset * DAY];
      const perDay = given[0].values.size * given[1].values.size;
      const expected = [];
      for (const slot of walkClock(given, from)) if (expected.push(slot) === perDay * 12) break;
      if (expected.length === 0) return expect(() => toPeriod({ cron })).toThrow(/never comes/);

      const stored = parseSeriesRules(JSON.stringify(toSeriesRules({ cron }, {})));
      const timetable = timetableOf(stored, 0);
      const dayStarts = expected.filter((_, index) => index % perDay === 0);
      const sample = expected.slice(0, 40);
      expect(slotsOf(stored, sample.length, from)).toEqual(sample);
      expect(dayStarts.map((slot) => timetable.count(from, slot))).toEqual(dayStarts.map((_, day) => day * perDay));
      expect(faultOf(stored)).toBeUndefined();

      const older = timetableOf({ cron: stored.cron, timezone: 'UTC' }, 0);
      expect(dayStarts.map((slot) => older.first(slot))).toEqual(dayStarts);
      if (!stored.bothDays) expect(older.count(from, expected.at(-1) + 1)).toBe(expected.length);
    });
    fc.assert(agrees, { seed: 6, numRuns: 600 });
  });
});

test('a slot that an older scheduler left on a day of one field makes no task', () => {
  const rules = toSeriesRules({ cron: '0 0 */2 * 1-5' }, {});
  const slot = NEW_YEAR + 2 * DAY;
  const position = { slot, dueAt: slot, owedUntil: 0, runs: 0, lastRunAt: 0, busy: false };
  expect(planStep(rules, position, slot + 5, 1)).toMatchObject({ slots: [], next: { slot: NEW_YEAR + 4 * DAY } });
});

describe('a time zone', () => {
  const isTaken = (timezone) => {
    try {
      return toPeriod({ cron: '@daily', timezone }).timezone === timezone;
    } catch (error) {
      expect(error.message).toMatch(/IANA/);
      return false;
    }
  };

  test('is refused unless IANA has its name', () => {
    const java = 'ACT AET AGT ART AST BET BST CAT CNT CST CTT EAT ECT IET IST JST MIT NET NST PLT PNT PRT PST SST VST';
    const others = 'bst CEST EDT Z GMT+1 UTC+2 +01:00 SystemV/EST5 US/Pacific-New Canada/East-Saskatchewan Europe/Olso';
    expect(`${java} ${others}`.split(' ').filter(isTaken)).toEqual([]);
  });

  test('is taken under each name that IANA has', () => {
    const names = 'UTC utc GMT EST CET EST5EDT GB Japan Asia/Calcutta Asia/Kolkata US/Pacific Etc/GMT+5'.split(' ');
    const database = '/usr/share/zoneinfo/tzdata.zi';
    // Only names without an area are on a list of ours. The others may be newer than this Node.
    const bare = existsSync(database)
      ? readFileSync(database, 'utf8').match(/(?<=^Z |^L \S+ )(?!Factory)[^\s/]+(?=\s)/gm)
      : [];
    expect([...names, ...bare, ...Intl.supportedValuesOf('timeZone')].filter((name) => !isTaken(name))).toEqual([]);
  });
});
