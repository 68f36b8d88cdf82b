import { DroverError, isUnanswered, pause, type FeedPage, type FeedRequest } from '@drover/core';
import { FeedReader, type Arrivals, type Engine } from '@drover/engine';
import { forestalledPage } from './prepared/forestalled.js';

/** Reads the feeds of watched tasks, through outages. */
export class Watches {
  private readonly reader: FeedReader;
  /** Ends a read at once, though its call to Redis may hang. */
  private readonly interrupts = new Set<(reason: unknown) => void>();
  private isClosed = false;

  constructor(
    private readonly engine: Engine,
    private readonly arrivals: Arrivals,
    onFanOut: (id: string) => void,
  ) {
    this.reader = new FeedReader(engine, onFanOut);
  }

  read(request: FeedRequest, signal: AbortSignal): Promise<FeedPage | undefined> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const abort = () => reject(signal.reason);
      signal.addEventListener('abort', abort);
      this.interrupts.add(reject);
      this.readPatiently(request, signal)
        .finally(() => {
          signal.removeEventListener('abort', abort);
          this.interrupts.delete(reject);
        })
        .then(resolve, reject);
    });
  }

  close(): Promise<void> {
    this.isClosed = true;
    const reason = stopped();
    for (const interrupt of this.interrupts) interrupt(reason);
    return this.reader.close(reason);
  }

  private async readPatiently(request: FeedRequest, signal: AbortSignal): Promise<FeedPage | undefined> {
    for (; ; await pause(100, signal)) {
      signal.throwIfAborted();
      if (this.isClosed) throw stopped();
      try {
        const read = () => this.reader.next(request, signal);
        if (request.seen) return await read();
        return await this.arrivals.after(request.id, read, forestalledPage, { isOver: () => signal.aborted });
      } catch (error) {
        // An outage is waited out. A Redis that was never reached is more likely a wrong address.
        const { isRejected, readySince } = this.engine.connection;
        if (!isUnanswered(error) || isRejected || readySince === 0) throw error;
      }
    }
  }
}

function stopped(): DroverError {
  return new DroverError(
    'STOPPED',
    'The producer was closed while it watched a task. The task has not been cancelled.',
  );
}
