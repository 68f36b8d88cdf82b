import { performance } from 'node:perf_hooks';
import { after } from './timers.js';

interface Waiter {
  deadline: number;
  callback: () => void;
}

/** A timer that ends long waits on common ticks, so that what follows them can share a call. It runs only while in use. */
export class Metronome {
  private readonly waiters = new Set<Waiter>();
  private nextTickAt = 0;
  private cancelTick: (() => void) | undefined;

  constructor(readonly period: number) {}

  /** As the plain `after`, but a wait of a period or more ends at the last tick before its time. */
  readonly after = (millis: number, callback: () => void): (() => void) => {
    if (millis < this.period) return after(millis, callback);
    const now = performance.now();
    const waiter = { deadline: now + millis, callback };
    this.waiters.add(waiter);
    if (!this.cancelTick) {
      if (this.nextTickAt <= now) this.nextTickAt = now + this.period;
      this.cancelTick = after(this.nextTickAt - now, this.tick);
    }
    return () => {
      if (!this.waiters.delete(waiter) || this.waiters.size > 0) return;
      this.cancelTick?.();
      this.cancelTick = undefined;
    };
  };

  private readonly tick = (): void => {
    // From now, not from when it was due: a late tick must not be followed by an early one.
    this.nextTickAt = performance.now() + this.period;
    const due = [...this.waiters].filter(({ deadline }) => deadline < this.nextTickAt);
    this.cancelTick = due.length < this.waiters.size ? after(this.period, this.tick) : undefined;
    for (const waiter of due) if (this.waiters.delete(waiter)) waiter.callback();
  };
}
