import { BrokenInstallation } from '../dependencies/broken-installation.js';
import { DAY, toMillis } from '../data/duration.js';
import { messageOf } from '../errors/error-record.js';
import { DroverError } from '../errors/drover-error.js';
import type { Recurrence } from '../enqueue/producer.js';
import { toStoredCron, type StoredCron } from './stored-cron.js';
import { CronPattern } from './cron-pattern.js';
import { isIanaZone, Zone, type Stretch } from './zone.js';
import { checkOptions, invalid } from '../errors/validate.js';

/** A recurrence that has been checked, in the form that is stored. */
export type Period =
  | ({ every: number; timezone?: undefined } & { [Key in keyof StoredCron]?: undefined })
  | (StoredCron & { timezone: string; every?: undefined });

/** The slots of a recurrence, in epoch milliseconds. */
export interface Timetable {
  /** The first slot at or after `moment`, or Infinity. */
  first(moment: number): number;
  /** The slots from `from` up to, but without, `to`. */
  count(from: number, to: number): number;
}

const MIN_PERIOD = 100;
const MAX_CRON_LENGTH = 1024;
const MAX_PATTERNS_KEPT = 10_000;
const patterns = new Map<string, CronPattern>();

export function toPeriod(recurrence: Recurrence): Period {
  if (typeof recurrence === 'string' && /^@|^(\S+\s+){4}.*\*/.test(recurrence.slice(0, 100))) {
    throw invalid('The period', `a duration, or a cron expression given as { cron: '…' }`, recurrence);
  }
  if (typeof recurrence !== 'object') return { every: toMillis(recurrence, 'The period', MIN_PERIOD) };
  checkOptions(recurrence, ['every', 'cron', 'timezone'], 'the recurrence');
  const { every, cron, timezone } = recurrence as Partial<Record<keyof Period, unknown>>;
  if ((every === undefined) === (cron === undefined)) {
    throw new DroverError('INVALID_ARGUMENT', 'A schedule needs either every or cron, and not both.');
  }
  if (cron !== undefined) return { ...checkCron(cron), timezone: checkZone(timezone ?? 'UTC') };
  if (timezone !== undefined) throw invalid('timezone', 'left out for an interval, which has no local time', timezone);
  return { every: toMillis(every, 'every', MIN_PERIOD) };
}

/** Throws only if it cannot be run: an earlier release may have stored a period that `toPeriod` refuses. */
export function toStoredPeriod({ every, cron, written, bothDays, timezone }: Period): Period {
  if (cron === undefined) return { every: toMillis(every, 'every', MIN_PERIOD) };
  const period = { cron, written, bothDays, timezone };
  timetableOf(period, 0);
  return period;
}

/** What is wrong with a stored period, if registering its expression again would refuse it or read it differently. */
export function faultOf({ cron, written = cron, bothDays, timezone }: Period): string | undefined {
  if (written === undefined) return undefined;
  try {
    const fresh = toPeriod({ cron: written, timezone });
    if (fresh.cron === cron && fresh.bothDays === bothDays) return undefined;
    return `'${written}' runs on the days that match either day field, but it means those that match both.`;
  } catch (error) {
    if (error instanceof BrokenInstallation) throw error;
    return messageOf(error);
  }
}

/** `anchor` is any one slot of an interval. A cron expression needs none. */
export function timetableOf(period: Period, anchor: number): Timetable {
  if (period.cron !== undefined) return new CronTimetable(patternOf(period), Zone.named(period.timezone));
  const { every } = period;
  const index = (moment: number) => Math.ceil((moment - anchor) / every);
  return {
    first: (moment) => anchor + index(moment) * every,
    count: (from, to) => Math.max(0, index(to) - index(from)),
  };
}

function checkCron(cron: unknown): StoredCron {
  if (typeof cron !== 'string' || cron.length > MAX_CRON_LENGTH) throw invalid('cron', 'a cron expression', cron);
  try {
    const stored = toStoredCron(cron.trim().split(/\s+/).join(' '));
    patternOf(stored);
    return stored;
  } catch (error) {
    if (error instanceof BrokenInstallation) throw error;
    const why = messageOf(error).replace('Invalid explicit day of month definition', 'that date never comes');
    throw invalid('cron', `a valid cron expression (${why})`, cron);
  }
}

function checkZone(timezone: unknown): string {
  if (typeof timezone === 'string' && isIanaZone(timezone)) return timezone;
  throw invalid('timezone', `an IANA time zone such as 'Europe/London', not an abbreviation or an offset`, timezone);
}

function patternOf({ cron, bothDays }: StoredCron): CronPattern {
  const key = bothDays ? `&${cron}` : cron;
  const known = patterns.get(key);
  if (known) return known;
  const pattern = new CronPattern(cron, bothDays);
  if (pattern.first(0) === Infinity) throw new Error('that date never comes');
  if (patterns.size >= MAX_PATTERNS_KEPT) patterns.clear();
  patterns.set(key, pattern);
  return pattern;
}

class CronTimetable implements Timetable {
  constructor(
    private readonly pattern: CronPattern,
    private readonly zone: Zone,
  ) {}

  first(moment: number): number {
    for (let from = moment; ;) {
      // No zone is a day off UTC, so a long gap is crossed without asking the zone about each of its days.
      from = Math.max(from, this.pattern.first(from - DAY) - DAY);
      if (from === Infinity) return from;
      const stretch = this.zone.stretchFrom(from);
      const slot = Math.min(...this.offsetsIn(stretch).map((offset) => this.pattern.first(from + offset) - offset));
      if (slot < stretch.end) return slot;
      from = stretch.end;
    }
  }

  count(from: number, to: number): number {
    let total = 0;
    for (let start = from; start < to;) {
      const stretch = this.zone.stretchFrom(start);
      const end = Math.min(stretch.end, to);
      if (stretch.formerOffset === undefined || this.pattern.isPace) {
        total += this.pattern.count(start + stretch.offset, end + stretch.offset);
      } else {
        for (let slot = this.first(start); slot < end; slot = this.first(slot + 1)) total++;
      }
      start = end;
    }
    return total;
  }

  /** The daylight saving rules: the offsets by which the pattern is read during a stretch. */
  private offsetsIn({ offset, formerOffset }: Stretch): number[] {
    if (formerOffset === undefined || this.pattern.isPace) return [offset];
    // A time that the clocks jumped over runs as if they had not. One that they show again has run already.
    return offset > formerOffset ? [offset, formerOffset] : [];
  }
}
