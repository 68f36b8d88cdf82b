import { performance } from 'node:perf_hooks';
import type { Handler } from '@drover/core';

/**
 * A worker prefetches what it can start in this many round trips, and in at most `millis`. A round trip counts as at least
 * a millisecond, since on one machine it is the processors' time that calls waste.
 */
const HORIZON = { roundTrips: 4, millis: 20 };
/** A task that takes longer than this many round trips, or than the horizon's milliseconds, gains too little. */
const QUICK_ROUND_TRIPS = 10;
/** The most that one sample counts for, so that an outlier is soon forgotten. */
const LONGEST_SAMPLE = 50;
const SAMPLES = 16;

/** The mean of about the latest samples. */
class MovingMean {
  value = 0;
  private count = 0;

  add(sample: number, span = SAMPLES): void {
    this.count = Math.min(this.count + 1, span);
    this.value += (sample - this.value) / this.count;
  }
}

/** How fast this worker gets through tasks, against how long it takes to ask Redis for more. Times are milliseconds. */
export class Pace {
  private readonly roundTrips = new MovingMean();
  /** From one end to the next, without the time in which the worker had nothing to run. */
  private readonly gaps = new MovingMean();
  private readonly runTimes = new WeakMap<Handler, MovingMean>();
  private lastEndAt = -Infinity;

  get roundTrip(): number {
    return this.roundTrips.value;
  }

  /** How many tasks it expects to start within the horizon. None if it has ended none lately, since its slots may be stuck. */
  get startsSoon(): number {
    if (performance.now() - this.lastEndAt > HORIZON.millis) return 0;
    const horizon = Math.min(HORIZON.roundTrips * Math.max(this.roundTrip, 1), HORIZON.millis);
    return Math.floor(horizon / this.gaps.value);
  }

  replied(roundTrip: number): void {
    // A blocked event loop makes a reply look late.
    this.roundTrips.add(Math.min(roundTrip, 2 * this.roundTrip + LONGEST_SAMPLE));
  }

  /** Runs end in waves as large as the concurrency, so the gaps are averaged over at least that many. */
  ran(handler: Handler, startedAt: number, endedAt: number, concurrency: number): void {
    const gap = endedAt - Math.max(startedAt, this.lastEndAt);
    this.gaps.add(Math.min(gap, LONGEST_SAMPLE), 2 * SAMPLES + concurrency);
    this.lastEndAt = endedAt;
    let runTime = this.runTimes.get(handler);
    if (!runTime) this.runTimes.set(handler, (runTime = new MovingMean()));
    runTime.add(Math.min(endedAt - startedAt, LONGEST_SAMPLE));
  }

  /** The handler is not taken for quick until it has been measured again. */
  forget(handler: Handler): void {
    this.runTimes.delete(handler);
  }

  isQuick(handler: Handler): boolean {
    const longest = Math.min(QUICK_ROUND_TRIPS * this.roundTrip, HORIZON.millis);
    return (this.runTimes.get(handler)?.value ?? Infinity) <= longest;
  }
}
