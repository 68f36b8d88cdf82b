import { performance } from 'node:perf_hooks';
import { after, type DroverError } from '@drover/core';
import type { Applied, RunWriter, Settlement, Shard, ShardExchange } from '@drover/engine';
import type { QueueHandlers } from './queue-handlers.js';

export interface PendingSettlement extends Settlement {
  onApplied(applied: Applied): void;
  /** In place of `onApplied`, if Redis can never take it. */
  onTooLarge?(error: DroverError): void;
}

/** What this worker knows of one shard: whether it has work, and which outcomes are still to be told to it. */
export class ShardState {
  readonly shard: Shard;
  settlements: PendingSettlement[] = [];
  /** It may have ready tasks. A shard that is not hot is listened to. */
  hot = true;
  /** It has ready tasks, but none that fits the room that is free now. */
  blocked = false;
  /** A reload took its queue away. It claims nothing more, but still settles. */
  retired = false;
  /** Counts news of work, so that a reply to an earlier question cannot erase it. */
  wakes = 0;
  callsInFlight = 0;
  /** Calls that have had no answer for a while. */
  stalledCalls = 0;
  /** Its last claims came without their keys, so it pays to look further ahead. */
  sawUnkeyed = false;
  /** Until then, on the clock of `performance.now`, it lets other workers go first. */
  defersUntil = 0;
  /** Its position in the fair share of slots. */
  pass = 0;
  /** `Date.now()` of Redis, less `performance.now()` here. */
  clockOffset = 0;
  /** Redis's time at the last reply. */
  repliedAt = 0;
  /** Set while its settings are being written again. */
  declaring: Promise<unknown> | undefined;
  private alarm: { at: number; cancel: () => void } | undefined;

  constructor(
    public handlers: QueueHandlers,
    readonly exchange: ShardExchange,
    readonly writer: RunWriter,
  ) {
    this.shard = exchange.shard;
  }

  /** Calls `ring` in `millis`, unless an earlier alarm is set. */
  setAlarm(millis: number, ring: () => void): void {
    const at = performance.now() + millis;
    if (this.alarm && this.alarm.at <= at + 1) return;
    this.clearAlarm();
    const cancel = after(millis, () => {
      this.alarm = undefined;
      ring();
    });
    this.alarm = { at, cancel };
  }

  clearAlarm(): void {
    this.alarm?.cancel();
    this.alarm = undefined;
  }
}
