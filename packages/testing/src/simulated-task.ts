import {
  after,
  asPermanent,
  Cancelled,
  decode,
  defuse,
  DroverError,
  encode,
  formatDuration,
  fromErrorRecord,
  inCleanContext,
  isError,
  isPermanent,
  MAX_SETBACKS,
  notUndoneAtEnd,
  Setback,
  takeWorkflowTurn,
  throughMiddleware,
} from '@drover/core';
import { PutBack, queueName, RetryError, Snooze, Suspended, toErrorRecord } from '@drover/core';
import type { Blobs, ChildEnd, Deps, Handler, JournalChange, Meta, Middleware } from '@drover/core';
import type { Producer, RunContext } from '@drover/core';
import { MemoryJournal, type VirtualClock } from './memory-journal.js';

/** What the tasks of one simulation share. */
export interface Surroundings {
  clock: VirtualClock;
  deps: Deps;
  producer: Producer;
  blobs: Blobs;
  middleware: readonly Middleware[];
  maxDataSize: number;
  onCommit(task: SimulatedTask, change: JournalChange): void;
}

export interface SimulatedTaskSpec {
  id: string;
  handler: Handler;
  /** As `encode` wrote it, so that a handler gets what it would get from Redis. */
  input: string;
  meta?: Meta;
  attempts?: number;
  onEnd?: (end: ChildEnd) => void;
}

/** One task, and the worker's part in its life: attempts, backoff, timeout and cancellation. */
export class SimulatedTask {
  readonly journal: MemoryJournal;
  readonly logs: string[] = [];
  readonly progress: unknown[] = [];
  /** Of each failed attempt. */
  readonly errors: Error[] = [];
  attempt = 1;
  end: ChildEnd | undefined;
  private readonly scheduledFor: Date;
  private retryAt: number;
  private checkpoint = '';
  private controller: AbortController | undefined;

  constructor(
    private readonly world: Surroundings,
    readonly spec: SimulatedTaskSpec,
  ) {
    this.journal = new MemoryJournal(world.clock, (change) => world.onCommit(this, change));
    this.retryAt = world.clock.now;
    this.scheduledFor = new Date(world.clock.now);
  }

  get dueAt(): number {
    return this.end ? Infinity : (this.journal.suspendedUntil ?? this.retryAt);
  }

  cancel(): void {
    if (this.end) return;
    this.journal.cancelling = true;
    if (this.controller) this.controller.abort(cancellation());
    else if (this.journal.version === undefined) this.finish('cancelled', cancellation());
    else this.journal.suspendedUntil = this.world.clock.now;
  }

  /** Calls the handler once. */
  async takeTurn(): Promise<void> {
    const controller = (this.controller = new AbortController());
    const { journal } = this;
    const wasCancelling = journal.cancelling;
    if (wasCancelling) controller.abort(cancellation());
    try {
      const result = await this.callWithinTimeout(controller);
      if (!journal.cancelling) this.settle({ state: 'completed', result: storable(result, this.world.maxDataSize) });
      // A workflow that was cancelled as it returned gets another turn, to undo.
      else if (journal.version === undefined || wasCancelling) this.finish('cancelled', cancellation());
    } catch (thrown) {
      await this.handle(defuse(thrown));
    } finally {
      this.controller = undefined;
    }
  }

  private async handle(thrown: unknown): Promise<void> {
    const { journal } = this;
    const { clock } = this.world;
    if (thrown instanceof Suspended || thrown instanceof PutBack) return;
    const isSetback = thrown instanceof Setback;
    const cause = isSetback ? defuse(thrown.cause) : thrown;
    const error = isError(cause) ? cause : fromErrorRecord(toErrorRecord(cause));
    const hasBegun = journal.version !== undefined;
    if (error instanceof Cancelled) return this.finish('cancelled', new DroverError('TASK_CANCELLED', error.message));
    // A workflow that has begun runs again until it has undone its steps.
    if (journal.cancelling && !hasBegun) return this.finish('cancelled', cancellation());
    if (error instanceof Snooze) return void (this.retryAt = clock.now + error.after);

    this.errors.push(error);
    const failures = isSetback && hasBegun ? ++journal.setbacks : this.attempt;
    if (isPermanent(error) || failures >= (isSetback ? MAX_SETBACKS : this.maxAttempts)) {
      return journal.cancelling ? this.finish('cancelled', cancellation(), error) : this.finish('failed', error);
    }
    const asked = error instanceof RetryError ? error.after : undefined;
    const wait = asked ?? (await this.spec.handler.backoff(failures, error));
    this.retryAt = wait instanceof Date ? wait.getTime() : clock.now + wait;
    if (!hasBegun) this.attempt++;
  }

  private get isWorkflow(): boolean {
    return this.spec.handler.settings.version !== undefined;
  }

  private get maxAttempts(): number {
    return this.isWorkflow ? this.attempt : (this.spec.attempts ?? this.spec.handler.settings.attempts);
  }

  private finish(state: 'failed' | 'cancelled', error: Error, reason = error): void {
    const { journal } = this;
    journal.attention = notUndoneAtEnd(journal.entries, journal.attention, reason.message);
    this.settle({ state, error: toErrorRecord(error), needsAttention: journal.attention.length > 0 });
  }

  private settle(end: ChildEnd): void {
    this.end = end;
    this.spec.onEnd?.(end);
  }

  private callWithinTimeout(controller: AbortController): Promise<unknown> {
    const { name, timeout } = this.spec.handler.settings;
    const ctx = this.context(controller.signal);
    if (timeout === undefined) return this.call(ctx);
    return new Promise((resolve, reject) => {
      const cancelTimer = after(timeout, () => {
        const late = new DroverError('TIMEOUT', `Task "${name}" timed out after ${formatDuration(timeout)}.`);
        controller.abort(late);
        reject(late);
      });
      void this.call(ctx).then(resolve, reject).finally(cancelTimer);
    });
  }

  private call(ctx: RunContext): Promise<unknown> {
    const handle = () => this.callHandler(ctx);
    const around = (inner: (ctx: RunContext) => unknown) =>
      inCleanContext(() => throughMiddleware(this.world.middleware, ctx, inner));
    return this.isWorkflow ? takeWorkflowTurn(ctx, handle, around) : around(handle);
  }

  private async callHandler(ctx: RunContext): Promise<unknown> {
    const { handler } = this.spec;
    if (!handler.settings.batch) return handler.run(ctx);
    const [outcome] = await inCleanContext(() => handler.runBatch([ctx]));
    if (outcome?.ok) return outcome.value;
    throw outcome?.error;
  }

  private context(signal: AbortSignal): RunContext {
    const { id, handler, input, meta = {} } = this.spec;
    const { producer, blobs, deps, maxDataSize } = this.world;
    return {
      id,
      task: handler.settings.name,
      queue: queueName(handler.settings.queue),
      input: decode(input),
      meta: decode(encode(meta, 'meta')) as Meta,
      attempt: this.attempt,
      maxAttempts: this.maxAttempts,
      scheduledFor: new Date(this.scheduledFor),
      signal,
      producer,
      blobs,
      deps,
      journal: this.journal.lease(maxDataSize),
      checkpoint: {
        get: async <Value>() => decode(this.checkpoint) as Value | undefined,
        set: async (value) => void (this.checkpoint = encode(value, 'The checkpoint', maxDataSize)),
      },
      progress: async (value) => void this.progress.push(value),
      log: async (line) => void this.logs.push(line),
      snooze(duration) {
        throw new Snooze(duration);
      },
      ready() {},
      capture() {},
    };
  }
}

function cancellation(): DroverError {
  return new DroverError('TASK_CANCELLED', 'The task was cancelled.');
}

function storable(result: unknown, maxSize: number): string {
  try {
    return encode(result, 'The result', maxSize);
  } catch (error) {
    throw asPermanent(error);
  }
}
