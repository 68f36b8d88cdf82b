import type { Blobs } from '../blobs/blobs.js';
import { decode, encode, encodeAsJson } from '../data/codec.js';
import type { Duration } from '../data/duration.js';
import type { Producer } from '../enqueue/producer.js';
import { clip, messageOf } from '../errors/error-record.js';
import { LARGE_FOR_A_TURN } from './between-turns.js';
import { Snooze, type HoldOptions } from './control-errors.js';
import { outletOf } from './outlet.js';
import type { RunPort, RunStorage } from './port.js';

/** What a worker's `setup` returns. Add its members with `declare module 'drovermq' { interface Deps { … } }`. */
export interface Deps {}

export type Meta = Record<string, unknown>;

/** One value that survives a crash or a retry. */
export interface Checkpoint {
  get<Value = unknown>(): Promise<Value | undefined>;
  /** Rejects with `LEASE_LOST` if the task has passed to another worker. */
  set(value: unknown): Promise<void>;
}

export interface TaskContext<Input = unknown> {
  readonly id: string;
  readonly task: string;
  readonly queue: string;
  readonly input: Input;
  readonly meta: Meta;
  /** Counted from 1. */
  readonly attempt: number;
  readonly maxAttempts: number;
  /** The slot of a recurring task; for any other, when it was first due. */
  readonly scheduledFor: Date;
  /** Its reason is a `DroverError`: `TASK_CANCELLED`, `TIMEOUT`, `LEASE_LOST` or `STOPPED`. */
  readonly signal: AbortSignal;
  readonly checkpoint: Checkpoint;
  readonly producer: Producer;
  readonly blobs: Blobs;
  readonly deps: Deps;
  /** Like `log`, it need not be awaited and never rejects. */
  readonly progress: (value: unknown) => Promise<void>;
  readonly log: (line: string) => Promise<void>;
  /** Sends a value to the task's watchers. It need not be awaited and never rejects, but throws if the value is not data. */
  readonly emit: (value: unknown) => Promise<void>;
  /** Ends this run, and runs the task again after `duration` without using an attempt. */
  readonly snooze: (duration: Duration, options?: HoldOptions) => never;
  /** In a pool, says that this process can take more work while the run finishes. Elsewhere it does nothing. */
  readonly ready: () => void;
}

export type Middleware = (ctx: TaskContext, next: () => Promise<unknown>) => unknown;

const MAX_LOG_LINE = 4096;
/** For `meta` and progress. No setting raises it. */
const MAX_NOTE_SIZE = 64 * 1024;
const NOTE_ADVICE = 'Store large content as a blob and pass its id.';

/**
 * What the `ctx` of every task and every step does, wherever it runs. The members are getters, so that a run pays only
 * for those that it uses, and the functions are bound, so that they can be destructured.
 */
export abstract class BaseContext implements Omit<TaskContext, 'input' | 'meta'> {
  readonly id: string;
  readonly task: string;
  readonly queue: string;
  readonly #port: RunPort;

  constructor(
    port: RunPort,
    readonly attempt: number,
    readonly maxAttempts: number,
  ) {
    this.#port = port;
    this.id = port.facts.id;
    this.task = port.facts.task;
    this.queue = port.facts.queue;
  }

  /** For Drover's own packages. */
  get port(): RunPort {
    return this.#port;
  }

  get scheduledFor(): Date {
    return new Date(this.#port.facts.dueAt);
  }

  get signal(): AbortSignal {
    return this.#port.abortable.signal;
  }

  get checkpoint(): Checkpoint {
    return checkpointIn(this.#port.storage, this.#port.facts.maxDataSize);
  }

  get producer(): Producer {
    return this.#port.producer;
  }

  get blobs(): Blobs {
    return this.#port.blobs;
  }

  get deps(): Deps {
    return this.#port.deps;
  }

  get progress(): TaskContext['progress'] {
    const { facts, storage } = this.#port;
    return async (value) => {
      try {
        const text = (facts.wantsJson ? encodeAsJson : encode)(value ?? null, 'progress', MAX_NOTE_SIZE, NOTE_ADVICE);
        await storage.setProgress(text).catch(() => {});
      } catch (error) {
        await this.log(`The progress was not stored: ${messageOf(error)}`);
      }
    };
  }

  get log(): TaskContext['log'] {
    return async (line: unknown) => {
      try {
        await this.#port.storage.addLog(clip(String(line), MAX_LOG_LINE), this.attempt);
      } catch {
        // Nobody may be awaiting it, and a line is not worth the task.
      }
    };
  }

  get emit(): TaskContext['emit'] {
    return (value) => outletOf(this.#port).emit(value, this.attempt);
  }

  get snooze(): TaskContext['snooze'] {
    return (duration, options) => {
      throw new Snooze(duration, options);
    };
  }

  get ready(): TaskContext['ready'] {
    return () => this.#port.process?.ready();
  }
}

/** The `ctx` of a task. Its `input` is the stored one at first, and the schema's output once the handler is called. */
export class RunContext extends BaseContext implements TaskContext {
  #isInputDeferred = false;

  /**
   * For a workflow run's later turn. Its large input is decoded only if middleware or a pool's strategy reads it: the
   * interpreter mostly has it from an earlier turn, and otherwise asks `storage.readInput`.
   */
  static deferringInput(port: RunPort, text: () => string, meta: Meta): RunContext {
    const ctx = new RunContext(port, undefined, meta);
    const set = (value: unknown) => {
      ctx.#isInputDeferred = false;
      Object.defineProperty(ctx, 'input', { value, writable: true });
      return value;
    };
    ctx.#isInputDeferred = true;
    return Object.defineProperty(ctx, 'input', { get: () => set(decode(text())), set });
  }

  /** For any turn of a task whose stored input is at hand. */
  static fromStored(port: RunPort, text: string, meta: Meta): RunContext {
    const isWorthDeferring = port.journal.version !== undefined && text.length >= LARGE_FOR_A_TURN;
    return isWorthDeferring ? this.deferringInput(port, () => text, meta) : new RunContext(port, decode(text), meta);
  }

  constructor(
    port: RunPort,
    public input: unknown,
    readonly meta: Meta,
  ) {
    super(port, port.facts.attempt, port.facts.maxAttempts);
  }

  /** Whether nothing has read or replaced a deferred input, so that it is still the stored one. */
  get isInputDeferred(): boolean {
    return this.#isInputDeferred;
  }
}

export function checkpointIn(
  storage: Pick<RunStorage, 'readCheckpoint' | 'setCheckpoint'>,
  maxDataSize: number,
): Checkpoint {
  return {
    get: async <Value>() => decode(await storage.readCheckpoint()) as Value | undefined,
    set: async (value) => storage.setCheckpoint(encode(value, 'The checkpoint', maxDataSize)),
  };
}

export function encodeMeta(meta: Meta): string {
  return encode(meta, 'meta', MAX_NOTE_SIZE, NOTE_ADVICE);
}
