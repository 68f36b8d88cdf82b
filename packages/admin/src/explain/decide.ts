import type { Explanation } from '../api/explanations.js';
import { sum, type Facts } from './facts.js';
import { keyLimits, queueLimits, queueStops, sharedLimits } from './limits.js';
import { traceFlow } from './room.js';
import { assessStaffing, desertion, shortage } from './slots.js';
import { unserved } from './unserved.js';

export interface Verdict {
  reasons: Explanation[];
  /** How many tasks one more worker could start. */
  ready: number;
}

/** What only a person can end comes before what passes with time. A lack of slots counts only for tasks that no limit holds. */
export function decide(facts: Facts): Verdict {
  if (facts.shards.length === 0) return { reasons: [], ready: 0 };
  const flow = traceFlow(facts);
  const staffing = assessStaffing(facts);
  const limits = queueLimits(facts, flow);
  // The little room that a busy rate limit leaves is no sign of too few slots.
  const unslotted = limits.length > 0 && facts.shardCount === 1 ? 0 : flow.ready;
  const isShortOfSlots = (task: string) => unslotted > 0 && staffing.crowded.some((crew) => crew.task === task);

  const ofAll = queueStops(facts);
  const ofNodes = [...desertion(facts, staffing), ...unserved(facts, isShortOfSlots)];
  const ofSome = [...sharedLimits(facts, flow), ...keyLimits(facts)];
  const ofRest = [...limits, ...shortage(facts, staffing, unslotted)];
  // These two hold different tasks, so the one that holds more comes first.
  const isMostlyAtQueue = 2 * sum(flow.atShard, ({ wanting }) => wanting) >= facts.waiting;
  return {
    reasons: [...ofAll, ...ofNodes, ...(isMostlyAtQueue ? [...ofRest, ...ofSome] : [...ofSome, ...ofRest])],
    ready: flow.ready,
  };
}
