import { isDate, isError } from '../data/built-ins.js';
import { toEpochMillis, toMillis, type Duration } from '../data/duration.js';
import { brand } from '../errors/drover-error.js';
import { peek } from '../errors/thrown.js';
import { checkChoice, checkOptions, invalid } from '../errors/validate.js';

const HOLD_TARGETS = ['key', 'queue', 'sharedLimit'] as const;

/** What backs off together with a task. */
export type HoldTarget = (typeof HOLD_TARGETS)[number];

export interface HoldOptions {
  /** No other task of this task's key, queue or shared limit starts until this one is due again, or for a day at most. */
  hold?: HoldTarget;
}

export function isHoldTarget(value: unknown): value is HoldTarget {
  return HOLD_TARGETS.includes(value as HoldTarget);
}

function checkHold(hold: unknown): HoldTarget | undefined {
  return hold === undefined ? undefined : checkChoice(hold, HOLD_TARGETS, 'hold');
}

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
  readonly hold: HoldTarget | undefined;

  constructor(
    message?: string,
    { after, hold, ...options }: { after?: Duration | Date; cause?: unknown } & HoldOptions = {},
  ) {
    super(message, options);
    this.hold = checkHold(hold);
    if (hold && after === undefined) throw invalid('after', 'given with hold, to say how long the hold lasts', after);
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
  readonly hold: HoldTarget | undefined;

  constructor(duration: Duration, options: HoldOptions = {}) {
    super('The task was snoozed. Let this error pass: rethrow it if you catch it.');
    this.after = toMillis(duration, 'snooze duration');
    checkOptions(options, ['hold'], 'the options of ctx.snooze');
    this.hold = checkHold(options.hold);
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
