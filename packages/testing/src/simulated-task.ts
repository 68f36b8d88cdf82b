import { Abortable, backoffDelay, cancellation, decode, defuse, DroverError, encodeResult } from '@drover/core';
import { inCleanContext, MemoryTask, messageOf, RunContext, settlesWithin, takeWorkflowTurn } from '@drover/core';
import { throughMiddleware, timedOut, toError, toErrorRecord, valueOf, whenToRetry } from '@drover/core';
import type {
  BackoffCurve,
  Blobs,
  ChildEnd,
  Deps,
  Handler,
  HoldTarget,
  JournalChange,
  Meta,
  Middleware,
  LogLine,
} from '@drover/core';
import type { InboxContent, Producer, Retry, StoredWait, TraceEntry } from '@drover/core';
import { toTestOutput, type TestOutput } from './test-output.js';

/** What the tasks of one simulation share. */
export interface Surroundings {
  clock: { now(): number; advanceTo(moment: number): void };
  deps: Deps;
  producer: Producer;
  blobsFor(taskId: string): Blobs;
  middleware: readonly Middleware[];
  maxDataSize: number;
  onCommit(task: SimulatedTask, change: JournalChange): void;
  onHold(task: SimulatedTask): void;
  /** Something outside its turns has changed when the task is due. */
  onWoken(task: SimulatedTask): void;
}

export interface SimulatedTaskSpec {
  id: string;
  handler: Handler;
  /** These two are as `encode` wrote them, so that a handler gets what it would get from Redis. */
  input: string;
  meta?: string;
  priority?: number;
  attempts?: number;
  backoff?: BackoffCurve;
  timeout?: number;
  onEnd?: (end: ChildEnd) => void;
}

/** How long a handler that has timed out is given to settle. It is real time, so far less than a worker gives. */
const TIMEOUT_GRACE = 100;

/** One task, and the worker's part in its life: it calls the handler, and carries out the verdict. */
export class SimulatedTask {
  readonly stored: MemoryTask;
  readonly logLines: Required<LogLine>[] = [];
  readonly progress: unknown[] = [];
  readonly output: TestOutput[] = [];
  readonly trace: TraceEntry[] = [];
  /** Of each failed attempt. */
  readonly errors: Error[] = [];
  readonly holds: { target: HoldTarget; duration: number; until: number }[] = [];
  position: string[] = [];
  waits: StoredWait[] = [];
  end: ChildEnd | undefined;

  constructor(
    private readonly world: Surroundings,
    readonly spec: SimulatedTaskSpec,
  ) {
    const { settings } = spec.handler;
    this.stored = new MemoryTask({
      ...world,
      id: spec.id,
      settings,
      input: spec.input,
      blobs: world.blobsFor(spec.id),
      attempts: spec.attempts ?? settings.attempts,
      isPooled: false,
      onProgress: (value) => this.progress.push(value),
      onEmit: (item, run) => this.output.push(toTestOutput(item, run)),
      onLog: (line, attempt) => this.log(line, attempt),
      onHold: (hold) => {
        this.holds.push({ ...hold, until: world.clock.now() + hold.duration });
        world.onHold(this);
      },
      onCommit: (change) => {
        for (const entry of change.trace ?? []) this.trace.push(JSON.parse(entry));
        if (change.position) this.position = JSON.parse(change.position);
        if (change.waits) this.waits = JSON.parse(change.waits);
        world.onCommit(this, change);
      },
    });
  }

  private log(text: string, attempt: number): void {
    this.logLines.push({ text, at: new Date(this.world.clock.now()), attempt });
  }

  get dueAt(): number {
    return this.stored.dueAt;
  }

  get priority(): number {
    return this.spec.priority ?? 0;
  }

  /** It never comes amid one of this task's turns. A workflow that has begun runs again until it has undone its steps. */
  cancel(): void {
    if (this.end) return;
    if (!this.stored.hasBegun) return this.finish('cancelled', cancellation());
    this.stored.cancel();
    this.world.onWoken(this);
  }

  deliver(message: InboxContent): void {
    this.stored.deliver(message);
    this.world.onWoken(this);
  }

  /** Calls the handler once. */
  async takeTurn(): Promise<void> {
    this.waits = [];
    try {
      const result = encodeResult(await this.callWithinTimeout(), this.world.maxDataSize);
      if (this.stored.isCancelling) this.finish('cancelled', cancellation());
      else this.settle({ state: 'completed', result });
    } catch (thrown) {
      await this.carryOutVerdict(defuse(thrown));
    }
  }

  private async carryOutVerdict(thrown: unknown): Promise<void> {
    const verdict = this.stored.judge(thrown);
    if (verdict.type === 'cancel') return this.finish('cancelled', new DroverError('TASK_CANCELLED', verdict.message));
    if (verdict.type !== 'retry' && verdict.type !== 'fail') return;
    const error = toError(verdict.thrown);
    this.errors.push(error);
    if (verdict.type === 'retry') await this.retry(verdict);
    else if (this.stored.isCancelling) this.finish('cancelled', cancellation(), error);
    else this.finish('failed', error);
  }

  private async retry(verdict: Retry): Promise<void> {
    const { backoff, handler } = this.spec;
    const when = await whenToRetry(
      verdict,
      (failures, error) =>
        backoff ? backoffDelay(backoff, failures) : inCleanContext(() => handler.backoff(failures, error)),
      (message, error) => this.log(`${message}: ${messageOf(error)}`, this.stored.attempt),
    );
    this.stored.dueAt = typeof when === 'number' ? this.world.clock.now() + when : when.getTime();
  }

  private finish(state: 'failed' | 'cancelled', error: Error, reason = error): void {
    const { stored } = this;
    stored.attention = stored.notUndone(reason.message);
    this.settle({ state, error: toErrorRecord(error), needsAttention: stored.attention.length > 0 });
  }

  private settle(end: ChildEnd): void {
    this.end = end;
    this.waits = [];
    this.spec.onEnd?.(end);
  }

  private async callWithinTimeout(): Promise<unknown> {
    const { stored, spec } = this;
    const timeout = spec.timeout ?? spec.handler.settings.timeout ?? Infinity;
    const abortable = new Abortable();
    if (stored.isCancelling) abortable.abort(cancellation());
    const ctx = RunContext.fromStored(stored.beginTurn(abortable), spec.input, decode(spec.meta ?? '{}') as Meta);
    // A tick later, so that the timeout counts from before the handler starts.
    const outcome = Promise.resolve().then(() => this.call(ctx));
    try {
      if (await settlesWithin(outcome, timeout)) return await outcome;
      const late = timedOut(timeout);
      inCleanContext(() => abortable.abort(late));
      await settlesWithin(outcome, TIMEOUT_GRACE);
      throw late;
    } finally {
      stored.endTurn();
    }
  }

  private call(ctx: RunContext): Promise<unknown> {
    const { handler } = this.spec;
    const handle = () =>
      handler.settings.batch ? inCleanContext(() => handler.runBatch([ctx])).then(valueOf) : handler.run(ctx);
    const around = (inner: (ctx: RunContext) => unknown) =>
      inCleanContext(() => throughMiddleware(this.world.middleware, ctx, inner));
    return this.stored.isWorkflow ? takeWorkflowTurn(ctx, handle, around) : around(handle);
  }
}
