import { isDate, toEpochMillis, toMillis, type Duration } from '@drover/core';
import { createNode, describeNode, type Callback } from '../node.js';
import { SINGLE_ATTEMPT } from '../policy.js';
import { perform, sleepUntil } from '../run/activity.js';
import type { Visit } from '../run/scope.js';

export type SleepState = { until: number };

export function sleep(name: string, length: Duration | Date | Callback<Duration | Date>) {
  const owner = describeNode('sleep', name);
  if (typeof length !== 'function') endOfSleep(owner, length, 0);

  async function execute(visit: Visit) {
    const { cursor, run } = visit;
    const keep = (until: number) => cursor.save<SleepState>({ until });
    if (cursor.state<SleepState>().until === undefined) {
      if (typeof length !== 'function') keep(endOfSleep(owner, length, run.journal.now()));
      else {
        const work: Callback<number> = async (ctx) => endOfSleep(owner, await length(ctx), run.journal.now());
        await perform(visit, { role: 'sleep', policy: SINGLE_ATTEMPT, work, keep });
      }
    }
    await sleepUntil(visit, cursor.state<SleepState>().until ?? 0);
  }
  return createNode({ type: 'sleep', name, execute });
}

export function endOfSleep(owner: string, length: Duration | Date, now: number): number {
  const argument = `The length of ${owner}`;
  return isDate(length) ? toEpochMillis(length, argument) : now + toMillis(length, argument);
}
