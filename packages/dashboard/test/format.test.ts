import { toMillis } from '@drover/core';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { exactly, roughly } from '../page/format.js';

test('a duration put into a field is read back unchanged', () => {
  const readsBack = fc.property(fc.nat(), (millis) => toMillis(exactly(millis), 'age') === millis);
  expect(fc.check(readsBack, { seed: 1 }).counterexample).toBeNull();
});

test.each([
  [-3, '0ms'],
  [0.44, '0.4ms'],
  [999.7, '1s'],
  [2540, '2.5s'],
  [59_800, '1m'],
  [200_000, '3m 20s'],
  [93_784_000, '1d 2h'],
])('%d ms is roughly %s', (millis, text) => {
  expect(roughly(millis)).toBe(text);
});
