import { types } from 'node:util';
import { isBytes, isDate, isError, isMap, isRegExp, isSet, tagOf } from './built-ins.js';
import { Packr } from '../dependencies/msgpackr.cjs';
import { fromErrorRecord, toErrorRecord, type ErrorRecord } from '../errors/error-record.js';

export const ENVELOPE_KEY = '$drover';

const packr = new Packr({ moreTypes: true, useBigIntExtension: true, copyBuffers: true, int64AsType: 'bigint' });

/** Stand-ins for the few values that msgpackr would change. Each travels as `{ $drover: escape }`. */
type Escape =
  | ['-0']
  | ['text', string]
  | ['bytes', Buffer]
  | ['error', ErrorRecord, details?: unknown]
  | ['object', [unknown, unknown][]];

/** The views of bytes that msgpackr can read back. */
export const VIEW_TAG =
  /^((Int|Uint)(8|16|32)Array|Uint8ClampedArray|Float(32|64)Array|Big(Int|Uint)64Array|DataView)$/;

const LONE_SURROGATE = /\p{Cs}/u;
const SCALARS = ['string', 'number', 'boolean', 'bigint'];

/** Base64 of MessagePack, for a value that `encode` has surveyed. */
export function sealEnvelope(value: unknown): string {
  return packr.pack(escape(value)).toString('base64');
}

export function openEnvelope(base64: string): unknown {
  return restore(packr.unpack(Buffer.from(base64, 'base64')));
}

function escape(value: unknown): unknown {
  if (Object.is(value, -0)) return standIn(['-0']);
  if (typeof value === 'string') return LONE_SURROGATE.test(value) ? standIn(['text', JSON.stringify(value)]) : value;
  if (typeof value !== 'object' || value === null) return value;
  if (!isRecord(value)) return escapeBuiltIn(value);
  if (typeof value.toJSON === 'function') return escape(value.toJSON());

  const entries = Object.entries(value).filter(([, child]) => child !== undefined);
  if (entries.some(([key]) => isAwkward(key))) {
    return standIn(['object', entries.map(([key, child]) => [escape(key), escape(child)])]);
  }
  return Object.fromEntries(entries.map(([key, child]) => [key, escape(child)]));
}

/** msgpackr knows a built-in by this realm's own class, so any other is made anew. */
function escapeBuiltIn(value: object): unknown {
  if (isDate(value)) return value instanceof Date ? value : new Date((value as Date).getTime());
  if (isRegExp(value)) return value instanceof RegExp ? value : new RegExp(value);
  if (isError(value)) return escapeError(value);
  if (ArrayBuffer.isView(value)) return escapeView(value);
  if (!types.isArrayBuffer(value)) return mapCollection(value, escape);
  const copy = new ArrayBuffer(value.byteLength);
  new Uint8Array(copy).set(new Uint8Array(value));
  return copy;
}

function escapeView(view: ArrayBufferView): unknown {
  const { buffer, byteOffset, byteLength } = view;
  if (types.isDataView(view)) return new DataView(buffer, byteOffset, byteLength);
  const bytes = Buffer.from(buffer, byteOffset, byteLength);
  if (isBytes(view)) return Buffer.isBuffer(view) ? bytes : standIn(['bytes', bytes]);
  // msgpackr takes the kind from the constructor's name, and only arrays from Uint8Array's realm. Under Jest no other is.
  return Object.assign(new Uint8Array(buffer, byteOffset, byteLength), { constructor: { name: tagOf(view) } });
}

/**
 * Its record, and what that would clip or leave out: a long message, a `status`. Properties that hold objects stay behind,
 * because they are apt to be a whole request, with its credentials.
 */
function escapeError(error: Error): object {
  const record = toErrorRecord(error);
  const details = Object.entries(Object.getOwnPropertyDescriptors(error))
    .filter(([key, { enumerable }]) => enumerable || key === 'message')
    .map(([key, { value }]): [string, unknown] => [key, value])
    .filter(([key, value]) => SCALARS.includes(typeof value) && value !== record[key as keyof ErrorRecord]);
  return standIn(details.length > 0 ? ['error', record, escape(Object.fromEntries(details))] : ['error', record]);
}

function restore(value: unknown): unknown {
  if (!isRecord(value)) return mapCollection(value, restore);
  if (!Object.hasOwn(value, ENVELOPE_KEY)) {
    return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, restore(child)]));
  }
  const escaped = value[ENVELOPE_KEY] as Escape;
  switch (escaped[0]) {
    case '-0':
      return -0;
    case 'text':
      return JSON.parse(escaped[1]);
    case 'bytes':
      return new Uint8Array(escaped[1]);
    case 'error':
      return Object.assign(fromErrorRecord(escaped[1]), restore(escaped[2]));
    case 'object':
      return Object.fromEntries(escaped[1].map(([key, child]) => [restore(key), restore(child)]));
    default:
      throw new Error('The data holds a value of an unknown kind.');
  }
}

function standIn(escaped: Escape): object {
  return { [ENVELOPE_KEY]: escaped };
}

/** msgpackr renames `__proto__`, and reads `constructor` and `toJSON` to learn what an object is. */
function isAwkward(key: string): boolean {
  return [ENVELOPE_KEY, '__proto__', 'constructor', 'toJSON'].includes(key) || LONE_SURROGATE.test(key);
}

function isRecord(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null || Array.isArray(value) || ArrayBuffer.isView(value)) return false;
  if (Object.getPrototypeOf(value) === Object.prototype) return true;
  return ![isDate, isMap, isSet, isRegExp, isError, types.isArrayBuffer].some((is) => is(value));
}

function mapCollection(value: unknown, change: (child: unknown) => unknown): unknown {
  if (Array.isArray(value)) return Array.from(value, change);
  if (isSet(value)) return new Set(Array.from(value, change));
  if (isMap(value)) return new Map(Array.from(value, ([key, child]) => [change(key), change(child)]));
  return value;
}
