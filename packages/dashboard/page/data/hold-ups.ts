import { causeOf, queuesBehind, type Explanation, type KeyReport, type Reason } from '@drover/admin/api';
import { list } from '../format.js';
import type { Outcome } from '../parts/toasts.js';
import { api } from './api.js';
import type { Wire } from './request.js';

/** Tasks that an operator has just let go: one task, or those of a queue. */
export interface Released {
  /** Absent if they may be of any queue. */
  queue?: string;
  /** These two are there if it is one task. */
  id?: string;
  enqueuedAt?: string;
}

export type Stops = Pick<Wire<KeyReport>, 'paused' | 'concurrency' | 'heldUntil'>;

/** An operator expects tasks to take their turn. */
const ORDINARY: Reason[] = ['behind', 'not-due', 'waiting-for', 'nodes-full'];

/** What keeps every task of a queue, key or shared limit from starting. */
export function holdsOn(subject: string, { paused, concurrency, heldUntil }: Stops): string[] {
  return [
    ...(paused ? [`${subject} is paused`] : []),
    ...(concurrency === 0 ? [`${subject} has a concurrency of 0`] : []),
    ...(heldUntil ? [`a handler holds ${subject}, until ${new Date(heldUntil).toLocaleString()}`] : []),
  ];
}

/** Adds to the news of a change whatever still keeps its tasks from running. */
export async function withHoldUps(news: string | { warning: string }, released: Released): Promise<Outcome> {
  // The change has been made, so a reading that fails must not pass for its failure.
  const obstacle = await findObstacle(released).catch(() => undefined);
  return obstacle ? { warning: `${typeof news === 'string' ? news : news.warning} But ${obstacle}` } : news;
}

/** The same from a report that is at hand. */
export function withStops(done: string, stops: Stops): Outcome {
  const obstacle = stopsOn('it', stops);
  return obstacle ? { warning: `${done} But ${obstacle}` } : done;
}

function stopsOn(subject: string, stops: Stops): string | undefined {
  const holds = holdsOn(subject, stops);
  return holds.length > 0 ? `nothing will start while ${list(holds)}.` : undefined;
}

async function findObstacle({ queue, id, enqueuedAt }: Released): Promise<string | undefined> {
  if (queue === undefined) {
    const [worst] = queuesBehind((await api.queues()).items).filter(({ reasons }) => firstCause(reasons));
    return worst && `some may wait, as in ${worst.name}. ${firstCause(worst.reasons)}`;
  }
  const [report, ofTask] = await Promise.all([api.queue(queue), id && enqueuedAt ? api.explainTask(id) : undefined]);
  const cause = firstCause(ofTask ?? report.reasons);
  // A queue's stops are told even while nothing waits.
  return stopsOn(`the queue ${queue}`, report) ?? (cause && `${ofTask ? 'it has' : 'tasks have'} to wait. ${cause}`);
}

function firstCause(reasons: Wire<Explanation>[]): string | undefined {
  const first = reasons.find(({ reason }) => !ORDINARY.includes(reason));
  return first && causeOf(first);
}
