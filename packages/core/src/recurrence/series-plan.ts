import { timetableOf, type Timetable } from './timetable.js';
import type { SeriesRules } from './series-rules.js';

/** Where a series stands. Times are epoch milliseconds on Redis's clock. */
export interface SeriesPosition {
  /** The earliest slot that has neither run nor been skipped. */
  slot: number;
  /** When it was to be looked at: its slot, or later if that slot is waiting its turn. */
  dueAt: number;
  /** Slots up to here are being caught up, so they wait their turn even under `overlap: 'skip'`. */
  owedUntil: number;
  runs: number;
  lastRunAt: number;
  /** Whether its last task has yet to end. */
  busy: boolean;
}

export interface SeriesStep {
  /** The slots that make a task now. */
  slots: number[];
  missed: number;
  overlapped: number;
  /** Absent when the series is over. */
  next?: Pick<SeriesPosition, 'slot' | 'dueAt' | 'owedUntil'>;
}

/** A `startAt` that is at most this old means "now"; an older one only says where the slots fall. */
const RECENT_START = 60_000;
const GRACE = { min: 500, max: 60_000 };
const RECHECK = { min: 25, max: 1000 };

/** A tenth of `span`, within bounds. */
const tenth = (span: number, { min, max }: typeof GRACE) => Math.min(max, Math.max(min, Math.round(span / 10)));

export function startsNow({ startAt }: SeriesRules, now: number): boolean {
  return startAt !== undefined && startAt <= now && startAt >= now - RECENT_START;
}

/** The first slot of a series that is registered at `now`, if it has any. */
export function firstSlot(rules: SeriesRules, now: number): number | undefined {
  const { startAt = now } = rules;
  const from = startsNow(rules, now) || startAt > now ? startAt : now + 1;
  return slotFrom(rules, startAt, from);
}

/** The first slot at or after `from`, if there is one before the series ends. `anchor` is any of its slots. */
export function slotFrom(rules: SeriesRules, anchor: number, from: number): number | undefined {
  const slot = timetableOf(rules, anchor).first(from);
  return Number.isFinite(slot) && slot <= (rules.endAt ?? slot) ? slot : undefined;
}

/** What a due series does at `now`. Every slot that it passes is in exactly one of `slots`, `missed` and `overlapped`. */
export function planStep(rules: SeriesRules, position: SeriesPosition, now: number, maxSlots: number): SeriesStep {
  const { overlap, catchUp, endAt = Infinity, limit = Infinity } = rules;
  const timetable = timetableOf(rules, position.slot);
  const horizon = Math.min(now, endAt) + 1;
  const step: SeriesStep = { slots: [], missed: 0, overlapped: 0 };
  let { slot, owedUntil } = position;
  // A scheduler that does not know `bothDays` may have left it on a day that matches only one.
  if (rules.bothDays) slot = timetable.first(slot);

  // Lateness within the grace is a busy machine or a change of leader. Only more than that is downtime.
  const lateness = now - position.dueAt;
  if (lateness > GRACE.min && lateness > tenth(timetable.first(slot + 1) - slot, GRACE)) {
    const wanted = catchUp === 'once' ? 1 : catchUp === 'none' ? 0 : catchUp;
    // Downtime does not shorten a line that had formed before it.
    const inLine = overlap === 'queue' ? timetable.count(slot, position.dueAt) : 0;
    const kept = startOfLast(wanted + inLine, timetable, slot, horizon);
    step.missed = timetable.count(slot, kept);
    slot = timetable.first(kept);
  }

  if (overlap === 'skip' && slot > owedUntil && slot < horizon) {
    // Slots that are due together would overlap each other. Only a series that asks to catch up lines them up.
    const wanted = position.busy ? 0 : typeof catchUp === 'number' ? Math.max(1, catchUp) : 1;
    const kept = startOfLast(wanted, timetable, slot, horizon);
    step.overlapped = timetable.count(slot, kept);
    slot = timetable.first(kept);
    if (!position.busy) owedUntil = horizon - 1;
  }

  const room = Math.min(limit - position.runs, overlap === 'allow' ? maxSlots : position.busy ? 0 : 1);
  for (; slot < horizon && step.slots.length < room; slot = timetable.first(slot + 1)) step.slots.push(slot);

  if (slot > endAt || slot === Infinity || position.runs + step.slots.length >= limit) return step;
  const waitsItsTurn = overlap === 'queue' || (overlap === 'skip' && slot <= owedUntil);
  const recheck = waitsItsTurn ? tenth(step.slots.length > 0 ? 0 : now - position.lastRunAt, RECHECK) : 0;
  return { ...step, next: { slot, owedUntil, dueAt: slot > now ? slot : now + recheck } };
}

/** The earliest moment from which at most `wanted` slots remain before `to`. */
function startOfLast(wanted: number, timetable: Timetable, from: number, to: number): number {
  let [early, late] = [from, Math.max(from, to)];
  if (wanted === 0) return late;
  if (timetable.count(early, late) <= wanted) return early;
  while (late - early > 1) {
    const middle = Math.floor((early + late) / 2);
    const inSecondHalf = timetable.count(middle, late);
    if (inSecondHalf > wanted) early = middle;
    else [late, wanted] = [middle, wanted - inSecondHalf];
  }
  return late;
}
