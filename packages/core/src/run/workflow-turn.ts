import { brand, DroverError, hasCode, isDeath } from '../errors/drover-error.js';
import type { RunContext } from './context.js';
import { Cancelled, isPermanent, PutBack, Snooze, Suspended } from './control-errors.js';
import { settle, type Settled } from './handler.js';

/** A turn of a workflow run failed for a reason outside its nodes, which is the `cause`. Another turn may succeed. */
export class Setback extends Error {
  static {
    brand(this, 'Setback');
  }

  constructor(cause: unknown) {
    super('The run met a setback.', { cause });
  }
}

type Handle = (ctx: RunContext) => unknown;

/**
 * Gives a workflow run one turn, inside the middleware that `around` puts about `handle`. Middleware cannot tell a run
 * that rests from one that has ended, so it may change a result or an error but does not decide which there is.
 */
export async function takeWorkflowTurn(
  ctx: RunContext,
  handle: Handle,
  around: (handle: Handle) => unknown,
): Promise<unknown> {
  let turn: Promise<Settled> | undefined;
  let isOver = false;
  const outer = await settle(async () => {
    // Middleware reads `ctx.input` without waiting, so the text has to be at hand.
    if (ctx.isInputDeferred) await ctx.port.storage.readInput();
    return around(async () => {
      // Two interpreters on one journal would each run the next step.
      if (!turn && isOver) return undefined;
      const settled = await (turn ??= settle(async () => handle(ctx)));
      if (settled.ok) return settled.value;
      throw settled.error;
    });
  });
  isOver = true;
  const inner = await turn;
  const hasBegun = ctx.port.journal.version !== undefined;

  if (inner && !inner.ok) {
    if (steers(inner.error)) throw inner.error;
    // Whatever middleware made of it, another worker may have the secret.
    if (hasCode(inner.error, 'NO_SECRET')) throw new Setback(inner.error);
    const error = outer.ok ? inner.error : outer.error;
    // Another turn would run the same step for the same write.
    const wouldRecur = isPermanent(inner.error) || hasCode(inner.error, 'TOO_LARGE');
    const isFinal = wouldRecur || (!hasBegun && !hasCode(inner.error, 'REDIS_ERROR'));
    throw isFinal ? error : new Setback(error);
  }
  if (!outer.ok) throw steers(outer.error) || isPermanent(outer.error) ? outer.error : new Setback(outer.error);
  if (inner || !hasBegun) return outer.value === undefined ? inner?.value : outer.value;
  const message = `Middleware returned without calling next() for a run of workflow "${ctx.task}" that has begun.`;
  throw new Setback(new DroverError('INVALID_ARGUMENT', message));
}

/** Whether the run only has to wait for Redis, however long that takes. */
export function isOutOfReach(thrown: unknown): boolean {
  return hasCode(thrown, 'NOT_SENT', 'OUTCOME_UNKNOWN', 'REDIS_FULL', 'LEASE_LOST');
}

/** Whether it says what is to become of the run, and is no failure. */
function steers(thrown: unknown): boolean {
  const isOrder = [Suspended, Snooze, PutBack, Cancelled].some((kind) => thrown instanceof kind);
  return isOrder || isOutOfReach(thrown) || isDeath(thrown);
}
