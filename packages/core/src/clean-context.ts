import { AsyncResource } from 'node:async_hooks';

const TYPE = 'drovermq';
/** Where Node keeps a resource's stores: one symbol for each storage up to version 22, and one for all from 24. */
const STORE_SYMBOLS = ['kResourceStore', 'context_frame'];

/**
 * A resource inherits the stores of whoever makes it, and this module may be loaded during a request. Node has no call
 * that gives an empty context. Should it rename the symbols, what was set at the time of loading shows through.
 */
function emptyResource(): AsyncResource {
  const resource = new AsyncResource(TYPE);
  for (const symbol of Object.getOwnPropertySymbols(resource)) {
    if (STORE_SYMBOLS.includes(symbol.description ?? '')) Reflect.set(resource, symbol, undefined);
  }
  return resource;
}

const root = emptyResource();

/** `enterWith` writes to the current resource, so each call has one of its own. */
const inOwnResource = <Value>(work: () => Value): Value => new AsyncResource(TYPE).runInAsyncScope(work);

/** Calls users' code where every AsyncLocalStorage is empty, and what the code enters does not outlast it. */
export function inCleanContext<Value>(work: () => Value): Value {
  return root.runInAsyncScope(inOwnResource<Value>, undefined, work);
}
