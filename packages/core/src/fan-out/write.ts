import { performance } from 'node:perf_hooks';
import { isTask, type AnyTask } from '../definitions/task.js';
import { queueName } from '../definitions/queue.js';
import { checkIterable, toDroverError, uploadInputs, type Inputs, type OptionsFor } from '../enqueue/enqueue-many.js';
import { applyOptions, notForWorkflows, queueOf } from '../enqueue/prepare.js';
import type { EnqueueOptions } from '../enqueue/producer.js';
import type { CheckedTask, ChunkOutcome, PreparedTask } from '../enqueue/sink.js';
import { DroverError, hasCode, isUnanswered, withDetails } from '../errors/drover-error.js';
import { toErrorRecord } from '../errors/error-record.js';
import { checkFunction, checkOptions, invalid } from '../errors/validate.js';
import { RUN_OPTIONS } from '../recurrence/series-rules.js';
import { deferred, pause } from '../service/timers.js';
import { MAX_CHILDREN, type ClosedFanOut, type FanOutOptions, type FanOutSink, type PreparedFanOut } from './types.js';

/** A writer that has not been heard from for this many milliseconds is taken for dead. */
export const WRITER_LEASE = 20_000;
const RENEW_EVERY = 2000;

export interface FanOutWriting {
  sink: FanOutSink;
  maxDataSize: number;
  /**
   * For a workflow run, which may write the same fan-out again. If Redis is away or full, or `signal` aborts, the call
   * then rejects and leaves the fan-out open.
   */
  parent?: PreparedFanOut['parent'];
  signal?: AbortSignal;
  /** Told the id before any child is written. */
  onOpen?: (id: string) => void;
  /** The key of the input that the iterable has just given, for a caller that also has options for all. */
  keyOfLatest?: () => string | undefined;
}

type Failure = NonNullable<ChunkOutcome['failure']>;

/** `producer.fanOut`: opens a fan-out, writes its children under a lease, and closes it. Resolves with its id. */
export async function writeFanOut(
  writer: FanOutWriting,
  ref: AnyTask | string,
  inputs: Inputs,
  options?: FanOutOptions | OptionsFor,
): Promise<string> {
  const { sink, maxDataSize, parent, signal } = writer;
  checkIterable(inputs);
  const { fanOut, optionsFor, onBatch } = readOptions(ref, options, writer.keyOfLatest);
  const { id, isOpen } = await sink.openFanOut({ ...fanOut, parent });
  writer.onOpen?.(id);
  if (!isOpen) return id;

  const children = new ChildStream(sink, id, signal);
  const destination = { sink: children, maxDataSize, overlapsChunks: false, isChunkDue: () => children.isChunkDue() };
  // The iterable may never yield again, so it is not waited for once the fan-out has stopped.
  const failure = await children.whileLeased(async () => {
    return (await uploadInputs(destination, ref, inputs, optionsFor, onBatch)).failure;
  });
  const isResumable = signal?.aborted || isUnanswered(failure?.error) || hasCode(failure?.error, 'REDIS_FULL');
  if (parent && failure && isResumable) throw failure.error;

  const end = failure ? { error: toErrorRecord(failure.error) } : { total: children.written };
  const closed = await sink.closeFanOut(id, end).catch((error: unknown) => {
    throw failure
      ? stopped(id, failure, children.written)
      : withDetails(toDroverError(error), { id, written: children.written });
  });
  // A run hears how its fan-out ends through its inbox.
  if (closed.outcome === 'whole' || (parent && (!failure || children.wasRefused))) return id;
  const cause = failure && !children.wasRefused ? failure : { error: closedByOthers(closed), index: children.written };
  throw stopped(id, cause, closed.written ?? children.written);
}

/** Numbers the children as they go to the sink, and keeps the writer's lease meanwhile. */
class ChildStream {
  written = 0;
  /** Whether the fan-out was closed under its writer. */
  wasRefused = false;
  private chunkBeganAt = performance.now();
  private renewedAt = performance.now();
  private readonly done = new AbortController();
  private readonly interruption = deferred<Failure>();

  constructor(
    private readonly sink: FanOutSink,
    private readonly id: string,
    private readonly signal: AbortSignal | undefined,
  ) {}

  /** An iterable that is slow, and never lets the event loop turn, would otherwise keep the lease from being renewed. */
  isChunkDue(): boolean {
    const now = performance.now();
    if (now - this.chunkBeganAt < RENEW_EVERY) return false;
    this.chunkBeganAt = now;
    return true;
  }

  async addChunk(chunk: PreparedTask[]): Promise<ChunkOutcome> {
    this.signal?.throwIfAborted();
    this.done.signal.throwIfAborted();
    // Between the inputs of a slow iterable that blocks, the timer may not get its turn.
    if (performance.now() - this.renewedAt >= RENEW_EVERY) void this.renew();
    const ids = await this.sink.addChildren(this.id, this.written, chunk);
    if (!ids) throw this.refusal();
    this.written += ids.length;
    return { ids };
  }

  whileLeased(write: () => Promise<Failure | undefined>): Promise<Failure | undefined> {
    const { signal, done } = this;
    signal?.addEventListener('abort', () => this.interrupt(signal.reason), { signal: done.signal });
    void this.keepLease();
    return Promise.race([write(), this.interruption.promise]).finally(() => done.abort());
  }

  private async keepLease(): Promise<void> {
    const { signal } = this.done;
    for (await pause(RENEW_EVERY, signal); !signal.aborted; await pause(RENEW_EVERY, signal)) await this.renew();
  }

  private async renew(): Promise<void> {
    this.renewedAt = performance.now();
    try {
      const isOpen = await this.sink.renewFanOut(this.id);
      if (!isOpen && !this.done.signal.aborted) this.interrupt(this.refusal());
    } catch (error) {
      if (!isUnanswered(error)) this.interrupt(error);
    }
  }

  private refusal(): DroverError {
    this.wasRefused = true;
    return new DroverError('CONFLICT', 'The fan-out takes no more children.');
  }

  private interrupt(error: unknown): void {
    this.interruption.resolve({ error, index: this.written });
  }
}

function readOptions(
  ref: AnyTask | string,
  options: FanOutOptions | OptionsFor = {},
  keyOfLatest?: FanOutWriting['keyOfLatest'],
) {
  const forAll = typeof options === 'function' ? {} : options;
  checkOptions(forAll, [...RUN_OPTIONS, 'onBatch', 'onSettled'], 'the options of fanOut');
  const { onBatch, onSettled, ...shared }: FanOutOptions = forAll;
  if (onSettled !== undefined && !isTask(onSettled)) throw invalid('onSettled', 'a task definition', onSettled);
  const queue = queueOf(ref, shared.queue);
  const model: CheckedTask = { name: typeof ref === 'string' ? ref : ref.name, data: '' };
  applyOptions(model, shared);
  const { name: task, meta, priority, keepResult, attempts, timeout } = model;
  if (typeof ref !== 'string' && ref.version !== undefined && (attempts ?? timeout)) throw notForWorkflows(model);

  const passed = Object.keys(shared).length > 0 ? shared : undefined;
  const optionsFor: OptionsFor = (input, index) => {
    if (index >= MAX_CHILDREN) throw new DroverError('TOO_LARGE', `A fan-out has at most ${MAX_CHILDREN} children.`);
    if (keyOfLatest) return { ...passed, key: keyOfLatest() };
    return typeof options === 'function' ? checkChildOptions(options(input, index), queueName(queue)) : passed;
  };
  const handler = onSettled && { name: onSettled.name, queue: onSettled.queue };
  return {
    fanOut: { queue, task, meta, priority, keepResult, onSettled: handler },
    optionsFor,
    // With one, no ids are collected.
    onBatch: onBatch === undefined ? () => {} : checkFunction(onBatch, 'onBatch'),
  };
}

function checkChildOptions(options: EnqueueOptions | undefined, queue: string): EnqueueOptions | undefined {
  if (options === undefined) return undefined;
  checkOptions(options, RUN_OPTIONS, "the options of a fan-out's child");
  if (options.queue !== undefined && queueName(options.queue) !== queue) {
    throw invalid('queue', `"${queue}", since a fan-out's children are all in one queue`, options.queue);
  }
  return options;
}

function closedByOthers({ outcome, written }: ClosedFanOut): DroverError {
  if (written === undefined) return new DroverError('NOT_FOUND', 'The fan-out was deleted, or Redis has lost it.');
  if (outcome === 'cancelled') return new DroverError('TASK_CANCELLED', 'The fan-out was cancelled.');
  const message = `The fan-out has failed: Redis lost some of it, or heard nothing from this producer for ${WRITER_LEASE / 1000} seconds.`;
  return new DroverError('LEASE_LOST', message);
}

function stopped(id: string, { error, index }: Failure, written: number): DroverError {
  const failure = withDetails(toDroverError(error), { id, index, written });
  failure.message = `Fan-out ${id} stopped at index ${index}, with ${written} written: ${failure.message}`;
  return failure;
}
