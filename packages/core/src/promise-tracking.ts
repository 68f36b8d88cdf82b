import { createHook } from 'node:async_hooks';
import { performance } from 'node:perf_hooks';
import { nextTurn } from './real-timers.js';

/** Tracking makes an `await` three times as dear. This many cost a few milliseconds. */
const MAX_PER_SECOND = 50_000;

const isNeeded = parseInt(process.versions.node) < 24;
const hook = createHook({ init: count });
let isTracking = false;
let tracked = 0;
let secondEndsAt = 0;

/**
 * Before version 24, Node gives promises a context of their own only while some hook is on, which a storage's first use
 * sees to. Until then all that wait share one context, and an `enterWith` in one of them shows in the rest.
 */
export function trackPromises(): void {
  if (isTracking || !isNeeded || !startSecond()) return;
  isTracking = true;
  hook.enable();
}

/** Returns false if the last one is not over. */
function startSecond(): boolean {
  const now = performance.now();
  if (now < secondEndsAt) return false;
  secondEndsAt = now + 1000;
  tracked = 0;
  return true;
}

function count(): void {
  if (++tracked !== MAX_PER_SECOND || startSecond()) return;
  nextTurn(() => {
    isTracking = false;
    hook.disable();
  });
}
