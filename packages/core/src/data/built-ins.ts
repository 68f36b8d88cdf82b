import { types } from 'node:util';

// `instanceof` fails for a value from another realm: from `node:vm`, or under Jest from Node's own modules. Node's tests
// fail for a proxy, such as a Map in a workflow's data. So a user's value is asked both ways.

export const isDate = (value: unknown): value is Date => value instanceof Date || types.isDate(value);

export const isMap = (value: unknown): value is Map<unknown, unknown> => value instanceof Map || types.isMap(value);

export const isSet = (value: unknown): value is Set<unknown> => value instanceof Set || types.isSet(value);

export const isRegExp = (value: unknown): value is RegExp => value instanceof RegExp || types.isRegExp(value);

/** Node's `DOMException` is no native error, so from another realm only its tag tells it. It never throws. */
export function isError(value: unknown): value is Error {
  try {
    return value instanceof Error || types.isNativeError(value) || tagOf(value) === 'DOMException';
  } catch {
    return false;
  }
}

/** A Buffer is one too. */
export const isBytes = (value: unknown): value is Uint8Array => types.isUint8Array(value);

/** Whatever `await` would wait for. */
export const isThenable = (value: unknown): value is PromiseLike<unknown> =>
  typeof (value as PromiseLike<unknown> | undefined)?.then === 'function';

/** An object literal of any realm, and no instance of a class. */
export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** What kind of built-in it is, such as `Promise` or `Float32Array`. Anything else is an `Object`. */
export function tagOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice(8, -1);
}
