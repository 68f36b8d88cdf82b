import { DAY } from '../data/duration.js';
import type { TaskSettings } from '../definitions/task.js';
import { peek } from '../errors/thrown.js';
import { isHoldTarget, RetryError, Snooze, type HoldTarget } from './control-errors.js';

/** A handler's request that nothing start for its key, its queue or its shared limit. */
export interface Hold {
  readonly target: HoldTarget;
  /** In milliseconds. */
  readonly duration: number;
}

/** The length often comes from another party's `Retry-After`, which must not stop a queue for good. */
export const MAX_HOLD = DAY;

/** What a handler asked for by throwing `thrown`, which has been through `defuse`. */
export function holdOf(thrown: unknown, clock: { now(): number }): Hold | undefined {
  if (!(thrown instanceof RetryError || thrown instanceof Snooze)) return undefined;
  const { after } = thrown;
  const target = peek(thrown, 'hold');
  if (!isHoldTarget(target) || after === undefined) return undefined;
  const duration = typeof after === 'number' ? after : after.getTime() - clock.now();
  return duration > 0 ? { target, duration: Math.min(Math.ceil(duration), MAX_HOLD) } : undefined;
}

/** Why a task cannot have this hold, if it cannot. */
export function refusalOfHold({ target }: Hold, { name, keyLimits, sharedLimit }: TaskSettings): string | undefined {
  if ({ key: keyLimits, queue: true, sharedLimit }[target]) return undefined;
  return `Nothing was held: task "${name}" asked for hold: '${target}', but its definition has no ${target}.`;
}
