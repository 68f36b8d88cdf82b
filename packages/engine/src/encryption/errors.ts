import { damaged, definedIn, type Cipher, type ErrorRecord } from '@drover/core';
import { SHARED } from '../layout/constants.js';
import { openPieces, sealText, type Opener } from './text.js';

/** `digest` is the same for the same failure of one task, since runs/lua/history.lua cannot compare sealed messages. */
export type SealedError = ErrorRecord & { digest?: string };

// Users' code can throw any class with any code, and Drover's other messages may quote data. So only the words count.
const OWN_MESSAGES = new Set([
  SHARED.CANCELLED_MESSAGE,
  SHARED.EXPIRED_MESSAGE,
  'The worker reached its shutdownTimeout before the task had ended.',
  damaged().message,
]);
const TIMED_OUT = /^The task ran past its timeout of (\d+(d|h|ms|m|s))+\.$/;

/** Seals the messages and stacks of an error, its causes and its inner errors. The rest names it or steers a run. */
export function sealError<Record extends ErrorRecord>(cipher: Cipher, error: Record): Record {
  const isOwn = (message: string) => OWN_MESSAGES.has(message) || TIMED_OUT.test(message);
  return mapTexts(error, (text) => (isOwn(text) ? text : sealText(cipher, text)));
}

/** For an error that goes into the history of task `id`. */
export function sealFailure(cipher: Cipher, error: ErrorRecord, id: string): SealedError {
  const sealed = sealError(cipher, error);
  const digest = cipher.sealsWith?.derive('failure', JSON.stringify([id, gistOf(error)]));
  return digest ? { ...sealed, digest: digest.toString('base64url', 0, 12) } : sealed;
}

export function openError(opener: Opener, { digest: _, ...error }: SealedError): ErrorRecord {
  return mapTexts(error, (text) => openPieces(opener, text));
}

/** For the entries of `d.history`, and of a run's trace. */
export function openErrorIn<Entry extends { error?: ErrorRecord }>(opener: Opener, entry: Entry): Entry {
  return entry.error ? { ...entry, error: openError(opener, entry.error) } : entry;
}

export function sealErrorIn<Entry extends { error?: ErrorRecord }>(cipher: Cipher, entry: Entry): Entry {
  return entry.error ? { ...entry, error: sealError(cipher, entry.error) } : entry;
}

/** What `notUndone` quotes of a stopped run's error, since runs/lua/stopped-run.lua cannot cut a sealed message. */
export function sealStopReason(cipher: Cipher, { message }: ErrorRecord): string | undefined {
  if (!cipher.sealsWith || Buffer.byteLength(message) <= SHARED.MAX_STOP_REASON) return undefined;
  const start = Buffer.from(message).toString('utf8', 0, SHARED.MAX_STOP_REASON);
  return cipher.seal(`${start.replace(/\uFFFD$/, '')}…`);
}

function mapTexts<Record extends ErrorRecord>(error: Record, change: (text: string) => string): Record {
  const { message, stack, cause, errors } = error;
  const changed = definedIn({
    message: typeof message === 'string' ? change(message) : undefined,
    stack: stack && change(stack),
    cause: cause && mapTexts(cause, change),
    errors: errors?.map((inner) => mapTexts(inner, change)),
  });
  return { ...error, ...changed };
}

/** What isSameFailure() compares of plain errors. */
function gistOf(error: ErrorRecord | undefined): unknown {
  return error && [error.message, gistOf(error.cause), gistOf(error.errors?.[0])];
}
