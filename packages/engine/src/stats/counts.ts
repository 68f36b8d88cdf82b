import { SHARED } from '../layout/constants.js';

// What is counted of a task name in a step of time, as one array: the outcomes, then a histogram of waits, then one of runs.
// The places are part of the stored format.

export const OUTCOME_PLACES = { completed: 0, failed: SHARED.STATS_FAILED, retried: 2 } as const;
const WAITS = 3;
const BUCKETS = (SHARED.STATS_COUNTS - WAITS) / 2;
const RUNS = WAITS + BUCKETS;

/** So a bucket's ends are 19% apart, and its estimate is within 8.7% of anything in it. */
const BUCKETS_PER_DOUBLING = 4;
/** In milliseconds. The first bucket has what is less, and stands for 0. The last begins at over 100 years. */
const LEAST = 0.001;

export type Counts = Float64Array;

/** Minutes are told by the time at which they begin. `counts` is a flat list: a place, its count, and so on. */
export type StatsRow = [task: string, minute: number, counts: number[]];

export function newCounts(): Counts {
  return new Float64Array(SHARED.STATS_COUNTS);
}

export function addAt(counts: Counts, place: number, amount: number): void {
  counts[place] = (counts[place] as number) + amount;
}

export function countWait(counts: Counts, millis: number): void {
  addAt(counts, WAITS + bucketOf(millis), 1);
}

export function countRun(counts: Counts, millis: number): void {
  addAt(counts, RUNS + Math.max(1, bucketOf(millis)), 1);
}

function bucketOf(millis: number): number {
  return millis >= LEAST ? Math.min(1 + Math.floor(Math.log2(millis / LEAST) * BUCKETS_PER_DOUBLING), BUCKETS - 1) : 0;
}

/** The value from which both ends of the bucket are equally far, in proportion. */
function estimateOf(bucket: number): number {
  if (bucket === 0) return 0;
  const ratio = 2 ** (1 / BUCKETS_PER_DOUBLING);
  return Number(((LEAST * ratio ** bucket * 2) / (1 + ratio)).toPrecision(4));
}

export function flatten(counts: Counts): number[] {
  const flat: number[] = [];
  for (let place = 0; place < counts.length; place++) if (counts[place]) flat.push(place, counts[place] as number);
  return flat;
}

export function addFlat(counts: Counts, flat: number[]): void {
  for (let at = 0; at < flat.length; at += 2) addAt(counts, flat[at] as number, flat[at + 1] as number);
}

export function summarize(counts: Counts) {
  return {
    completed: counts[OUTCOME_PLACES.completed] as number,
    failed: counts[OUTCOME_PLACES.failed] as number,
    retried: counts[OUTCOME_PLACES.retried] as number,
    wait: percentilesOf(counts.subarray(WAITS, RUNS)),
    run: percentilesOf(counts.subarray(RUNS)),
  };
}

/** Each is the least value that so many in a hundred do not exceed. */
function percentilesOf(histogram: Counts) {
  const total = histogram.reduce((sum, count) => sum + count, 0);
  const at = (percent: number) => {
    let left = Math.ceil((total * percent) / 100);
    return estimateOf(histogram.findIndex((count) => (left -= count) <= 0));
  };
  return { p50: at(50), p95: at(95), p99: at(99) };
}
