import { Routine, type FeedPage, type FeedRequest } from '@drover/core';
import type { Engine } from '../engine.js';
import type { TaskAddress } from '../layout/shards.js';
import { atTask } from '../tasks/find-task.js';
import { ShardFeeds } from './shard-feeds.js';
import type { TaskFeed } from './task-feed.js';

const TICK_EVERY = 2000;

/** Reads tasks' feeds for all the watchers of one client, over the connections that it has. */
export class FeedReader {
  /** By the shard's own prefix, which is what a notice names. */
  private readonly shards = new Map<string, ShardFeeds>();
  /** Where each watched id was found, which on a sharded queue takes calls. */
  private readonly addresses = new Map<string, TaskAddress>();
  private readonly ticking: Routine;
  private stopListening: (() => void)[] | undefined;
  private closedFor: Error | undefined;

  /** `onFanOut` is told now and then of each watched fan-out that has not ended. */
  constructor(
    private readonly engine: Engine,
    private readonly onFanOut: (id: string) => void,
  ) {
    const { logger } = engine;
    this.ticking = new Routine({ purpose: 'watch tasks', logger, every: TICK_EVERY, runOnce: async () => this.tick() });
  }

  /** Waits for a page with news. It follows a task that moves, and resolves with undefined if there is no such task. */
  async next(request: FeedRequest, signal: AbortSignal): Promise<FeedPage | undefined> {
    const readAt = async (address: TaskAddress) => {
      const feed = this.open(address);
      this.addresses.set(request.id, address);
      return feed.next(request, signal);
    };
    const known = this.addresses.get(request.id);
    return (known && (await readAt(known))) ?? atTask(this.engine, request.id, readAt);
  }

  /** Tells everyone who is still watching `reason`. */
  async close(reason: Error): Promise<void> {
    this.closedFor = reason;
    this.stopListening?.forEach((stop) => stop());
    void this.ticking.stop();
    await Promise.all([...this.shards.values()].map((shard) => shard.close(reason)));
  }

  private open({ shard, jobId }: TaskAddress): TaskFeed {
    if (this.closedFor) throw this.closedFor;
    this.stopListening ??= this.listen();
    const feeds = this.shards.get(shard.own) ?? new ShardFeeds(this.engine, shard, this.onFanOut);
    this.shards.set(shard.own, feeds);
    return feeds.open(jobId);
  }

  private listen(): (() => void)[] {
    const { id, notices, connection } = this.engine;
    const readAll = () => this.shards.forEach((shard) => shard.invalidate());
    this.ticking.start(TICK_EVERY);
    return [
      notices.listen(id, {
        onNotice: (notice) => notice.type === 'news' && this.shards.get(notice.shard)?.onNotice(notice),
        onSubscribed: readAll,
      }),
      // It may be another server now, which has not heard of every watch.
      connection.onReady(readAll),
    ];
  }

  private tick(): void {
    for (const shard of this.shards.values()) shard.tick();
    for (const [id, { shard, jobId }] of this.addresses) {
      if (!this.shards.get(shard.own)?.find(jobId)) this.addresses.delete(id);
    }
  }
}
