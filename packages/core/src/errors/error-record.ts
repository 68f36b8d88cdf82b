import { isError } from '../data/built-ins.js';
import { DroverError, type ErrorCode } from './drover-error.js';
import { Cancelled, PermanentError, PutBack, RetryError, Snooze, Suspended } from '../run/control-errors.js';
import { isHoldTarget, type HoldTarget } from '../run/control-errors.js';
import { peek, show } from './thrown.js';

/** An error as plain, bounded data: what is stored with a task, and what crosses a process boundary. */
export interface ErrorRecord {
  name: string;
  /** An error that has none takes those of its inner errors, or else that of its cause, or its code. */
  message: string;
  stack?: string;
  code?: string;
  cause?: ErrorRecord;
  /** The first inner errors of an `AggregateError`. Never empty. */
  errors?: ErrorRecord[];
  /** How many more inner errors it had. */
  omittedErrors?: number;
  /** The Drover class that the error was an instance of. */
  kind?: keyof typeof KINDS;
  /** Of a retry or snooze: milliseconds, or an ISO 8601 moment. */
  after?: number | string;
  /** What it asked to hold for that long. */
  hold?: HoldTarget;
  /** Of a `DroverError`: the task concerned. */
  id?: string;
}

const KINDS = { DroverError, PermanentError, RetryError, Snooze, PutBack, Suspended, Cancelled };
const MAX_TEXT = 4096;
const MAX_INNER_TEXT = 1024;
const MAX_LABEL = 256;
const MAX_DEPTH = 4;
const MAX_INNER_ERRORS = 20;
/** How many causes and inner errors are even looked at. */
const MAX_NESTED = 100;
/** For all the causes and inner errors of one record, as JSON. */
const MAX_NESTED_BYTES = 32 * 1024;

export function clip(text: string, max: number): string {
  if (text.length <= max) return text;
  // Through a Buffer, so that a split surrogate pair is mended and the long original can be collected.
  return Buffer.from(`${text.slice(0, max - 1)}…`).toString();
}

/** A thrown value or one within it, with its record and the values that it is within. */
interface Part {
  value: unknown;
  record: ErrorRecord;
  within: unknown[];
}

/** It never throws. Where room runs out, nearer errors come before deeper ones, and every message before any stack. */
export function toErrorRecord(thrown: unknown): ErrorRecord {
  const outermost: Part = { value: thrown, record: describe(thrown, MAX_TEXT), within: [] };
  const parts = [outermost];
  let room = MAX_NESTED_BYTES;
  let looks = MAX_NESTED;
  const fits = (addition: unknown) => {
    const bytes = Buffer.byteLength(JSON.stringify(addition));
    if (bytes > room) return false;
    room -= bytes;
    return true;
  };
  const nest = (outer: Part, value: unknown, maxMessage: number): ErrorRecord | undefined => {
    const within = [...outer.within, outer.value];
    if (within.length > MAX_DEPTH || within.includes(value) || --looks < 0) return undefined;
    const record = describe(value, maxMessage);
    if (!fits(record)) return undefined;
    parts.push({ value, record, within });
    return record;
  };

  for (const part of parts) {
    const { value, record } = part;
    if (!isError(value)) continue;
    const cause = peek(value, 'cause');
    const causeRecord = cause === undefined ? undefined : nest(part, cause, MAX_TEXT);
    if (causeRecord) record.cause = causeRecord;
    const { first, count } = innerErrorsOf(value);
    const errors = first.flatMap((inner) => nest(part, inner, MAX_INNER_TEXT) ?? []);
    if (errors.length > 0) record.errors = errors;
    if (count > errors.length) record.omittedErrors = count - errors.length;
  }
  for (const { record, within } of parts.toReversed()) {
    if (record.message.trim() !== '') continue;
    const borrowed = textOf(borrowMessage(record), MAX_INNER_TEXT);
    if (borrowed && (within.length === 0 || fits(borrowed))) record.message = borrowed;
  }
  for (const { value, record, within } of parts) {
    const stack = isError(value) && peek(value, 'stack');
    if (typeof stack !== 'string') continue;
    const text = textOf(stack, MAX_TEXT);
    if (within.length === 0 || fits(text)) record.stack = text;
  }
  return outermost.record;
}

/** Without its stack, cause and inner errors. */
function describe(value: unknown, maxMessage: number): ErrorRecord {
  if (!isError(value)) return { name: 'Error', message: textOf(value, maxMessage) };
  const record: ErrorRecord = {
    name: textOf(peek(value, 'name') ?? 'Error', MAX_LABEL),
    message: textOf(readMessage(value), maxMessage),
  };
  const code = peek(value, 'code');
  if (code !== undefined) record.code = textOf(code, MAX_LABEL);
  const kind = (Object.keys(KINDS) as (keyof typeof KINDS)[]).find((name) => value instanceof KINDS[name]);
  if (kind) record.kind = kind;
  const id = kind === 'DroverError' && peek(value, 'id');
  if (id) record.id = textOf(id, MAX_LABEL);
  const after = kind === 'RetryError' || kind === 'Snooze' ? readAfter(value) : undefined;
  if (after !== undefined) record.after = after;
  const hold = after !== undefined && peek(value, 'hold');
  if (isHoldTarget(hold)) record.hold = hold;
  // Without its length a snooze cannot be obeyed, so it counts as a failure.
  if (kind === 'Snooze' && typeof after !== 'number') delete record.kind;
  return record;
}

function readMessage(error: Error): unknown {
  try {
    return error.message ?? '';
  } catch {
    return "The error's message cannot be read.";
  }
}

function readAfter(error: Error): ErrorRecord['after'] {
  const after = peek(error, 'after');
  if (typeof after === 'number') return after >= 0 && after <= Number.MAX_SAFE_INTEGER ? after : undefined;
  try {
    return Date.prototype.toISOString.call(after);
  } catch {
    return undefined;
  }
}

function innerErrorsOf(error: Error): { first: unknown[]; count: number } {
  try {
    const { errors, omittedErrors } = error as { errors?: unknown; omittedErrors?: unknown };
    const all: unknown[] = Array.isArray(errors) ? errors : [];
    const first = Array.from({ length: Math.min(all.length, MAX_INNER_ERRORS) }, (_, index) => peek(all, index));
    const count = all.length + (Number.isSafeInteger(omittedErrors) ? Number(omittedErrors) : 0);
    // Validation libraries keep the offending data under the same name.
    const isAggregate = error instanceof AggregateError || peek(error, 'name') === 'AggregateError';
    if (Number.isSafeInteger(count) && (isAggregate || first.every(isError))) return { first, count };
  } catch {
    // The rest of the error is still worth keeping.
  }
  return { first: [], count: 0 };
}

function borrowMessage({ errors = [], cause, code = '' }: ErrorRecord): string {
  const messages = new Set(errors.map(({ name, message }) => message || name));
  return [...messages].join('; ') || cause?.message || code;
}

export function fromErrorRecord(record: ErrorRecord): Error {
  const error = construct(record);
  if (error.name !== record.name) error.name = record.name;
  if (record.code !== undefined) Object.assign(error, { code: record.code });
  if (record.errors) {
    const value = record.errors.map(fromErrorRecord);
    Object.defineProperty(error, 'errors', { value, writable: true, configurable: true });
  }
  if (record.omittedErrors) Object.assign(error, { omittedErrors: record.omittedErrors });
  error.stack = record.stack ?? `${record.name}: ${record.message}`;
  return error;
}

function construct({ kind, name, message, code, after, hold, id, cause, errors }: ErrorRecord): Error {
  const options = cause && { cause: fromErrorRecord(cause) };
  switch (kind) {
    case undefined:
      return errors || name === 'AggregateError'
        ? new AggregateError([], message, options)
        : new Error(message, options);
    case 'DroverError':
      return new DroverError(code as ErrorCode, message, { ...options, ...(id && { id }) });
    case 'RetryError':
      return new RetryError(message, { ...options, hold, after: typeof after === 'string' ? new Date(after) : after });
    case 'Snooze':
      return new Snooze(Number(after), { hold });
    default:
      return new KINDS[kind](message, options);
  }
}

/**
 * What was thrown, or a copy if it cannot safely be looked at. Pass what users' code threw through this before deciding
 * anything by it.
 */
export function defuse(thrown: unknown): unknown {
  try {
    // The plain test comes first because it throws for a value that would make the caller's throw.
    if (!(thrown instanceof Error) && !isError(thrown)) return thrown;
    const { name, message, after } = thrown as Error & { after?: unknown };
    for (const key of ['stack', 'code', 'cause']) Reflect.get(thrown, key);
    const isTimed = thrown instanceof Snooze || (thrown instanceof RetryError && after !== undefined);
    const isSound = typeof name === 'string' && typeof message === 'string';
    if (isSound && (!isTimed || readAfter(thrown) !== undefined)) return thrown;
  } catch {
    // The copy has whatever can be read.
  }
  return fromErrorRecord(toErrorRecord(thrown));
}

export function messageOf(thrown: unknown): string {
  const { message } = describe(thrown, MAX_TEXT);
  return message.trim() === '' ? toErrorRecord(thrown).message : message;
}

/** For a log line: the message, and then whatever its inner errors and causes add. */
export function summarizeError({ name, message, errors = [], cause }: ErrorRecord): string {
  const adds = (text: string) => !message.includes(text);
  const inner = [...new Set(errors.map(summarizeError))].filter(adds).join('; ');
  const why = cause ? summarizeError(cause) : '';
  return `${message || name}${inner && ` (${inner})`}${adds(why) ? `, caused by: ${why}` : ''}`;
}

function textOf(value: unknown, max: number): string {
  // Redis's JSON parser refuses half a surrogate pair; a Buffer replaces it.
  return Buffer.from(clip(show(value), max)).toString();
}
