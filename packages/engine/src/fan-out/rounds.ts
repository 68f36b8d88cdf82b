import { performance } from 'node:perf_hooks';
import { settlesWithin } from '@drover/core';
import type { Engine } from '../engine.js';
import { redisKey } from '../layout/keys.js';
import type { Shard, StoredQueue } from '../layout/shards.js';
import { locateFanOut, placeIn } from './place.js';
import type { FanOutTender } from './tender.js';

/** For how many milliseconds a caller that has other things to do waits for a visit. */
const PATIENCE = 1000;
const PURGE_STEP = 100;

/** A process's visits to the books that have come due. A long one, such as a large cancellation, holds up nothing else. */
export class FanOutRounds {
  private readonly visits = new Map<string, { again: boolean; done: Promise<void> }>();
  private stopAt = Infinity;

  constructor(
    private readonly engine: Engine,
    private readonly tender: FanOutTender,
    private readonly onError: (shard: Shard, error: unknown) => void,
  ) {}

  /** It never rejects: a book whose visit fails comes due again. */
  async visit(shard: Shard, id: string): Promise<void> {
    const key = shard.own + id;
    const visit = this.visits.get(key) ?? { again: true, done: Promise.resolve() };
    visit.again = true;
    if (!this.visits.has(key)) {
      this.visits.set(key, visit);
      visit.done = this.tendWhileAsked(shard, id, visit).finally(() => this.visits.delete(key));
    }
    await settlesWithin(visit.done, PATIENCE);
  }

  /** For a queue whose tasks have been deleted: settles its fan-outs, and removes their books. */
  async purge(queue: StoredQueue): Promise<void> {
    for (const shard of queue.shards) {
      for (let kept = 0, ids; ; kept += ids.length) {
        const list = (from: number) =>
          this.engine.connection.send((client) =>
            client.zrange(redisKey(shard, 'fanOuts'), from, `${from + PURGE_STEP - 1}`),
          );
        ids = await list(kept);
        if (ids.length === 0) break;
        const plans = await Promise.all(ids.map((id) => this.tender.tend(placeIn(queue, id), queue.shards)));
        ids = ids.filter((_, index) => !plans[index]?.orders.isRemoved);
      }
    }
  }

  /** Leaves long work to other processes. */
  async stop(): Promise<void> {
    this.stopAt = Math.min(this.stopAt, performance.now() + PATIENCE / 4);
    await Promise.all([...this.visits.values()].map(({ done }) => done));
  }

  private async tendWhileAsked(shard: Shard, id: string, visit: { again: boolean }): Promise<void> {
    const goesOn = () => performance.now() < this.stopAt;
    try {
      const place = await locateFanOut(this.engine, id);
      while (place && visit.again && goesOn()) {
        visit.again = false;
        await this.tender.tend(place, [place.queue.shards[shard.index] ?? shard], goesOn);
      }
    } catch (error) {
      this.onError(shard, error);
    }
  }
}
