import type { Admin, SharedLimitReport } from '@drover/admin';
import { readSharedLimit, setQueueHold, steerSharedLimit, type Engine, type StoredQueue } from '@drover/engine';
import { endKeyHold } from '@drover/engine/admin';

const MOST_KEYS = 200;

export interface HoldInForce {
  /** The same for as long as the same thing is held. */
  name: string;
  /** On Redis's clock. */
  until: number;
  /** How many tasks it keeps waiting. */
  waiting: number;
  /** It bypasses the admin API, since time that passes does not belong in the audit log. */
  end(): Promise<void>;
}

/** The shared limits. One whose rate is used up counts as held, if its `per` is `shortestWindow` or more. */
export async function readSharedLimits(
  engine: Engine,
  admin: Admin,
  shortestWindow: number,
): Promise<SharedLimitReport[]> {
  const limits = (await admin.sharedLimits.list()).map(async (limit) => {
    if (limit.heldUntil || !limit.rateLimit || limit.waiting === 0) return limit;
    const { rate, granted = [] } = (await readSharedLimit(engine, limit.name)) ?? {};
    // A permit that has just been granted is about to start a task, or to come back.
    if (!rate?.nextAt || rate.per < shortestWindow || granted.length > 0) return limit;
    return { ...limit, heldUntil: new Date(rate.nextAt) };
  });
  return Promise.all(limits);
}

/** The holds that bear on a queue, and how many of its waiting tasks cannot start before one of them, or a pause, ends. */
export async function findHolds(
  engine: Engine,
  admin: Admin,
  queue: StoredQueue,
  standing: { heldUntil?: Date; waiting: number },
  limits: SharedLimitReport[],
): Promise<{ holds: HoldInForce[]; stopped: number }> {
  const keys = await admin.keys.list(queue.name, { limit: MOST_KEYS });
  const holds: HoldInForce[] = [];
  function note(name: string[], until: Date | undefined, waiting: number, end: () => Promise<void>): void {
    if (until) holds.push({ name: JSON.stringify(name), until: until.getTime(), waiting, end });
  }

  let stopped = standing.heldUntil ? standing.waiting : 0;
  note(['queue', queue.name], standing.heldUntil, standing.waiting, () => setQueueHold(engine, queue.shards));
  let inLine = 0;
  for (const { name, paused, heldUntil, queues } of limits) {
    const waiting = queues.find((line) => line.name === queue.name)?.waiting ?? 0;
    note(['limit', name], heldUntil, waiting, () => steerSharedLimit(engine, name, { hold: false }));
    if (heldUntil || paused) inLine += waiting;
  }
  for (const { group, key, paused, heldUntil, waiting } of keys) {
    note(['key', queue.name, group, key], heldUntil, waiting, () => endKeyHold(engine, queue, { group, key }));
    // A task in a limit's line keeps its key's place, and so stops those behind it.
    if (heldUntil || paused || inLine > 0) stopped += waiting;
  }
  return { holds, stopped: stopped + inLine };
}
