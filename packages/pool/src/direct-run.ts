import { randomUUID } from 'node:crypto';
import { Abortable, after, blobsOver, cancellation, checkFunction, checkOptions, deferred } from '@drover/core';
import { DroverError, fromErrorRecord, invalid, MemoryTask, messageOf, producerOver } from '@drover/core';
import { decode, onAbort, RunContext, timedOut, toErrorRecord, toMillis } from '@drover/core';
import type { BlobStore, HandlerSettings, JournalChange, Logger, Meta, RunPort, Settled, Sink } from '@drover/core';
import type { Dispatcher } from './backlog/dispatcher.js';
import { MAX_VALUE_SIZE, pack } from './channel/protocol.js';
import type { PoolRunOptions } from './types.js';
import { Work } from './backlog/work.js';

export interface DirectHost {
  readonly dispatcher: Dispatcher;
  readonly logger: Logger;
  /** Its reason is the error for work that the pool will not finish. */
  readonly stopping: AbortSignal;
}

/** One call of `pool.run`: it does for its task what a worker would, short of retrying. */
export class DirectRun {
  private readonly task: MemoryTask;
  private readonly abortable = new Abortable();
  /** What the call rejects with, once it has been aborted. */
  private abortedBy: DroverError | undefined;
  private readonly openContext: (port: RunPort, meta: Meta) => RunContext;
  private readonly timeout: number | undefined;

  constructor(
    private readonly settings: HandlerSettings,
    input: unknown,
    private readonly options: PoolRunOptions,
    private readonly host: DirectHost,
  ) {
    checkRunOptions(options);
    this.timeout = options.timeout === undefined ? settings.timeout : toMillis(options.timeout, 'timeout', 1);
    // Each turn of a workflow needs the input again, and the caller may have changed its own by then.
    const stored = settings.version === undefined ? undefined : pack(input, `input of task "${settings.name}"`);
    this.openContext = (port, meta) =>
      stored === undefined ? new RunContext(port, input, meta) : RunContext.fromStored(port, stored, meta);
    this.task = new MemoryTask({
      id: randomUUID(),
      settings,
      input: stored ?? '',
      attempts: 1,
      maxDataSize: MAX_VALUE_SIZE,
      isPooled: true,
      clock: Date,
      producer: NO_PRODUCER,
      blobs: NO_BLOBS,
      deps: {},
      onProgress: (value) => this.tell(options.onProgress, value),
      onEmit: (item) => 'value' in item && this.tell(options.onEmit, decode(item.value)),
      onLog: (line) => this.tell(options.onLog, line),
      onCommit: (change) => this.refuseCalls(change),
    });
  }

  async finish(): Promise<unknown> {
    const { signal } = this.options;
    const cancel = () => this.abort(cancellation({ cause: signal?.reason }));
    if (signal?.aborted) throw cancel();
    const stopListening = signal && onAbort(signal, cancel);
    try {
      const value = await this.runToEnd();
      if (this.abortedBy) throw this.abortedBy;
      this.warnOfUnpaid();
      return value;
    } catch (error) {
      throw this.withNotUndone(this.abortedBy ?? error);
    } finally {
      stopListening?.();
    }
  }

  private async runToEnd(): Promise<unknown> {
    const { task } = this;
    for (let place: 'front' | 'back' = 'back'; ;) {
      const wasAborted = task.isCancelling;
      const settled = await this.takeTurn(place);
      if (settled.ok) {
        // A workflow that was cancelled as it returned gets another turn, to undo.
        if (task.isWorkflow && task.isCancelling && !wasAborted) continue;
        return settled.value;
      }
      const verdict = task.judge(settled.error);
      if (verdict.type === 'fail') throw verdict.thrown;
      if (verdict.type === 'cancel') throw new DroverError('TASK_CANCELLED', verdict.message, { cause: settled.error });
      if (task.isCancelling && !task.isWorkflow) throw settled.error;
      place = verdict.type === 'put-back' ? 'front' : 'back';
      await this.restUntilDue();
      this.host.stopping.throwIfAborted();
    }
  }

  private async takeTurn(place: 'front' | 'back'): Promise<Settled> {
    const { task, timeout } = this;
    let cancelTimer: (() => void) | undefined;
    const onStart = () => {
      if (timeout) cancelTimer = after(timeout, () => this.abort(timedOut(timeout)));
    };
    const ctx = this.openContext(task.beginTurn(this.abortable), this.options.meta ?? {});
    const work = new Work(this.settings, [ctx], { claimed: false, onStart });
    this.host.dispatcher.submit(work, place);
    const [settled] = await work.results;
    cancelTimer?.();
    task.endTurn();
    return settled as Settled;
  }

  private async restUntilDue(): Promise<void> {
    const { task, host } = this;
    if (task.dueAt === Infinity) {
      const error = needsWorker("A workflow's wait for a signal");
      // A compensation is not interrupted, and would wait for ever.
      if (task.isCancelling) throw error;
      this.abort(error);
    }
    if (task.dueAt <= Date.now() || host.stopping.aborted) return;
    const { promise, resolve } = deferred();
    const cancels = [
      after(task.dueAt - Date.now(), resolve),
      onAbort(host.stopping, resolve),
      this.abortable.onAbort(() => resolve()),
    ];
    await promise;
    for (const cancel of cancels) cancel();
  }

  /** The run is cancelled, so that it undoes its steps, and each of its calls fails. */
  private refuseCalls({ calls = [], cancels = [] }: JournalChange): void {
    for (const { call } of calls) {
      const error = this.abort(needsWorker("A workflow's call of another task"));
      this.task.deliver({ type: 'child', call, id: '', state: 'failed', error: toErrorRecord(error) });
    }
    // A fan-out that could not be written is cancelled, and then awaited.
    for (const { call } of cancels) {
      this.task.deliver({ type: 'child', call, id: '', state: 'cancelled', error: toErrorRecord(cancellation()) });
    }
  }

  /** Only a cancellation makes a workflow undo its steps, so it gets one whatever the reason. */
  private abort(reason: DroverError): DroverError {
    if (this.abortedBy) return reason;
    this.abortedBy = reason;
    const { message, cause } = reason;
    this.task.cancel();
    this.abortable.abort(this.task.isWorkflow ? new DroverError('TASK_CANCELLED', message, { cause }) : reason);
    return reason;
  }

  /** Nothing is kept of this run, so its error is the only place to say what it left standing. */
  private withNotUndone(error: unknown): unknown {
    const notUndone = this.task.notUndone(messageOf(error));
    // A copy, since all the runs of a process or a pool may end with one error.
    return notUndone.length === 0 ? error : Object.assign(fromErrorRecord(toErrorRecord(error)), error, { notUndone });
  }

  private warnOfUnpaid(): void {
    const { attention: notUndone } = this.task;
    if (notUndone.length === 0) return;
    this.host.logger.error(
      { task: this.settings.name, notUndone },
      'a workflow completed, but could not undo some steps',
    );
  }

  private async tell<Value>(listener: ((value: Value) => unknown) | undefined, value: Value): Promise<void> {
    try {
      await listener?.(value);
    } catch (err) {
      this.host.logger.error({ err }, 'a listener of pool.run failed');
    }
  }
}

function checkRunOptions(options: PoolRunOptions): void {
  checkOptions(options, ['signal', 'timeout', 'meta', 'onProgress', 'onEmit', 'onLog'], 'the options of pool.run');
  const { signal, meta, onProgress, onEmit, onLog } = options;
  if (signal !== undefined && !(signal instanceof AbortSignal)) throw invalid('signal', 'an AbortSignal', signal);
  if (meta !== undefined) checkOptions(meta, Object.keys(meta ?? {}), 'meta');
  if (onEmit !== undefined) checkFunction(onEmit, 'onEmit');
  if (onProgress !== undefined) checkFunction(onProgress, 'onProgress');
  if (onLog !== undefined) checkFunction(onLog, 'onLog');
}

function needsWorker(what: string): DroverError {
  const advice = 'Give the pool to createWorker, and enqueue the task instead of calling pool.run.';
  return new DroverError('INVALID_ARGUMENT', `${what} needs Redis, which pool.run does not use. ${advice}`);
}

function refusing<Port extends object>(name: string): Port {
  return new Proxy({} as Port, { get: () => () => Promise.reject(needsWorker(name)) });
}

const NO_PRODUCER = producerOver(refusing<Sink>('ctx.producer'));
const NO_BLOBS = blobsOver(refusing<BlobStore>('ctx.blobs'));
