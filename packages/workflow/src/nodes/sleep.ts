import { isDate, toEpochMillis, toMillis, type Duration } from '@drover/core';
import { createNode, describeNode, type Callback } from '../node.js';
import { SINGLE_ATTEMPT } from '../policy.js';
import { perform, sleepUntil } from '../run/activity.js';
import type { Visit } from '../run/scope.js';

type State = { until: number };

export function sleep(name: string, length: Duration | Date | Callback<Duration | Date>) {
  const argument = `The length of ${describeNode('sleep', name)}`;
  const endOf = (given: Duration | Date, now: number) =>
    isDate(given) ? toEpochMillis(given, argument) : now + toMillis(given, argument);
  if (typeof length !== 'function') endOf(length, 0);

  async function execute(visit: Visit) {
    const { cursor, run } = visit;
    const keep = (until: number) => cursor.save<State>({ until });
    if (cursor.state<State>().until === undefined) {
      if (typeof length !== 'function') keep(endOf(length, run.journal.now()));
      else {
        const work: Callback<number> = async (ctx) => endOf(await length(ctx), run.journal.now());
        await perform(visit, { role: 'sleep', policy: SINGLE_ATTEMPT, work, keep });
      }
    }
    await sleepUntil(visit, cursor.state<State>().until ?? 0);
  }
  return createNode({ type: 'sleep', name, execute });
}
