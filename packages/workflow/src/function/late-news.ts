import { decode, messageOf } from '@drover/core';
import type { WorkflowRun } from '../run/run.js';
import type { Playback } from './playback.js';

// A function that awaits something other than `flow`, beside an open wait, looks as if it only waited. Its run is
// suspended, and then it goes on. Left at that, the run would hang.

/** A run sends this to itself. Its value is how long to hold on before the next suspension, in milliseconds. */
export const WAKE_SIGNAL = 'drover:wake';
const MIN_PATIENCE = 100;

/** For a run that was suspended after its function had been at rest since `restedAt`. */
export function wakeAtNews({ ctx, journal }: WorkflowRun, playback: Playback, restedAt: number): void {
  const wake = () => {
    playback.onNews = () => {};
    const patience = 2 * (journal.now() - restedAt) + MIN_PATIENCE;
    ctx.producer.signal(ctx.id, WAKE_SIGNAL, patience).catch((error: unknown) => {
      process.emitWarning(
        `Run ${ctx.id} awaited something outside a step, and could not be woken: ${messageOf(error)}`,
      );
    });
  };
  playback.onNews = wake;
  if (playback.hasNews) wake();
}

export function learnPatience(run: WorkflowRun): void {
  const { mailbox, header, ctx } = run;
  while (mailbox.arrivalOf(WAKE_SIGNAL) !== undefined) {
    const patience = Number(decode(mailbox.takeSignal(WAKE_SIGNAL)?.value as string)) || MIN_PATIENCE;
    if (!header.patience) void ctx.log('The function awaits something that is not a step. Move that into flow.step.');
    run.updateHeader({ patience: Math.max(patience, header.patience ?? 0) });
  }
}
