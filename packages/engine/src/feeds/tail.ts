import type { FeedEntry } from '@drover/core';

/** What a watcher that is a little behind can have without a call. */
const MAX_ENTRIES = 64;
const MAX_CHARACTERS = 16 * 1024;

const sizeOf = (entry: FeedEntry) => (entry.type === 'output' ? entry.value.length : 0);

/** The latest entries of a task's output, shared by its watchers in this process. */
export class Tail {
  /** `start` is the cursor before the first of them. */
  constructor(
    private start: string,
    private entries: FeedEntry[],
  ) {}

  get end(): string {
    return this.entries.at(-1)?.cursor ?? this.start;
  }

  /** Undefined if the cursor is not in here. */
  after(cursor: string): FeedEntry[] | undefined {
    if (cursor === this.start) return this.entries;
    const index = this.entries.findLastIndex((entry) => entry.cursor === cursor);
    return index < 0 ? undefined : this.entries.slice(index + 1);
  }

  /** The new entries all stay, since those who waited for them have yet to wake. */
  append(entries: FeedEntry[]): void {
    let size = 0;
    const isBeyond = (entry: FeedEntry, index: number) =>
      (size += sizeOf(entry)) > MAX_CHARACTERS || this.entries.length - index > MAX_ENTRIES;
    const lastToGo = this.entries.findLastIndex(isBeyond);
    this.start = this.entries[lastToGo]?.cursor ?? this.start;
    this.entries = [...this.entries.slice(lastToGo + 1), ...entries];
  }

  clear(): void {
    [this.start, this.entries] = [this.end, []];
  }
}
