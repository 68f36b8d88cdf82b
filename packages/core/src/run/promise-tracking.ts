import { createHook } from 'node:async_hooks';
import { performance } from 'node:perf_hooks';
import { nextTurn, startTimer } from '../service/real-timers.js';

/** Tracking makes an `await` three times as dear. This many cost a few milliseconds. */
const MAX_PER_SECOND = 20_000;

const hook = createHook({ init: count });
let isDue = parseInt(process.versions.node) < 24;
let tracked = 0;
let countedSince = 0;

/**
 * Before version 24, Node gives promises a context of their own only while some hook is on, which a storage's first use
 * sees to. Until then all that wait share one context, and an `enterWith` in one of them shows in the rest.
 */
export function trackPromises(): void {
  if (!isDue) return;
  isDue = false;
  countAnew();
  hook.enable();
}

function countAnew(): void {
  tracked = 0;
  countedSince = performance.now();
}

function count(): void {
  if (++tracked !== MAX_PER_SECOND) return;
  if (performance.now() - countedSince >= 1000) return countAnew();
  nextTurn(() => {
    hook.disable();
    startTimer(1000, () => (isDue = true), { unref: true });
  });
}
