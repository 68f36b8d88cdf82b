import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { decode, encode } from '../src/index.js';

const roundTrip = (value: unknown) => decode(encode(value));

describe('the codec', () => {
  it('is plain JSON where JSON is exact', () => {
    expect(encode({ a: [1, 'b', null], gone: undefined })).toBe('{"a":[1,"b",null]}');
    expect(encode(undefined)).toBe('');
    expect(encode({ url: new URL('https://example.com/') })).toBe('{"url":"https://example.com/"}');
  });

  it.each<[string, unknown]>([
    ['minus zero', [-0]],
    ['a hole filled with undefined', [undefined]],
    ['big and small BigInts', [1n, -(2n ** 63n), 2n ** 64n, -(10n ** 400n)]],
    ['large numbers beside a Date', [2 ** 53, 2 ** 32, -(2 ** 40), new Date(-1)]],
    [
      'a Map with object keys',
      new Map<unknown, unknown>([
        [{ a: 1 }, new Set([NaN])],
        ['__proto__', 1],
      ]),
    ],
    ['bytes of each kind', [Buffer.from('ab'), new Uint8Array([1]), new Float64Array([1.5]), Buffer.alloc(0)]],
    ["the envelope's own key", { $drover: 'AAAA', inner: { $drover: ['-0'] } }],
    ['keys that msgpackr reads', [1n, { toJSON: 1 }]],
    ['half a surrogate pair', [1n, '\ud800', { '\udc00': 1 }]],
    ['a RegExp', /a+/giu],
  ])('keeps %s', (_, value) => {
    expect(roundTrip(value)).toStrictEqual(value);
  });

  it.each([1, 1n])('keeps __proto__ as an own key beside %o, and pollutes nothing', (other) => {
    const [back] = roundTrip([JSON.parse('{"__proto__":{"admin":true}}'), other]) as [object];
    expect(Object.entries(back)).toEqual([['__proto__', { admin: true }]]);
    expect('admin' in back).toBe(false);
  });

  it('returns any value as it was sent', () => {
    const anything = fc.anything({
      withBigInt: true,
      withDate: true,
      withMap: true,
      withSet: true,
      withTypedArray: true,
      stringUnit: 'binary',
    });
    fc.assert(
      fc.property(anything, (value) => {
        expect(roundTrip(value)).toEqual(value);
      }),
      { seed: 1, numRuns: 3000 },
    );
  });

  it('throws an Error, and soon, on damaged text', () => {
    const sound = Buffer.from(
      JSON.parse(encode({ a: new Map([[1n, [new Date(0), Buffer.from('abc'), -0]]]) })).$drover,
      'base64',
    );
    const edits = fc.array(fc.tuple(fc.nat(sound.length - 1), fc.nat(255)), { minLength: 1, maxLength: 4 });
    let refused = 0;
    const damage = (changes: [number, number][]) => {
      const bytes = Buffer.from(sound);
      for (const [at, byte] of changes) bytes[at] = byte;
      try {
        decode(JSON.stringify({ $drover: bytes.toString('base64') }));
      } catch (error) {
        refused++;
        expect(error).toBeInstanceOf(Error);
      }
    };
    fc.assert(fc.property(edits, damage), { seed: 2, numRuns: 5000 });
    expect(refused).toBeGreaterThan(1000);
    expect(roundTrip(new Set([{ a: 1n }]))).toEqual(new Set([{ a: 1n }]));
  });

  it('takes 100 levels and refuses 101', () => {
    const nest = (levels: number) => Array.from({ length: levels }).reduce((inner) => [inner], 1n);
    expect(roundTrip(nest(100))).toEqual(nest(100));
    expect(() => encode(nest(101))).toThrow(/100 levels/);
  });

  it('refuses data that shared references would blow up, without expanding it', () => {
    const bomb = Array.from({ length: 60 }).reduce((inner) => [inner, inner], 'x'.repeat(1000));
    expect(() => encode(bomb)).toThrow(/larger than the limit/);
  });

  it.each([[Symbol('s')], [Promise.resolve()], [new WeakMap()], [new Map([[1, () => {}]])]])('refuses %o', (value) => {
    expect(() => encode({ value }, 'input')).toThrow(/^input\.value.* cannot be stored/);
  });
});
