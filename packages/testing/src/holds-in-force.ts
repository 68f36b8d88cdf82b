import type { Admin, QueueReport, SharedLimitReport } from '@drover/admin';

const MOST_KEYS = 200;

export interface HoldInForce {
  /** The same for as long as the same thing is held. */
  name: string;
  /** On Redis's clock. */
  until: number;
  /** How many tasks it keeps waiting. */
  waiting: number;
  end(): Promise<void>;
}

/** The holds that bear on a queue, and how many of its waiting tasks cannot start before one of them ends. */
export async function findHolds(
  admin: Admin,
  queue: Pick<QueueReport, 'name' | 'heldUntil' | 'counts'>,
  limits: SharedLimitReport[],
): Promise<{ holds: HoldInForce[]; stopped: number }> {
  const keys = await admin.keys.list(queue.name, { limit: MOST_KEYS });
  const holds: HoldInForce[] = [];
  function note(name: string[], until: Date | undefined, waiting: number, end: () => Promise<void>): number {
    if (until) holds.push({ name: JSON.stringify(name), until: until.getTime(), waiting, end });
    return until ? waiting : 0;
  }

  let stopped = note(['queue', queue.name], queue.heldUntil, queue.counts.waiting, () =>
    admin.queues.endHold(queue.name),
  );
  let inLine = 0;
  for (const { name, heldUntil, queues } of limits) {
    const waiting = queues.find((line) => line.name === queue.name)?.waiting ?? 0;
    inLine += note(['limit', name], heldUntil, waiting, () => admin.sharedLimits.endHold(name));
  }
  for (const { group, key, heldUntil, waiting } of keys) {
    const ref = { queue: queue.name, group, key };
    note(['key', queue.name, group, key], heldUntil, waiting, () => admin.keys.endHold(ref));
    // A task in a limit's line keeps its key's place, and so stops those behind it.
    if (heldUntil || inLine > 0) stopped += waiting;
  }
  return { holds, stopped: stopped + inLine };
}
