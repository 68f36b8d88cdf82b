import { DroverError, toErrorRecord, type ErrorCode } from '@drover/core';
import { paint, printable, printableLines } from './terminal/text.js';

export const EXIT = {
  ok: 0,
  failed: 1,
  usage: 2,
  notFound: 3,
  conflict: 4,
  unreachable: 5,
  unknownOutcome: 6,
  timeout: 7,
  interrupted: 130,
} as const;

export const EXIT_CODES_HELP = `
Exit codes:
  0  done                      4  not possible in its present state
  1  failed                    5  Redis is unreachable; nothing was sent
  2  bad arguments or input    6  sent, but the outcome is unknown
  3  not found                 7  timed out`;

const BY_ERROR_CODE: Partial<Record<ErrorCode, number>> = {
  INVALID_ARGUMENT: EXIT.usage,
  INVALID_INPUT: EXIT.usage,
  TOO_LARGE: EXIT.usage,
  NOT_FOUND: EXIT.notFound,
  CONFLICT: EXIT.conflict,
  NOT_SENT: EXIT.unreachable,
  OUTCOME_UNKNOWN: EXIT.unknownOutcome,
  TIMEOUT: EXIT.timeout,
  STOPPED: EXIT.interrupted,
};

/** Tells stderr what went wrong, and returns the exit code for it. */
export function reportFailure(error: unknown, asJson = false): number {
  const record = toErrorRecord(error);
  // The reader has had enough, as `head` does.
  if (record.code === 'EPIPE') return EXIT.ok;
  const { code, id } = record;
  const message = withoutPasswords(record.message);
  if (asJson) {
    process.stderr.write(`${printable(JSON.stringify({ error: { code, message, id } }))}\n`);
  } else {
    const text = error instanceof DroverError ? message : withoutPasswords(record.stack ?? message);
    process.stderr.write(`${paint('red', 'error:', process.stderr)} ${printableLines(text)}\n`);
  }
  return (error instanceof DroverError ? BY_ERROR_CODE[error.code] : undefined) ?? EXIT.failed;
}

/** A URL that was typed in the wrong place comes back in the message about it. */
export function withoutPasswords(text: string): string {
  return text.replace(/((?:rediss?|postgres(?:ql)?):\/\/)\S*@/g, '$1***@').replace(/([?&]password=)[^&\s']+/g, '$1***');
}

export function usageError(message: string): DroverError {
  return new DroverError('INVALID_ARGUMENT', message);
}
