import { isUnanswered, messageOf, pause } from '@drover/core';
import { isCrossSlot, type Connection } from '@drover/redis';
import slotOf from 'cluster-key-slot';
import type { Engine } from '../engine.js';
import { redisKey } from '../layout/keys.js';
import type { Shard } from '../layout/shards.js';
import { script } from '../scripts/script.js';

const wake = script('claim/wake');
const BLOCK_SECONDS = 20;

/** Blocks on BullMQ's marker keys, so that an idle worker hears of new work without polling. */
export class WorkListener {
  /** One connection for all shards; where Redis is clustered, one for each hash slot. */
  private readonly waits = new Map<number, BlockingWait>();
  private readonly waitOf = new Map<Shard, BlockingWait>();
  private wanted: readonly Shard[] = [];
  private isClustered: boolean;
  private lastComplaint: string | undefined;
  private closed = false;

  /** `onWork` has taken the shard's marker. A worker that cannot claim from it must `passOn`. */
  constructor(
    private readonly engine: Engine,
    private readonly onWork: (shard: Shard) => void,
  ) {
    this.isClustered = engine.connection.client.isCluster;
  }

  /** Listens to `shards` until one has work. It may go on listening to others that it was given before. */
  listen(shards: readonly Shard[]): void {
    if (this.closed) return;
    this.wanted = shards;
    const wanted = new Map<BlockingWait, Shard[]>([...this.waits.values()].map((wait) => [wait, []]));
    for (const shard of shards) {
      const wait = this.waitOf.get(shard) ?? this.assignWait(shard);
      wanted.set(wait, [...(wanted.get(wait) ?? []), shard]);
    }
    for (const [wait, its] of wanted) wait.listen(its);
  }

  /** Wakes another worker if the shard has work. A failure is made good by the next sweep. */
  async passOn(shard: Shard): Promise<void> {
    await this.engine.run(wake, shard, {}).catch(() => {});
  }

  close(): void {
    this.closed = true;
    for (const wait of this.waits.values()) wait.close();
  }

  private assignWait(shard: Shard): BlockingWait {
    const slot = this.isClustered ? slotOf(shard.base) : 0;
    const wait =
      this.waits.get(slot) ?? new BlockingWait(this.engine, shard, this.onWork, (error) => this.onRefused(error));
    this.waits.set(slot, wait);
    this.waitOf.set(shard, wait);
    return wait;
  }

  private onRefused(err: unknown): void {
    // One endpoint before a clustered database looks like a single server until now.
    if (isCrossSlot(err) && !this.isClustered) return this.splitBySlot();
    if (messageOf(err) === this.lastComplaint) return;
    this.lastComplaint = messageOf(err);
    this.engine.logger.error({ err }, 'could not wait for work, so new tasks are found only every few seconds');
  }

  private splitBySlot(): void {
    this.isClustered = true;
    for (const wait of this.waits.values()) wait.close();
    this.waits.clear();
    this.waitOf.clear();
    this.listen(this.wanted);
  }
}

/** One connection, blocked on the markers of some shards. */
class BlockingWait {
  private readonly connection: Connection;
  private readonly closing = new AbortController();
  private wanted: Shard[] = [];
  private blockedOn: Shard[] | undefined;
  private interrupted = false;

  /** `home` is the shard that holds the key through which this node interrupts its own wait. */
  constructor(
    private readonly engine: Engine,
    private readonly home: Shard,
    private readonly onWork: (shard: Shard) => void,
    private readonly onRefused: (error: unknown) => void,
  ) {
    const patience = (BLOCK_SECONDS + 5) * 1000;
    this.connection = engine.connection.dedicated(slotOf(home.base), {
      timeout: patience,
      silenceLimit: patience,
    });
  }

  listen(shards: Shard[]): void {
    this.wanted = shards;
    const { blockedOn } = this;
    if (!blockedOn) return void this.block();
    if (this.interrupted || shards.every((shard) => blockedOn.includes(shard))) return;
    this.interrupted = true;
    this.engine.run(wake, this.home, { node: this.engine.id }).catch(() => (this.interrupted = false));
  }

  close(): void {
    this.closing.abort();
    this.connection.close();
  }

  private async block(): Promise<void> {
    while (this.wanted.length > 0 && !this.closing.signal.aborted) {
      const shards = (this.blockedOn = this.wanted);
      const keys = [...shards.map((shard) => redisKey(shard, 'marker')), redisKey(this.home, 'wake', this.engine.id)];
      const popped = await this.connection
        .send((client) => client.bzpopmin(keys, BLOCK_SECONDS))
        .catch((error: unknown) => {
          if (!isUnanswered(error)) this.onRefused(error);
          return pause(1000, this.closing.signal);
        });
      this.interrupted = false;
      const shard = popped && shards[keys.indexOf(popped[0])];
      if (!shard) continue;
      this.blockedOn = undefined;
      return this.onWork(shard);
    }
    this.blockedOn = undefined;
  }
}
