import type { Explanation, Reason } from '../api/explanations.js';
import type { Facts } from './facts.js';

/** So many tasks are a backlog, and so is one that has waited for so many milliseconds. */
const BACKLOG = { size: 100, age: 1000 };
const ENDS_WITH_A_TASK: Reason[] = ['nodes-full', 'concurrency', 'key', 'shared-limit'];

/** Whether a few tasks have only just come, and wait for others to end, as they do in any busy queue. */
export function isTakingTurns(facts: Facts, reasons: Explanation[]): boolean {
  const keys = facts.shards.flatMap((shard) => shard.keys);
  const waits = [facts.sample.oldestWaitingAge, ...keys.map(({ heldFor }) => heldFor)];
  const gates = [facts, ...facts.sharedLimits.values(), ...keys.filter(({ held, ready }) => held + ready > 0)];
  return (
    facts.waiting < BACKLOG.size &&
    waits.every((wait = 0) => wait < BACKLOG.age) &&
    gates.every(({ paused, concurrency }) => !paused && concurrency !== 0) &&
    reasons.every(({ reason, until }) => ENDS_WITH_A_TASK.includes(reason) && !until)
  );
}
