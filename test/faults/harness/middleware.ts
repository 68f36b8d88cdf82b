import type { Middleware, TaskContext } from 'drovermq';
import { fateOf, kindOf } from './kinds.js';
import type { Release } from './releases.js';
import type { Input } from './workload.js';

const MAX_REMEMBERED = 1000;

/** Throws before or after the handler: at an intercepted task's first attempt, and at the start or wake of some sagas. */
export function throwingMiddleware(heldTo: Release): Middleware {
  const passes = new Map<number, number>();

  function whenToThrow({ input, attempt }: TaskContext): string | undefined {
    const { n } = (input ?? {}) as Partial<Input>;
    if (n === undefined) return undefined;
    if (kindOf(n) === 'intercepted' && attempt === 1) return n % 2 === 0 ? 'thrown before' : 'thrown after';
    if (kindOf(n) !== 'saga' || heldTo === 'first') return undefined;
    if (passes.size > MAX_REMEMBERED) passes.clear();
    passes.set(n, (passes.get(n) ?? 0) + 1);
    return passes.get(n) === 1 + (Math.floor(n / 7) % 2) ? fateOf(n) : undefined;
  }

  return async (ctx, next) => {
    const when = whenToThrow(ctx);
    if (when === 'thrown before') throw new Error('intercepted');
    await next();
    if (when === 'thrown after') throw new Error('intercepted');
  };
}
