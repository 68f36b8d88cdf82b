import { DEFAULT_MAX_DATA_SIZE, DroverError, sinkOf, writeFanOut } from '@drover/core';
import type { AnyTask, Producer, RunOptions } from '@drover/core';
import { ProgressBar } from '../terminal/progress-bar.js';
import { plural } from '../terminal/text.js';
import type { Plan, PlannedTask } from './plan.js';
import type { SendOptions } from './send.js';

export interface FanOutOptions extends Omit<SendOptions, 'enqueue'> {
  producer: Producer;
  task: AnyTask | string;
  options: RunOptions;
}

/** Writes a checked plan as one fan-out, and resolves with its id. */
export async function fanOutPlan(plan: Plan, { producer, task, options, skipped, stopping, onIds }: FanOutOptions) {
  const bar = new ProgressBar('Enqueueing');
  let current: PlannedTask | undefined;
  async function* inputs() {
    for await (const batch of plan.batches()) {
      if (stopping.aborted) throw new DroverError('STOPPED', 'Interrupted.');
      for (current of batch) yield current.input;
    }
  }
  let done = 0;
  async function onBatch(ids: string[]) {
    await onIds?.(ids);
    bar.update((done += ids.length), plan.source.progress);
  }

  const writer = { sink: sinkOf(producer), maxDataSize: DEFAULT_MAX_DATA_SIZE, keyOfLatest: () => current?.key };
  try {
    return await writeFanOut(writer, task, inputs(), { ...options, key: undefined, onBatch });
  } catch (error) {
    throw error instanceof DroverError && error.written ? withAdvice(error, error.written, skipped) : error;
  } finally {
    bar.clear();
  }
}

function withAdvice(error: DroverError, written: number, skipped: number): DroverError {
  if (error.code === 'TASK_CANCELLED') return error;
  const account = [
    `The first ${plural(skipped + written, 'row is', 'rows are')} enqueued, and will run unless you dequeue the fan-out.`,
    error.code !== 'STOPPED' && 'Some of the next batch may be too.',
    `To go on, run the same command with --skip ${skipped + written}.`,
  ];
  const message = `${error.message}\n${account.filter(Boolean).join(' ')}`;
  return new DroverError(error.code, message, { cause: error, id: error.id });
}
