import { DroverError, pause, type InboxMessage, type Journal, type JournalChange } from '@drover/core';

/** The journal of a workflow that runs with no worker: it can sleep, retry and undo, but nothing can write to it. */
export class DirectJournal implements Journal {
  version: number | undefined;
  crashes = 0;
  /** When the run that last suspended wants to go on. */
  wakeAt = 0;
  /** Whether that run knew of its cancellation. */
  cancelling = false;
  private readonly entries = new Map<string, string>();

  constructor(private readonly signal: AbortSignal) {}

  now(): number {
    return Date.now();
  }

  async load(): Promise<Map<string, string>> {
    return this.entries;
  }

  async commit({ version, set = [], remove = [], calls = [] }: JournalChange): Promise<void> {
    if (calls.length > 0) throw needsWorker("A workflow's call of another task");
    this.version ??= version;
    if (set.length > 0) this.crashes = 0;
    for (const key of remove) this.entries.delete(key);
    for (const [key, value] of set) this.entries.set(key, value);
  }

  async inbox(): Promise<InboxMessage[]> {
    return [];
  }

  onMessage(): () => void {
    return () => {};
  }

  async suspend(until: number | undefined, cancelling = false): Promise<boolean> {
    if (this.signal.aborted && !cancelling) return false;
    if (until === undefined) throw needsWorker("A workflow's wait for a signal");
    this.wakeAt = until;
    this.cancelling = cancelling;
    return true;
  }

  sleep(until: number, signal: AbortSignal): Promise<void> {
    return pause(until - Date.now(), signal);
  }
}

export function needsWorker(what: string): DroverError {
  const advice = 'Give the pool to createWorker, and enqueue the task instead of calling pool.run.';
  return new DroverError('INVALID_ARGUMENT', `${what} needs Redis, which pool.run does not use. ${advice}`);
}
