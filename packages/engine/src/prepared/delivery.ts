import type { TaskRecord } from '@drover/core';

export type RecordOutcome =
  /** `task` is the record's own id, or that of the task which absorbed it. Only the first send `isNew`. */
  | { status: 'sent'; task: string; isNew: boolean }
  | { status: 'refused' | 'later'; error: unknown }
  | { status: 'stale' };

/** A record on its way. Its shipment sets the `outcome`. */
export interface Delivery {
  readonly record: TaskRecord;
  /** Milliseconds since its row was inserted. */
  readonly age: number;
  outcome?: RecordOutcome;
}

/** Gives it to those that have none, and returns it. */
export function settleRest(deliveries: Delivery[], outcome: RecordOutcome): RecordOutcome {
  for (const delivery of deliveries) delivery.outcome ??= outcome;
  return outcome;
}
