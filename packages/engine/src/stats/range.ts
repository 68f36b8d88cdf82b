import { DAY } from '@drover/core';

export const MINUTE = 60_000;
export const HOUR = 3_600_000;

/** Whole steps, from `from` to just before `to`. */
export interface StatsRange {
  step: number;
  from: number;
  to: number;
}

/** The steps that history has of a time. It is empty if that is all in the future, or too long ago. */
export function toStatsRange(since: number, until: number, now: number): StatsRange {
  // A minute more, so that a caller's "a day ago" is still within the day when it arrives.
  const step = since >= startOf(now - DAY - MINUTE, MINUTE) ? MINUTE : HOUR;
  const from = startOf(Math.max(since, now - 30 * DAY), step);
  const to = startOf(Math.min(until - 1, now), step) + step;
  return { step, from, to: Math.max(from, to) };
}

function startOf(time: number, step: number): number {
  return Math.floor(time / step) * step;
}
