import { randomUUID } from 'node:crypto';
import { isPlainObject, ownProperty } from '@drover/core';
import { isExact } from './exact.js';

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.e+-]*/gi;
/** A numeral travels through `JSON.parse` and `JSON.stringify` as a string that begins with this. */
const MARK = randomUUID();
const MARKED = new RegExp(`"${MARK}([^"]+)"`, 'g');

/** A number in another client's JSON that JavaScript would change, such as a 64-bit id. */
export class Numeral {
  constructor(readonly text: string) {}

  toJSON(): string {
    return MARK + this.text;
  }
}

const survivesParsing = (text: string) => isExact(text) || String(Number(text)) === text;

export const readNumeral = (text: string) => (survivesParsing(text) ? Number(text) : new Numeral(text));

export function parseKeepingNumerals(json: string): unknown {
  const marked = json.replace(STRING_OR_NUMBER, (token) =>
    token.startsWith('"') || survivesParsing(token) ? token : `"${MARK}${token}"`,
  );
  return JSON.parse(marked, (_, value: unknown) =>
    typeof value === 'string' && value.startsWith(MARK) ? new Numeral(value.slice(MARK.length)) : value,
  );
}

/** For the JSON of a value that has numerals. */
export function writeNumerals(json: string): string {
  return json.replace(MARKED, '$1');
}

/** Puts a numeral of `old` back wherever `value` still has what JavaScript reads it as. */
export function restoreNumerals(value: unknown, old: unknown): unknown {
  if (old instanceof Numeral) return value === Number(old.text) ? old : value;
  if (Array.isArray(value) && Array.isArray(old)) return value.map((item, at) => restoreNumerals(item, old[at]));
  if (!isPlainObject(value) || !isPlainObject(old)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([name, child]) => [name, restoreNumerals(child, ownProperty(old, name))]),
  );
}
