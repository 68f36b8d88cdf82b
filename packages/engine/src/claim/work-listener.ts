import { messageOf } from '@drover/core';
import { isCrossSlot } from '@drover/redis';
import slotOf from 'cluster-key-slot';
import type { Engine } from '../engine.js';
import type { Shard } from '../layout/shards.js';
import { BlockingWait, wake } from './blocking-wait.js';

/** Each wake sends a connection's markers again, so they are spread over several. Beyond these, each takes more. */
const SPREAD = { markers: 128, connections: 8 };

/** Blocks on BullMQ's marker keys, so that an idle worker hears of new work without polling. */
export class WorkListener {
  /** By hash slot where Redis is clustered, and otherwise all under 0. */
  private readonly waits = new Map<number, BlockingWait[]>();
  private readonly waitOf = new Map<Shard, BlockingWait>();
  /** Those that may not be blocked on all that is wanted of them. */
  private readonly outdated = new Set<BlockingWait>();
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

  /** Takes effect at the next `listen`. A shard that is no longer wanted may still be listened to for a while. */
  setWanted(shard: Shard, isWanted: boolean): void {
    if (!isWanted) return this.waitOf.get(shard)?.drop(shard);
    if (this.closed) return;
    const wait = this.waitOf.get(shard) ?? this.assignWait(shard);
    wait.want(shard);
    this.outdated.add(wait);
  }

  /** Listens to the wanted shards. A connection that has found work rests until this is called again. */
  listen(): void {
    if (this.outdated.size === 0) return;
    for (const wait of this.outdated) wait.listen();
    this.outdated.clear();
  }

  /** Wakes another worker if the shard has work. A failure is made good by the next sweep. */
  async passOn(shard: Shard): Promise<void> {
    await this.engine.run(wake, shard, {}).catch(() => {});
  }

  close(): void {
    this.closed = true;
    for (const wait of [...this.waits.values()].flat()) wait.close();
  }

  private assignWait(shard: Shard): BlockingWait {
    const slot = this.isClustered ? slotOf(shard.base) : 0;
    const waits = this.waits.get(slot) ?? [];
    this.waits.set(slot, waits);
    let [wait] = waits.sort((a, b) => a.assigned - b.assigned);
    if (!wait || (wait.assigned >= SPREAD.markers && waits.length < SPREAD.connections)) {
      wait = new BlockingWait(this.engine, shard, {
        onWork: this.onWork,
        onOutdated: (outdated) => this.outdated.add(outdated),
        onRefused: (error) => this.onRefused(error),
      });
      waits.push(wait);
    }
    wait.assigned++;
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
    const waits = [...this.waits.values()].flat();
    for (const wait of waits) wait.close();
    this.waits.clear();
    this.waitOf.clear();
    for (const shard of waits.flatMap((wait) => wait.wanted)) this.setWanted(shard, true);
    this.listen();
  }
}
