import { peek } from './thrown.js';

export type ErrorCode =
  | 'INVALID_ARGUMENT'
  | 'INVALID_INPUT'
  | 'TOO_LARGE'
  | 'NOT_SENT'
  | 'OUTCOME_UNKNOWN'
  | 'REDIS_FULL'
  | 'REDIS_ERROR'
  | 'INCOMPATIBLE'
  | 'NO_SECRET'
  | 'DAMAGED'
  | 'CONFLICT'
  | 'NOT_FOUND'
  | 'TIMEOUT'
  | 'TASK_FAILED'
  | 'TASK_CANCELLED'
  | 'TASK_EXPIRED'
  | 'LEASE_LOST'
  | 'PROCESS_DIED'
  | 'BACKLOG_FULL'
  | 'STOPPED';

export interface ErrorDetails {
  cause?: unknown;
  /** The task concerned. After `OUTCOME_UNKNOWN`, pass it as the `id` option to send the task again safely. */
  id?: string;
  /** `enqueueMany` and `fanOut`: the position of the input that failed. */
  index?: number;
  /** `enqueueMany`: the tasks that were written. */
  ids?: string[];
  /** `fanOut`: how many children were written. */
  written?: number;
}

/** Makes `instanceof` hold across copies of the package, such as a global command that loads a project's module. */
export function brand(type: abstract new (...args: never[]) => Error, name: string): void {
  const mark = Symbol.for(`drovermq.${name}`);
  Object.defineProperty(type.prototype, mark, { value: true });
  Object.defineProperty(type.prototype, 'name', { value: name, writable: true, configurable: true });
  Object.defineProperty(type, Symbol.hasInstance, {
    value(this: unknown, candidate: unknown) {
      if (this !== type) return Function.prototype[Symbol.hasInstance].call(this, candidate);
      return typeof candidate === 'object' && peek(candidate, mark) === true;
    },
  });
}

/** Every failure that Drover reports. `code` is stable; the message says what to do. */
export class DroverError extends Error {
  static {
    brand(this, 'DroverError');
  }

  readonly code: ErrorCode;
  declare readonly id?: string;
  declare readonly index?: number;
  declare readonly ids?: string[];
  declare readonly written?: number;

  constructor(code: ErrorCode, message: string, { cause, ...details }: ErrorDetails = {}) {
    super(message, cause === undefined ? undefined : { cause });
    this.code = code;
    Object.assign(this, details);
  }
}

export function hasCode(error: unknown, ...codes: ErrorCode[]): error is DroverError {
  return error instanceof DroverError && codes.includes(peek(error, 'code') as ErrorCode);
}

/** Whether Redis gave no answer, so that trying again later may help. */
export function isUnanswered(error: unknown): error is DroverError {
  return hasCode(error, 'NOT_SENT', 'OUTCOME_UNKNOWN');
}

/** Whether a pool's process died under a task. Only that report has an exit code. */
export function isDeath(error: unknown): boolean {
  return hasCode(error, 'PROCESS_DIED') && peek(error, 'exitCode') !== undefined;
}

/** A copy of `error` that says more. One failure of a batch becomes an error for each of its tasks. */
export function withDetails(error: DroverError, details: ErrorDetails): DroverError {
  const { cause, id } = error;
  return new DroverError(error.code, error.message, { cause, ...(id && { id }), ...details });
}
