import {
  DroverError,
  notUndoneAtEnd,
  pause,
  toErrorRecord,
  type InboxMessage,
  type Journal,
  type JournalChange,
} from '@drover/core';

/** The journal of a workflow that runs with no worker: it can sleep, retry and undo, but nothing can write to it. */
export class DirectJournal implements Journal {
  version: number | undefined;
  crashes = 0;
  /** When the run that last suspended wants to go on. */
  wakeAt = 0;
  /** Whether that run knew of its cancellation. */
  cancelling = false;
  private readonly entries = new Map<string, string>();
  private messages: InboxMessage[] = [];
  private sequence = 0;
  /** What the run last said that it could not undo. */
  attention: string[] = [];

  constructor(
    private readonly signal: AbortSignal,
    /** Cancels a run that cannot go on, so that it undoes its steps before it rejects with `error`. */
    private readonly giveUp: (error: DroverError) => void,
  ) {}

  /** For a run that has ended with the error `reason`. */
  notUndone(reason: string): string[] {
    return notUndoneAtEnd(this.entries, this.attention, reason);
  }

  now(): number {
    return Date.now();
  }

  async load(): Promise<Map<string, string>> {
    return this.entries;
  }

  async commit({ version, set = [], remove = [], calls = [], consume = [], attention }: JournalChange): Promise<void> {
    this.messages = this.messages.filter(({ sequence }) => !consume.includes(sequence));
    for (const { call } of calls) {
      const error = needsWorker("A workflow's call of another task");
      this.giveUp(error);
      this.messages.push({
        type: 'child',
        call,
        id: '',
        state: 'failed',
        error: toErrorRecord(error),
        sequence: ++this.sequence,
      });
    }
    this.attention = attention ?? this.attention;
    this.version ??= version;
    if (set.length > 0) this.crashes = 0;
    for (const key of remove) this.entries.delete(key);
    for (const [key, value] of set) this.entries.set(key, value);
  }

  async inbox(): Promise<InboxMessage[]> {
    return this.messages;
  }

  onMessage(): () => void {
    return () => {};
  }

  async suspend(until: number | undefined, cancelling = false): Promise<boolean> {
    if (this.messages.length > 0 || (this.signal.aborted && !cancelling)) return false;
    if (until === undefined) {
      const error = needsWorker("A workflow's wait for a signal");
      // A compensation is not interrupted, and would wait for ever.
      if (cancelling) throw error;
      this.giveUp(error);
      return false;
    }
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
