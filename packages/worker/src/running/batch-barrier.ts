import { deferred, inCleanContext, tracing } from '@drover/core';
import type { Deferred, Handler, RunContext, TraceCarrier } from '@drover/core';

/** Lets each task of a batch pass through the middleware by itself, and calls the handler once all are through or out. */
export class BatchBarrier {
  private readonly arrived = new Map<RunContext, Deferred<unknown>>();
  private isCalled = false;
  /** Of the task that arrived last. */
  private trace: TraceCarrier | undefined;

  constructor(
    private readonly handler: Handler,
    private expected: number,
  ) {}

  arrive(ctx: RunContext): Promise<unknown> {
    const result = deferred<unknown>();
    this.trace = tracing()?.carrier();
    // Middleware that calls `next` again gets a batch of its own.
    if (this.isCalled) void this.call(new Map([[ctx, result]]));
    this.arrived.set(ctx, result);
    this.callIfComplete();
    return result.promise;
  }

  /** A task has ended. If it never arrived, the others need not wait for it. */
  leave(ctx: RunContext | undefined): void {
    if (!ctx || !this.arrived.has(ctx)) this.expected--;
    this.callIfComplete();
  }

  private callIfComplete(): void {
    if (this.isCalled || this.arrived.size < this.expected) return;
    this.isCalled = true;
    if (this.arrived.size > 0) void this.call(new Map(this.arrived));
  }

  private async call(items: Map<RunContext, Deferred<unknown>>): Promise<void> {
    const results = [...items.values()];
    try {
      const run = () => this.handler.runBatch([...items.keys()]);
      // What middleware has set for one of the tasks must not pass for that of all.
      const outcomes = await inCleanContext(() => tracing()?.resume(this.trace, run) ?? run());
      outcomes.forEach((outcome, index) =>
        outcome.ok ? results[index]?.resolve(outcome.value) : results[index]?.reject(outcome.error),
      );
    } catch (error) {
      for (const result of results) result.reject(error);
    }
  }
}
