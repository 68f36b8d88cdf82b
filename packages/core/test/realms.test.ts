import { runInNewContext, runInThisContext } from 'node:vm';
import { describe, expect, it, vi } from 'vitest';
import { applySchema, decode, encode, isPermanent, RetryError, toEpochMillis } from '../src/index.js';

const roundTrip = (value: unknown) => decode(encode(value));

describe('a value from another realm', () => {
  it.each([
    'new Date(1234)',
    'new Map([[{ at: new Date(5) }, new Set([1n, /a/g])]])',
    'new Set([[1, 2]])',
    '/a+/giu',
    'new Uint8Array([1, 2, 3]).subarray(1)',
    'new Float32Array([1.5, 2, 3]).subarray(1)',
    'new BigInt64Array([-1n])',
    'new Uint8Array([1, 2]).buffer',
    'new DataView(new Uint8Array([1, 2, 3]).buffer, 1)',
    '({ list: [1, { a: null }], gone: undefined })',
    '({ list: [1n, { $drover: -0 }] })',
  ])('is stored as one of our own: %s', (source) => {
    const own: unknown = runInThisContext(source);
    expect(encode(runInNewContext(source))).toBe(encode(own));
    expect(roundTrip(runInNewContext(source))).toEqual(own);
  });

  it('stays an error', () => {
    const error = roundTrip(runInNewContext(`new TypeError('no', { cause: new Error('why') })`));
    expect(error).toBeInstanceOf(Error);
    expect(error).toMatchObject({ name: 'TypeError', message: 'no', cause: { message: 'why' } });
    expect(isPermanent(runInNewContext(`Object.assign(new Error(), { name: 'UnrecoverableError' })`))).toBe(true);
  });

  it('is taken for a moment', () => {
    const date = runInNewContext('new Date(1234)') as Date;
    expect(toEpochMillis(date, 'at')).toBe(1234);
    expect(new RetryError('later', { after: date }).after).toStrictEqual(new Date(1234));
  });

  it("is waited for as a schema's verdict", async () => {
    const validate = vi.fn(() => runInNewContext(`Promise.resolve({ issues: [{ message: 'too small' }] })`));
    const schema = { '~standard': { version: 1 as const, vendor: 'test', validate } };
    await expect(applySchema(schema, 1, 'input')).rejects.toThrow('too small');
  });
});

it('keeps a subclass of a typed array as its kind', () => {
  class Embedding extends Float32Array {}
  expect(roundTrip(new Embedding([1.5]))).toStrictEqual(new Float32Array([1.5]));
});

it("keeps an error's whole message and plain properties, and leaves its objects behind", () => {
  const message = 'x'.repeat(5000);
  const error = roundTrip(Object.assign(new Error(message), { status: 503, code: 11, request: { token: 'secret' } }));
  expect(error).toMatchObject({ message, status: 503, code: 11 });
  expect(error).not.toHaveProperty('request');
});

describe('a moment', () => {
  it.each(['0099-01-31 08:00Z', '2030-01-31 08:00+25:00', 1_900_000_000])('is not guessed from %o', (moment) => {
    expect(() => toEpochMillis(moment, 'at')).toThrow(/^at must be/);
  });

  it('may have an offset of whole hours, as PostgreSQL prints it', () => {
    expect(toEpochMillis('1970-01-01 02:00:00+01', 'at')).toBe(3_600_000);
  });

  it('keeps its milliseconds, however many digits follow', () => {
    expect(toEpochMillis('1970-01-01 01:00:00.0123456789012+0100', 'at')).toBe(12);
  });
});
