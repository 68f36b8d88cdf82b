import { clip, DroverError, messageOf } from '@drover/core';

const MAY_BE_INEXACT = /\d[\d.]{15}|\de[+-]?\d{3}/i;
const MAX_PRECISION = 100;
const ESCAPE = /\\./g;
const STRING_OR_NUMBER = /"[^"]*"|-?\d[\d.e+-]*/gi;

/** `JSON.parse`, but it refuses a number that it would change, such as a 64-bit id. `what` names the text in errors. */
export function parseExactJson(text: string, what: string): unknown {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (cause) {
    throw new DroverError('INVALID_INPUT', `${what} is not valid JSON: ${messageOf(cause)}.`, { cause });
  }
  if (!MAY_BE_INEXACT.test(text)) return value;
  for (const [token] of text.replace(ESCAPE, '').matchAll(STRING_OR_NUMBER)) {
    if (token.startsWith('"') || isExact(token)) continue;
    const problem = `has the number ${clip(token, 40)}, which ${whyInexact(token)}. Put it in quotes.`;
    throw new DroverError('INVALID_INPUT', `${what} ${problem}`);
  }
  return value;
}

/** Whether it is still the same number when JavaScript has read it. */
export function isExact(numeral: string): boolean {
  const value = Number(numeral);
  if (/^[+-]?\d+$/.test(numeral)) return Number.isSafeInteger(value);
  if (!Number.isFinite(value)) return false;
  const digits = significantDigits(numeral);
  if (digits === significantDigits(String(value))) return true;
  // Other languages print more digits of the same double, as in 0.10000000000000001. One that reads as an id must match.
  const mayBeId = Math.abs(value) > Number.MAX_SAFE_INTEGER && Math.abs(value) < 1e21;
  return !mayBeId && digits.length <= MAX_PRECISION && digits === significantDigits(value.toPrecision(digits.length));
}

/** Of a numeral that is not exact. */
export function whyInexact(numeral: string): string {
  const size = Math.abs(Number(numeral));
  return `is too ${size > Number.MAX_SAFE_INTEGER ? 'large' : size < 1e-300 ? 'small' : 'precise'} to keep exactly`;
}

function significantDigits(numeral: string): string {
  return /[1-9](?:\d*[1-9])?/.exec(numeral.replace(/e.*|\./gi, ''))?.[0] ?? '';
}
