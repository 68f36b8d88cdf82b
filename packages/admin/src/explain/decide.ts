import type { Explanation } from '../api/explanations.js';
import { nowIn, sum, type Facts } from './facts.js';
import { isTakingTurns } from './behind.js';
import { keyLimits, queueLimits, queueStops, sharedLimits } from './limits.js';
import { traceFlow } from './room.js';
import { assessStaffing, desertion, freeSlots, shortage } from './slots.js';
import { unserved } from './unserved.js';

export interface Verdict {
  reasons: Explanation[];
  /** How many tasks one more worker could start. */
  ready: number;
  isBehind: boolean;
}

/** What only a person can end comes before what passes with time. A lack of slots counts only for tasks that no limit holds. */
export function decide(facts: Facts): Verdict {
  if (facts.shards.length === 0) return { reasons: [], ready: 0, isBehind: false };
  const flow = traceFlow(facts);
  const staffing = assessStaffing(facts);
  const limits = queueLimits(facts, flow);
  // The little room that a busy rate limit leaves is no sign of too few slots.
  const unslotted = limits.length > 0 && facts.shardCount === 1 ? 0 : flow.ready;
  const isShortOfSlots = (task: string) => unslotted > 0 && staffing.crowded.some((crew) => crew.task === task);

  const ofAll = facts.waiting > 0 ? queueStops(facts, nowIn(facts)) : [];
  const ofNodes = [...desertion(facts, staffing), ...unserved(facts, isShortOfSlots)];
  const atQueue = sum(flow.atShard, ({ wanting }) => wanting);
  const ofSome = [
    ...sharedLimits(facts, flow, freeSlots(facts, staffing)),
    ...keyLimits(facts, facts.isOfOneTask ? 0 : atQueue),
  ];
  // With both, only some shards are at their limits, and to raise those would start nothing.
  const ofRest = [...shortage(facts, staffing, unslotted), ...limits];
  // These two hold different tasks, so the one that holds more comes first.
  const isMostlyAtQueue = 2 * atQueue >= facts.waiting;
  const reasons = [...ofAll, ...ofNodes, ...(isMostlyAtQueue ? [...ofRest, ...ofSome] : [...ofSome, ...ofRest])];
  return { reasons, ready: flow.ready, isBehind: reasons.length > 0 && !isTakingTurns(facts, reasons) };
}
