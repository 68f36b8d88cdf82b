import { Suspended } from '@drover/core';
import type { Halt } from './halt.js';
import type { WorkflowRun } from './run.js';

interface Wait {
  path: string;
  halt: Halt;
  until?: number;
  /** The messages that end the wait. */
  topic?: string;
}

/** Where a run's branches wait for a time or a message. When all of them are here, the run is suspended. */
export class WaitingRoom {
  /** How many branches are not waiting. A reading of the inbox counts as one. */
  private working = 1;
  private readonly waits = new Set<Wait>();
  private readonly byTopic = new Map<string | undefined, Set<() => void>>();
  private firstReading: Promise<void> | undefined;
  private reading: Promise<void> = Promise.resolve();
  private readingQueued = false;
  private suspending: Promise<void> | undefined;
  private stopListening: (() => void) | undefined;

  constructor(private readonly run: WorkflowRun) {}

  /** Resolves once the messages that came before this call are in the mailbox. Later ones follow as they come. */
  listen(): Promise<void> {
    this.stopListening ??= this.run.journal.onMessage(() => void this.readInbox());
    return (this.firstReading ??= this.readInbox());
  }

  close(): void {
    this.stopListening?.();
  }

  /** Resolves when there is reason to look again: the time has come, a message has, or `halt` was triggered. */
  async wait(wait: Wait): Promise<void> {
    const { store, journal } = this.run;
    if (wait.halt.abortReason) return;
    store.position.add(wait.path);
    void store.flush();
    await new Promise<void>((resolve) => {
      const timer = new AbortController();
      const peers = this.byTopic.get(wait.topic) ?? new Set();
      const wake = () => {
        if (!this.waits.delete(wait)) return;
        this.working++;
        if (peers.delete(wake) && peers.size === 0) this.byTopic.delete(wait.topic);
        stopWatching();
        timer.abort(null);
        resolve();
      };
      const stopWatching = wait.halt.onAbort(wake);
      this.byTopic.set(wait.topic, peers.add(wake));
      this.waits.add(wait);
      if (wait.until !== undefined) journal.sleep(wait.until, timer.signal).then(wake, (error) => this.run.stop(error));
      this.rest();
    });
    // A suspension that is under way may already have given up the lease. Nothing goes on until that is known.
    await this.suspending;
    store.position.delete(wait.path);
  }

  /** Runs branches in place of the calling one, which goes on when the last has ended. They must not reject. */
  async fork(branches: (() => Promise<void>)[]): Promise<void> {
    let left = branches.length;
    if (left > 0) this.working += left - 1;
    const follow = async (branch: () => Promise<void>) => {
      await branch();
      if (--left === 0) return;
      void this.run.store.flush();
      this.rest();
    };
    await Promise.all(branches.map(follow));
  }

  private rest(): void {
    if (--this.working > 0 || this.suspending) return;
    this.suspending = this.trySuspending()
      .catch((error) => this.run.stop(error))
      .finally(() => {
        this.suspending = undefined;
        if (this.isIdle) void this.readInbox();
      });
  }

  private get isIdle(): boolean {
    return this.working === 0 && !this.run.stopped.abortReason;
  }

  private async trySuspending(): Promise<void> {
    const { store, journal } = this.run;
    await store.settle();
    if (!this.isIdle) return;
    let earliest = Infinity;
    for (const { until = Infinity } of this.waits) earliest = Math.min(earliest, until);
    if (await journal.suspend(earliest < Infinity ? earliest : undefined, this.run.cancelling)) {
      this.run.stop(new Suspended('The run is suspended.'));
    }
  }

  private readInbox(): Promise<void> {
    if (this.readingQueued) return this.reading;
    this.readingQueued = true;
    this.working++;
    this.reading = this.reading
      .then(() => this.fileMessages())
      .catch((error) => this.run.stop(error))
      .finally(() => this.rest());
    return this.reading;
  }

  private async fileMessages(): Promise<void> {
    const { store, journal, mailbox, stopped } = this.run;
    await this.suspending;
    this.readingQueued = false;
    if (stopped.abortReason) return;
    const topics = (await journal.inbox()).map((message) => {
      store.makeRoom();
      return mailbox.receive(message);
    });
    for (const topic of topics) for (const wake of this.byTopic.get(topic) ?? []) wake();
    // Until they are consumed, the next reading would find the same messages.
    if (topics.length > 0) await store.flush();
  }
}
