import { toEpochMillis } from '../data/duration.js';
import type { Recurrence, SeriesOptions } from '../enqueue/producer.js';
import { toPeriod, toStoredPeriod, type Period } from './timetable.js';
import { checkChoice, checkInteger, invalid } from '../errors/validate.js';

export const OVERLAP_POLICIES = ['skip', 'allow', 'queue'] as const;

/** When a series runs. It is plain data, and is stored as JSON. */
export type SeriesRules = Period & {
  overlap: (typeof OVERLAP_POLICIES)[number];
  catchUp: 'once' | 'none' | number;
  startAt?: number;
  endAt?: number;
  limit?: number;
};

export const SERIES_OPTIONS = ['name', 'overlap', 'catchUp', 'startAt', 'endAt', 'limit'];
export const RUN_OPTIONS = [
  'queue',
  'attempts',
  'backoff',
  'timeout',
  'expiresIn',
  'meta',
  'key',
  'priority',
  'keepResult',
];

export function toSeriesRules(recurrence: Recurrence, options: SeriesOptions): SeriesRules {
  return withOptions(toPeriod(recurrence), options);
}

function withOptions(period: Period, options: SeriesOptions): SeriesRules {
  const { overlap = 'skip', catchUp = 'once', limit } = options;
  const startAt = options.startAt === undefined ? undefined : toEpochMillis(options.startAt, 'startAt');
  const endAt = options.endAt === undefined ? undefined : toEpochMillis(options.endAt, 'endAt');
  if (endAt !== undefined && endAt < (startAt ?? 0)) throw invalid('endAt', 'no earlier than startAt', options.endAt);
  if (catchUp !== 'once' && catchUp !== 'none' && !(Number.isSafeInteger(catchUp) && catchUp >= 0)) {
    throw invalid('catchUp', `'once', 'none' or a whole number of slots`, catchUp);
  }
  return {
    ...period,
    overlap: checkChoice(overlap, OVERLAP_POLICIES, 'overlap'),
    catchUp,
    startAt,
    endAt,
    limit: limit === undefined ? undefined : checkInteger(limit, 'limit', 1),
  };
}

/** Throws if `text` is not what `toSeriesRules` made. */
export function parseSeriesRules(text: string): SeriesRules {
  const stored = JSON.parse(text) as SeriesRules;
  const [startAt, endAt] = [stored.startAt, stored.endAt].map((at) => (at === undefined ? at : new Date(at)));
  return withOptions(toStoredPeriod(stored), { ...stored, startAt, endAt });
}
