import type { Meta, SeriesInfo, TaskState, UnopenedMarks } from '@drover/core';
import type { QueueActivity } from './queues.js';
import type { Page } from './tasks.js';

export interface NodeAdmin {
  /** Live nodes, and dead ones until they are forgotten, by name. */
  list(): Promise<NodeReport[]>;
  /**
   * By id it holds for that process only; by name, for every process of that name, now or later.
   * 0 drains, and `null` returns to the value in code. Resolves with the live nodes that it applies to.
   */
  update(idOrName: string, changes: { concurrency: number | null }): Promise<NodeReport[]>;
}

export interface NodeReport {
  id: string;
  name: string;
  state: 'live' | 'stopping' | 'dead';
  host: string;
  pid: number;
  /** Of Drover. */
  version: string;
  /** If it has secrets: their fingerprints, and whether it encrypts with the first. */
  encryption?: { fingerprints: string[]; encrypts: boolean };
  /** The limit in force, and whether an operator set it. */
  concurrency: number;
  overridden: boolean;
  /** Whether the operator's limit is for this process only, or for all of its name. */
  overriddenFor?: 'process' | 'name';
  /** How many tasks it runs, and the ids of the first hundred. */
  running: number;
  runningTasks: string[];
  queues: string[];
  /** The task names that it has handlers for. */
  tasks: string[];
  pools: { name: string; size: number; strategy: string; busy: number; backlog: number }[];
  /** By queue name. */
  activity: Record<string, QueueActivity>;
  /** Resident bytes. */
  memory: number;
  startedAt: Date;
  heartbeatAt: Date;
}

export interface ScheduleAdmin {
  /** Queue by queue. Only a missing cursor means the end. `prefix` is how the name starts or, without one, the task's. */
  list(query?: { queue?: string; prefix?: string; cursor?: string; limit?: number }): Promise<Page<ScheduleReport>>;
  get(schedule: ScheduleRef): Promise<ScheduleReport | undefined>;
  pause(schedule: ScheduleRef): Promise<void>;
  resume(schedule: ScheduleRef): Promise<void>;
  /** Enqueues one extra run, and resolves with its id. The next regular run stays where it is. */
  runNow(schedule: ScheduleRef): Promise<string>;
  /** Also cancels its tasks that have not started, and says how many. */
  remove(schedule: ScheduleRef): Promise<{ cancelled: number }>;
}

/** A series' UUID or its name. A name that several queues use needs its queue. */
export type ScheduleRef = string | { name: string; queue: string };

export interface ScheduleReport extends SeriesInfo, UnopenedMarks {
  id: string;
  task: string;
  queue: string;
  meta: Meta;
  priority: number;
  createdAt: Date;
  /** Of a declared schedule that is past its `endAt` or `limit`. */
  endedAt?: Date;
  nextRunAt?: Date;
  /** From `get` only: its tasks that have not started, which `remove` cancels. */
  waiting?: number;
  /** From `get` only: what its tasks are given. */
  input?: unknown;
  /** From `get` only: the last ten tasks that it made, newest first. */
  recentRuns?: ScheduleRun[];
  /** It came from `defineSchedule`, and no live node declares it any more. It runs on until it is removed. */
  undeclared?: boolean;
  /** Why it cannot run, if what is stored of it is damaged. */
  error?: string;
}

export interface ScheduleRun {
  /** Of the task. */
  id: string;
  /** Its slot, or when it was run by hand. */
  scheduledFor: Date;
  /** Absent, like the rest, if the task is no longer stored. */
  state?: TaskState;
  attempts?: number;
  startedAt?: Date;
  finishedAt?: Date;
}

/** A schedule that has been due for longer than this many milliseconds is overdue. */
export const OVERDUE_AFTER = 10_000;

export const ROLES = ['viewer', 'producer', 'admin'] as const;

/** A viewer reads. A producer enqueues, and follows or cancels a task whose id it has. An admin does everything. */
export type Role = (typeof ROLES)[number];

export interface TokenAdmin {
  /**
   * The only time that `token` is seen: Redis keeps its hash. `CONFLICT` if the name is taken.
   * With `data: false` it sees states and counts, and no task's data.
   */
  create(options: { name: string; role: Role; data?: boolean }): Promise<TokenInfo & { token: string }>;
  list(): Promise<TokenInfo[]>;
  revoke(name: string): Promise<void>;
  /** Whose token this is, or `undefined` if it is unknown or revoked. */
  verify(token: string): Promise<TokenInfo | undefined>;
}

export interface TokenInfo {
  name: string;
  role: Role;
  data?: false;
  createdAt: Date;
}
