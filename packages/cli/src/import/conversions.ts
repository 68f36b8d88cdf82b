import { isExact, parseExactJson, whyInexact } from '@drover/admin/json';
import { clip, DroverError, parseIsoMoment } from '@drover/core';

/** `unsure` is for a file with semicolons, which is how places with a decimal comma save CSV. */
export type DecimalMark = 'point' | 'comma' | 'unsure';

type Conversion = (text: string, decimal: DecimalMark) => unknown;

const BOOLEANS = new Map([
  ...['true', 'yes', 'y', '1'].map((word) => [word, true] as const),
  ...['false', 'no', 'n', '0'].map((word) => [word, false] as const),
]);
const NUMERAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
const MAY_BE_THOUSANDS = /^[+-]?[1-9]\d{0,2}\.\d{3}$/;
const DAY = /^\d{4}-\d\d-\d\d$/;

/** What a placeholder can ask for after its bar. Each refuses what it would have to guess at. */
export const CONVERSIONS: Record<string, Conversion> = {
  text: (text) => text,
  number: toNumber,
  integer(text, decimal) {
    // A spreadsheet shows a long id as 1.23457E+15, and saves it so.
    if (/e/i.test(text)) throw refuse(text, 'is not a whole number in plain digits');
    const value = toNumber(text, decimal);
    if (!Number.isSafeInteger(value)) throw refuse(text, 'is not a whole number');
    return value;
  },
  boolean(text) {
    const value = BOOLEANS.get(text.trim().toLowerCase());
    if (value === undefined) throw refuse(text, 'is not one of true, false, yes, no, 1 and 0');
    return value;
  },
  date: toDate,
  json: (text) => parseExactJson(text, 'the value'),
};

function toNumber(text: string, decimal: DecimalMark): number {
  // Some locales write the typographic minus.
  const written = text.trim().replace('\u2212', '-');
  const numeral = decimal === 'comma' ? written.replace(/[.,]/g, (mark) => (mark === ',' ? '.' : ',')) : written;
  if (!NUMERAL.test(numeral)) {
    const form = decimal === 'comma' ? '1234,5' : '1234.5 (for 1234,5 pass --decimal comma)';
    throw refuse(text, `is not a number. Write it without units or thousands separators, like ${form}`);
  }
  if (decimal === 'unsure' && MAY_BE_THOUSANDS.test(numeral)) {
    throw refuse(text, 'could have a decimal point or a thousands separator. If it is the first, pass --decimal point');
  }
  if (!isExact(numeral)) throw refuse(text, `${whyInexact(numeral)} as a number. Leave it as text`);
  return Number(numeral);
}

function toDate(text: string): Date {
  const written = text.trim();
  const millis = parseIsoMoment(DAY.test(written) ? `${written}T00:00Z` : written);
  if (!Number.isNaN(millis)) return new Date(millis);
  throw refuse(text, 'is not a date like 2030-01-31, or a time with its offset like 2030-01-31T08:00:00Z');
}

function refuse(text: string, problem: string): DroverError {
  return new DroverError('INVALID_INPUT', `${JSON.stringify(clip(text, 60))} ${problem}.`);
}
