import type { Journal, JournalChange, StoredWait } from '@drover/core';
import { Entries, type Entry } from './entries.js';

type Appendable = Required<Pick<JournalChange, 'consume' | 'release' | 'calls' | 'cancels' | 'trace'>>;

export const MAX_POSITIONS = 20;
/** In characters. A commit ends soon after this much, or many branches together would pass what Redis takes. */
const COMMIT_SIZE = 500_000;

/**
 * A run's journal, as one turn sees it. Changes are staged, and `flush` commits all that are staged. A branch can end a
 * commit while another is between two awaits, so what belongs together must be staged with no await or flush in between.
 */
export class Store {
  /** The paths of the nodes that are working or waiting now. */
  readonly position = new Set<string>();
  /** What the run is waiting for, by path. It goes with the next commit, and is no reason for one. */
  readonly waits = new Map<string, StoredWait>();
  /** Of more positions and waits than can be shown, the latest are, and not the first. */
  showsLatest = false;
  readonly entries: Entries;
  /** The keys that are staged, and whether each may have an entry stored. */
  private readonly touched = new Map<string, boolean>();
  private extras: JournalChange = {};
  private stagedSize = 0;
  /** Changes that were closed for their size, and are committed ahead of what is staged. */
  private readonly closed: JournalChange[] = [];
  private dirty = false;
  private committedPosition: string | undefined;
  private committedWaits = '[]';
  private latest: Promise<void> = Promise.resolve();
  private queued = false;

  constructor(
    private readonly journal: Journal,
    private readonly onFailure: (error: unknown) => void,
  ) {
    this.entries = new Entries(journal);
  }

  get(key: string): string | undefined {
    const entry = this.entries.get(key);
    return typeof entry === 'object' ? JSON.stringify(entry.json) : entry;
  }

  read<Value>(key: string): Value | undefined {
    const text = this.get(key);
    return text === undefined ? undefined : JSON.parse(text);
  }

  keys(prefix = ''): string[] {
    return [...this.entries.keys()].filter((key) => key.startsWith(prefix));
  }

  set(key: string, value: Entry): void {
    if (!this.touched.has(key)) this.touched.set(key, !this.entries.knows(key) || this.entries.get(key) !== undefined);
    this.entries.set(key, value);
    this.stagedSize += sizeOf(value);
    this.dirty = true;
  }

  /** The value becomes JSON only when it is committed, since a cursor is written several times for each commit. */
  write(key: string, value: unknown): void {
    this.set(key, { json: value });
  }

  /** Like `write`, but it goes with the next commit and is no reason for one. */
  writeInPassing(key: string, value: unknown): void {
    const { dirty } = this;
    this.write(key, value);
    this.dirty = dirty;
  }

  remove(key: string): void {
    if (!this.entries.delete(key)) return;
    if (this.touched.get(key) === false) this.touched.delete(key);
    else this.touched.set(key, true);
    this.dirty = true;
  }

  removeInPassing(key: string): void {
    const { dirty } = this;
    this.remove(key);
    this.dirty = dirty;
  }

  append<Field extends keyof Appendable>(field: Field, item: Appendable[Field][number]): void {
    ((this.extras[field] ??= []) as unknown[]).push(item);
    this.stagedSize += sizeOf(item);
    this.dirty = true;
  }

  stage(change: Pick<JournalChange, 'version' | 'attention' | 'retraces'>): void {
    Object.assign(this.extras, change);
    this.dirty = true;
  }

  /** Closes the staged change if it is full. Call it before staging something large, but not amid what belongs together. */
  makeRoom(): void {
    if (this.dirty && this.stagedSize >= COMMIT_SIZE) this.closed.push(this.takeChange());
  }

  /** Resolves when all that is staged is stored. One commit is under way at a time, and none follows a failed one. */
  flush(): Promise<void> {
    this.makeRoom();
    if ((this.dirty || this.closed.length > 0) && !this.queued) {
      this.queued = true;
      this.latest = this.latest.then(() => this.commit());
      this.latest.catch(this.onFailure);
    }
    return this.latest;
  }

  /** A flush for a run that is about to rest or end, whose position must be right even if nothing else changed. */
  settle(): Promise<void> {
    this.dirty ||= this.describe(this.position) !== this.committedPosition;
    return this.flush();
  }

  private async commit(): Promise<void> {
    for (let change; (change = this.closed.shift());) await this.journal.commit(change);
    this.queued = false;
    if (this.dirty) await this.journal.commit(this.takeChange());
  }

  private takeChange(): JournalChange {
    const change = this.extras;
    for (const key of this.touched.keys()) {
      const value = this.get(key);
      if (value === undefined) (change.remove ??= []).push(key);
      else (change.set ??= []).push([key, value]);
    }
    const [position, waits] = [this.describe(this.position), this.describe(this.waits.values())];
    if (position !== this.committedPosition) change.position = this.committedPosition = position;
    if (waits !== this.committedWaits) change.waits = this.committedWaits = waits;
    this.touched.clear();
    this.extras = {};
    this.stagedSize = 0;
    this.dirty = false;
    return change;
  }

  private describe(items: Iterable<unknown>): string {
    if (this.showsLatest) return JSON.stringify([...items].slice(-MAX_POSITIONS));
    const first: unknown[] = [];
    for (const item of items) if (first.push(item) === MAX_POSITIONS) break;
    return JSON.stringify(first);
  }
}

function sizeOf(value: unknown): number {
  if (typeof value === 'string') return value.length;
  let size = 0;
  if (typeof value === 'object') for (const key in value) size += sizeOf(value[key as keyof object]);
  return size;
}
