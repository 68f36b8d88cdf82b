import type { Duration, Listenable, Meta, TaskRef } from '@drover/core';

export type Stream = 'stdout' | 'stderr';

/** A `draining` process finishes its work and takes no more. */
export type ProcessState = 'starting' | 'idle' | 'busy' | 'draining';

export interface ProcessInfo {
  /** Counted from 1 within the pool, and never used again. */
  readonly id: number;
  /** On the machine where it runs. Known once it is ready. */
  readonly pid: number | undefined;
  /** `local`, `ssh user@host`, or the program of a command. */
  readonly launcher: string;
  readonly state: ProcessState;
  /** Whether all its work has ended or called `ctx.ready()`. */
  readonly free: boolean;
  /** Pieces of work that it has now, and has ended. */
  readonly running: number;
  readonly finished: number;
  /** Its place in the order in which the pool's processes last became free. 0 until then. */
  readonly lastFreed: number;
}

/** A piece of work: one task, or one batch. A batch has the id and input of its first item. */
export interface WorkInfo {
  readonly id: string;
  readonly task: string;
  readonly queue: string;
  readonly input: unknown;
}

export interface PoolEvents {
  'process:ready': { process: ProcessInfo };
  /** It ended unasked, could not be launched, or was killed because its work would not stop. */
  'process:died': { process: ProcessInfo; error: Error; exitCode: number | null; signal: string | null };
  /** It was recycled, scaled away or stopped. */
  'process:stopped': { process: ProcessInfo };
  /** `work` is absent for what was printed outside any task. */
  'process:output': { process: ProcessInfo; stream: Stream; text: string; work?: WorkInfo };
  'work:started': { process: ProcessInfo; work: WorkInfo };
  /** `stdout` and `stderr` are the end of what it printed. `duration` is in milliseconds. */
  'work:finished': {
    process: ProcessInfo;
    work: WorkInfo;
    duration: number;
    error?: Error;
    stdout: string;
    stderr: string;
  };
  'strategy:failed': { error: Error; work: WorkInfo };
}

export interface PoolRunOptions {
  /** Cancels the run, which then rejects with `TASK_CANCELLED`. */
  signal?: AbortSignal;
  /** Counted from when a process gets the work. The task's own by default. */
  timeout?: Duration;
  meta?: Meta;
  onProgress?: (value: unknown) => void;
  onEmit?: (value: unknown) => void;
  onLog?: (line: string) => void;
}

export interface Pool extends Listenable<PoolEvents> {
  readonly name: string;
  /** How many processes it keeps. */
  readonly size: number;
  /** How many pieces of work wait for a process. */
  readonly backlog: number;
  /** Resolves when every process has loaded the module and run its `setup`. */
  start(): Promise<void>;
  /** Refuses what waits, lets running work finish, and kills what is left after `timeout`. A second call can shorten it. */
  stop(options?: { timeout?: Duration }): Promise<void>;
  /** Runs a task once, with no Redis and no retries. */
  run<Input, Result>(
    task: TaskRef<Input, Result>,
    ...rest: undefined extends Input
      ? [input?: NoInfer<Input>, options?: PoolRunOptions]
      : [input: NoInfer<Input>, options?: PoolRunOptions]
  ): Promise<Result>;
  /** Resolves when new processes are ready, or idle ones have gone. Busy ones go when their work ends. */
  scale(size: number): Promise<void>;
  processes(): ProcessInfo[];
}
