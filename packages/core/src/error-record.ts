import { inspect, types } from 'node:util';
import { DroverError, type ErrorCode } from './errors.js';
import { Cancelled, PermanentError, PutBack, RetryError, Snooze, Suspended } from './steering.js';

/** An error as plain, bounded data: what is stored with a task, and what crosses a process boundary. */
export interface ErrorRecord {
  name: string;
  message: string;
  stack?: string;
  code?: string;
  cause?: ErrorRecord;
  /** The inner errors of an `AggregateError`. */
  errors?: ErrorRecord[];
  /** The Drover class that the error was an instance of. */
  kind?: keyof typeof KINDS;
  /** Of a retry or snooze: milliseconds, or an ISO 8601 moment. */
  after?: number | string;
  /** Of a `DroverError`: the task concerned. */
  id?: string;
}

const KINDS = { DroverError, PermanentError, RetryError, Snooze, PutBack, Suspended, Cancelled };
const MAX_TEXT = 4096;
const MAX_CAUSES = 4;

export function clip(text: string, max: number): string {
  if (text.length <= max) return text;
  // Through a Buffer, so that a split surrogate pair is mended and the long original can be collected.
  return Buffer.from(`${text.slice(0, max - 1)}…`).toString();
}

export function toErrorRecord(thrown: unknown, depth = 0): ErrorRecord {
  if (!(thrown instanceof Error || types.isNativeError(thrown))) {
    return { name: 'Error', message: textOf(thrown) };
  }
  const record: ErrorRecord = { name: textOf(thrown.name), message: textOf(thrown.message) };
  if (typeof thrown.stack === 'string') record.stack = textOf(thrown.stack);
  if ('code' in thrown && thrown.code !== undefined) record.code = textOf(thrown.code);
  if (thrown.cause !== undefined && depth < MAX_CAUSES) record.cause = toErrorRecord(thrown.cause, depth + 1);

  const kind = (Object.keys(KINDS) as (keyof typeof KINDS)[]).find((name) => thrown instanceof KINDS[name]);
  if (kind) record.kind = kind;
  if (thrown instanceof DroverError && thrown.id) record.id = thrown.id;
  if ((thrown instanceof RetryError || thrown instanceof Snooze) && thrown.after !== undefined) {
    record.after = thrown.after instanceof Date ? thrown.after.toISOString() : thrown.after;
  }
  return record;
}

export function fromErrorRecord(record: ErrorRecord): Error {
  const error = construct(record);
  if (error.name !== record.name) error.name = record.name;
  if (record.code !== undefined) Object.assign(error, { code: record.code });
  error.stack = record.stack ?? `${record.name}: ${record.message}`;
  return error;
}

function construct({ kind, message, code, after, id, cause }: ErrorRecord): Error {
  const options = cause && { cause: fromErrorRecord(cause) };
  switch (kind) {
    case undefined:
      return new Error(message, options);
    case 'DroverError':
      return new DroverError(code as ErrorCode, message, { ...options, ...(id && { id }) });
    case 'RetryError':
      return new RetryError(message, { ...options, after: typeof after === 'string' ? new Date(after) : after });
    case 'Snooze':
      return new Snooze(Number(after));
    default:
      return new KINDS[kind](message, options);
  }
}

export function messageOf(thrown: unknown): string {
  return toErrorRecord(thrown, MAX_CAUSES).message;
}

function textOf(value: unknown): string {
  // Redis's JSON parser refuses half a surrogate pair; a Buffer replaces it.
  return Buffer.from(clip(typeof value === 'string' ? value : inspect(value), MAX_TEXT)).toString();
}
