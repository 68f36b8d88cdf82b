import type { Middleware, RunContext } from './context.js';

/** Calls `handle` inside the layers, of which the first is the outermost. */
export async function throughMiddleware(
  layers: readonly Middleware[],
  ctx: RunContext,
  handle: (ctx: RunContext) => unknown,
  depth = 0,
): Promise<unknown> {
  const layer = layers[depth];
  if (!layer) return handle(ctx);
  let inner: unknown;
  let given: { input: unknown } | undefined;
  const outer = await layer(ctx, async () => {
    // A layer may call `next` again, and the schema must not then be applied to its own output.
    if (!ctx.isInputDeferred) ctx.input = (given ??= { input: ctx.input }).input;
    return (inner = await throughMiddleware(layers, ctx, handle, depth + 1));
  });
  // A layer that awaits `next` and returns nothing means to leave the result alone.
  return outer === undefined ? inner : outer;
}
