import { isError } from '../data/built-ins.js';
import { encode, encodeAsJson } from '../data/codec.js';
import { formatDuration } from '../data/duration.js';
import { backoffDelay, DEFAULT_BACKOFF } from '../definitions/backoff.js';
import { DroverError, hasCode, isDeath } from '../errors/drover-error.js';
import { defuse, messageOf } from '../errors/error-record.js';
import { Cancelled, isPermanent, PutBack, RetryError, Snooze, Suspended } from './control-errors.js';
import { asPermanent } from './handler.js';
import { isOutOfReach, Setback } from './workflow-turn.js';

// What the end of a run leads to. A worker, a workflow's steps, `pool.run` and the testing kit only carry it out.

/** The crash in a row that stops a workflow run. It fails its own step at three; this is for one that never gets that far. */
export const MAX_WORKFLOW_CRASHES = 6;
/** The setback in a row that stops it. */
const MAX_SETBACKS = 6;
/** How long it rests when it could not reach its journal. */
const JOURNAL_REST = 1000;

/** `failures` counts this one, and decides the backoff. */
export type Retry = { type: 'retry'; thrown: unknown; failures: number };
export type AttemptVerdict = Retry | { type: 'fail'; thrown: unknown } | { type: 'snooze'; delay: number };

export type Verdict =
  | AttemptVerdict
  /** To the front of its queue, using no attempt. A crash is counted too. */
  | { type: 'put-back' }
  | { type: 'crash'; thrown: unknown }
  | { type: 'cancel'; message: string }
  /** There is nothing to record: it is stored as suspended already, or has passed to another worker. */
  | { type: 'let-go' };

/** Where a task stands as its run ends. */
export interface Standing {
  readonly attempt: number;
  readonly maxAttempts: number;
  readonly onOrphan: 'retry' | 'fail';
  /** In any other task, a process's death is an error that its code let through from `pool.run`. */
  readonly isPooled: boolean;
  /** Of a workflow. The counts are of turns in a row before this one. */
  readonly workflow?: { readonly hasBegun: boolean; readonly crashes: number; readonly setbacks: number };
}

/** For a run that threw. `thrown` has been through `defuse`. */
export function judge(thrown: unknown, standing: Standing): Verdict {
  const { attempt, maxAttempts, onOrphan, isPooled, workflow } = standing;
  switch (true) {
    case thrown instanceof Suspended:
      return { type: 'let-go' };
    case thrown instanceof Cancelled:
      return { type: 'cancel', message: messageOf(thrown) };
    case thrown instanceof PutBack: {
      // A workflow that is told to stop goes on from its journal. One that is killed has crashed.
      const wouldRepeat = workflow ? isDeath(thrown.cutShortBy) : thrown.cutShortBy;
      return wouldRepeat && onOrphan === 'fail' ? { type: 'fail', thrown: thrown.cutShortBy } : { type: 'put-back' };
    }
    // Failing it would skip its compensation.
    case workflow && isOutOfReach(thrown):
      return { type: 'snooze', delay: JOURNAL_REST };
    case thrown instanceof Setback: {
      const failures = workflow?.hasBegun ? workflow.setbacks + 1 : attempt;
      const cause = defuse(thrown.cause);
      return failures < MAX_SETBACKS ? { type: 'retry', thrown: cause, failures } : { type: 'fail', thrown: cause };
    }
    case isPooled && isDeath(thrown) && onOrphan === 'fail':
      return { type: 'fail', thrown };
    case isPooled && isDeath(thrown) && workflow && workflow.crashes + 1 < MAX_WORKFLOW_CRASHES:
      return { type: 'crash', thrown };
    default:
      return judgeAttempt(thrown, attempt, maxAttempts);
  }
}

/** The part that a task's handler and a workflow's step have in common. */
export function judgeAttempt(thrown: unknown, attempt: number, maxAttempts: number): AttemptVerdict {
  if (thrown instanceof Snooze) return { type: 'snooze', delay: thrown.after };
  if (isPermanent(thrown) || attempt >= maxAttempts) return { type: 'fail', thrown };
  return { type: 'retry', thrown, failures: attempt };
}

/** For a run that ends because it was aborted, whatever its handler then did. */
export function judgeAbort(reason: Error, standing: Standing): Verdict {
  if (hasCode(reason, 'TIMEOUT')) return judge(reason, standing);
  if (hasCode(reason, 'STOPPED')) return judge(PutBack.cutShort(reason), standing);
  // A cancelled workflow does not end for that: it has its steps to undo.
  const isCancelled = hasCode(reason, 'TASK_CANCELLED') && !standing.workflow;
  return isCancelled ? { type: 'cancel', message: reason.message } : { type: 'let-go' };
}

/** Milliseconds from now, or a moment. A `backoff` that fails must not cost the task its attempts, so `complain` hears of it. */
export async function whenToRetry(
  { thrown, failures }: Retry,
  backoff: (failures: number, error: Error) => number | Promise<number>,
  complain: (message: string, error: unknown) => void,
): Promise<number | Date> {
  if (thrown instanceof RetryError && thrown.after !== undefined) return thrown.after;
  try {
    return await backoff(failures, toError(thrown));
  } catch (error) {
    complain('the backoff function failed; using the default backoff', error);
    return backoffDelay(DEFAULT_BACKOFF, failures);
  }
}

/** For a run that returned. What it throws is permanent, since another attempt would return the same. */
export function encodeResult(result: unknown, maxSize: number, wantsJson?: boolean): string {
  try {
    return (wantsJson ? encodeAsJson : encode)(result, 'The result', maxSize);
  } catch (error) {
    throw asPermanent(error);
  }
}

export function timedOut(timeout: number): DroverError {
  return new DroverError('TIMEOUT', `The task ran past its timeout of ${formatDuration(timeout)}.`);
}

export function cancellation(details?: { id?: string; cause?: unknown }): DroverError {
  return new DroverError('TASK_CANCELLED', 'The task was cancelled.', details);
}

/** What listeners and backoff functions get, since code can throw anything. */
export function toError(thrown: unknown): Error {
  return isError(thrown) ? thrown : new Error(messageOf(thrown), { cause: thrown });
}
