import { Abortable, after, inCleanContext, type Handler } from '@drover/core';
import { publicId, RunStore, type Claim, type Engine, type ReadOptions } from '@drover/engine';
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
  options: ReadOptions = {};
  slot: Slot | undefined;
  /** Times on the clock of `performance.now`. */
  startedAt: number | undefined;
  renewedAt = -Infinity;
  /** How long it ran, once it has ended. */
  duration = 0;
  /** What its handler returned or threw, for the event. */
  value: unknown;
  /** Something else that its outcome must not overtake. It never rejects. */
  prerequisite: Promise<unknown> | undefined;
  /** Its workflow has stored an entry in this turn, which ends a row of crashes or setbacks. */
  hasAdvanced = false;
  messageListeners: Set<() => void> | undefined;
  private current: RunState = 'held';
  private cancelTimer: (() => void) | undefined;
  private openedStore: RunStore | undefined;

  constructor(
    readonly shardState: ShardState,
    readonly claim: Claim,
    private readonly engine: Engine,
  ) {
    super();
    this.id = publicId(claim);
    this.attempt = (claim.extras.attempts ?? 0) + 1;
    this.handler = shardState.handlers.byName.get(claim.name);
  }

  get state(): RunState {
    return this.current;
  }

  get hasEnded(): boolean {
    return this.current === 'ended' || this.current === 'abandoned';
  }

  get isWorkflow(): boolean {
    return this.handler?.settings.version !== undefined;
  }

  /** A workflow's steps have their own attempts; the run has none. */
  get maxAttempts(): number {
    const allowed = this.isWorkflow ? 1 : (this.options.attempts ?? this.handler?.settings.attempts ?? 1);
    return Math.max(allowed, this.attempt);
  }

  /** When it was first due, on Redis's clock. */
  get dueAt(): number {
    return this.claim.dueAt + (this.options.delay ?? 0);
  }

  get timeout(): number | undefined {
    return this.isWorkflow ? undefined : (this.options.timeout ?? this.handler?.settings.timeout);
  }

  get store(): RunStore {
    return (this.openedStore ??= new RunStore(this.engine, this.shardState.writer, this.claim));
  }

  /** Settles when its progress, logs and checkpoints have been written, if it wrote any. */
  get lastWrite(): Promise<unknown> | undefined {
    const written = this.openedStore?.lastWrite;
    return written && this.prerequisite ? Promise.all([written, this.prerequisite]) : (written ?? this.prerequisite);
  }

  /** Only a stock job has `discard`. */
  get wantsJson(): boolean {
    return this.options.discard !== undefined;
  }

  get onOrphan(): 'retry' | 'fail' {
    return this.shardState.handlers.definition?.onOrphan ?? 'retry';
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
