import { AsyncResource, createHook } from 'node:async_hooks';
import { performance } from 'node:perf_hooks';
import { nextTurn, startTimer } from '../service/real-timers.js';

const TYPE = 'drovermq';

/**
 * A resource inherits the stores of whoever makes it, and this module may be loaded during a request. Node has no call
 * that gives an empty context, so this drops what two new resources have in common, which is what they inherited.
 */
function emptyResource(): AsyncResource {
  const resource = new AsyncResource(TYPE);
  const twin = new AsyncResource(TYPE, { triggerAsyncId: resource.asyncId() });
  for (const key of Object.getOwnPropertySymbols(resource)) {
    if (Object.is(Reflect.get(resource, key), Reflect.get(twin, key))) Reflect.set(resource, key, undefined);
  }
  return resource;
}

const root = emptyResource();

/** `enterWith` writes to the current resource, so each call has one of its own. */
const inOwnResource = <Value>(work: () => Value): Value => new AsyncResource(TYPE).runInAsyncScope(work);

/** Calls users' code where every AsyncLocalStorage is empty, and what the code enters does not outlast it. */
export function inCleanContext<Value>(work: () => Value): Value {
  trackPromises();
  return root.runInAsyncScope(inOwnResource<Value>, undefined, work);
}

/** Tracking a promise makes its `await` three times as dear, so it pauses after this many, which cost a few milliseconds. */
const MAX_PER_SECOND = 20_000;

const hook = createHook({ init: count });
let isDue = parseInt(process.versions.node) < 24;
let tracked = 0;
let countedSince = 0;

/**
 * Before version 24, Node gives promises a context of their own only while some hook is on, which a storage's first use
 * sees to. Until then all that wait share one context, and an `enterWith` in one of them shows in the rest.
 */
function trackPromises(): void {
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
