import * as timers from 'node:timers';
import { scheduler } from 'node:timers/promises';

// A test framework's fake timers stand still, but Redis does not. What Drover sends and waits for runs on the real ones.

/** Sinon's fakes, which Jest and Vitest use too, keep what they have replaced. */
type Replaceable<Name extends string, Timer> = Timer & { clock?: Partial<Record<`_${Name}`, Timer>> };

function unwrap<Name extends string, Timer extends object>(name: Name, timer: Replaceable<Name, Timer>): Timer {
  return timer.clock?.[`_${name}`] ?? timer;
}

/** Nothing if node:test's fakes were there first: they have other names, and hide what they have replaced. */
function original<Name extends 'setTimeout' | 'clearTimeout' | 'setImmediate'>(name: Name) {
  const timer = unwrap<Name, (typeof timers)[Name]>(name, timers[name]);
  return timer.name === name ? timer : undefined;
}

const [realTimeout, realClear, realImmediate] = [
  original('setTimeout'),
  original('clearTimeout'),
  original('setImmediate'),
];

/** `setTimeout`. Returns the function that cancels it. With `unref`, it does not keep the process alive. */
export function startTimer(millis: number, callback: () => void, options?: { unref: boolean }): () => void {
  const clear = realClear ?? clearTimeout;
  const timer = (realTimeout ?? setTimeout)(callback, millis);
  if (options?.unref) timer.unref();
  return () => clear(timer);
}

/** `setImmediate`. */
export function nextTurn(callback: () => void): void {
  if (realImmediate) realImmediate(callback);
  else void scheduler.yield().then(callback);
}

const ticker: { nextTick: (callback: () => void) => void } = process;

/** `process.nextTick`. */
export function nextTick(callback: () => void): void {
  unwrap('nextTick', ticker.nextTick)(callback);
}

/** For a library's function that calls `process.nextTick` before it returns. */
export function withRealTicks<Args extends unknown[], Value>(call: (...args: Args) => Value): (...args: Args) => Value {
  return (...args) => {
    const installed = ticker.nextTick;
    const real = unwrap('nextTick', installed);
    if (real === installed) return call(...args);
    ticker.nextTick = real;
    try {
      return call(...args);
    } finally {
      ticker.nextTick = installed;
    }
  };
}

/** A socket opens and closes by `process.nextTick`, deep inside Node. If that is fake, this runs what it is given. */
export function runFakeTicksWhile(isBusy: () => boolean): void {
  const { clock } = ticker.nextTick as { clock?: { runMicrotasks?: () => void } };
  if (!clock) return;
  startTimer(1, () => {
    if (isBusy()) runFakeTicksWhile(isBusy);
    clock.runMicrotasks?.();
  });
}

/** Whether a library that calls `setTimeout` now may never be called back. */
export function areTimersFake(): boolean {
  return setTimeout !== realTimeout;
}
