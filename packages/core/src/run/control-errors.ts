import { isDate, isError } from '../data/built-ins.js';
import { toEpochMillis, toMillis, type Duration } from '../data/duration.js';
import { brand } from '../errors/drover-error.js';
import { peek } from '../errors/thrown.js';

/** Thrown by a handler to fail its task at once, whatever attempts are left. */
export class PermanentError extends Error {
  static {
    brand(this, 'PermanentError');
  }
}

/** BullMQ's own permanent error is honoured, so that a ported handler behaves as it did. */
export function isPermanent(thrown: unknown): boolean {
  return thrown instanceof PermanentError || (isError(thrown) && peek(thrown, 'name') === 'UnrecoverableError');
}

/** Thrown by a handler to choose when the next attempt comes. It uses an attempt. */
export class RetryError extends Error {
  static {
    brand(this, 'RetryError');
  }

  /** Milliseconds from now, or a moment. */
  readonly after: number | Date | undefined;

  constructor(message?: string, { after, ...options }: { after?: Duration | Date; cause?: unknown } = {}) {
    super(message, options);
    if (isDate(after)) this.after = new Date(toEpochMillis(after, 'after'));
    else this.after = after === undefined ? after : toMillis(after, 'after');
  }
}

/** What `ctx.snooze` throws: run again later, using no attempt. */
export class Snooze extends Error {
  static {
    brand(this, 'Snooze');
  }

  readonly after: number;

  constructor(duration: Duration) {
    super('The task was snoozed. Let this error pass: rethrow it if you catch it.');
    this.after = toMillis(duration, 'snooze duration');
  }
}

/** The run ended through no fault of its task, which goes back to the front of its queue using no attempt. */
export class PutBack extends Error {
  static {
    brand(this, 'PutBack');
  }

  /** What stopped its handler, if that had started. Work that must never repeat fails with this instead. */
  declare readonly cutShortBy?: Error;

  static cutShort(cause: Error): PutBack {
    return Object.defineProperty(new PutBack(cause.message, { cause }), 'cutShortBy', { value: cause });
  }
}

/** Ends a run whose `journal.suspend` has taken effect. The task is already stored as suspended. */
export class Suspended extends Error {
  static {
    brand(this, 'Suspended');
  }
}

/** Ends a run as `cancelled`: a workflow throws it once it has undone its steps. */
export class Cancelled extends Error {
  static {
    brand(this, 'Cancelled');
  }
}
