import { expectedFor, type FanOutCounts, type TaskInfo, type WaitInfo } from '@drover/core';
import type { TaskPlace } from '@drover/engine/admin';
import type { Explanation } from '../api/explanations.js';
import { OVERDUE_AFTER } from '../api/fleet.js';
import { endedIn } from '../api/tasks.js';
import { nameOfKey } from './limits.js';
import { explanation, number, plural, span } from './words.js';

// The reasons that only a task has.

export function notArrived(id: string): Explanation {
  const cause = `It was prepared, but has not reached Redis, where it is expected for another ${span(expectedFor(id))}.`;
  const remedy = 'Commit its transaction or send its record. `drover outbox status` shows whether a relay is behind.';
  return explanation('waiting-for', cause, remedy);
}

/** For an unfinished task that is neither waiting nor running. */
export function whyNotReady(task: TaskInfo, now: number): Explanation[] {
  const { id, state, attempts, waitingFor = [] } = task;
  const until = task.nextRunAt?.getTime();
  if (task.series) return ofSchedule(task, now);
  if (task.fanOut) return [ofFanOut(task)];
  if (waitingFor.length > 0) return waitingFor.map((wait) => ofWait(wait, now));
  const when = until === undefined ? 'later' : `in ${span(until - now)}`;
  if (state === 'suspended') {
    const cause = `It is suspended${until === undefined ? '' : `, and wakes ${when} at the latest`}.`;
    return [explanation('waiting-for', cause, `See where it is with \`drover task show ${id}\`.`, { until })];
  }
  const cause =
    state === 'retrying'
      ? `It is backing off after ${plural(attempts, 'failed attempt')}, and is tried again ${when}.`
      : `It is due ${when}.`;
  return [explanation('not-due', cause, 'Wait, or start it now with `drover task run`.', { until })];
}

function ofWait({ path, signal, child, until: end }: WaitInfo, now: number): Explanation {
  const until = end?.getTime();
  const left = until === undefined ? '' : ` for another ${span(until - now)}`;
  const atMost = left && `,${left} at most`;
  const [cause, remedy] =
    signal !== undefined
      ? [`waits for the signal "${signal}"${atMost}`, 'Send it with `drover task signal`.']
      : child !== undefined
        ? [`waits for its child ${child}${atMost}`, `Ask about that with \`drover why ${child}\`.`]
        : [`sleeps or backs off${left}`, 'Wait, or cancel the run.'];
  return explanation('waiting-for', `At ${path}, it ${cause}.`, remedy, { until });
}

function ofFanOut({ queue, progress, fanOut }: TaskInfo): Explanation {
  const counts = progress as FanOutCounts;
  const writing = fanOut?.writing ? ', and more are being written' : '';
  const cause = `It waits for ${number(counts.total - endedIn(counts))} of its ${number(counts.total)} children${writing}.`;
  return explanation('waiting-for', cause, `Ask what holds them with \`drover why ${queue}\`.`);
}

function ofSchedule({ series, nextRunAt }: TaskInfo, now: number): Explanation[] {
  if (series?.paused) {
    return [explanation('paused', 'The schedule is paused.', 'Resume it with `drover schedule resume`.')];
  }
  const until = nextRunAt?.getTime();
  if (until === undefined) return [];
  if (until > now) {
    const remedy = 'Wait, or add a run now with `drover schedule run`.';
    return [explanation('not-due', `The schedule's next run is in ${span(until - now)}.`, remedy, { until })];
  }
  if (now - until <= OVERDUE_AFTER) return [];
  return [explanation('no-node', `The schedule was due ${span(now - until)} ago.`, START_A_SCHEDULER)];
}

export const START_A_SCHEDULER = 'Start a worker that stands for scheduler, or `drover scheduler`.';

export function awaitingChildren(): Explanation {
  const cause = 'It is the parent of a BullMQ flow, and waits for its children.';
  return explanation('waiting-for', cause, 'Ask about the queues of its children with `drover why`.');
}

export function behindOthers({ among, ahead, isFarther, key, kind }: TaskPlace, queue: string): Explanation[] {
  if (ahead === 0) return [];
  const before = (where: string) =>
    `It is behind ${isFarther ? 'over ' : ''}${plural(ahead, 'waiting task')} ${where}.`;
  const remedy = key?.ordered ? 'Wait, or cancel those.' : 'Wait, or give such tasks a more urgent priority.';
  if (among === 'key' && key) {
    return [explanation('behind', before(`of key ${nameOfKey(key)}`), remedy, { redacted: before('of its key') })];
  }
  return [
    explanation('behind', before(among === 'line' ? `for shared limit ${kind.limit}` : `in queue ${queue}`), remedy),
  ];
}
