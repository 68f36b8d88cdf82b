import type { ChildOutcome, DequeueOutcome, Duration, ErrorRecord, FanOutCounts, FinalState } from '@drover/core';
import type { Moment, TaskInfo, TaskState, UnopenedMarks, WatchEvent, WatchOptions } from '@drover/core';
import type { Explanation } from './explanations.js';

/** Each `id` may be a short one, as lists show it. */
export interface TaskAdmin {
  /** The whole id for a short one, and any other as it is. `NOT_FOUND` if no task has it, `INVALID_ARGUMENT` if several do. */
  resolve(id: string): Promise<string>;
  get(id: string): Promise<TaskInfo | undefined>;
  /**
   * One page, state by state: finished tasks newest first, others in the order in which they will run.
   * A page does bounded work, so that of a search may be short or empty and still have a cursor: only a missing cursor
   * means the end.
   */
  list(query?: TaskQuery): Promise<TaskPage>;
  /** Immediate for a filter of queue and state alone. Any other walks the tasks, in bounded steps. */
  count(filter?: TaskFilter, options?: CountOptions): Promise<number>;
  /** What keeps it from starting now, most binding first. Empty if it is running or has ended. `NOT_FOUND` without the task. */
  explain(id: string): Promise<Explanation[]>;
  /** As `producer.watch`, but it goes on past what it cannot decrypt, and says what is missing. */
  watch(id: string, options?: WatchOptions): AsyncIterableIterator<ShownEvent>;
  /** One page of a fan-out's children that have ended, by index, whether or not retention has removed their tasks. */
  children(id: string, query?: ChildrenQuery): Promise<Page<ChildOutcome>>;
  /**
   * The latest failed tasks, grouped by task name and error, the largest group first. `by: 'code'` groups by the error's
   * name and code alone, and reports no message.
   */
  failures(query?: FailureQuery): Promise<FailureReport>;
  /** Its input as text that a person can edit, for the `json` of `retry`. */
  input(id: string): Promise<EditableInput>;

  /** Gives a failed, cancelled or expired task a fresh set of attempts, under the same id, and perhaps a new input. */
  retry(id: string, options?: RetryOptions): Promise<void>;
  /**
   * Makes a failed workflow run go on at the step that failed, with fresh attempts, keeping earlier results and signals.
   * `CONFLICT`, with the reason, if it cannot: an earlier step has been undone, say.
   */
  retryStep(id: string): Promise<void>;
  cancel(id: string): Promise<Exclude<DequeueOutcome, 'not-found'>>;
  /** Makes a scheduled or retrying task ready. */
  runNow(id: string): Promise<void>;
  /** Removes a task and all that is stored of it. One that is running or suspended must be cancelled first. */
  delete(id: string): Promise<void>;
  /** Does one of those five to all that match and that it applies to, in bounded steps, and to none that comes later. */
  bulk(action: TaskAction, filter: TaskFilter, options?: BulkOptions): Promise<BulkOutcome>;

  /** The queue under which workers have registered this task name. `INVALID_ARGUMENT` if there is none, or several. */
  queueOf(task: string): Promise<string>;
}

/** A new input is refused for a workflow run that would go on, and not start over. The old one goes into the history. */
export interface RetryOptions {
  input?: unknown;
  /** In place of `input`: JSON, with tags such as `{"$date": "…"}`. A value without one keeps the type that its place had. */
  json?: string;
  /** Only tags give types to `json`. */
  exact?: boolean;
  /** From `input`: refuse if the input has been edited since. */
  revision?: string;
}

export interface EditableInput {
  /** What JSON cannot hold has a tag, such as `{"$date": "…"}` or `{"$bigint": "…"}`. */
  json: string;
  revision: string;
}

export const TASK_ACTIONS = ['retry', 'retryStep', 'cancel', 'runNow', 'delete'] as const;
export type TaskAction = (typeof TASK_ACTIONS)[number];

/** What can be done to a task in each state. The page shows states and actions in this order. */
export const ACTIONS_BY_STATE: Record<TaskState, TaskAction[]> = {
  waiting: ['cancel', 'delete'],
  running: ['cancel'],
  scheduled: ['runNow', 'cancel', 'delete'],
  retrying: ['runNow', 'cancel', 'delete'],
  suspended: ['cancel'],
  completed: ['delete'],
  failed: ['retryStep', 'retry', 'delete'],
  cancelled: ['retry', 'delete'],
  expired: ['retry', 'delete'],
};

export const STATES = Object.keys(ACTIONS_BY_STATE) as TaskState[];

export const statesFor = (action: TaskAction) => STATES.filter((state) => ACTIONS_BY_STATE[state].includes(action));

export const UNFINISHED_STATES = statesFor('cancel');

export const FINAL_STATES = ['completed', 'failed', 'cancelled', 'expired'] as const;

/** How many of a fan-out's children have ended. */
export const endedIn = (counts: FanOutCounts) => FINAL_STATES.reduce((sum, state) => sum + counts[state], 0);

/** A task must match all that is given. */
export interface TaskFilter {
  queue?: string;
  state?: TaskState | TaskState[];
  task?: string;
  /** The id of a fan-out, for its children, or of a workflow run, for the tasks that it called. */
  parent?: string;
  /** The id or name of the schedule that made it. */
  schedule?: string;
  /** Workflow runs that began on this version. One that has not begun has none, and will take the newest. */
  version?: number;
  /** The id or name of the node that runs it, or last did. */
  node?: string;
  key?: string;
  /** Bounds on when it finished or, if it has not, when it was enqueued. `since` is inclusive, `until` is not. */
  since?: Moment;
  until?: Moment;
  /** Fields of the input by dotted path, such as `{ 'user.id': 7 }`. Values are compared as text. */
  input?: Record<string, string | number | boolean | null>;
  /** Fields of its `meta`, in the same way. */
  meta?: Record<string, string | number | boolean | null>;
  /** Text within the name, code or message of its error, or of that error's causes and inner errors. */
  error?: string;
  /** The same for any attempt that has failed, or a workflow's step, also if the task has since completed. */
  pastError?: string;
  /** The `id` of a group from `failures`. Without `state`, only failed tasks match. */
  failure?: string;
  /** Whether it is a workflow run that needs attention. `bulk` changes such runs only if this is true. */
  needsAttention?: boolean;
}

export const FILTER_OPTIONS = [
  'queue',
  'state',
  'task',
  'parent',
  'schedule',
  'version',
  'node',
  'key',
  'since',
  'until',
  'input',
  'meta',
  'error',
  'pastError',
  'failure',
  'needsAttention',
] as const;

export interface TaskQuery extends TaskFilter {
  cursor?: string;
  /** 50 by default, 1,000 at most. */
  limit?: number;
}

export interface ChildrenQuery extends Pick<TaskQuery, 'cursor' | 'limit'> {
  state?: FinalState | FinalState[];
}

export interface Page<Item> {
  items: Item[];
  cursor?: string;
}

export interface TaskPage extends Page<TaskSummary> {
  /** How many more tasks of this page's stretch might match, but have data that cannot be decrypted. Absent if none. */
  unsearched?: number;
}

export interface CountOptions {
  signal?: AbortSignal;
  /** Told how many more might match, but cannot be decrypted. Without it, `count` then rejects with `NO_SECRET` or `DAMAGED`. */
  onUnsearched?: (count: number) => void;
}

/** The last event is marked if its result or error is missing. */
export type ShownEvent = WatchEvent & Omit<UnopenedMarks, 'unopened'>;

export function describeUnsearched(count: number): string {
  const tasks = count === 1 ? '1 task, whose' : `${count.toLocaleString('en')} tasks, whose`;
  return `The search could not look into ${tasks} data is encrypted with a secret that is not given here, or is damaged.`;
}

export type BriefError = Pick<ErrorRecord, 'name' | 'message' | 'code'>;

/** An error in one line. Its message is empty for a caller who may not see tasks' data. */
export function headline({ name, message, code }: BriefError): string {
  return `${name}${code && !message.includes(code) ? ` [${code}]` : ''}${message && `: ${message}`}`;
}

/** A row of a list. `get` has the rest. */
export interface TaskSummary extends Pick<
  TaskInfo,
  | 'id'
  | 'task'
  | 'queue'
  | 'state'
  | 'priority'
  | 'key'
  | 'attempts'
  | 'node'
  | 'enqueuedAt'
  | 'startedAt'
  | 'finishedAt'
  | 'nextRunAt'
  | 'version'
  | keyof UnopenedMarks
> {
  /** The start of the input, as JSON, or the word `encrypted` or `damaged`. */
  inputPreview: string;
  error?: BriefError;
  needsAttention?: true;
  fanOut?: true;
  /** Of a fan-out. */
  progress?: FanOutCounts;
}

export interface BulkOptions {
  /** Count what would change, and change nothing. */
  dryRun?: boolean;
  /** From a dry run: change only the tasks that it counted, if they still match. */
  selection?: string;
  /** Stop after about this long, with a cursor to go on from. By default it runs to the end. */
  within?: Duration;
  cursor?: string;
  signal?: AbortSignal;
  /** Called after each step, with the figures so far. */
  onProgress?: (progress: BulkOutcome) => void;
}

/** Why a change is not for a task whose state would allow it. */
export type Exemption = 'fanOut' | 'begun' | 'cancelling' | 'repeats' | 'noStep';

export interface BulkOutcome {
  matched: number;
  /** Fewer than `matched` if some moved on in the meantime or are `duplicates`, and 0 in a dry run. */
  changed: number;
  /** Of a dry run: stands for the tasks that it counted, for up to 30 minutes. None if Redis is only readable. */
  selection?: string;
  /** How many more would match, but are runs that need attention. Absent if none. */
  leftForAttention?: number;
  /** Of a retry: how many of those that matched were left because another task holds their unique key. Absent if none. */
  duplicates?: number;
  /** How many more would match, but are not of a kind that the change is for. Absent if none. */
  exempt?: Partial<Record<Exemption, number>>;
  /** Of a retry: how many of those that matched are workflow runs that start over. Absent if none. */
  restarts?: number;
  /** Of a `retryStep`: how many more would match, but are runs that cannot go on at their step. Absent if none. */
  refused?: number;
  /** Of a `retryStep`: how many more would match, but were called by another run, which makes a new child. Absent if none. */
  leftToParents?: number;
  /** How many more might match, but have data that cannot be decrypted. They are left alone. Absent if none. */
  unsearched?: number;
  /** Present if it stopped early. */
  cursor?: string;
}

export interface FailureQuery {
  queue?: string;
  /** How many tasks to group: 2,000 by default, 100,000 at most. */
  sample?: number;
  by?: 'message' | 'code';
  /** From a report: group the tasks that failed before those. */
  cursor?: string;
}

export interface FailureReport {
  groups: FailureGroup[];
  /** How many tasks were grouped (2,000 at most by default), and how many failed ones are stored. */
  sampled: number;
  total: number;
  /** Present if older failed tasks are left. */
  cursor?: string;
}

/** Whether a group goes by the error's name and code alone, so that its id tells nothing of a message. */
export const isGroupByCode = (id: string) => /^(?:code|encrypted)-/.test(id);

/** Failed tasks of one name whose errors have one pattern. */
export interface FailureGroup {
  /** Pass it as a filter's `failure` to list or retry the group. */
  id: string;
  queue: string;
  task: string;
  /** The error with its code and causes, and with placeholders for what differs: `Error: Order <n> not found`. */
  pattern: string;
  /** That of the latest. */
  error: BriefError;
  /** Runs that need attention are in groups of their own. */
  needsAttention?: true;
  /** They are workflow runs that had begun, so `retryStep` may apply. */
  workflow?: true;
  /** Their messages cannot be decrypted, so they are grouped by the error's name and code. */
  encrypted?: true;
  count: number;
  firstAt: Date;
  lastAt: Date;
  /** The latest few. */
  taskIds: string[];
}
