import { isThenable } from '../data/built-ins.js';
import { fromErrorRecord, summarizeError, toErrorRecord, type ErrorRecord } from '../errors/error-record.js';
import { invalid } from '../errors/validate.js';

export type LogMethod = (fields: Record<string, unknown>, message: string) => void;

/** The shape of a pino logger. An error is in the field `err`. */
export interface Logger {
  debug: LogMethod;
  info: LogMethod;
  warn: LogMethod;
  error: LogMethod;
}

const LEVELS = ['debug', 'info', 'warn', 'error'] as const;

const ignore: LogMethod = () => {};

const toStderr: LogMethod = ({ err, ...fields }, message) => {
  const details = Object.keys(fields).length > 0 ? ` ${JSON.stringify(fields)}` : '';
  const why = err === undefined ? '' : `: ${summarizeError(toErrorRecord(err))}`;
  process.stderr.write(`drover: ${message}${why}${details}\n`);
};

export const silentLogger: Logger = { debug: ignore, info: ignore, warn: ignore, error: ignore };

/** Without a logger, only trouble is printed. */
export const defaultLogger: Logger = { ...silentLogger, warn: toStderr, error: toStderr };

export function toLogger(logger: Logger | false | undefined): Logger {
  if (logger === undefined) return defaultLogger;
  if (logger === false) return silentLogger;
  if (LEVELS.every((level) => typeof logger?.[level] === 'function')) return wrapLogger(logger, logSafely);
  throw invalid('logger', 'false, or an object with debug, info, warn and error methods', logger);
}

/** A logger whose lines each go through `around`. A level that is off stays off. */
export function wrapLogger(logger: Logger, around: (log: LogMethod, ...line: Parameters<LogMethod>) => void): Logger {
  const wrapped = { ...silentLogger };
  for (const level of LEVELS.filter((level) => logger[level] !== ignore)) {
    const log: LogMethod = (fields, message) => logger[level](fields, message);
    wrapped[level] = (fields, message) => around(log, fields, message);
  }
  return wrapped;
}

/** A logger that fails must not break what it tells of. Most often it has tripped over an error, so it gets a copy. */
function logSafely(log: LogMethod, fields: Record<string, unknown>, message: string): void {
  const succeeds = (given: typeof fields) => {
    try {
      const returned: unknown = log(given, message);
      if (isThenable(returned)) returned.then(undefined, () => {});
      return true;
    } catch {
      return false;
    }
  };
  if (fields.err === undefined) return void succeeds(fields);
  const record = toErrorRecord(fields.err);
  // A logger would write out every inner error, however many, so an error with too many is passed as its bounded copy.
  if (omitsErrors(record) || !succeeds(fields)) succeeds({ ...fields, err: fromErrorRecord(record) });
}

function omitsErrors({ omittedErrors, cause, errors = [] }: ErrorRecord): boolean {
  return omittedErrors !== undefined || errors.some(omitsErrors) || (cause !== undefined && omitsErrors(cause));
}

/** Whether a line for each task is worth building. */
export function logsInfo(logger: Logger): boolean {
  return logger.info !== ignore;
}
