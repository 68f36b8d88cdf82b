import {
  deferred,
  messagingSpan,
  tracing,
  type Deferred,
  type Handler,
  type Middleware,
  type RunContext,
} from '@drover/core';
import type { Run } from './run.js';

/** Calls `handle` inside the run's span and the middleware. Returns its result, or a promise of it. */
export function invoke(
  run: Run,
  ctx: RunContext,
  middleware: readonly Middleware[],
  handle: (ctx: RunContext) => unknown,
): unknown {
  const tracer = tracing();
  if (!tracer) return middleware.length === 0 ? handle(ctx) : through(middleware, 0, ctx, handle);
  const span = messagingSpan('process', ctx.queue, ctx.task, {
    'messaging.message.id': ctx.id,
    'drover.attempt': ctx.attempt,
  });
  // An empty carrier starts a new trace, not one under whatever was active when the worker connected.
  return tracer.span({ ...span, parent: run.options.trace ?? {} }, () => through(middleware, 0, ctx, handle));
}

async function through(
  middleware: readonly Middleware[],
  index: number,
  ctx: RunContext,
  handle: (ctx: RunContext) => unknown,
): Promise<unknown> {
  const layer = middleware[index];
  if (!layer) return handle(ctx);
  let inner: unknown;
  const outer = await layer(ctx, async () => (inner = await through(middleware, index + 1, ctx, handle)));
  // A layer that awaits `next` and returns nothing means to leave the result alone.
  return outer === undefined ? inner : outer;
}

/** Lets each task of a batch pass through the middleware by itself, and calls the handler once all are through or out. */
export class BatchBarrier {
  private readonly arrived = new Map<RunContext, Deferred<unknown>>();
  private isCalled = false;

  constructor(
    private readonly handler: Handler,
    private expected: number,
  ) {}

  arrive(ctx: RunContext): Promise<unknown> {
    const result = deferred<unknown>();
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
      const outcomes = await this.handler.runBatch([...items.keys()]);
      outcomes.forEach((outcome, index) =>
        outcome.ok ? results[index]?.resolve(outcome.value) : results[index]?.reject(outcome.error),
      );
    } catch (error) {
      for (const result of results) result.reject(error);
    }
  }
}
