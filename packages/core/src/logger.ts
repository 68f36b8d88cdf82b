import { isError } from './built-ins.js';
import { invalid } from './validate.js';

export type LogMethod = (fields: Record<string, unknown>, message: string) => void;

/** The shape of a pino logger. An error is in the field `err`. */
export interface Logger {
  debug: LogMethod;
  info: LogMethod;
  warn: LogMethod;
  error: LogMethod;
}

const ignore: LogMethod = () => {};

const toStderr: LogMethod = ({ err, ...fields }, message) => {
  const details = Object.keys(fields).length > 0 ? ` ${JSON.stringify(fields)}` : '';
  process.stderr.write(`drover: ${message}${isError(err) ? `: ${err.message}` : ''}${details}\n`);
};

export const silentLogger: Logger = { debug: ignore, info: ignore, warn: ignore, error: ignore };

/** Without a logger, only trouble is printed. */
export const defaultLogger: Logger = { ...silentLogger, warn: toStderr, error: toStderr };

export function toLogger(logger: Logger | false | undefined): Logger {
  if (logger === undefined) return defaultLogger;
  if (logger === false) return silentLogger;
  if ((['debug', 'info', 'warn', 'error'] as const).every((level) => typeof logger?.[level] === 'function')) {
    return logger;
  }
  throw invalid('logger', 'false, or an object with debug, info, warn and error methods', logger);
}

/** Whether a line for each task is worth building. */
export function logsInfo(logger: Logger): boolean {
  return logger.info !== ignore;
}
