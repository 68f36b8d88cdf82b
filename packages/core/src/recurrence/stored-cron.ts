import { HOUR, MINUTE, MONTH, MONTH_DAY, readField, SECOND, WEEKDAY, type Field } from './cron-fields.js';
import { isParsable, setsPace } from './cron-pattern.js';

/** A cron expression in the form that is stored, which is the dialect of cron-parser: every release reads that alike. */
export interface StoredCron {
  cron: string;
  /** What the user wrote, if that had to be reworded. */
  written?: string;
  /** A day must match both day fields, for which that dialect has no words. */
  bothDays?: true;
}

const KINDS = [SECOND, MINUTE, HOUR, MONTH_DAY, MONTH, WEEKDAY];
// prettier-ignore
const MACROS = [
  '@yearly', '@annually', '@monthly', '@weekly', '@daily', '@midnight', '@hourly', '@minutely', '@secondly', '@weekdays',
  '@weekends',
];

/** As in Vixie cron, a day field that starts with a star narrows the other. `1/1` is Quartz's way to write one. */
const STARRED = /^[*?]|^[01]\/1$/;
const WILDCARD = /^[*?]$/;

/** Throws a plain error that says what is wrong with the expression. */
export function toStoredCron(written: string): StoredCron {
  if (written.startsWith('@')) {
    if (MACROS.includes(written.toLowerCase())) return { cron: written.toLowerCase() };
    throw new Error(`the macros are ${MACROS.join(', ')}`);
  }
  const parts = written.split(' ');
  if (parts.length !== 5 && parts.length !== 6) {
    throw new Error(`it has ${parts.length} ${parts.length === 1 ? 'field' : 'fields'}, not 5 or 6`);
  }
  const texts = parts.length === 5 ? ['0', ...parts] : parts;
  const fields = KINDS.map((kind, index) => readField(texts[index] ?? '', kind));
  const [, minute = '', , monthDay = '', , weekday = ''] = texts;
  const [, minutes, , monthDays, , weekdays] = fields as [Field, Field, Field, Field, Field, Field];

  const needsBoth = STARRED.test(monthDay) || STARRED.test(weekday);
  const isEveryDay = monthDays.isFull && weekdays.isFull;
  const isMisread = needsBoth && !WILDCARD.test(monthDay) && !WILDCARD.test(weekday) && !isEveryDay;
  if (!isMisread && isParsable(written)) return { cron: written };

  const reworded = fields.map((field) => {
    const list = [...field.values, ...field.specials].join(',');
    // A list has no star or step, by which daylight saving tells a pace.
    if (field === minutes) return setsPace(minute) ? list.replace(/^\d+/, '$&-$&/1') : list;
    return field.isFull && (needsBoth || (field !== monthDays && field !== weekdays)) ? '*' : list;
  });
  const cron = reworded.slice(-parts.length).join(' ');
  return needsBoth && !monthDays.isFull && !weekdays.isFull ? { cron, written, bothDays: true } : { cron, written };
}
