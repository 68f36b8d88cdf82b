import type { ErrorRecord } from '../errors/error-record.js';
import type { SeriesRules } from '../recurrence/series-rules.js';
import type { Meta } from '../run/context.js';
import type { TraceEntry } from '../run/journal.js';

export const TASK_STATES = [
  'scheduled',
  'waiting',
  'running',
  'retrying',
  'suspended',
  'completed',
  'failed',
  'cancelled',
  'expired',
] as const;

export type TaskState = (typeof TASK_STATES)[number];
export type FinalState = Extract<TaskState, 'completed' | 'failed' | 'cancelled' | 'expired'>;

/** An attempt that failed, a run whose worker died, or an operator's edit of the input after that attempt. */
export interface HistoryEntry extends UnopenedMarks {
  type: 'failed' | 'orphaned' | 'edited';
  attempt: number;
  at: Date;
  node?: string;
  error: ErrorRecord;
  /** Of an edit: the input that it replaced. */
  input?: unknown;
  /** In place of an `input` that there was no room to keep: its bytes. */
  inputSize?: number;
}

/** A line that version 0.1 wrote, or one of another BullMQ client's job, has only its text. */
export interface LogLine {
  text: string;
  at?: Date;
  /** In a workflow, that of the step. */
  attempt?: number;
}

/** One wait of a workflow run. With neither `signal` nor `child`, it is a sleep or a step's wait for its next attempt. */
export interface WaitInfo {
  path: string;
  signal?: string;
  /** The id of the task that it has called. */
  child?: string;
  /** When it ends at the latest. */
  until?: Date;
}

export interface TaskInfo<Input = unknown, Result = unknown> extends UnopenedMarks {
  id: string;
  task: string;
  queue: string;
  state: TaskState;
  input: Input;
  meta: Meta;
  priority: number;
  key?: string;
  /** Attempts used so far, not counting one that is running. */
  attempts: number;
  progress?: unknown;
  result?: Result;
  /** Why it ended, or why its last attempt failed. */
  error?: ErrorRecord;
  /** The first and the latest entries, 25 at most, and up to 10 edits. */
  history: HistoryEntry[];
  /** The end of what `ctx.log` wrote. */
  logs: string[];
  /** The same lines, each with its time and attempt. Absent if there are none. */
  logLines?: LogLine[];
  /** The end of what it printed in a pool. */
  stdout?: string;
  stderr?: string;
  /** The id of the node that runs it, or last did. */
  node?: string;
  /** True from `dequeue` until a task that had started ends. */
  cancelling?: boolean;
  enqueuedAt: Date;
  /** Of its latest attempt. For a workflow, of the whole run. */
  startedAt?: Date;
  finishedAt?: Date;
  /** When a delayed, retrying or sleeping task, or a series, is next due. */
  nextRunAt?: Date;
  /** The series that made this task. */
  seriesId?: string;
  /** The workflow run that called this task, or the fan-out that it is a child of. */
  parentId?: string;
  /** Of a fan-out's child: the position of its input. */
  childIndex?: number;
  /** Set when it is a fan-out, whose `progress` is its counts. While it is `writing`, their `total` may grow. */
  fanOut?: { writing: boolean };
  /** Set when the id is that of a series. */
  series?: SeriesInfo;
  /** Of a workflow run: its version, the nodes that it is at, and the end of its trace. */
  version?: number;
  position?: string[];
  trace?: TraceEntry[];
  /** What a run that has begun is waiting for, 20 at most. */
  waitingFor?: WaitInfo[];
  needsAttention?: boolean;
  /** What a failed compensation left. */
  notUndone?: string[];
}

/** Why an encrypted text cannot be shown: this client lacks its secret, or it has been changed. */
export type Unopened = 'encrypted' | 'damaged';

/** On an item of which something could not be opened. That word stands in place of a text, and a value is left out. */
export interface UnopenedMarks {
  encrypted?: true;
  damaged?: true;
  /** The values that are left out. */
  unopened?: Partial<Record<'input' | 'meta' | 'progress' | 'result', Unopened>>;
}

export interface SeriesInfo extends Pick<SeriesRules, 'overlap' | 'catchUp' | 'limit'> {
  name?: string;
  /** The period in milliseconds, if it is an interval. */
  every?: number;
  cron?: string;
  timezone?: string;
  startAt?: Date;
  endAt?: Date;
  paused: boolean;
  runs: number;
  skipped: number;
  lastRunAt?: Date;
  lastTaskId?: string;
}
