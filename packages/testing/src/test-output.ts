import { decode, type Emitted, type OutputEvent, type TruncatedEvent } from '@drover/core';

/** What a watcher would be told of a task's output, without the cursor. */
export type TestOutput = Omit<OutputEvent, 'cursor'> | Omit<TruncatedEvent, 'cursor'>;

export function toTestOutput(item: Emitted, run: number): TestOutput {
  if ('reason' in item) return { type: 'truncated', reason: item.reason };
  const { value, attempt, path } = item;
  return { type: 'output', value: decode(value), attempt, run, ...(path !== undefined && { path }) };
}
