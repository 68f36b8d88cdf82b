import type { z } from 'zod';
import type * as replies from '../reply-schemas/index.js';
import { eachValue, plain, show, type Fields } from './shown.js';

// What a caller with `data: false` sees of each kind of reply: names, ids, times, states, counts and sizes.

type Reply<Name extends keyof typeof replies> = z.infer<(typeof replies)[Name]>;
type Of<Name extends keyof typeof replies> = Fields<Reply<Name>>;

export const listOf = <Item>(items: Item) => ({ items });
export const pageOf = <Item>(items: Item) => ({ items, cursor: true as const });

const empty = () => '';
const noMeta = () => ({});

/** A message often quotes the input. */
export const error = { ...plain('name', 'code'), message: empty };

export const created = plain('id');

const rateLimit = plain('max', 'per');
const retention = plain('count', 'age', 'bytes');
const activity = plain('running', 'runs', 'runTime', 'waitTime');
const limits = { ...plain('paused', 'heldUntil', 'concurrency', 'overridden'), rateLimit };
const fanOutCounts = plain('total', 'completed', 'failed', 'cancelled', 'expired');

type Warning = Reply<'queue'>['warnings'][number];

/** Their messages are made of names. That of a pool quotes what its process threw or printed. */
const PLAIN_WARNINGS: string[] = ['no-node', 'no-handler', 'no-version', 'no-secret'];

function warning(whole: Warning): Warning {
  const { type, pool } = whole;
  const standIn = pool === undefined ? `It has a warning: ${type}.` : `Pool "${pool}" has no working process.`;
  return show(whole, {
    ...plain('type', 'tasks', 'fingerprints', 'pool'),
    versions: plain('task', 'version'),
    message: (message) => (PLAIN_WARNINGS.includes(type) ? message : standIn),
  });
}

export const explanation = (whole: Reply<'explanation'>) =>
  show(whole, { ...plain('reason', 'remedy', 'until'), message: (message) => whole.redacted ?? message });

export const queue: Of<'queue'> = {
  ...limits,
  ...plain('name', 'overriddenKeep', 'onOrphan', 'bullmqEvents', 'shards', 'tasks'),
  ...plain('oldestWaitingAge', 'schedules', 'scheduleOverdue'),
  bullmq: plain('prefix', 'name'),
  keep: { completed: retention, failed: retention },
  counts: eachValue<number>(true),
  totals: plain('completed', 'failed'),
  nodes: { ...activity, ...plain('id', 'name') },
  warnings: warning,
  reasons: explanation,
  behind: true,
  readyTasks: true,
};

export const sharedLimit: Of<'sharedLimit'> = {
  ...limits,
  ...plain('name', 'waiting', 'active'),
  queues: plain('name', 'waiting'),
};

const series = {
  ...plain('name', 'every', 'cron', 'timezone', 'overlap', 'catchUp', 'startAt', 'endAt', 'limit'),
  ...plain('paused', 'runs', 'skipped', 'lastRunAt', 'lastTaskId'),
};

export const schedule: Of<'schedule'> = {
  ...series,
  ...plain('id', 'task', 'queue', 'nextRunAt', 'priority', 'createdAt', 'endedAt', 'waiting', 'undeclared'),
  meta: noMeta,
  error: () => 'Its record cannot be read.',
};

export const scheduleDetail: Of<'scheduleDetail'> = {
  ...schedule,
  recentRuns: plain('id', 'scheduledFor', 'state', 'attempts', 'startedAt', 'finishedAt'),
};

// A key is not among them: it is often made of the input, as an address or a customer's id.
const taskBasics = {
  ...plain('id', 'task', 'queue', 'state', 'priority', 'attempts', 'node', 'version', 'needsAttention'),
  ...plain('enqueuedAt', 'startedAt', 'finishedAt', 'nextRunAt'),
  error,
};

export const taskSummary: Of<'taskSummary'> = {
  ...taskBasics,
  inputPreview: empty,
  fanOut: true,
  progress: fanOutCounts,
};

const traceEntry = {
  ...plain('node', 'path', 'type', 'status', 'startedAt', 'finishedAt', 'attempts', 'child'),
  decision: plain('result', 'rule'),
  error,
};

export const task = (whole: Reply<'task'>) =>
  show(whole, {
    ...taskBasics,
    ...plain('cancelling', 'seriesId', 'parentId', 'childIndex', 'position'),
    ...(whole.fanOut && { fanOut: plain('writing'), progress: fanOutCounts }),
    series,
    waitingFor: plain('path', 'signal', 'child', 'until'),
    history: { ...plain('type', 'attempt', 'at', 'node'), error },
    trace: traceEntry,
    // `notUndone` is not here: its lines quote errors.
    meta: noMeta,
    logs: 'none',
  });

export const childOutcome: Of<'childOutcome'> = { ...plain('index', 'id', 'state', 'omitted'), error };

const timelineStep = { ...traceEntry, setbacks: error, undo: { ...plain('status', 'finishedAt', 'attempts'), error } };

export const timeline: Of<'timeline'> = {
  ...plain('form', 'traced', 'omitted', 'failedAt', 'retryStepRefusal'),
  steps: timelineStep,
  earlier: timelineStep,
};

export const bulkOutcome: Of<'bulkOutcome'> = {
  ...plain('matched', 'changed', 'selection', 'cursor'),
  ...plain('leftForAttention', 'restarts', 'refused', 'leftToParents', 'duplicates'),
  exempt: plain('fanOut', 'begun', 'cancelling', 'repeats', 'noStep'),
};

/** Of groups that were made without messages, whose ids and patterns have none either. */
export const failures: Of<'failures'> = {
  ...plain('sampled', 'total', 'cursor'),
  groups: {
    ...plain('id', 'queue', 'task', 'pattern', 'needsAttention', 'workflow', 'count', 'firstAt', 'lastAt', 'taskIds'),
    error,
  },
};

export const outline = (whole: Reply<'outline'>): Reply<'outline'> =>
  show(whole, { ...plain('id', 'name', 'type'), branches: { label: true, nodes: outline } });

export const node: Of<'node'> = {
  ...plain('id', 'name', 'state', 'host', 'pid', 'version', 'concurrency', 'overridden', 'overriddenFor'),
  ...plain('running', 'runningTasks', 'queues', 'tasks', 'memory', 'startedAt', 'heartbeatAt'),
  encryption: plain('fingerprints', 'encrypts'),
  pools: plain('name', 'size', 'strategy', 'busy', 'backlog'),
  activity: eachValue<Reply<'node'>['activity'][string]>(activity),
};

export const singleton: Of<'singleton'> = {
  ...plain('name', 'paused', 'state', 'holder', 'leaseExpiresAt', 'fence'),
  ...plain('lastHolder', 'lastEndedAt', 'lastRunAt', 'nextRunAt', 'runRequested'),
  node: plain('id', 'name'),
};

export const token: Of<'token'> = plain('name', 'role', 'data', 'createdAt');

/** These are about Redis and settings. Those about queues quote their reasons and warnings. */
// prettier-ignore
const PLAIN_CHECKS: string[] = [
  'connection', 'version', 'eviction', 'persistence', 'memory', 'clock', 'format', 'encryption', 'schedules',
];

export const finding = (whole: Reply<'finding'>) =>
  show(whole, {
    ...plain('check', 'status', 'advice'),
    message: (message) =>
      whole.status === 'ok' || PLAIN_CHECKS.includes(whole.check) ? message : "See the queues' reasons and warnings.",
  });
