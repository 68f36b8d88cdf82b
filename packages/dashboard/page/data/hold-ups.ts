import type { KeyReport, NodeReport, QueueReport } from '@drover/admin';
import { list } from '../format.js';
import type { Outcome } from '../parts/toasts.js';
import { api } from './api.js';
import type { Wire } from './request.js';

/** Tasks that an operator has just let go: those of a queue, or of one name or key in it. */
export interface Released {
  /** Absent if they may be of any queue. */
  queue?: string;
  task?: string;
  key?: string;
  /** That of the key. By default a task's keys are in the group of its name. */
  group?: string;
}

export type Stops = Pick<Wire<KeyReport>, 'paused' | 'concurrency' | 'heldUntil'>;
type Node = Pick<NodeReport, 'id' | 'state' | 'concurrency'>;

/** What keeps every task of a queue, key or shared limit from starting. */
export function holdsOn(subject: string, { paused, concurrency, heldUntil }: Stops): string[] {
  return [
    ...(paused ? [`${subject} is paused`] : []),
    ...(concurrency === 0 ? [`${subject} has a concurrency of 0`] : []),
    ...(heldUntil ? [`a handler holds ${subject}, until ${new Date(heldUntil).toLocaleString()}`] : []),
  ];
}

function lackOfNodes(queue: Pick<QueueReport, 'name' | 'nodes' | 'tasks'>, fleet: Node[], task?: string): string[] {
  const serving = fleet.filter(({ id }) => queue.nodes.some((node) => node.id === id));
  if (serving.length === 0) return [`no live node serves ${queue.name}`];
  if (serving.every(({ state, concurrency }) => state !== 'live' || concurrency === 0)) {
    return [`every node that serves ${queue.name} is drained or stopping`];
  }
  return task === undefined || queue.tasks.includes(task) ? [] : [`no live node has a handler for ${task}`];
}

/** Adds to the news of a change whatever still keeps its tasks from running. */
export async function withHoldUps(news: string | { warning: string }, released: Released): Promise<Outcome> {
  // The change has been made, so a reading that fails must not pass for its failure.
  const { queue } = released;
  const reasons = await (queue === undefined ? readHeldQueues() : readHoldUps(queue, released)).catch(() => []);
  if (reasons.length === 0) return news;
  const done = typeof news === 'string' ? news : news.warning;
  return {
    warning: `${done} But ${queue === undefined ? 'some may wait' : 'nothing will start'} while ${list(reasons)}.`,
  };
}

/** The same from a report that is at hand. */
export function withStops(done: string, stops: Stops): Outcome {
  const reasons = holdsOn('it', stops);
  return reasons.length === 0 ? done : { warning: `${done} But nothing will start while ${list(reasons)}.` };
}

async function readHeldQueues(): Promise<string[]> {
  const [{ items }, nodes] = await Promise.all([api.queues(), api.nodes()]);
  return items
    .filter(({ counts }) => counts.waiting > 0)
    .flatMap((queue) => [...holdsOn(`the queue ${queue.name}`, queue), ...lackOfNodes(queue, nodes)]);
}

async function readHoldUps(queue: string, { task, key, group = task }: Released): Promise<string[]> {
  const [report, nodes, keyReport] = await Promise.all([
    api.queue(queue),
    api.nodes(),
    key === undefined || group === undefined ? undefined : api.key({ queue, group, key }).catch(() => undefined),
  ]);
  return [
    ...(keyReport ? holdsOn(`the key ${key}`, keyReport) : []),
    ...holdsOn(`the queue ${queue}`, report),
    ...lackOfNodes(report, nodes, task),
  ];
}
