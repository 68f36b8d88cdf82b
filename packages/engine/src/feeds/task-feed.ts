import type { Cipher, FeedPage, FeedRequest, FeedStatus, TaskState } from '@drover/core';
import { attempt } from '../tasks/task-reader.js';
import { toFeedEntries, type StoredEntries } from './entries.js';
import { Tail } from './tail.js';

/** What a notice says of one task. `after` is the cursor before its entries. */
export type News = { id: string } & ({ changed: true } | ({ after: string } & StoredEntries));

/** Reads Redis, and resolves with undefined if the shard has no such task. */
export type ReadPage = (after: string) => Promise<FeedPage | undefined>;

const LIVE_STATES: TaskState[] = ['scheduled', 'waiting', 'running', 'retrying', 'suspended'];

function differs(status: FeedStatus, seen: NonNullable<FeedRequest['seen']>): boolean {
  return status.state !== seen.state || status.progress !== seen.progress || status.missing !== seen.missing;
}

/** One task, for all its watchers in this process. Those that keep up are served from notices, and the others read. */
export class TaskFeed {
  private status: FeedStatus | undefined;
  /** Absent for a task that has ended, of which no notices come. */
  private tail: Tail | undefined;
  /** Redis may have more than `status` and `tail` say. */
  private isStale = true;
  /** What has been heard during a read, whose answer may be older or newer. Undefined between reads. */
  private heard: News[] | undefined;
  private readonly sleepers = new Set<() => void>();
  private watchers = 0;
  private wasAsked = false;

  constructor(
    private readonly cipher: Cipher,
    private readonly read: ReadPage,
  ) {}

  /** The first page that tells the watcher something new. Once `signal` aborts, it soon rejects. */
  async next({ after, seen }: FeedRequest, signal: AbortSignal): Promise<FeedPage | undefined> {
    this.watchers++;
    try {
      // A new watcher reads, since its caller may have changed the task just now.
      for (let page = seen && this.pageAfter(after); ; page = this.pageAfter(after)) {
        page ??= await this.read(after);
        if (!page?.state || !seen || page.end || page.entries.length > 0) return page;
        if (differs(page, seen)) return page;
        if (!this.isStale && !this.tail?.after(after)?.length) await this.sleep(signal);
        signal.throwIfAborted();
      }
    } finally {
      this.watchers--;
      this.wasAsked = true;
    }
  }

  onNews(news: News): void {
    this.heard?.push(news);
    this.apply(news);
  }

  /** Has its watchers read again. */
  invalidate(): void {
    this.onNews({ id: '', changed: true });
  }

  onReadSent(): void {
    this.heard = [];
  }

  /** The pages of one call, each with the cursor that it follows. There are none if the call failed. */
  onReadAnswered(pages: [after: string, page: FeedPage | undefined][]): void {
    const heard = this.heard ?? [];
    this.heard = undefined;
    for (const [after, page] of pages) this.takePage(after, page);
    for (const news of heard) this.apply(news);
  }

  /** Called now and then. Frees what a quiet task holds, and returns whether anyone still wants it. */
  tend(): boolean {
    const isWanted = this.watchers > 0 || this.wasAsked;
    if (!this.wasAsked) this.tail?.clear();
    this.wasAsked = false;
    return isWanted;
  }

  private takePage(after: string, page: FeedPage | undefined): void {
    const known = this.status;
    if (!page?.state || !LIVE_STATES.includes(page.state)) {
      [this.status, this.tail, this.isStale] = [undefined, undefined, true];
      return this.wake();
    }
    const { task, state, progress, missing, entries, hasMore } = page;
    this.status = { task, state, progress, missing };
    if (!known || differs(page, known) || entries.length > 0) this.wake();
    if (hasMore) return;
    const tail = new Tail(after, entries);
    if (tail.end !== this.tail?.end) this.tail = tail;
    this.isStale = false;
  }

  private apply(news: News): void {
    if ('changed' in news) this.isStale = true;
    else this.takeEntries(news);
    this.wake();
  }

  private takeEntries(news: { after: string } & StoredEntries): void {
    // A read will say why they cannot be opened.
    const entries = attempt(() => toFeedEntries(this.cipher, news));
    if (!entries) {
      this.isStale = true;
    } else if (this.status && this.tail?.end === news.after) {
      this.tail.append(entries);
      this.status = { ...this.status, state: 'running' };
    } else if (!this.tail?.after(entries.at(-1)?.cursor ?? '')) {
      this.isStale = true;
    }
  }

  private pageAfter(cursor: string): FeedPage | undefined {
    const entries = this.tail?.after(cursor);
    if (!entries || !this.status) return undefined;
    if (!this.isStale) return { ...this.status, entries };
    return entries.length > 0 ? { ...this.status, entries, hasMore: true } : undefined;
  }

  private sleep(signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    return new Promise((resolve) => {
      const wake = () => {
        this.sleepers.delete(wake);
        signal.removeEventListener('abort', wake);
        resolve();
      };
      this.sleepers.add(wake);
      signal.addEventListener('abort', wake);
    });
  }

  private wake(): void {
    for (const wake of this.sleepers) wake();
  }
}
