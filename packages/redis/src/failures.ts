import { DroverError, messageOf } from '@drover/core';
import { ReplyError } from 'ioredis';
import { CREDENTIALS_FAILED } from './credentials.js';

/** Replies which say that the command was not run, and that it may work in a moment. */
const TRY_AGAIN =
  /\b(LOADING|READONLY|TRYAGAIN|CLUSTERDOWN|MASTERDOWN|BUSY|UNBLOCKED|NOREPLICAS|MOVED|ASK)\b|WAIT cannot be used with replica/;
/** The last is how a cluster client gives up on a command that one node after another has turned down. */
const NOT_RUN = /Stream isn't writeable|Cluster isn't ready|No connection to the primary|Last error: \S+: [A-Z]{3,} /;
/** What ioredis says of a command whose connection ended, or never opened. It says nothing of why. */
const CUT_SHORT = /^(Stream isn't writeable|Connection is closed\.|Reached the max retries|Command aborted)/;
const LOST = /^(Cluster is |Too many Cluster redirections|None of startup nodes)/;
const REJECTED = /WRONGPASS|NOAUTH|NOPERM|DB index|certificate|cluster support disabled|not allowed in cluster mode/;
/** Redis Enterprise also puts ERR before it. */
const CROSS_SLOT = /^(ERR )?CROSSSLOT\b/;

interface SendFacts {
  /** An earlier try may have been run. */
  mayHaveRun: boolean;
  /** The connection was up from the send until the failure. */
  stayedUp: boolean;
  knowsCluster: boolean;
  /** A new connection gets new credentials. */
  renewsCredentials: boolean;
}

/** For a command to throw when it has lost its connection midway. It is sent again, as one that may have run. */
export class ConnectionLost extends Error {}

/** Whether it is an error that Redis sent. It is told by `instanceof`, since a minifier changes the class's name. */
export function isReply(error: unknown): error is Error {
  return error instanceof ReplyError;
}

/** Whether Redis answered with an error that waiting will not mend. */
export function isRefused(error: unknown): error is Error {
  return isReply(error) && !TRY_AGAIN.test(error.message) && !isSignedOut(error);
}

export function isSignedOut(error: Error): boolean {
  return /^(NOAUTH|WRONGPASS)\b/.test(error.message);
}

/** Whether a send failed because its keys are in different hash slots. */
export function isCrossSlot(error: unknown): boolean {
  return error instanceof DroverError && error.cause instanceof Error && CROSS_SLOT.test(error.cause.message);
}

/** What an error of ioredis says of why a connection failed, if anything. */
export function reasonIn(error: Error & { code?: string; lastNodeError?: Error }): string | undefined {
  const { message, code } = (error.lastNodeError ?? error) as typeof error;
  return CUT_SHORT.test(message) ? undefined : message || code;
}

/** Whether the reason for a failed connect is one that waiting will not mend. */
export function turnsAway(reason: string): boolean {
  return REJECTED.test(reason) || reason.startsWith(CREDENTIALS_FAILED);
}

/** `noneDropped` says that no connection which was in use has ended, so one that closed had never opened. */
export function wasNotRun(error: unknown, noneDropped: boolean): boolean {
  const message = messageOf(error);
  return isReply(error) || NOT_RUN.test(message) || (noneDropped && message === 'Connection is closed.');
}

/** The error for a failure that sending again would not mend. A fault of ours is passed on as it is. */
export function toRefusal(error: unknown, facts: SendFacts): unknown {
  if (error instanceof DroverError || error instanceof TypeError || error instanceof RangeError) return error;
  if (isReply(error)) return toRedisError(error, facts);
  if (error instanceof ConnectionLost) return undefined;
  const isOfTheConnection = [NOT_RUN, CUT_SHORT, LOST].some((words) => words.test(messageOf(error)));
  return facts.stayedUp && !isOfTheConnection ? error : undefined;
}

function toRedisError(reply: Error, { mayHaveRun, knowsCluster, renewsCredentials }: SendFacts) {
  const cause = new Error(reply.message);
  if (!knowsCluster && reply.message.startsWith('MOVED ')) {
    const message = 'This Redis is a node of a Redis Cluster. Connect with redis: { cluster: [url, …] }.';
    return new DroverError('INVALID_ARGUMENT', message, { cause });
  }
  if (CROSS_SLOT.test(reply.message)) {
    const message =
      'This Redis is clustered, and refused keys of different hash slots. An adopted BullMQ queue needs a hash tag there, ' +
      'as in the prefix "{bull}".';
    return new DroverError('INVALID_ARGUMENT', message, { cause });
  }
  if (TRY_AGAIN.test(reply.message) || (renewsCredentials && isSignedOut(reply))) return undefined;
  if (mayHaveRun) {
    const message = `The request may have taken effect before the connection was lost; Redis refused its repeat: ${reply.message}`;
    return new DroverError('OUTCOME_UNKNOWN', message, { cause });
  }
  return /\bOOM\b/.test(reply.message)
    ? new DroverError(
        'REDIS_FULL',
        'Redis is at its maxmemory. Let workers drain it, keep fewer finished tasks, or give it more memory.',
        { cause },
      )
    : new DroverError('REDIS_ERROR', `Redis refused the request: ${reply.message}`, { cause });
}
