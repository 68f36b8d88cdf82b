import {
  deferred,
  nextTurn,
  type Cipher,
  type Deferred,
  type FeedPage,
  type FinalState,
  type TaskState,
} from '@drover/core';
import { openEnd } from '../encryption/tasks.js';
import type { Engine } from '../engine.js';
import { SHARED } from '../layout/constants.js';
import { redisKey } from '../layout/keys.js';
import type { Shard } from '../layout/shards.js';
import { script } from '../scripts/script.js';
import { storedError } from '../tasks/task-reader.js';
import { toFeedEntries, type StoredEntries } from './entries.js';
import { TaskFeed, type News } from './task-feed.js';

interface Answer extends StoredEntries {
  name: string;
  state?: TaskState;
  progress?: string;
  hasMore?: true;
  missing?: FeedPage['missing'];
  isFanOut?: true;
  endedAt?: number;
  result?: string;
  error?: string;
  reason?: string;
}

interface Reply {
  answers: (Answer | false)[];
  /** Notices have been held back, or Redis has forgotten this client. */
  hasMissed: boolean;
  scan?: string;
}

/** The reads of one task, by cursor. Watchers that are at the same place share one. */
type Reads = Map<string, Deferred<FeedPage | undefined>>;

const follow = script<Reply>('feeds/follow');
const READS_PER_CALL = 250;
/** Stock workers and those of version 0.1 send no notices. So this many tasks are read at each tick, by turns. */
const POLLED_PER_TICK = 32;

/** The watched tasks of one shard. It makes one call at a time for all of them, so that answers come in order. */
export class ShardFeeds {
  private readonly feeds = new Map<string, TaskFeed>();
  private readonly unsent = new Map<string, Reads>();
  /** Tasks of which Redis need no longer tell this client. */
  private readonly done = new Set<string>();
  private isCalling = false;
  private isCallDue = false;
  private isTickDue = false;
  private hasCalled = false;
  private scan = '0';
  /** Of notices, since the last call. */
  private bytesHeard = 0;
  private closedFor: Error | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly shard: Shard,
    private readonly onFanOut: (id: string) => void,
  ) {}

  /** Undefined once it has been given up, for lack of watchers. */
  find(jobId: string): TaskFeed | undefined {
    return this.feeds.get(jobId);
  }

  open(jobId: string): TaskFeed {
    const feed = this.feeds.get(jobId) ?? new TaskFeed(this.engine.cipher, (after) => this.read(jobId, after));
    this.feeds.set(jobId, feed);
    this.done.delete(jobId);
    return feed;
  }

  /** Without `news`, Redis holds back notices until this client's next call. */
  onNotice({ news, bytes = Infinity }: { news?: News[]; bytes?: number }): void {
    for (const item of news ?? []) this.feeds.get(item.id)?.onNews(item);
    if ((this.bytesHeard += bytes) >= SHARED.NEWS_WINDOW / 4) this.callSoon();
  }

  invalidate(): void {
    for (const feed of this.feeds.values()) feed.invalidate();
  }

  tick(): void {
    for (const [jobId, feed] of this.feeds) {
      if (feed.tend()) continue;
      this.feeds.delete(jobId);
      this.done.add(jobId);
    }
    for (const [jobId, feed] of [...this.feeds].slice(0, POLLED_PER_TICK)) {
      this.feeds.delete(jobId);
      this.feeds.set(jobId, feed);
      feed.invalidate();
    }
    if (this.feeds.size + this.done.size === 0) return;
    this.isTickDue = true;
    this.callSoon();
  }

  /** Tells every watcher `reason`, and has Redis stop its notices if it answers in a moment. */
  async close(reason: Error): Promise<void> {
    this.closedFor = reason;
    for (const reads of this.unsent.values()) for (const read of reads.values()) read.reject(reason);
    this.unsent.clear();
    this.invalidate();
    const { connection, id } = this.engine;
    if (!connection.isReady) return;
    await connection.send((client) => client.unlink(redisKey(this.shard, 'follower', id)), 500).catch(() => {});
  }

  private read(jobId: string, after: string): Promise<FeedPage | undefined> {
    if (this.closedFor) return Promise.reject(this.closedFor);
    const reads: Reads = this.unsent.get(jobId) ?? new Map();
    const read = reads.get(after) ?? deferred();
    this.unsent.set(jobId, reads.set(after, read));
    this.callSoon();
    return read.promise;
  }

  private callSoon(): void {
    this.isCallDue = true;
    if (!this.isCalling) void this.callUntilDone();
  }

  private async callUntilDone(): Promise<void> {
    this.isCalling = true;
    while (this.isCallDue || this.unsent.size > 0) {
      await new Promise<void>(nextTurn);
      if (this.closedFor) return;
      await this.call();
    }
    this.isCalling = false;
  }

  private async call(): Promise<void> {
    const reads = this.takeReads();
    const done = [...this.done].slice(0, 4 * READS_PER_CALL);
    for (const jobId of done) this.done.delete(jobId);
    const scan = this.isTickDue ? this.scan : undefined;
    [this.isCallDue, this.isTickDue, this.bytesHeard] = [false, false, 0];
    const pages = new Map(reads.map(({ id }) => [id, [] as [string, FeedPage | undefined][]]));
    for (const jobId of pages.keys()) this.feeds.get(jobId)?.onReadSent();
    try {
      const args = { client: this.engine.id, reads: reads.map(({ id, after }) => [id, after]), done, scan };
      const reply = await this.engine.run(follow, this.shard, { ...args, shards: this.shard.count });
      this.scan = reply.scan ?? this.scan;
      if (reply.hasMissed && this.hasCalled) this.invalidate();
      this.hasCalled = true;
      reads.forEach(({ id, after, read }, index) => {
        const answer = reply.answers[index];
        if (answer === undefined) return void this.read(id, after).then(read.resolve, read.reject);
        if (answer && answer.isFanOut && scan !== undefined) this.onFanOut(id);
        try {
          const page = answer ? toPage(this.engine.cipher, answer) : undefined;
          pages.get(id)?.push([after, page]);
          read.resolve(page);
        } catch (unreadable) {
          read.reject(unreadable);
        }
      });
    } catch (error) {
      for (const { read } of reads) read.reject(this.closedFor ?? error);
      for (const jobId of done) if (!this.feeds.has(jobId)) this.done.add(jobId);
    }
    for (const [jobId, answered] of pages) this.feeds.get(jobId)?.onReadAnswered(answered);
  }

  private takeReads() {
    const taken = [];
    for (const [id, reads] of this.unsent) {
      for (const [after, read] of reads) {
        if (taken.length === READS_PER_CALL) return taken;
        taken.push({ id, after, read });
        reads.delete(after);
      }
      this.unsent.delete(id);
    }
    return taken;
  }
}

function toPage(cipher: Cipher, answer: Answer): FeedPage {
  const { name: task, state, progress, hasMore, missing, endedAt: at, result, error, reason } = answer;
  const end =
    at === undefined ? undefined : { at, state: state as FinalState, result, error: storedError(error, reason) };
  const entries = toFeedEntries(cipher, answer);
  return {
    task,
    state,
    progress: progress && cipher.open(progress),
    entries,
    hasMore,
    missing,
    end: end && openEnd(cipher, end),
  };
}
