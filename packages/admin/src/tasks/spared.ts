import type { TaskState } from '@drover/core';
import { isOurs } from '@drover/engine';
import type { Change, TaskRow } from '@drover/engine/admin';
import type { Exemption } from '../api/tasks.js';

/** How far ahead of Redis's clock another client's may be, and still be believed. */
const CLOCK_TOLERANCE = 1000;

/** When a change to many tasks began, and what time it is, both on Redis's clock. */
export interface Span {
  began: number;
  now: () => number;
}

/** Why the change would do nothing to this task, or is not meant for such a one. */
export function exemptionOf(row: TaskRow, action: Change): Exemption | false {
  if (action === 'evict') return false;
  // Changing the job of a BullMQ job scheduler makes the next one, so the walk would never end.
  if (row.repeats && row.state === 'scheduled') return 'repeats';
  if (action === 'retryStep') return row.canRetryStep === undefined && 'noStep';
  if (action === 'retry') return row.counts !== undefined && 'fanOut';
  if (action === 'cancel') return row.cancelling && 'cancelling';
  return action === 'delete' && row.version !== undefined && !row.finishedAt && 'begun';
}

/** Whether it has had the change already, and come back. */
export function hasComeBack(row: TaskRow, action: Change, span: Span): boolean {
  return (action === 'retry' || action === 'retryStep' || action === 'runNow') && isWithin(row, row.claimedAt, span);
}

/** Whether it was enqueued, or came into `states` from outside them, after the change began. */
export function hasArrived(row: TaskRow, states: TaskState[], span: Span): boolean {
  if (isWithin(row, row.enqueuedAt, span)) return true;
  const [at, from] = lastMove(row);
  return isWithin(row, at, span) && !states.includes(from);
}

/** When it came into its state, and the state in which it waited before. */
function lastMove(row: TaskRow): [at: Date | undefined, from: TaskState] {
  if (row.finishedAt) return [row.finishedAt, 'waiting'];
  if (row.state === 'running') return [row.claimedAt, 'waiting'];
  if (row.state !== 'waiting') return [row.restingSince, 'waiting'];
  return [row.readyAt, row.error ? 'retrying' : row.version === undefined ? 'scheduled' : 'suspended'];
}

function isWithin({ address }: TaskRow, moment: Date | undefined, { began, now }: Span): boolean {
  const time = Number(moment);
  // Another client's job has the times of that client's clock. One in the future says nothing.
  return time > began && (isOurs(address) || time <= now() + CLOCK_TOLERANCE);
}
