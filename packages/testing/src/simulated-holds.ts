import { decode, queueName, type HoldTarget } from '@drover/core';
import type { SimulatedTask } from './simulated-task.js';

/** When the last of the holds that keep `task` from starting ends, or 0. Any of `holders` may have placed one. */
export async function endOfHolds(task: SimulatedTask, holders: Iterable<SimulatedTask>, now: number): Promise<number> {
  let end = 0;
  for (const holder of holders) {
    for (const { target, until } of holder.holds) {
      if (until <= Math.max(now, end)) continue;
      if ((await subjectOf(holder, target)) === (await subjectOf(task, target))) end = until;
    }
  }
  return end;
}

async function subjectOf({ spec: { handler, input } }: SimulatedTask, target: HoldTarget): Promise<string | undefined> {
  const { queue, keyLimits, sharedLimit } = handler.settings;
  if (target === 'queue') return queueName(queue);
  if (target === 'sharedLimit') return sharedLimit?.name;
  // A task whose key cannot be worked out is left to fail in its turn.
  const key = keyLimits && (await handler.keyOf(decode(input)).catch(() => undefined));
  return key && JSON.stringify([queueName(queue), keyLimits.group, key]);
}
