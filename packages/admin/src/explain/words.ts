import { DAY, formatDuration, type RateLimit } from '@drover/core';
import type { Explanation, Reason } from '../api/explanations.js';

const MAX_LISTED = 3;
const numbers = new Intl.NumberFormat('en-US');
const conjunction = new Intl.ListFormat('en-GB');

const UNITS = [
  { size: DAY, short: 'd', one: 'a day' },
  { size: 3_600_000, short: 'h', one: 'an hour' },
  { size: 60_000, short: 'min', one: 'a minute' },
  { size: 1000, short: 's', one: 'a second' },
];

export const number = (value: number) => numbers.format(Math.round(value));

export const plural = (count: number, noun: string) => `${number(count)} ${noun}${Math.round(count) === 1 ? '' : 's'}`;

/** In the largest unit of which it has two: `41 s`, `60 min`. */
export function span(millis: number): string {
  const { size = 1000, short = 's' } = UNITS.find((unit) => millis >= 2 * unit.size) ?? {};
  return `${number(Math.max(1, millis / size))} ${short}`;
}

export const rate = ({ max, per }: RateLimit) =>
  `${number(max)} ${UNITS.find(({ size }) => size === per)?.one ?? `in ${formatDuration(per)}`}`;

/** The first few, and how many more. */
export function some(names: string[]): string {
  const unique = [...new Set(names)];
  const more = unique.length - MAX_LISTED;
  return conjunction.format(more > 0 ? [...unique.slice(0, MAX_LISTED), `${number(more)} more`] : unique);
}

interface Details {
  until?: number;
  /** The cause without the tasks' data that it quotes. */
  redacted?: string;
}

export function explanation(reason: Reason, cause: string, remedy: string, details: Details = {}): Explanation {
  const { until, redacted = cause } = details;
  return {
    reason,
    message: `${cause} ${remedy}`,
    remedy,
    ...(until !== undefined && { until: new Date(until) }),
    ...(redacted !== cause && { redacted: `${redacted} ${remedy}` }),
  };
}
