import {
  asPermanent,
  backoffDelay,
  Cancelled,
  DEFAULT_BACKOFF,
  defuse,
  inCleanContext,
  isDeath,
  isError,
  isOutOfReach,
  isPermanent,
  MAX_SETBACKS,
  messageOf,
  PutBack,
  RetryError,
  Setback,
  Snooze,
  toErrorRecord,
  type Logger,
} from '@drover/core';
import type { ClaimOutcome } from '@drover/engine';
import type { ActiveRun } from './run.js';

/** How long a workflow rests when it could not reach its journal. */
const JOURNAL_REST = 1000;
/** A workflow fails its own step after three. This is for one that never gets that far. */
const MAX_WORKFLOW_CRASHES = 5;

export function outcomeOfResult(run: ActiveRun, result: unknown, maxDataSize: number): ClaimOutcome {
  try {
    const encoded = run.encode(result, 'The result', maxDataSize);
    run.value = result;
    return {
      type: 'completed',
      result: encoded,
      attempts: run.attempt,
      discard: run.options.discard?.completed,
      isWorkflow: run.isWorkflow,
    };
  } catch (error) {
    return failure(run, asPermanent(error));
  }
}

/** It is a promise when the definition works out the backoff, which a pool does in another process. */
export function outcomeOfError(run: ActiveRun, thrown: unknown, logger: Logger): ClaimOutcome | Promise<ClaimOutcome> {
  if (thrown instanceof Snooze) return { type: 'snooze', delay: thrown.after };
  if (thrown instanceof PutBack) return { type: 'interrupted' };
  if (thrown instanceof Cancelled) {
    return {
      type: 'cancelled',
      attempts: run.attempt,
      error: { name: 'DroverError', code: 'TASK_CANCELLED', message: messageOf(thrown) },
    };
  }
  // Failing it would skip its compensation.
  if (run.isWorkflow && isOutOfReach(thrown)) return { type: 'snooze', delay: JOURNAL_REST };
  if (thrown instanceof Setback) {
    const { version, setbacks = 0 } = run.claim.extras;
    const count = version === undefined ? run.attempt : setbacks + 1;
    const cause = defuse(thrown.cause);
    return count < MAX_SETBACKS ? retryLater(run, cause, count, logger) : failure(run, cause);
  }
  if (run.handler?.capacity && isDeath(thrown)) {
    if (run.shardState.handlers.definition?.onOrphan === 'fail') return failure(run, thrown);
    if (run.isWorkflow && (run.claim.extras.lost ?? 0) < MAX_WORKFLOW_CRASHES) {
      return { type: 'crashed', error: toErrorRecord(thrown), attempts: run.attempt };
    }
  }
  if (isPermanent(thrown) || run.attempt >= run.maxAttempts) return failure(run, thrown);
  return retryLater(run, thrown, run.attempt, logger);
}

/** `failures` counts this one, and decides the backoff. */
function retryLater(
  run: ActiveRun,
  thrown: unknown,
  failures: number,
  logger: Logger,
): ClaimOutcome | Promise<ClaimOutcome> {
  const error = (run.value = toError(thrown));
  const retry = (when: number | Date): ClaimOutcome => ({
    type: 'retry',
    error: toErrorRecord(thrown),
    attempts: run.attempt,
    when,
  });
  if (thrown instanceof RetryError && thrown.after !== undefined) return retry(thrown.after);
  if (run.options.backoff) return retry(backoffDelay(run.options.backoff, failures));
  return Promise.resolve()
    .then(() => inCleanContext(() => run.handler?.backoff(failures, error)) ?? 0)
    .catch((err: unknown) => {
      logger.error({ err, id: run.id, task: run.claim.name }, 'the backoff function failed; using the default backoff');
      return backoffDelay(DEFAULT_BACKOFF, failures);
    })
    .then(retry);
}

/** For a run that the shutdown deadline cuts short. Work that must never repeat is not put back. */
export function outcomeOfStop(run: ActiveRun, reason: Error): ClaimOutcome {
  if (run.state === 'held') return { type: 'unstarted' };
  return run.shardState.handlers.definition?.onOrphan === 'fail' && !run.isWorkflow
    ? failure(run, reason)
    : { type: 'interrupted' };
}

export function failure(run: ActiveRun, thrown: unknown): ClaimOutcome {
  run.value = toError(thrown);
  const exhausted = run.attempt >= run.maxAttempts;
  return {
    type: 'failed',
    error: toErrorRecord(thrown),
    attempts: run.attempt,
    exhausted,
    discard: run.options.discard?.failed,
  };
}

function toError(thrown: unknown): Error {
  return isError(thrown) ? thrown : new Error(messageOf(thrown), { cause: thrown });
}
