import {
  after,
  checkOptions,
  decode,
  DroverError,
  formatDuration,
  fromErrorRecord,
  invalid,
  isTask,
  isUnanswered,
  messageOf,
  parseId,
  pause,
  toMillis,
} from '@drover/core';
import type { AnyTask, ResultOptions } from '@drover/core';
import { atTask, EndWatcher, type Engine, type TaskAddress, type TaskEnd } from '@drover/engine';
import { checkId, notFound, wrongTask } from './by-id.js';

const CODES = { failed: 'TASK_FAILED', cancelled: 'TASK_CANCELLED', expired: 'TASK_EXPIRED' } as const;

export class Results {
  private readonly watcher: EndWatcher;
  private closed = false;

  constructor(private readonly engine: Engine) {
    this.watcher = new EndWatcher(engine);
  }

  /** `result(id, options)` and `result(task, id, options)`. */
  wait(...args: unknown[]): Promise<unknown> {
    const expected = isTask(args[0]) ? (args.shift() as AnyTask).name : undefined;
    const [id, options = {}] = [checkId(args[0]), args[1] as ResultOptions | undefined];
    checkOptions(options, ['timeout', 'signal'], 'the options of result');
    if (parseId(id)?.kind === 'series') throw invalid('id', 'that of a task; a series has no result', id);
    const { signal } = options;
    const timeout = options.timeout === undefined ? undefined : toMillis(options.timeout, 'timeout');
    if (signal !== undefined && !(signal instanceof AbortSignal)) throw invalid('signal', 'an AbortSignal', signal);
    signal?.throwIfAborted();

    const cleanups: (() => void)[] = [];
    let isOver = false;
    const ended = new Promise<TaskEnd>((resolve, reject) => {
      const abort = () => reject(signal?.reason);
      signal?.addEventListener('abort', abort);
      cleanups.push(() => signal?.removeEventListener('abort', abort));
      if (timeout !== undefined) cleanups.push(after(timeout, () => reject(timedOut(id, timeout))));
      const watch = (address: TaskAddress) =>
        new Promise<TaskEnd | undefined>((told, refused) => {
          if (this.closed) throw stopped();
          if (isOver) return;
          const stopWatching = this.watcher.watch(address, {
            onName(name) {
              if (expected !== undefined && name !== expected) refused(wrongTask(id, name, expected));
            },
            onEnd: (end) => (end instanceof Error ? refused(end) : told(end)),
          });
          cleanups.push(stopWatching);
        });
      const follow = (): Promise<TaskEnd | undefined> =>
        atTask(this.engine, id, watch).catch(async (error: unknown) => {
          // An outage is waited out. A Redis that was never reached is more likely a wrong address.
          const { isRejected, readySince } = this.engine.connection;
          if (!isUnanswered(error) || isRejected || readySince === 0 || isOver) throw error;
          if (this.closed) throw stopped();
          await pause(100);
          return follow();
        });
      follow().then((end) => (end ? resolve(end) : reject(notFound(id))), reject);
    });
    return ended
      .finally(() => {
        isOver = true;
        for (const cleanup of cleanups) cleanup();
      })
      .then((end) => unwrap(id, end));
  }

  close(): Promise<void> {
    this.closed = true;
    return this.watcher.close(stopped());
  }
}

function unwrap(id: string, { state, result, error }: TaskEnd): unknown {
  if (state !== 'completed') {
    const message =
      state === 'failed' ? `Task ${id} failed: ${error?.message}` : `Task ${id}: ${error?.message ?? state}`;
    throw new DroverError(CODES[state], message, { id, cause: error && fromErrorRecord(error) });
  }
  try {
    return decode(result ?? '');
  } catch (cause) {
    throw new DroverError('INVALID_INPUT', `The stored result of task ${id} cannot be decoded: ${messageOf(cause)}`, {
      id,
      cause,
    });
  }
}

function timedOut(id: string, timeout: number): DroverError {
  return new DroverError(
    'TIMEOUT',
    `Task ${id} did not end within ${formatDuration(timeout)}. It has not been cancelled.`,
    { id },
  );
}

function stopped(): DroverError {
  return new DroverError(
    'STOPPED',
    'The producer was closed while it waited for a result. The task has not been cancelled.',
  );
}
