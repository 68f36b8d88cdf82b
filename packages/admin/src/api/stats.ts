import type { Moment } from '@drover/core';

export interface StatsQuery {
  /** All queues by default. */
  queue?: string;
  /** All task names by default. It does not narrow `waiting`, which is the queue's. */
  task?: string;
  /** An hour before `until` by default. History goes back 30 days, and an earlier time counts as that. */
  since?: Moment;
  /** Now by default, and at the latest. */
  until?: Moment;
}

/** What happened in a range of time. The range is widened to whole steps. */
export interface Stats {
  /** Milliseconds from one point to the next: a minute if `since` is within the last day, and otherwise an hour. */
  step: number;
  /** One for every step of the range, oldest first: at most 1,442. The last may be still in progress. */
  points: StatsPoint[];
  /** The whole range by queue and task name, in that order. Only names that had a run are listed. */
  tasks: TaskStats[];
  /** The nodes that started in the range, oldest first: the latest 1,000. With a `queue`, only those that served it. */
  starts: NodeStart[];
}

/** Milliseconds. */
export interface Percentiles {
  p50: number;
  p95: number;
  p99: number;
}

export interface RunStats {
  completed: number;
  /** Tasks that failed for good. */
  failed: number;
  /** Attempts that failed and were to be tried again. */
  retried: number;
  /** From when a task was due until it started. Each is 0 if no run was measured. */
  wait: Percentiles;
  /** How long its handler ran. Each is 0 if no run was measured, and above 0 otherwise. */
  run: Percentiles;
}

export interface StatsPoint extends RunStats {
  /** When the step begins. */
  at: Date;
  /** The most tasks that were seen waiting in the step, added up over queues. It is an estimate if no worker was alive. */
  waiting: number;
}

export interface TaskStats extends RunStats {
  queue: string;
  /** `(other)` stands for the names beyond a queue's limit. */
  task: string;
}

export interface NodeStart {
  at: Date;
  id: string;
  name: string;
  /** Of Drover. */
  version: string;
}
