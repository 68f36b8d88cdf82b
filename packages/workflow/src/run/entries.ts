import type { Journal } from '@drover/core';
import { isFetchedOnDemand } from './keys.js';

/** Text, or a value that becomes JSON when it is needed. */
export type Entry = string | { json: unknown };

/** What a turn holds of a run's journal: all of it, or the entries that it has fetched or written. */
export class Entries {
  /** The keys that are not fetched on demand. */
  readonly standing = new Set<string>();
  private readonly values = new Map<string, Entry>();
  /** Of a part of a journal: the keys that are known to have no entry. */
  private absent: Set<string> | undefined = new Set();
  private readonly wanted = new Set<string>();
  private reading: Promise<void> = Promise.resolve();

  constructor(private readonly journal: Journal) {}

  /** Returns the journal as it is stored. */
  async loadAll(): Promise<Map<string, string>> {
    const all = this.journal.version === undefined ? new Map<string, string>() : await this.journal.load();
    this.holdAll(all);
    return all;
  }

  holdAll(all: ReadonlyMap<string, string>): void {
    for (const [key, text] of all) this.set(key, text);
    this.absent = undefined;
  }

  /** One reading is under way at a time, so what many branches ask for meanwhile goes as one. */
  fetch(keys: Iterable<string>): Promise<void> {
    const isQueued = this.wanted.size > 0;
    for (const key of keys) if (!this.knows(key)) this.wanted.add(key);
    if (!isQueued && this.wanted.size > 0) this.reading = this.reading.then(() => this.readWanted());
    return this.reading;
  }

  /** Whether `get` can tell if there is such an entry. */
  knows(key: string): boolean {
    return !this.absent || this.values.has(key) || this.absent.has(key);
  }

  get(key: string): Entry | undefined {
    return this.values.get(key);
  }

  keys(): Iterable<string> {
    return this.values.keys();
  }

  set(key: string, entry: Entry): void {
    if (!this.values.has(key) && !isFetchedOnDemand(key)) this.standing.add(key);
    this.values.set(key, entry);
  }

  /** Returns whether there may have been an entry. */
  delete(key: string): boolean {
    const wasUnknown = !this.knows(key);
    this.absent?.add(key);
    this.standing.delete(key);
    return this.values.delete(key) || wasUnknown;
  }

  private async readWanted(): Promise<void> {
    const keys = [...this.wanted].filter((key) => !this.knows(key));
    this.wanted.clear();
    if (keys.length === 0) return;
    const found = await this.journal.read(keys);
    for (const key of keys) {
      // What this turn has written since is newer.
      if (this.knows(key)) continue;
      const text = found.get(key);
      if (text === undefined) this.absent?.add(key);
      else this.set(key, text);
    }
  }
}

const READ_AHEAD = { min: 4, max: 1000 };

/** How many entries of a series to fetch next. It doubles, so that neither a short turn nor a long one pays much. */
export function readAhead(usedSoFar: number): number {
  return Math.min(Math.max(usedSoFar, READ_AHEAD.min), READ_AHEAD.max);
}
