import { isDate } from './built-ins.js';
import { invalid } from '../errors/validate.js';

/** Milliseconds, or text with units: `'500ms'`, `'1m30s'`, `'2 hours'`, `'7d'`. */
export type Duration = number | string;

/** A Date, epoch milliseconds, or ISO 8601 text with an offset. */
export type Moment = Date | number | string;

export const DAY = 86_400_000;
const MAX_DURATION = 36_525 * DAY;
const MAX_MOMENT = Date.UTC(2200, 0, 1);

const UNITS = new Map(
  Object.entries({
    'ms msec msecs millisecond milliseconds': 1,
    's sec secs second seconds': 1000,
    'm min mins minute minutes': 60_000,
    'h hr hrs hour hours': 3_600_000,
    'd day days': DAY,
    'w week weeks': 7 * DAY,
  }).flatMap(([spellings, millis]) => spellings.split(' ').map((unit) => [unit, millis] as const)),
);

/** Whole milliseconds. A fraction rounds up, so that nothing comes early. */
export function toMillis(duration: unknown, argument: string, min = 0): number {
  const millis = typeof duration === 'string' ? parse(duration) : duration;
  if (typeof millis !== 'number' || !(millis >= 0)) {
    throw invalid(argument, `a duration: milliseconds, or text with units such as '500ms', '1m30s' or '7d'`, duration);
  }
  if (millis < min) throw invalid(argument, `a duration of at least ${formatDuration(min)}`, duration);
  if (millis > MAX_DURATION) throw invalid(argument, 'a duration of at most 100 years', duration);
  return Math.ceil(millis);
}

function parse(text: string): number | undefined {
  if (text.length > 100) return undefined;
  let total: number | undefined;
  let consumed = 0;
  for (const [term, amount, unit] of text.matchAll(/\s*(\d+(?:\.\d+)?|\.\d+)\s*([a-z]+)\s*/gy)) {
    total = (total ?? 0) + Number(amount) * (UNITS.get(unit ?? '') ?? NaN);
    consumed += term.length;
  }
  // Rounding keeps binary fractions out: 1.1s is 1100, not 1101.
  return consumed === text.length && total !== undefined ? Number(total.toFixed(3)) : undefined;
}

export function formatDuration(millis: number): string {
  let rest = Math.round(millis);
  let text = '';
  for (const unit of ['d', 'h', 'm', 's', 'ms']) {
    const size = UNITS.get(unit) ?? 1;
    if (rest >= size) text += `${Math.floor(rest / size)}${unit}`;
    rest %= size;
  }
  return text || '0ms';
}

const ISO_MOMENT = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(?:(:\d\d)(?:(\.\d{1,3})\d*)?)?(Z|[+-]\d\d(?::?\d\d)?)$/i;
/** As milliseconds these are a few weeks of 1970. As seconds, they are the years from 2001 to 2286. */
const LIKE_SECONDS = { min: 1e9, max: 1e10 };

export function toEpochMillis(moment: unknown, argument: string): number {
  if (typeof moment === 'number' && moment >= LIKE_SECONDS.min && moment < LIKE_SECONDS.max) {
    throw invalid(argument, 'epoch milliseconds, not seconds (multiply it by 1000, or pass a Date)', moment);
  }
  const millis = isDate(moment) ? moment.getTime() : typeof moment === 'string' ? parseIsoMoment(moment) : moment;
  if (typeof millis === 'number' && millis >= 0 && millis < MAX_MOMENT) return Math.ceil(millis);
  const expected = `a Date, epoch milliseconds or ISO 8601 text with an offset ('2030-01-31T08:00:00Z'), from 1970 to 2199`;
  throw invalid(argument, expected, moment);
}

/** Epoch milliseconds, or NaN unless `text` is ISO 8601 with an offset. */
export function parseIsoMoment(text: string): number {
  const [, day, time, seconds = '', fraction = '', offset = ''] = ISO_MOMENT.exec(text) ?? [];
  // Date.parse would turn 30 February into a day in March. It also guesses at all but the standard form.
  if (!day || !new Date(day).toJSON()?.startsWith(day)) return NaN;
  return Date.parse(`${day}T${time}${seconds}${fraction}${offset.length === 3 ? `${offset}:00` : offset}`);
}
