import { Routine } from '@drover/core';
import type { Engine } from '../engine.js';
import type { Notice } from '../fleet/notices.js';
import type { TaskAddress } from '../layout/shards.js';
import { ShardWatch, type EndListener } from './shard-watch.js';

const REREAD_EVERY = 2000;

/** Waits for tasks to end. A notice brings the news; reading again covers lost notices and stock workers. */
export class EndWatcher {
  /** By the shard's own prefix, which is what a notice names. */
  private readonly shards = new Map<string, ShardWatch>();
  private readonly rereading: Routine;
  private stopListening: (() => void) | undefined;

  constructor(private readonly engine: Engine) {
    this.rereading = new Routine({
      purpose: 'read results',
      logger: engine.logger,
      every: REREAD_EVERY,
      runOnce: async () => this.shards.forEach((shard) => shard.askAll()),
    });
  }

  /** Returns the function that stops watching. */
  watch({ shard, jobId }: TaskAddress, listener: EndListener): () => void {
    this.stopListening ??= this.listen();
    const watch = this.shards.get(shard.own) ?? new ShardWatch(this.engine, shard);
    this.shards.set(shard.own, watch);
    return watch.add(jobId, listener);
  }

  /** Tells everyone who is still waiting `reason`. */
  async close(reason: Error): Promise<void> {
    this.stopListening?.();
    void this.rereading.stop();
    await Promise.all([...this.shards.values()].map((shard) => shard.close(reason)));
  }

  private listen(): () => void {
    this.rereading.start(REREAD_EVERY);
    return this.engine.notices.listen(this.engine.id, {
      onNotice: (notice) => this.onNotice(notice),
      onSubscribed: () => this.rereading.wake(),
    });
  }

  private onNotice(notice: Notice): void {
    if (notice.type === 'ended') this.shards.get(notice.shard)?.onNotice(notice.jobId, notice);
    if (notice.type === 'boxed') this.shards.get(notice.shard)?.ask(notice.jobId);
    if (notice.type === 'moved') this.shards.get(notice.shard)?.tell(notice.jobId, undefined);
  }
}
