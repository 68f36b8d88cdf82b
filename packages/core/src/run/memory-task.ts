import { decode } from '../data/codec.js';
import { queueName } from '../definitions/queue.js';
import { DroverError } from '../errors/drover-error.js';
import { pause } from '../service/timers.js';
import type { Abortable } from './abortable.js';
import type { HandlerSettings } from './handler.js';
import { holdOf, refusalOfHold, type Hold } from './hold.js';
import type { InboxContent, InboxMessage, Journal, JournalChange } from './journal.js';
import { notUndoneAtEnd } from './not-undone.js';
import type { Emitted } from './outlet.js';
import type { RunPort, RunStorage } from './port.js';
import { dataInJournal, decodeData } from './stored-data.js';
import { judge, type Verdict } from './verdict.js';

export interface MemoryTaskOptions extends Pick<RunPort, 'producer' | 'blobs' | 'deps'> {
  id: string;
  settings: HandlerSettings;
  /** Of a workflow, as `encode` wrote it. */
  input: string;
  attempts: number;
  maxDataSize: number;
  isPooled: boolean;
  /** A virtual clock is told of each sleep that has passed. */
  clock: { now(): number; advanceTo?(moment: number): void };
  onProgress(value: unknown): unknown;
  /** `run` counts the task's turns. */
  onEmit(item: Emitted, run: number): unknown;
  onLog(line: string, attempt: number): unknown;
  /** Called with each change to the journal once it has taken effect. */
  onCommit(change: JournalChange): void;
  onHold?(hold: Hold): void;
}

/** What Redis would keep of one task, for `pool.run` and the testing kit. They call its handler, one turn at a time. */
export class MemoryTask {
  attempt = 1;
  /** When its next turn is due. `Infinity` if only a message can wake it. */
  dueAt: number;
  isCancelling = false;
  /** What a workflow last said that it could not undo. */
  attention: string[] = [];
  private readonly firstDueAt: number;
  private readonly entries = new Map<string, string>();
  private readonly listeners = new Set<() => void>();
  private readonly signalKeys = new Set<string>();
  private inbox: InboxMessage[] = [];
  private sequence = 0;
  private checkpoint = '';
  private version: number | undefined;
  private turns = 0;
  private crashes = 0;
  private setbacks = 0;
  private isSuspended = false;
  /** Of the turn that is under way. */
  private lease: object | undefined;

  constructor(private readonly options: MemoryTaskOptions) {
    this.dueAt = this.firstDueAt = options.clock.now();
  }

  get isWorkflow(): boolean {
    return this.options.settings.version !== undefined;
  }

  /** Whether it is a workflow that may have steps to undo. */
  get hasBegun(): boolean {
    return this.version !== undefined;
  }

  beginTurn(abortable: Abortable): RunPort {
    const { id, settings, maxDataSize, producer, blobs, deps } = this.options;
    const { attempt, maxAttempts, firstDueAt: dueAt } = this;
    const facts = {
      id,
      task: settings.name,
      queue: queueName(settings.queue),
      attempt,
      maxAttempts,
      dueAt,
      maxDataSize,
    };
    const checkLease = () => {
      if (this.lease !== facts) throw new DroverError('LEASE_LOST', 'This run of the task is over. Stop its work.');
    };
    this.lease = facts;
    this.isSuspended = false;
    const [storage, journal] = [this.openStorage(checkLease), this.openJournal(checkLease)];
    return { facts, abortable, storage, journal, producer, blobs, deps };
  }

  endTurn(): void {
    this.lease = undefined;
  }

  /** Judges what a turn threw, and keeps the counts. To end the task, or to retry it, is the caller's part. */
  judge(thrown: unknown): Verdict {
    const { settings, isPooled, clock } = this.options;
    const { attempt, maxAttempts, hasBegun, crashes, setbacks } = this;
    const onOrphan = typeof settings.queue === 'string' ? 'retry' : settings.queue.onOrphan;
    const workflow = this.isWorkflow ? { hasBegun, crashes, setbacks } : undefined;
    const hold = holdOf(thrown, clock);
    if (hold) this.hold(hold);
    const verdict = judge(thrown, { attempt, maxAttempts, onOrphan, isPooled, workflow });
    if (verdict.type === 'snooze') this.dueAt = clock.now() + verdict.delay;
    if (verdict.type === 'crash') this.crashes++;
    // A workflow that has begun takes a higher attempt for an operator's retry, so its setbacks are counted apart.
    if (verdict.type === 'retry') this[hasBegun ? 'setbacks' : 'attempt']++;
    return verdict;
  }

  deliver(content: InboxContent): void {
    if (content.type === 'signal' && content.key !== undefined) {
      if (this.signalKeys.has(content.key)) return;
      this.signalKeys.add(content.key);
    }
    this.inbox.push({ ...content, sequence: ++this.sequence });
    if (this.isSuspended) this.dueAt = this.options.clock.now();
    for (const listener of this.listeners) listener();
  }

  cancel(): void {
    this.isCancelling = true;
    this.dueAt = this.options.clock.now();
  }

  /** As `producer.data` gives it. */
  readData(): unknown {
    const stored = dataInJournal(this.entries);
    return stored && decodeData(stored);
  }

  /** For a run that has ended with the error `reason`. */
  notUndone(reason: string): string[] {
    return notUndoneAtEnd(this.entries, this.attention, reason);
  }

  /** A workflow's steps have their own attempts; the run has none. */
  private get maxAttempts(): number {
    return this.isWorkflow ? this.attempt : this.options.attempts;
  }

  private hold(hold: Hold): void {
    const refusal = refusalOfHold(hold, this.options.settings);
    if (refusal) this.options.onLog(refusal, this.attempt);
    else this.options.onHold?.(hold);
  }

  private openStorage(checkLease: () => void): RunStorage {
    const write = async (change: () => unknown) => {
      checkLease();
      await change();
    };
    return {
      setProgress: (progress) => write(() => this.options.onProgress(decode(progress))),
      addEmitted: (items) => write(() => Promise.all(items.map((item) => this.options.onEmit(item, this.turns)))),
      addLog: (line, attempt) => write(() => this.options.onLog(line, attempt)),
      addOutput: async () => {},
      setCheckpoint: (checkpoint) => write(() => (this.checkpoint = checkpoint)),
      readCheckpoint: async () => this.checkpoint,
      readInput: async () => this.options.input,
    };
  }

  private openJournal(checkLease: () => void): Journal {
    const { clock } = this.options;
    const journal = {
      version: this.version,
      crashes: this.crashes,
      turn: ++this.turns,
      enqueuedAt: this.firstDueAt,
      now: () => clock.now(),
      load: async () => new Map(this.entries),
      read: async (keys) => {
        checkLease();
        return new Map(keys.filter((key) => this.entries.has(key)).map((key) => [key, this.entries.get(key) ?? '']));
      },
      inbox: async () => [...this.inbox],
      onMessage: (listener) => (this.listeners.add(listener), () => this.listeners.delete(listener)),
      commit: async (change) => {
        checkLease();
        this.apply(change);
        journal.version = this.version;
        this.options.onCommit(change);
      },
      hold: async (hold) => this.hold(hold),
      suspend: async (until = Infinity, cancelling = false) => {
        checkLease();
        if (this.inbox.length > 0 || (this.isCancelling && !cancelling)) return false;
        this.endTurn();
        this.isSuspended = true;
        this.dueAt = until;
        this.crashes = this.setbacks = 0;
        return true;
      },
      // Time is skipped only while the whole run rests. Here another branch is at work, and must not be overtaken.
      async sleep(until, signal) {
        await pause(until - clock.now(), signal);
        if (!signal.aborted) clock.advanceTo?.(until);
      },
    } satisfies Journal;
    return journal;
  }

  private apply({ version, set = [], remove = [], consume, release = [], attention, retraces }: JournalChange): void {
    this.version ??= version;
    if (set.length > 0 && !retraces) this.crashes = this.setbacks = 0;
    for (const [key, value] of set) this.entries.set(key, value);
    for (const key of remove) this.entries.delete(key);
    if (consume) {
      const consumed = new Set(consume);
      this.inbox = this.inbox.filter(({ sequence }) => !consumed.has(sequence));
    }
    for (const key of release) this.signalKeys.delete(key);
    if (attention) this.attention = attention;
  }
}
