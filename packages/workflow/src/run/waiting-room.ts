import { Suspended, type StoredWait } from '@drover/core';
import type { Cursor } from './cursor.js';
import type { Halt } from './halt.js';
import { BOOKMARK } from './keys.js';
import { callTopic } from './mailbox.js';
import type { WorkflowRun } from './run.js';
import { MAX_POSITIONS } from './store.js';

/** The topic under which a closed group counts its waiting branches whose paths it does not have. */
export const UNNAMED = 'unnamed';

/** Of one branch, or of a closed group of them. */
interface Wait {
  halt: Halt;
  until?: number;
  /** Where the branch is, and the topic of the signal or of the child's end that it waits for. */
  path?: string;
  cursor?: Cursor;
  signal?: string;
  call?: string;
  rank?: number;
  /** The waits of some of the group's branches, and how many wait for each topic. */
  shown?: StoredWait[];
  topics?: Record<string, number>;
}

/** Where a run's branches wait for a time or a message. When all of them are here, the run is suspended. */
export class WaitingRoom {
  /** How many branches are not waiting. A reading of the inbox counts as one. */
  private working = 1;
  readonly waits = new Set<Wait>();
  /** Set once a suspension has gone through. */
  suspension: Suspended | undefined;
  /** The functions that end the waits for a topic, oldest first, each with the number of its branches. */
  private readonly byTopic = new Map<string, Map<() => void, number>>();
  private readonly ranks = new Map<() => void, number>();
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

  /**
   * Has `waits` in the run's `waitingFor` until `work` has ended. A wait for a message is shown before it reads the inbox,
   * or the commit of its start would lack it, and beside a long step no other commit may follow.
   */
  async showing<Value>(waits: StoredWait[], work: () => Promise<Value>): Promise<Value> {
    const { store } = this.run;
    for (const wait of waits) store.waits.set(wait.path, wait);
    try {
      return await work();
    } finally {
      // Another may have taken over the path.
      for (const wait of waits) if (store.waits.get(wait.path) === wait) store.waits.delete(wait.path);
    }
  }

  /** Resolves when there is reason to look again: the time has come, a message has, or `halt` was triggered. */
  async wait(wait: Wait): Promise<void> {
    const { store, journal } = this.run;
    if (wait.halt.abortReason) return;
    const { path = '', until, signal, call } = wait;
    const topic = signal ?? call;
    const paths = wait.shown?.map((one) => one.path) ?? [path];
    // A wait for a message is shown already.
    const shown = wait.shown ?? (topic === undefined ? [{ path, until }] : []);
    const topics =
      topic === undefined ? Object.entries(wait.topics ?? {}).filter(([, count]) => count > 0) : [[topic, 1] as const];
    for (const one of paths) store.position.add(one);
    for (const one of shown) store.waits.set(one.path, one);
    void store.flush();
    await new Promise<void>((resolve) => {
      const timer = until === undefined ? undefined : new AbortController();
      const wake = () => {
        if (!this.waits.delete(wait)) return;
        this.working++;
        for (const [topic] of topics) {
          const peers = this.byTopic.get(topic);
          if (peers?.delete(wake) && peers.size === 0) this.byTopic.delete(topic);
        }
        this.ranks.delete(wake);
        stopWatching();
        timer?.abort(null);
        resolve();
      };
      const stopWatching = wait.halt.onAbort(wake);
      for (const [topic, count] of topics) {
        this.byTopic.set(topic, (this.byTopic.get(topic) ?? new Map()).set(wake, count));
      }
      if (wait.rank !== undefined) this.ranks.set(wake, wait.rank);
      this.waits.add(wait);
      if (timer) journal.sleep(until as number, timer.signal).then(wake, (error) => this.run.stop(error));
      this.rest();
    });
    // A suspension that is under way may already have given up the lease. Nothing goes on until that is known.
    await this.suspending;
    for (const one of paths) store.position.delete(one);
    for (const one of shown) store.waits.delete(one.path);
  }

  /** Ends the waits for a topic, by rank and then oldest first, until that covers `branches` of them. */
  wake(topic: string, branches = Infinity): void {
    let left = branches;
    const peers = this.byTopic.get(topic) ?? [];
    const rankOf = ([wake]: [() => void, number]) => this.ranks.get(wake) ?? 0;
    for (const [wake, count] of this.ranks.size > 0 ? [...peers].sort((a, b) => rankOf(b) - rankOf(a)) : peers) {
      if (left <= 0) return;
      left -= count;
      wake();
    }
  }

  /** Wakes a branch for each signal that is kept, and not all the thousands that may wait for it. */
  offerSignals(): void {
    for (const [topic, count] of this.run.mailbox.untaken()) this.wake(topic, count);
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

  /** Runs a branch beside the calling one. It must not reject. */
  async alongside(branch: () => Promise<void>): Promise<void> {
    this.working++;
    await branch();
    this.rest();
  }

  /** Lets the calling branch count as waiting, until it calls the returned function and that has resolved. */
  standAside(): () => Promise<void> | undefined {
    this.rest();
    return () => {
      this.working++;
      return this.suspending;
    };
  }

  private rest(): void {
    if (--this.working > 0 || this.suspending) return;
    this.suspending = this.trySuspending()
      .catch((error) => this.run.stop(error))
      .finally(() => {
        this.suspending = undefined;
        // Whatever the run does next makes it untrue.
        this.run.store.removeInPassing(BOOKMARK);
        if (this.isIdle) void this.readInbox();
      });
  }

  private get isIdle(): boolean {
    return this.working === 0 && !this.run.stopped.abortReason;
  }

  private async trySuspending(): Promise<void> {
    const { store, journal } = this.run;
    this.offerSignals();
    this.wake(UNNAMED, MAX_POSITIONS - store.position.size);
    if (!this.isIdle) return;
    this.run.resumption.leaveIndex(this.run);
    await store.settle();
    if (!this.isIdle) return;
    let earliest = Infinity;
    for (const { until = Infinity } of this.waits) earliest = Math.min(earliest, until);
    if (await journal.suspend(earliest < Infinity ? earliest : undefined, this.run.cancelling)) {
      this.run.resumption.keepForNextTurn(this.run);
      this.run.stop((this.suspension = new Suspended('The run is suspended.')));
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
    const { store, journal, mailbox, groups, stopped } = this.run;
    await this.suspending;
    this.readingQueued = false;
    if (stopped.abortReason) return;
    const messages = await journal.inbox();
    if (messages.length === 0) return;
    await mailbox.prepareFor(messages);
    for (const message of messages) {
      store.makeRoom();
      mailbox.receive(message);
      if (message.type !== 'child') continue;
      groups.openFor(callTopic(message.call));
      this.wake(callTopic(message.call));
    }
    this.offerSignals();
    // Until they are consumed, the next reading would find the same messages.
    await store.flush();
  }
}
