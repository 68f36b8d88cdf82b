import type { CronFieldCollection } from 'cron-parser';
import { DAY } from '../data/duration.js';
import { BrokenInstallation } from '../dependencies/broken-installation.js';
import { requireCronParser } from '../dependencies/cron-parser.cjs';

/** The rarest pattern, a fifth Monday in February, can skip 40 years. */
const SEARCH_DAYS = 41 * 366;

/** Whether a minute field names a pace, such as every fifth minute, rather than particular minutes. */
export const setsPace = (minutes: string) => /[*/]/.test(minutes);

export function isParsable(expression: string): boolean {
  const parser = loadParser();
  try {
    parser.parse(expression, { tz: 'UTC' });
    return true;
  } catch {
    return false;
  }
}

/**
 * A stored cron expression as readings of a wall clock, written as if that clock were UTC. cron-parser reads it.
 * Its iterator takes one slot at a time, too slowly to count those of a long outage, so the arithmetic is done here.
 */
export class CronPattern {
  /** Whether it names a pace ("every five minutes") rather than times of day. */
  readonly isPace: boolean;
  private readonly fields: CronFieldCollection;
  private readonly hours: readonly number[];
  private readonly minutes: readonly number[];
  private readonly seconds: readonly number[];

  /** Throws a plain error that says what is wrong with the expression. */
  constructor(
    expression: string,
    private readonly bothDays = false,
  ) {
    const parts = expression.split(' ');
    // cron-parser would fill in missing fields.
    if (!expression.startsWith('@') && parts.length < 5) throw new Error('it has too few fields');

    this.fields = loadParser().parse(expression === '@midnight' ? '@daily' : expression, { tz: 'UTC' }).fields;
    this.hours = this.fields.hour.values;
    this.minutes = this.fields.minute.values;
    this.seconds = this.fields.second.values;
    this.isPace = this.hours.length === 24 || setsPace(parts.at(-5) ?? '');
  }

  /** The first match at or after `wall`, or Infinity. */
  first(wall: number): number {
    const today = Math.floor(wall / DAY);
    for (let day = today; day < today + SEARCH_DAYS; day++) {
      const passed = day === today ? this.timesBefore(wall - day * DAY) : 0;
      if (passed < this.timesPerDay && this.matchesDay(day)) return day * DAY + this.timeOfDay(passed);
    }
    return Infinity;
  }

  /** The matches from `from` up to, but without, `to`. */
  count(from: number, to: number): number {
    let total = 0;
    for (let day = Math.floor(from / DAY); day * DAY < to; day++) {
      if (this.matchesDay(day)) total += this.timesBefore(to - day * DAY) - this.timesBefore(from - day * DAY);
    }
    return total;
  }

  private get timesPerDay(): number {
    return this.hours.length * this.minutes.length * this.seconds.length;
  }

  /** The day's time number `index`, in milliseconds from midnight. */
  private timeOfDay(index: number): number {
    const { hours, minutes, seconds } = this;
    const minuteIndex = Math.floor(index / seconds.length);
    const hour = hours[Math.floor(minuteIndex / minutes.length)] ?? 0;
    const minute = minutes[minuteIndex % minutes.length] ?? 0;
    return ((hour * 60 + minute) * 60 + (seconds[index % seconds.length] ?? 0)) * 1000;
  }

  private timesBefore(sinceMidnight: number): number {
    let [low, high] = [0, this.timesPerDay];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.timeOfDay(middle) < sinceMidnight) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  private matchesDay(day: number): boolean {
    const { month, dayOfMonth, dayOfWeek } = this.fields;
    const date = new Date(day * DAY);
    if (!month.values.some((value) => value === date.getUTCMonth() + 1)) return false;

    const [monthDay, weekday] = [date.getUTCDate(), date.getUTCDay()];
    const monthEndsWithin = (days: number) => new Date((day + days) * DAY).getUTCMonth() !== date.getUTCMonth();
    const isNth = dayOfWeek.nthDay <= 0 || Math.ceil(monthDay / 7) === dayOfWeek.nthDay;
    const byMonthDay = dayOfMonth.values.some((value) => (value === 'L' ? monthEndsWithin(1) : value === monthDay));
    const byWeekday = dayOfWeek.values.some((value) =>
      typeof value === 'number'
        ? value % 7 === weekday && isNth
        : Number.parseInt(value, 10) % 7 === weekday && monthEndsWithin(7),
    );
    const needsBoth = this.bothDays || dayOfMonth.isWildcard || dayOfWeek.isWildcard;
    return needsBoth ? byMonthDay && byWeekday : byMonthDay || byWeekday;
  }
}

/** At first use: with its date library it would add much to the start of every producer. */
function loadParser() {
  try {
    return requireCronParser().CronExpressionParser;
  } catch (error) {
    throw new BrokenInstallation('cron-parser', error);
  }
}
