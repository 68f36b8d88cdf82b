import { clip, DroverError, messageOf } from '@drover/core';

const MAY_BE_INEXACT = /\d{16}|\de\+?\d{3}/i;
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
    const problem = `has the number ${clip(token, 40)}, which is too large to keep exactly. Put it in quotes.`;
    throw new DroverError('INVALID_INPUT', `${what} ${problem}`);
  }
  return value;
}

/** A fraction is understood to be approximate. A whole number is not. */
export function isExact(numeral: string): boolean {
  return /^[+-]?\d+$/.test(numeral) ? Number.isSafeInteger(Number(numeral)) : Number.isFinite(Number(numeral));
}
