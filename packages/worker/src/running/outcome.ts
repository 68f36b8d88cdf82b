import { backoffDelay, encodeResult, inCleanContext, judge, judgeAbort } from '@drover/core';
import { toError, toErrorRecord, whenToRetry } from '@drover/core';
import type { Logger, Retry, Standing, Verdict } from '@drover/core';
import type { ClaimOutcome } from '@drover/engine';
import type { ActiveRun } from './active-run.js';

// Carries out core's verdicts, as what Redis is to record.

/** A promise for a retry, whose backoff a pool works out in another process. Undefined if there is nothing to record. */
export type PendingOutcome = ClaimOutcome | Promise<ClaimOutcome> | undefined;

export function outcomeOfResult(run: ActiveRun, value: unknown, maxDataSize: number): ClaimOutcome {
  try {
    const result = encodeResult(value, maxDataSize, run.claim.options.wantsJson);
    run.value = value;
    return { type: 'completed', result, attempts: run.attempt, isWorkflow: run.isWorkflow };
  } catch (error) {
    return failure(run, error);
  }
}

export function outcomeOfError(run: ActiveRun, thrown: unknown, logger: Logger): PendingOutcome {
  return toOutcome(run, judge(thrown, standingOf(run)), logger);
}

export function outcomeOfAbort(run: ActiveRun, reason: Error, logger: Logger): PendingOutcome {
  return toOutcome(run, judgeAbort(reason, standingOf(run)), logger);
}

export function failure(run: ActiveRun, thrown: unknown): ClaimOutcome {
  const { attempt, maxAttempts } = run;
  run.value = toError(thrown);
  return { type: 'failed', error: toErrorRecord(thrown), attempts: attempt, exhausted: attempt >= maxAttempts };
}

function standingOf({ attempt, maxAttempts, onOrphan, handler, isWorkflow, hasAdvanced, claim }: ActiveRun): Standing {
  const { lost: crashes = 0, setbacks = 0 } = hasAdvanced ? {} : claim.extras;
  const hasBegun = hasAdvanced || claim.extras.version !== undefined;
  const workflow = isWorkflow ? { hasBegun, crashes, setbacks } : undefined;
  return { attempt, maxAttempts, onOrphan, isPooled: handler?.capacity !== undefined, workflow };
}

function toOutcome(run: ActiveRun, verdict: Verdict, logger: Logger): PendingOutcome {
  const attempts = run.attempt;
  switch (verdict.type) {
    case 'retry':
      return retry(run, verdict, logger);
    case 'fail':
      return failure(run, verdict.thrown);
    case 'snooze':
      return verdict;
    case 'put-back':
      return { type: 'interrupted' };
    case 'crash':
      return { type: 'crashed', error: toErrorRecord(verdict.thrown), attempts };
    case 'cancel':
      return {
        type: 'cancelled',
        error: { name: 'DroverError', code: 'TASK_CANCELLED', message: verdict.message },
        attempts,
      };
    case 'let-go':
      return undefined;
  }
}

async function retry(run: ActiveRun, verdict: Retry, logger: Logger): Promise<ClaimOutcome> {
  const { backoff } = run.claim.options;
  run.value = toError(verdict.thrown);
  const when = await whenToRetry(
    verdict,
    (failures, error) =>
      backoff ? backoffDelay(backoff, failures) : (inCleanContext(() => run.handler?.backoff(failures, error)) ?? 0),
    (message, err) => logger.error({ err, id: run.id, task: run.claim.name }, message),
  );
  return { type: 'retry', error: toErrorRecord(verdict.thrown), attempts: run.attempt, when };
}
