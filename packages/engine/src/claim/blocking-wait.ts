import { isUnanswered, pause } from '@drover/core';
import type { Connection } from '@drover/redis';
import slotOf from 'cluster-key-slot';
import type { Engine } from '../engine.js';
import { redisKey } from '../layout/keys.js';
import type { Shard } from '../layout/shards.js';
import { script } from '../scripts/script.js';

interface WaitEvents {
  onWork(shard: Shard): void;
  /** It needs another `listen`. */
  onOutdated(wait: BlockingWait): void;
  onRefused(error: unknown): void;
}

export const wake = script('claim/wake');
const BLOCK_SECONDS = 20;

/** One connection, blocked on the markers of some shards. */
export class BlockingWait {
  /** How many shards it serves, whether or not they are wanted now. */
  assigned = 0;
  private readonly connection: Connection;
  private readonly closing = new AbortController();
  /** The wanted shards, and their markers. */
  private readonly markers = new Map<Shard, string>();
  private blockedOn: Shard[] | undefined;
  /** The wanted shards that are not in `blockedOn`. */
  private readonly missing = new Set<Shard>();
  private interrupted = false;

  /** `home` is the shard that holds the key through which this node interrupts its own wait. */
  constructor(
    private readonly engine: Engine,
    private readonly home: Shard,
    private readonly events: WaitEvents,
  ) {
    const patience = (BLOCK_SECONDS + 5) * 1000;
    this.connection = engine.connection.dedicated(slotOf(home.base), {
      timeout: patience,
      silenceLimit: patience,
    });
  }

  get wanted(): Shard[] {
    return [...this.markers.keys()];
  }

  want(shard: Shard): void {
    this.markers.set(shard, redisKey(shard, 'marker'));
    if (this.blockedOn?.includes(shard) === false) this.missing.add(shard);
  }

  drop(shard: Shard): void {
    this.markers.delete(shard);
    this.missing.delete(shard);
  }

  listen(): void {
    if (!this.blockedOn) return void this.block();
    if (this.interrupted || this.missing.size === 0 || this.closing.signal.aborted) return;
    this.interrupted = true;
    this.engine.run(wake, this.home, { node: this.engine.id }).catch(() => {
      this.interrupted = false;
      this.events.onOutdated(this);
    });
  }

  close(): void {
    this.closing.abort();
    this.connection.close();
  }

  private async block(): Promise<void> {
    while (this.markers.size > 0 && !this.closing.signal.aborted) {
      const shards = (this.blockedOn = this.wanted);
      const keys = [...this.markers.values(), redisKey(this.home, 'wake', this.engine.id)];
      this.missing.clear();
      const popped = await this.connection
        .send((client) => client.bzpopmin(keys, BLOCK_SECONDS))
        .catch((error: unknown) => {
          if (!isUnanswered(error)) this.events.onRefused(error);
          return pause(1000, this.closing.signal);
        });
      this.interrupted = false;
      const shard = popped && shards[keys.indexOf(popped[0])];
      if (!shard) continue;
      this.blockedOn = undefined;
      this.events.onOutdated(this);
      return this.events.onWork(shard);
    }
    this.blockedOn = undefined;
  }
}
