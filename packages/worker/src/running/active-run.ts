import { Abortable, after, inCleanContext, type Handler } from '@drover/core';
import { RunStore, type Claim, type Permit } from '@drover/engine';
import type { ShardState } from '../claiming/shard-state.js';
import type { Slot } from '../claiming/slots.js';

export type RunState =
  /** Claimed. Its handler has not been called. */
  | 'held'
  /** Its handler has been called, and what that returns or throws will be the outcome. */
  | 'running'
  /** It timed out, was cancelled or lost its lease, and ends for that reason. Its handler has `timeoutGrace` to settle. */
  | 'aborted'
  /** Its handler outlasted the grace. The run has ended without it, and the handler counts against the worker's health. */
  | 'abandoned'
  /** Its outcome is decided, though Redis may not have recorded it yet. */
  | 'ended';

type RunEvent = 'begin' | 'abort' | 'abandon' | 'settle' | 'end';

/** An event that a state does not list changes nothing. `ActiveRuns` raises the events, and does what goes with them. */
const TRANSITIONS: Record<RunState, Partial<Record<RunEvent, RunState>>> = {
  held: { begin: 'running', end: 'ended' },
  running: { abort: 'aborted', end: 'ended' },
  aborted: { abandon: 'abandoned', end: 'ended' },
  abandoned: { settle: 'ended' },
  ended: {},
};

/** A task from its claim until Redis has recorded its outcome. */
export class ActiveRun extends Abortable {
  readonly id: string;
  readonly attempt: number;
  readonly handler: Handler | undefined;
  slot: Slot | undefined;
  /** Times on the clock of `performance.now`. */
  startedAt: number | undefined;
  renewedAt = -Infinity;
  /** How long it waited here for a slot. Undefined unless it was prefetched. */
  prefetchWait: number | undefined;
  /** How long it ran, once it has ended. */
  duration = 0;
  /** The same from the start of a workflow run's first turn, with all its waits. */
  wholeDuration = 0;
  /** On Redis's clock, when a workflow run began, if that was in an earlier turn. */
  beganAt: number | undefined;
  /** What its handler returned or threw, for the event. */
  value: unknown;
  /** Its workflow has stored an entry in this turn, which ends a row of crashes or setbacks. */
  hasAdvanced = false;
  /** It is a suspect, and Redis is told that nothing runs beside it. */
  isAlone = false;
  messageListeners: Set<() => void> | undefined;
  private current: RunState = 'held';
  private cancelTimer: (() => void) | undefined;
  private openedStore: RunStore | undefined;

  constructor(
    readonly shardState: ShardState,
    readonly claim: Claim,
    /** Of its shared limit. It is held for as long as the lease. */
    readonly permit?: Permit,
  ) {
    super();
    this.id = claim.id;
    this.attempt = (claim.extras.attempts ?? 0) + 1;
    this.beganAt = claim.extras.began;
    this.handler = shardState.handlers.byName.get(claim.name);
  }

  get state(): RunState {
    return this.current;
  }

  get hasEnded(): boolean {
    return this.current === 'ended' || this.current === 'abandoned';
  }

  /** `startedAt` on Redis's clock. */
  get storedStart(): number {
    return this.claim.claimedAt + Math.floor(this.prefetchWait ?? 0);
  }

  get isWorkflow(): boolean {
    return this.handler?.settings.version !== undefined;
  }

  /** A workflow's steps have their own attempts; the run has none. */
  get maxAttempts(): number {
    const allowed = this.isWorkflow ? 1 : (this.claim.options.attempts ?? this.handler?.settings.attempts ?? 1);
    return Math.max(allowed, this.attempt);
  }

  get timeout(): number | undefined {
    return this.isWorkflow ? undefined : (this.claim.options.timeout ?? this.handler?.settings.timeout);
  }

  get store(): RunStore {
    return (this.openedStore ??= new RunStore(this.shardState.writer, this.claim));
  }

  /** Settles when its progress, logs and checkpoints have been written, if it wrote any. */
  get lastWrite(): Promise<unknown> | undefined {
    return this.openedStore?.lastWrite;
  }

  get onOrphan(): 'retry' | 'fail' {
    return this.shardState.handlers.onOrphan;
  }

  /** This worker will run it, and does not leave it to another. */
  accept(): void {
    this.openedStore = RunStore.accept(this.shardState.writer, this.claim);
  }

  /** Returns whether the event changed its state. */
  move(event: RunEvent): boolean {
    const next = TRANSITIONS[this.current][event];
    if (next) this.current = next;
    return next !== undefined;
  }

  override abort(reason: Error): void {
    inCleanContext(() => super.abort(reason));
  }

  /** A run has one timer: its timeout, and then its grace. */
  setTimer(millis: number, callback: () => void): void {
    this.clearTimer();
    this.cancelTimer = after(millis, callback);
  }

  clearTimer(): void {
    this.cancelTimer?.();
    this.cancelTimer = undefined;
  }
}
