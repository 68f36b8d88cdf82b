import { endedIn } from '@drover/admin/api';
import { DroverError, hasCode, type FanOutCounts, type Producer } from '@drover/core';
import type { Invocation } from '../invocation.js';
import { remark } from '../terminal/output.js';
import { ProgressBar } from '../terminal/progress-bar.js';
import { formatNumber } from '../terminal/text.js';
import { formatCounts } from '../terminal/values.js';
import type { EnqueueFlags } from './enqueue-flags.js';

/** In milliseconds, where there is no terminal to draw on. */
const LINE_EVERY = 5000;

/** Shows a fan-out's progress until it ends, and prints its counts. It rejects unless every child has completed. */
export async function awaitFanOut(
  { admin, flags, print }: Invocation<EnqueueFlags>,
  id: string,
  stopping: AbortSignal,
) {
  if (!flags.json) remark(`Waiting for ${id}`);
  const waiting = new AbortController();
  // The result says what went wrong, if anything has.
  const shown = showProgress(admin.producer, id, !flags.json, waiting.signal).catch(() => {});
  let counts: FanOutCounts;
  try {
    counts = (await admin.producer.result(id, { timeout: flags.waitTimeout, signal: stopping })) as FanOutCounts;
  } catch (error) {
    const advice = `Fan-out ${id} goes on. Follow it with \`drover task watch\`, or cancel it with \`drover dequeue\`.`;
    if (stopping.aborted) throw new DroverError('STOPPED', `Interrupted. ${advice}`, { id });
    throw hasCode(error, 'TIMEOUT') ? new DroverError('TIMEOUT', `${error.message}\n${advice}`, { id }) : error;
  } finally {
    waiting.abort();
    await shown;
  }

  if (flags.ids) remark(formatCounts(counts));
  else await print({ id, result: counts }, formatCounts(counts));
  if (counts.completed === counts.total) return;
  const problem = `${formatNumber(counts.total - counts.completed)} of ${formatNumber(counts.total)} did not complete.`;
  const advice = `To list them: drover task children ${id} --state failed,cancelled,expired`;
  throw new DroverError('TASK_FAILED', `${problem} ${advice}`, { id });
}

async function showProgress(producer: Producer, id: string, allowsLines: boolean, signal: AbortSignal): Promise<void> {
  const bar = new ProgressBar('Running');
  let lineAt = -Infinity;
  try {
    for await (const event of producer.watch(id, { signal })) {
      if (event.type !== 'progress') continue;
      const counts = event.progress as FanOutCounts;
      bar.update(formatCounts(counts), endedIn(counts) / Math.max(counts.total, 1));
      if (process.stderr.isTTY || !allowsLines || performance.now() - lineAt < LINE_EVERY) continue;
      lineAt = performance.now();
      remark(formatCounts(counts));
    }
  } finally {
    bar.clear();
  }
}
