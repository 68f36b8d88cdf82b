// Tasks of two queues under one shared limit. One in each round asks for a hold: on the limit, its queue or its key, by turns.
import type { HoldTarget, TaskContext } from 'drovermq';
import { kindOf } from './kinds.js';
import type { Note } from './ledger.js';
import type { Library } from './releases.js';

export const PER_ROUND = 20;
/** Long enough for tasks that are sent once it has begun to reach a worker within it, on a busy machine too. */
const HOLD = 2500;
const TARGETS = ['sharedLimit', 'queue', 'key'] as const;

export const sharedTaskOf = (n: number) => (n % 2 === 0 ? 'sharedWide' : 'sharedNarrow');
export const sharedKeyOf = (n: number) => n % 4;

export function holdOf(n: number): HoldTarget | undefined {
  const isHolder = kindOf(n) === 'shared' && n % PER_ROUND === 2;
  return isHolder ? TARGETS[Math.floor((n % 1e9) / PER_ROUND) % TARGETS.length] : undefined;
}

/** Whether the hold that task `holder` asked for stops task `n`. */
export function isStoppedBy(holder: number, n: number): boolean {
  const subjectOf = { sharedLimit: () => 0, queue: sharedTaskOf, key: sharedKeyOf }[holdOf(holder) ?? 'sharedLimit'];
  return subjectOf(holder) === subjectOf(n);
}

/**
 * The end of a holder's run. Its first attempt asks for the hold, and its second notes when that must have been in force:
 * from the moment at which Redis recorded the failure, until `HOLD` after a moment before it was asked for.
 */
export async function holdOnce({ RetryError }: Library, n: number, run: number, ctx: TaskContext, note: Note) {
  const hold = holdOf(n);
  if (!hold) return;
  const { startedAt, history = [] } = (await ctx.producer.get(ctx.id).catch(() => undefined)) ?? {};
  if (ctx.attempt === 1) throw new RetryError(String(startedAt?.getTime() ?? 0), { after: HOLD, hold });
  const failure = history.find(({ type }) => type === 'failed');
  if (failure) note('held', n, run, failure.at.getTime(), Number(failure.error.message) + HOLD);
}
