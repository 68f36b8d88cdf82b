import {
  after,
  DroverError,
  formatDuration,
  isUnanswered,
  pause,
  wrongTask,
  type Sink,
  type TaskEnd,
} from '@drover/core';
import { atTask, EndWatcher, type Arrivals, type Engine, type TaskAddress } from '@drover/engine';
import { forestalledEnd } from './prepared/forestalled.js';

/** Waits for tasks to end, through outages and moves between shards. */
export class Results {
  private readonly watcher: EndWatcher;
  private closed = false;

  constructor(
    private readonly engine: Engine,
    private readonly arrivals: Arrivals,
    private readonly onFanOut: (id: string) => void,
  ) {
    this.watcher = new EndWatcher(engine);
  }

  wait(...[{ id, task: expected, timeout }, signal]: Parameters<Sink['waitForEnd']>): Promise<TaskEnd | undefined> {
    const cleanups: (() => void)[] = [];
    let isOver = false;
    const ended = new Promise<TaskEnd | undefined>((resolve, reject) => {
      signal?.throwIfAborted();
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
            onFanOut: () => this.onFanOut(address.jobId),
            onEnd: (end) => (end instanceof Error ? refused(end) : told(end)),
          });
          cleanups.push(stopWatching);
        });
      const find = () => atTask(this.engine, id, watch);
      const follow = (): Promise<TaskEnd | undefined> =>
        this.arrivals.after(id, find, forestalledEnd, { isOver: () => isOver }).catch(async (error: unknown) => {
          // An outage is waited out. A Redis that was never reached is more likely a wrong address.
          const { isRejected, readySince } = this.engine.connection;
          if (!isUnanswered(error) || isRejected || readySince === 0 || isOver) throw error;
          if (this.closed) throw stopped();
          await pause(100);
          return follow();
        });
      follow().then(resolve, reject);
    });
    return ended.finally(() => {
      isOver = true;
      for (const cleanup of cleanups) cleanup();
    });
  }

  close(): Promise<void> {
    this.closed = true;
    return this.watcher.close(stopped());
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
