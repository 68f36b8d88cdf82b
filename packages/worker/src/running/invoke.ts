import {
  inCleanContext,
  messagingSpan,
  throughMiddleware,
  tracing,
  type Middleware,
  type RunContext,
} from '@drover/core';
import type { ActiveRun } from './run.js';

/** Calls `handle` inside a context of its own, the run's span and the middleware. Returns its result, or a promise of it. */
export function invoke(
  run: ActiveRun,
  ctx: RunContext,
  middleware: readonly Middleware[],
  handle: (ctx: RunContext) => unknown,
): unknown {
  const tracer = tracing();
  const call = () => (middleware.length === 0 ? handle(ctx) : throughMiddleware(middleware, ctx, handle));
  if (!tracer) return inCleanContext(call);
  const span = messagingSpan('process', ctx.queue, ctx.task, {
    'messaging.message.id': ctx.id,
    'drover.attempt': ctx.attempt,
  });
  // An empty carrier starts a new trace.
  return inCleanContext(() => tracer.span({ ...span, parent: run.options.trace ?? {} }, call));
}
