import { headline, type BriefError, type TaskFilter } from '@drover/admin/api';
import { pick } from '@drover/core';
import type { z } from 'zod';
import type { Caller } from './access.js';
import type * as replies from './reply-schemas.js';
import { Refusal } from './responses.js';

type TaskSummary = z.infer<typeof replies.taskSummary>;
type Task = z.infer<typeof replies.task>;
type Child = z.infer<typeof replies.childOutcome>;
type Timeline = z.infer<typeof replies.timeline>;
type Failures = z.infer<typeof replies.failures>;

// What a caller with `data: false` sees. These name the fields that stay, so that a new field is hidden until it is added.

// prettier-ignore
const SUMMARY_FIELDS = [
  'id', 'task', 'queue', 'state', 'priority', 'attempts', 'node', 'enqueuedAt', 'startedAt', 'finishedAt', 'nextRunAt',
  'version', 'needsAttention',
] as const;
const TASK_FIELDS = [
  ...SUMMARY_FIELDS,
  'cancelling',
  'seriesId',
  'parentId',
  'childIndex',
  'fanOut',
  'series',
  'position',
  'waitingFor',
  'notUndone',
] as const;
const HISTORY_FIELDS = ['type', 'attempt', 'at', 'node'] as const;
const TRACE_FIELDS = [
  'node',
  'path',
  'type',
  'status',
  'startedAt',
  'finishedAt',
  'attempts',
  'decision',
  'child',
] as const;
const GROUP_FIELDS = [
  'id',
  'queue',
  'task',
  'count',
  'firstAt',
  'lastAt',
  'taskIds',
  'needsAttention',
  'workflow',
] as const;
const TIMELINE_FIELDS = ['form', 'traced', 'omitted', 'failedAt', 'retryStepRefusal'] as const;
const UNDO_FIELDS = ['status', 'finishedAt', 'attempts'] as const;

/** A message often quotes the input. */
const bareError = ({ name, code }: BriefError) => ({ name, code, message: '' });

export function bareSummary(task: TaskSummary): TaskSummary {
  return {
    ...pick(task, [...SUMMARY_FIELDS, 'fanOut', 'progress']),
    inputPreview: '',
    error: task.error && bareError(task.error),
  };
}

export function bareTask(task: Task): Task {
  return {
    ...pick(task, TASK_FIELDS),
    // A fan-out's is only its counts.
    progress: task.fanOut && task.progress,
    meta: {},
    logs: [],
    error: task.error && bareError(task.error),
    history: task.history.map((entry) => ({ ...pick(entry, HISTORY_FIELDS), error: bareError(entry.error) })),
    trace: task.trace?.map((entry) => ({ ...pick(entry, TRACE_FIELDS), error: entry.error && bareError(entry.error) })),
  };
}

export function bareChild(child: Child): Child {
  return { ...pick(child, ['index', 'id', 'state', 'omitted']), error: child.error && bareError(child.error) };
}

export function bareTimeline(timeline: Timeline): Timeline {
  const bareStep = ({ error, setbacks, undo, ...step }: Timeline['steps'][number]) => ({
    ...pick(step, TRACE_FIELDS),
    error: error && bareError(error),
    setbacks: setbacks?.map(bareError),
    undo: undo && { ...pick(undo, UNDO_FIELDS), error: undo.error && bareError(undo.error) },
  });
  const { steps, earlier } = timeline;
  return { ...pick(timeline, TIMELINE_FIELDS), steps: steps.map(bareStep), earlier: earlier.map(bareStep) };
}

export function bareFailures({ groups, sampled, total }: Failures): Failures {
  const bare = groups.map((group) => {
    const error = bareError(group.error);
    return { ...pick(group, GROUP_FIELDS), pattern: headline(error), error };
  });
  return { groups: bare, sampled, total };
}

export function requireData({ data }: Caller): void {
  if (data === false) throw new Refusal('FORBIDDEN', "This would give access to tasks' data, which you may not see.");
}

/** Refuses a search by data to a caller who may not see it, since the matches would give it away. */
export function allowedFilter<Filter extends TaskFilter>(filter: Filter, caller: Caller): Filter {
  if (filter.input !== undefined || filter.error !== undefined || filter.key !== undefined) requireData(caller);
  return filter;
}
