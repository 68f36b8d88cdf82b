import type { TaskId } from '../data/ids.js';
import type { FinalState, UnopenedMarks } from '../data/task-info.js';
import type { QueueRef } from '../definitions/queue.js';
import type { Task } from '../definitions/task.js';
import type { EnqueueManyOptions, RunOptions } from '../enqueue/producer.js';
import type { PreparedTask } from '../enqueue/sink.js';
import type { ErrorRecord } from '../errors/error-record.js';
import type { Meta } from '../run/context.js';

export const MAX_CHILDREN = 10_000_000;

/** A fan-out's progress and its result. `total` grows while children are being written. */
export interface FanOutCounts extends Record<FinalState, number> {
  total: number;
}

/** The input of an `onSettled` task. */
export interface FanOutSettled extends FanOutCounts {
  id: string;
  /** `completed` says that every child was written and has ended, in whatever state. */
  state: 'completed' | 'failed' | 'cancelled';
  meta: Meta;
}

export interface FanOutOptions extends RunOptions, Pick<EnqueueManyOptions, 'onBatch'> {
  /** Enqueued once, when no more children can come and all have ended. */
  onSettled?: Task<FanOutSettled, unknown>;
}

declare const childResultType: unique symbol;

/** A fan-out's UUID, which remembers the type of its children's results. */
export type FanOutId<Result = unknown> = TaskId<FanOutCounts> & { readonly [childResultType]: Result };

export interface ChildOutcome<Result = unknown> extends UnopenedMarks {
  /** The position of its input. */
  index: number;
  id: string;
  state: FinalState;
  result?: Result;
  error?: ErrorRecord;
  /** The fan-out had no room left for its result or error. */
  omitted?: true;
}

/** The part of a `Sink` that is about fan-outs. Each call is harmless to repeat. */
export interface FanOutSink {
  /** `isOpen` is false if a run's fan-out has been closed already, and needs no more writing. */
  openFanOut(fanOut: PreparedFanOut): Promise<{ id: string; isOpen: boolean }>;
  /** Skips an index that has a child. Resolves with the ids, or with undefined if the fan-out takes no more children. */
  addChildren(id: string, firstIndex: number, chunk: PreparedTask[]): Promise<string[] | undefined>;
  /** Extends the writer's lease. Resolves with whether the fan-out still takes children. */
  renewFanOut(id: string): Promise<boolean>;
  /** Ends the writing: with the `total` if every child has been written, or else with why not. The first call counts. */
  closeFanOut(id: string, end: { total: number } | { error: ErrorRecord }): Promise<ClosedFanOut>;
  /** Resolves with undefined if there is no such task, and without `page` if it is not a fan-out. */
  readChildren(id: string, query: ChildQuery): Promise<{ task: string; page?: ChildPage } | undefined>;
}

export interface PreparedFanOut {
  queue: QueueRef;
  /** The name of its children's task. */
  task: string;
  /** Text from `encode`. */
  meta?: string;
  priority?: number;
  keepResult?: number;
  onSettled?: { name: string; queue: QueueRef };
  /** The workflow run that awaits it, and its name for the call. They give it the id of any called child. */
  parent?: { id: string; enqueuedAt: number; call: string };
}

export interface ClosedFanOut {
  /** Unknown if the fan-out has been removed. */
  written?: number;
  /** `whole` if it has all its children. `abandoned` if its writer failed, or was taken for dead. */
  outcome: 'whole' | 'cancelled' | 'abandoned';
}

export interface ChildQuery {
  /** The lowest index. */
  from: number;
  limit: number;
  /** By default, all four. */
  states?: FinalState[];
  /** Mark a child that cannot be opened, instead of failing. */
  toShow?: boolean;
}

/** It may be short, or empty, and still have a `next`. */
export interface ChildPage {
  /** Each `result` is text from `encode`. */
  children: ChildOutcome<string>[];
  /** The `from` of the next page, if there is one. */
  next?: number;
}
