import { toRedisTarget } from '@drover/redis';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import {
  backoffDelay,
  defineQueue,
  defineTask,
  DroverError,
  formatDuration,
  idSuffix,
  modulePath,
  parseId,
  queueTag,
  randomId,
} from '../src/index.js';
import {
  fromErrorRecord,
  PermanentError,
  RetryError,
  toBackoffCurve,
  toEpochMillis,
  toErrorRecord,
  toMillis,
} from '../src/index.js';

describe('durations and moments', () => {
  it.each([
    [0, 0],
    ['500ms', 500],
    ['1m30s', 90_000],
    ['2 hours', 7_200_000],
    ['7d', 604_800_000],
    ['1.1s', 1100],
    ['1h 5 min', 3_900_000],
    [0.2, 1],
  ])('reads %j as %i ms', (duration, millis) => expect(toMillis(duration, 'delay')).toBe(millis));

  it.each(['5', '', 'abc 5s', '5s abc', '-5s', '1M', '1,5s', '1y', '1e3s', -1, NaN, Infinity, null, true])(
    'refuses %j',
    (duration) => {
      expect(() => toMillis(duration, 'delay')).toThrow(/^delay must be/);
    },
  );

  it('reads back what it formats', () => {
    fc.assert(
      fc.property(fc.nat(2 ** 40), (millis) => toMillis(formatDuration(millis), 'delay') === millis),
      { seed: 3 },
    );
  });

  it.each(['2030-01-01', '2030-01-01T08:00', '2030-02-30T08:00Z', '01/02/2030', 'tomorrow', -1, 1e17])(
    'refuses the moment %j',
    (moment) => {
      expect(() => toEpochMillis(moment, 'date')).toThrow(/^date must be/);
    },
  );

  it('reads an offset', () => {
    expect(toEpochMillis('2030-01-01T01:00:00.5+01:00', 'date')).toBe(Date.UTC(2030, 0, 1) + 500);
  });
});

it('gives a value or a DroverError for any text', () => {
  const pieces = fc.constantFrom(
    '1',
    '0.',
    's',
    'ms',
    ' ',
    '-',
    ':',
    'T',
    'Z',
    '2030-01-01',
    'redis://',
    '@',
    '%',
    '/',
    '[',
    ']',
    '?',
    '\0',
    'é',
  );
  const parsers = [
    (text: string) => toMillis(text, 'x'),
    (text: string) => toEpochMillis(text, 'x'),
    (text: string) => toRedisTarget(text),
    parseId,
  ];
  const survives = (text: string) =>
    parsers.every((parse) => {
      try {
        return !Number.isNaN(parse(text));
      } catch (error) {
        return error instanceof DroverError;
      }
    });
  fc.assert(fc.property(fc.string({ unit: pieces, maxLength: 10 }), survives), { seed: 4, numRuns: 5000 });
});

it('doubles a backoff with jitter, up to its maximum', () => {
  const exact = toBackoffCurve({ delay: '1s', jitter: false }, 'backoff');
  expect([1, 2, 3, 13, 5000].map((attempt) => backoffDelay(exact, attempt))).toEqual([
    1000, 2000, 4000, 3_600_000, 3_600_000,
  ]);
  const jittered = Array.from({ length: 200 }, () => backoffDelay(toBackoffCurve('1s', 'backoff'), 2));
  expect(Math.min(...jittered)).toBeGreaterThanOrEqual(1600);
  expect(Math.max(...jittered)).toBeLessThanOrEqual(2000);
  expect(new Set(jittered).size).toBeGreaterThan(1);
});

it('finds a TypeScript module by the name that it has once compiled', () => {
  expect(modulePath(new URL('../src/data/ids.js', import.meta.url))).toMatch(/ids\.ts$/);
  expect(modulePath(new URL('../src/absent.js', import.meta.url))).toMatch(/absent\.js$/);
});

it('puts the queue, shard and kind in an id', () => {
  expect(parseId(randomId(idSuffix('mail', 255, 'series')))).toEqual({
    kind: 'series',
    shard: 255,
    queueTag: queueTag('mail'),
  });
});

it('makes ids whose random places take every digit, and that never repeat', () => {
  const ids = Array.from({ length: 5000 }, () => randomId(idSuffix('mail', 0)));
  expect(new Set(ids).size).toBe(ids.length);
  expect(ids.filter((id) => !parseId(id))).toEqual([]);
  const digitsAt = (place: number) => new Set(ids.map((id) => id[place])).size.toString(17);
  // In base 17, `g` is all 16 digits. One of the four variants is left to prepared ids.
  expect(Array.from({ length: 25 }, (_, place) => digitsAt(place)).join('')).toBe('gggggggg1gggg11ggg13ggg1g');
});

it.each<[RegExp, () => unknown]>([
  [/task name/, () => defineTask({ name: '' })],
  [/"retries"/, () => defineTask({ name: 'a', retries: 1 } as never)],
  [/^input must be a Standard Schema/, () => defineTask({ name: 'a', input: {} as never })],
  [/^backoff\.factor/, () => defineTask({ name: 'a', backoff: { factor: 0 } })],
  [/^key\.concurrency/, () => defineTask({ name: 'a', key: { of: String, ordered: true, concurrency: 2 } })],
  [/queue name/, () => defineQueue({ name: 'a:b' })],
  [/^rateLimit\.per/, () => defineQueue({ name: 'a', rateLimit: { max: 1, per: '1' } })],
  [/^keep\.failed\.count/, () => defineQueue({ name: 'a', keep: { failed: { count: -1 } } })],
  [/^after must/, () => new RetryError('later', { after: new Date(8.64e15) })],
  [/keyPrefix/, () => toRedisTarget({ keyPrefix: 'x' })],
])('refuses a definition, saying %s', (message, define) => {
  expect(define).toThrow(message);
});

it('carries an error through JSON with its class, code and cause', () => {
  class Declined extends PermanentError {}
  const cross = (error: unknown) => fromErrorRecord(JSON.parse(JSON.stringify(toErrorRecord(error))));
  const after = new Date(5);
  expect(cross(new Declined('no'))).toBeInstanceOf(PermanentError);
  expect(new PermanentError('no')).not.toBeInstanceOf(Declined);
  expect(cross(new RetryError('later', { after, cause: new DroverError('TIMEOUT', 'slow') }))).toMatchObject({
    after,
    cause: { code: 'TIMEOUT' },
  });
  expect(cross({ status: 500 }).message).toBe('{ status: 500 }');
});
