import { AsyncResource } from 'node:async_hooks';
import { trackPromises } from './promise-tracking.js';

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
