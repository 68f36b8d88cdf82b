import { createHash } from 'node:crypto';
import {
  decode,
  encode,
  isEnvelope,
  isMap,
  isPlainObject,
  isSet,
  type PreparedSeries,
  type SeriesRules,
} from '@drover/core';

/** What makes a series the one that it is. `data` is text from `encode`. */
export interface SeriesKey {
  name?: string;
  task: string;
  period: string;
  data: string;
}

export function keyOf({ name, rules, task }: PreparedSeries): SeriesKey {
  return { name, task: task.name, period: periodOf(rules), data: task.data };
}

/** Two series of a queue are one if this is the same. */
export function seriesIdentity(series: PreparedSeries): string {
  const key = keyOf(series);
  return twinDigestOf(key) || identityOf(key);
}

export const namedIdentity = (name: string) => `name\n${name}`;

/** What a series' id is derived from. Every release must agree on it. */
export function identityOf({ name, task, period, data }: SeriesKey): string {
  return name ? namedIdentity(name) : `task\n${task}\n${period}\n${sortedJson(data)}`;
}

/**
 * An envelope keeps the order in which its input was written, so an identity that holds one has twins: the same input in
 * another order. This is the same for all of them, and empty for a series that can have none.
 */
export function twinDigestOf({ name, task, period, data }: SeriesKey): string {
  return name || !isEnvelope(data) ? '' : digestOf([task, period, orderless(decode(data))]);
}

export function periodOf({ every, cron, written = cron, timezone }: SeriesRules): string {
  return every === undefined ? `${written} ${timezone}` : String(every);
}

/** Whether two texts from `encode` differ at most in the order of properties, or of a Map's or Set's members. */
export function isSameData(one: string, other: string): boolean {
  return one === other || orderless(decode(one)) === orderless(decode(other));
}

export function digestOf(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('base64url').slice(0, 22);
}

/** The order in which an input's properties were written does not make it another input. */
export function sortedJson(data: string): string {
  const sorted = (_: string, value: unknown) =>
    typeof value === 'object' && value !== null && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  return data && JSON.stringify(JSON.parse(data, sorted));
}

function orderless(value: unknown): string {
  const members = (items: Iterable<unknown>) => Array.from(items, orderless).sort().join();
  if (Array.isArray(value)) return `[${value.map(orderless).join()}]`;
  if (isMap(value)) return `Map(${members(value)})`;
  if (isSet(value)) return `Set(${members(value)})`;
  if (isPlainObject(value)) return `Object(${members(Object.entries(value))})`;
  return encode(value, 'input', Infinity) || 'undefined';
}
