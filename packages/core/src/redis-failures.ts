import { messageOf } from './error-record.js';
import { DroverError } from './errors.js';

/** Replies which say that the command was not run, and that it may work in a moment. */
const TRY_AGAIN = /\b(LOADING|READONLY|TRYAGAIN|CLUSTERDOWN|MASTERDOWN|BUSY|UNBLOCKED|NOREPLICAS|MOVED|ASK)\b/;
/** The last is how a cluster client gives up on a command that one node after another has turned down. */
const NOT_RUN = /Stream isn't writeable|Cluster isn't ready|No connection to the primary|Last error: ReplyError/;
const REJECTED = /WRONGPASS|NOAUTH|NOPERM|DB index|certificate|cluster support disabled|not allowed in cluster mode/;

export function isReply(error: unknown): error is Error {
  return error instanceof Error && error.name === 'ReplyError';
}

export function isUnwritten(error: Error): boolean {
  return error.message.startsWith("Stream isn't writeable");
}

/** Whether the reason for a failed connect is one that waiting will not mend. */
export function turnsAway(reason: string): boolean {
  return REJECTED.test(reason);
}

/** `noneDropped` says that no connection which was in use has ended, so one that closed had never opened. */
export function wasNotRun(error: unknown, noneDropped: boolean): boolean {
  const message = messageOf(error);
  return isReply(error) || NOT_RUN.test(message) || (noneDropped && message === 'Connection is closed.');
}

/** The error for a failure that sending again would not mend. */
export function toRefusal(
  error: unknown,
  { mayHaveRun, knowsCluster }: { mayHaveRun: boolean; knowsCluster: boolean },
): Error | undefined {
  if (error instanceof DroverError || error instanceof TypeError || error instanceof RangeError) return error;
  if (!isReply(error)) return undefined;
  const cause = new Error(error.message);
  if (!knowsCluster && /^(MOVED|CROSSSLOT)\b/.test(error.message)) {
    const message = 'This Redis is a node of a Redis Cluster. Connect with redis: { cluster: [url, …] }.';
    return new DroverError('INVALID_ARGUMENT', message, { cause });
  }
  if (TRY_AGAIN.test(error.message)) return undefined;
  if (mayHaveRun) {
    const message = `The request may have taken effect before the connection was lost; Redis refused its repeat: ${error.message}`;
    return new DroverError('OUTCOME_UNKNOWN', message, { cause });
  }
  return /\bOOM\b/.test(error.message)
    ? new DroverError(
        'REDIS_FULL',
        'Redis is at its maxmemory. Let workers drain it, keep fewer finished tasks, or give it more memory.',
        { cause },
      )
    : new DroverError('REDIS_ERROR', `Redis refused the request: ${error.message}`, { cause });
}
