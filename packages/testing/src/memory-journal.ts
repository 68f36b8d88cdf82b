import { DroverError, pause } from '@drover/core';
import type { InboxContent, InboxMessage, Journal, JournalChange, TraceEntry } from '@drover/core';

/** A clock that moves only when it is told to. */
export class VirtualClock {
  constructor(public now: number) {}

  advanceTo(moment: number): void {
    this.now = Math.max(this.now, moment);
  }
}

/** What the engine keeps of one workflow run, in memory. */
export class MemoryJournal {
  readonly entries = new Map<string, string>();
  readonly trace: TraceEntry[] = [];
  version: number | undefined;
  position: string[] = [];
  attention: string[] = [];
  cancelling = false;
  /** When a suspended run is next due. `Infinity` if only a message can wake it. */
  suspendedUntil: number | undefined;
  private inbox: InboxMessage[] = [];
  private sequence = 0;
  private readonly listeners = new Set<() => void>();
  /** Turns in a row that failed for a reason outside the run's nodes. */
  setbacks = 0;
  private holder: Journal | undefined;

  constructor(
    private readonly clock: VirtualClock,
    /** Called with each change once it has taken effect. */
    private readonly onCommit: (change: JournalChange) => void,
  ) {}

  deliver(content: InboxContent): void {
    this.inbox.push({ ...content, sequence: ++this.sequence });
    if (this.suspendedUntil !== undefined) this.suspendedUntil = this.clock.now;
    for (const listener of this.listeners) listener();
  }

  /** The port for one turn of the run. */
  lease(maxDataSize: number): Journal {
    const { clock, listeners } = this;
    const checkLease = () => {
      if (this.holder !== journal) throw new DroverError('LEASE_LOST', 'This turn of the run is over.');
    };
    const journal: { -readonly [Key in keyof Journal]: Journal[Key] } = {
      version: this.version,
      crashes: 0,
      maxDataSize,
      now: () => clock.now,
      load: async () => new Map(this.entries),
      inbox: async () => [...this.inbox],
      onMessage: (listener) => (listeners.add(listener), () => listeners.delete(listener)),
      commit: async (change) => {
        checkLease();
        this.apply(change);
        journal.version = this.version;
        this.onCommit(change);
      },
      suspend: async (until = Infinity, cancelling = false) => {
        checkLease();
        if (this.inbox.length > 0 || (this.cancelling && !cancelling)) return false;
        this.suspendedUntil = until;
        this.setbacks = 0;
        this.holder = undefined;
        return true;
      },
      // Time is skipped only while the whole run rests. Here another branch is at work, and must not be overtaken.
      async sleep(until, signal) {
        await pause(until - clock.now, signal);
        if (!signal.aborted) clock.advanceTo(until);
      },
    };
    this.suspendedUntil = undefined;
    return (this.holder = journal);
  }

  private apply({ version, set = [], remove = [], consume, position, trace = [], attention }: JournalChange): void {
    this.version ??= version;
    if (set.length > 0) this.setbacks = 0;
    for (const [key, value] of set) this.entries.set(key, value);
    for (const key of remove) this.entries.delete(key);
    for (const entry of trace) this.trace.push(JSON.parse(entry));
    if (consume) {
      const consumed = new Set(consume);
      this.inbox = this.inbox.filter(({ sequence }) => !consumed.has(sequence));
    }
    if (position) this.position = JSON.parse(position);
    if (attention) this.attention = attention;
  }
}
