import type { RateLimit, Retention } from '@drover/core';

export { shortId } from '@drover/admin/api';

export const NONE = '–';

const whole = new Intl.NumberFormat('en');
const short = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const conjunction = new Intl.ListFormat('en');

const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['m', 60_000],
  ['s', 1000],
  ['ms', 1],
] as const;

export const count = (value: number) => whole.format(value);
export const compact = (value: number) => short.format(Number(value.toFixed(2)));
export const plural = (value: number, noun: string) => `${count(value)} ${noun}${value === 1 ? '' : 's'}`;
export const list = (items: string[]) => conjunction.format(items);
export const megabytes = (bytes: number) => `${count(Math.round(bytes / 2 ** 20))} MB`;

/** Cuts the middle out of a long text. What tells two names apart, such as an item's id, is often at the end. */
export const shorten = (text: string, length: number) =>
  text.length > length ? `${text.slice(0, length * 0.75)}…${text.slice(-length * 0.25)}` : text;

/** For a sentence that may quote a name or a key, which can be longer than all the rest of it. */
export const withShortWords = (text: string) => text.replace(/\S{65,}/g, (word) => shorten(word, 48));

/** Shows what would otherwise hide in a line or reorder it, so that one name cannot pass for another. */
export const visibly = (text: string) =>
  text.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (character) =>
    character === '\n' ? '\\n' : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

/** For reading at a glance: `840ms`, `2.5s`, `3m 20s`. */
export function roughly(millis: number): string {
  if (millis < 999.5) return `${Number(Math.max(millis, 0).toFixed(millis < 10 ? 1 : 0))}ms`;
  if (millis < 9950) return `${Number((millis / 1000).toFixed(1))}s`;
  return terms(Math.round(millis / 1000) * 1000)
    .slice(0, 2)
    .join(' ');
}

/** As the API reads it back: `1m30s`. */
export const exactly = (millis: number) => terms(millis).join('') || '0ms';

export const rateLimit = (limit: RateLimit | undefined) =>
  limit ? `${count(limit.max)} per ${exactly(limit.per)}` : 'unlimited';

export const retention = ({ count: most, age, bytes }: Retention) =>
  most === 0 ? 'none' : `${count(most)} for ${exactly(age)}${bytes === undefined ? '' : `, within ${size(bytes)}`}`;

const size = (bytes: number) => (bytes < 2 ** 20 ? plural(bytes, 'byte') : megabytes(bytes));

function terms(millis: number): string[] {
  return UNITS.flatMap(([unit, length], index) => {
    const amount = Math.floor((millis % (UNITS[index - 1]?.[1] ?? Infinity)) / length);
    return amount > 0 ? [`${amount}${unit}`] : [];
  });
}
