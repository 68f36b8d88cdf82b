import { DroverError, hasCode, messageOf } from '@drover/core';
import { ProgressBar } from '../terminal/progress-bar.js';
import { formatNumber, plural } from '../terminal/text.js';
import type { Plan, PlannedTask } from './plan.js';

export interface SendOptions {
  enqueue: (task: PlannedTask) => Promise<string>;
  /** How many rows an earlier run took, for the advice on how to go on. */
  skipped: number;
  /** Once it aborts, no further batch is sent. */
  stopping: AbortSignal;
  onIds?: (ids: string[]) => Promise<void>;
}

/**
 * Enqueues a checked plan, one batch at a time, while it reads the next. Resolves with the number of rows. After a failure
 * it says exactly what was written, and where to go on from.
 */
export async function sendPlan(plan: Plan, { enqueue, skipped, stopping, onIds }: SendOptions): Promise<number> {
  const bar = new ProgressBar('Enqueueing');
  let done = 0;
  let writtenBeyond = 0;
  let inDoubt = 0;

  async function send(batch: PlannedTask[]): Promise<void> {
    const outcomes = await Promise.allSettled(batch.map(enqueue));
    const ids = outcomes.filter((outcome) => outcome.status === 'fulfilled').map(({ value }) => value);
    const failures = outcomes.filter((outcome) => outcome.status === 'rejected');
    const unbroken = failures[0] ? outcomes.indexOf(failures[0]) : batch.length;
    done += unbroken;
    writtenBeyond = ids.length - unbroken;
    inDoubt = failures.filter(({ reason }) => hasCode(reason, 'OUTCOME_UNKNOWN')).length;
    await onIds?.(ids);
    if (failures[0]) throw failures[0].reason;
    bar.update(done, plan.source.progress);
  }

  let sending: Promise<void> = Promise.resolve();
  try {
    for await (const batch of plan.batches()) {
      await sending;
      if (stopping.aborted) throw new DroverError('STOPPED', 'Interrupted.');
      sending = send(batch);
      // Its failure is met at the next await, and must not count as unhandled until then.
      sending.catch(() => {});
    }
    await sending;
    return done;
  } catch (cause) {
    await sending.catch(() => {});
    const code = inDoubt > 0 ? 'OUTCOME_UNKNOWN' : cause instanceof DroverError ? cause.code : 'STOPPED';
    if (done + writtenBeyond + inDoubt === 0) throw cause;
    const account = [
      `The first ${plural(skipped + done, 'row is', 'rows are')} enqueued.`,
      writtenBeyond > 0 && `So are ${formatNumber(writtenBeyond)} of the next batch.`,
      inDoubt > 0 && `${formatNumber(inDoubt)} of the next batch may be.`,
      `To go on, run the same command with --skip ${skipped + done}.`,
    ];
    throw new DroverError(code, `${messageOf(cause)}\n${account.filter(Boolean).join(' ')}`, { cause });
  } finally {
    bar.clear();
  }
}
