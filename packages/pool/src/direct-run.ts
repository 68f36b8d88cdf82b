import { randomUUID } from 'node:crypto';
import {
  after,
  Cancelled,
  checkFunction,
  checkOptions,
  DroverError,
  formatDuration,
  invalid,
  isDeath,
} from '@drover/core';
import { decode, fromErrorRecord, messageOf, toErrorRecord } from '@drover/core';
import { deferred, PutBack, queueName, Snooze, Suspended, toMillis } from '@drover/core';
import { producerOver } from '@drover/core';
import type { Blobs, HandlerSettings, Logger, RunContext, Sink } from '@drover/core';
import { DirectJournal, needsWorker } from './direct-journal.js';
import type { Dispatcher } from './dispatcher.js';
import { pack } from './protocol.js';
import type { PoolRunOptions } from './types.js';
import { valueOf, Work } from './work.js';

export interface DirectHost {
  readonly dispatcher: Dispatcher;
  readonly logger: Logger;
  /** Its reason is the error for work that the pool will not finish. */
  readonly stopping: AbortSignal;
}

/** A workflow fails its own step at three. This is for one that never gets that far. */
const MAX_CRASHES = 6;

/** One call of `pool.run`: it does for its task what a worker would, short of retrying. */
export class DirectRun {
  private readonly controller = new AbortController();
  private readonly journal = new DirectJournal(this.controller.signal, (error) => this.abort(error));
  /** What the call rejects with, once it has been aborted. */
  private abortedBy: DroverError | undefined;
  private readonly ctx: RunContext;
  private readonly timeout: number | undefined;

  constructor(
    private readonly settings: HandlerSettings,
    input: unknown,
    private readonly options: PoolRunOptions,
    private readonly host: DirectHost,
  ) {
    checkRunOptions(options);
    this.timeout = options.timeout === undefined ? settings.timeout : toMillis(options.timeout, 'timeout', 1);
    // Each turn of a workflow sends the input again, and the caller may have changed its own by then.
    this.ctx = this.createContext(this.isWorkflow ? decode(pack(input, `input of task "${settings.name}"`)) : input);
  }

  async finish(): Promise<unknown> {
    const { signal } = this.options;
    const cancel = () => this.abort(this.error('TASK_CANCELLED', 'was cancelled', signal?.reason));
    if (signal?.aborted) throw cancel();
    const stopListening = signal && onAbort(signal, cancel);
    try {
      const value = await this.runToEnd();
      if (this.abortedBy) throw this.abortedBy;
      this.warnOfUnpaid();
      return value;
    } catch (error) {
      const ended =
        error instanceof Cancelled ? new DroverError('TASK_CANCELLED', error.message, { cause: error }) : error;
      throw this.withNotUndone(this.abortedBy ?? ended);
    } finally {
      stopListening?.();
    }
  }

  private get isWorkflow(): boolean {
    return this.settings.version !== undefined;
  }

  /** Nothing is kept of this run, so its error is the only place to say what it left standing. */
  private withNotUndone(error: unknown): unknown {
    const notUndone = this.isWorkflow ? this.journal.notUndone(messageOf(error)) : [];
    // A copy, since all the runs of a process or a pool may end with one error.
    return notUndone.length === 0 ? error : Object.assign(fromErrorRecord(toErrorRecord(error)), error, { notUndone });
  }

  private warnOfUnpaid(): void {
    const { attention: notUndone } = this.journal;
    if (notUndone.length === 0) return;
    this.host.logger.error(
      { task: this.settings.name, notUndone },
      'a workflow completed, but could not undo some steps',
    );
  }

  private async runToEnd(): Promise<unknown> {
    for (let place: 'front' | 'back' = 'back'; ;) {
      try {
        const wasAborted = this.abortedBy !== undefined;
        const value = await this.runOnce(place);
        // A workflow that was cancelled as it returned gets another turn, to undo.
        if (!this.isWorkflow || !this.abortedBy || wasAborted) return value;
      } catch (error) {
        place = error instanceof PutBack ? 'front' : 'back';
        if (error instanceof Snooze) await this.rest(error.after);
        else if (error instanceof Suspended) await this.rest(this.journal.wakeAt - Date.now());
        else if (!(error instanceof PutBack) && !this.outlives(error)) throw error;
        this.host.stopping.throwIfAborted();
      }
    }
  }

  /** A workflow goes on from its journal in another process, so that it can retry the step or undo the earlier ones. */
  private outlives(error: unknown): boolean {
    return this.isWorkflow && isDeath(error) && ++this.journal.crashes < MAX_CRASHES;
  }

  private async runOnce(place: 'front' | 'back'): Promise<unknown> {
    const { timeout } = this;
    let cancelTimer: (() => void) | undefined;
    const onStart = () => {
      if (timeout) {
        cancelTimer = after(timeout, () =>
          this.abort(this.error('TIMEOUT', `timed out after ${formatDuration(timeout)}`)),
        );
      }
    };
    const work = new Work(this.settings, [this.ctx], { claimed: false, onStart });
    this.host.dispatcher.submit(work, place);
    const outcomes = await work.outcomes;
    cancelTimer?.();
    return valueOf(outcomes);
  }

  private async rest(millis: number): Promise<void> {
    const signals = this.journal.cancelling ? [this.host.stopping] : [this.host.stopping, this.controller.signal];
    if (signals.some(({ aborted }) => aborted)) return;
    const { promise, resolve } = deferred();
    const cancels = [after(millis, resolve), ...signals.map((signal) => onAbort(signal, resolve))];
    await promise;
    for (const cancel of cancels) cancel();
  }

  /** Only a cancellation makes a workflow undo its steps, so it gets one whatever the reason. */
  private abort(reason: DroverError): DroverError {
    this.abortedBy ??= reason;
    const { message, cause } = reason;
    this.controller.abort(this.isWorkflow ? new DroverError('TASK_CANCELLED', message, { cause }) : reason);
    return reason;
  }

  private error(code: 'TASK_CANCELLED' | 'TIMEOUT', what: string, cause?: unknown): DroverError {
    return new DroverError(code, `Task "${this.settings.name}" ${what}.`, { cause });
  }

  private createContext(input: unknown): RunContext {
    const { meta = {}, onProgress, onLog } = this.options;
    const tell = async <Value>(listener: ((value: Value) => unknown) | undefined, value: Value) => {
      try {
        await listener?.(value);
      } catch (err) {
        this.host.logger.error({ err }, 'a listener of pool.run failed');
      }
    };
    let checkpoint: unknown;
    return {
      id: randomUUID(),
      task: this.settings.name,
      queue: queueName(this.settings.queue),
      input,
      meta,
      attempt: 1,
      maxAttempts: 1,
      scheduledFor: new Date(),
      signal: this.controller.signal,
      checkpoint: { get: async <Value>() => checkpoint as Value, set: async (value) => void (checkpoint = value) },
      producer: NO_PRODUCER,
      blobs: NO_BLOBS,
      journal: this.journal,
      deps: {},
      progress: (value) => tell(onProgress, value),
      log: (line) => tell(onLog, line),
      snooze: (duration) => {
        throw new Snooze(duration);
      },
      ready() {},
      capture() {},
    };
  }
}

function checkRunOptions(options: PoolRunOptions): void {
  checkOptions(options, ['signal', 'timeout', 'meta', 'onProgress', 'onLog'], 'the options of pool.run');
  const { signal, meta, onProgress, onLog } = options;
  if (signal !== undefined && !(signal instanceof AbortSignal)) throw invalid('signal', 'an AbortSignal', signal);
  if (meta !== undefined) checkOptions(meta, Object.keys(meta ?? {}), 'meta');
  if (onProgress !== undefined) checkFunction(onProgress, 'onProgress');
  if (onLog !== undefined) checkFunction(onLog, 'onLog');
}

function refusing<Port extends object>(name: string): Port {
  return new Proxy({} as Port, { get: () => () => Promise.reject(needsWorker(name)) });
}

const NO_PRODUCER = producerOver(refusing<Sink>('ctx.producer'));
const NO_BLOBS = refusing<Blobs>('ctx.blobs');

const abortListeners = new WeakMap<AbortSignal, Set<() => unknown>>();

/** One signal may cover thousands of runs. A listener for each would be slow to add, and Node would warn of a leak. */
function onAbort(signal: AbortSignal, listener: () => unknown): () => void {
  const listeners = abortListeners.get(signal) ?? new Set();
  if (!abortListeners.has(signal)) {
    abortListeners.set(signal, listeners);
    // Newest first, so that work leaves the backlog before what is ahead of it makes room.
    signal.addEventListener('abort', () => [...listeners].reverse().forEach((notify) => notify()), { once: true });
  }
  listeners.add(listener);
  return () => listeners.delete(listener);
}
