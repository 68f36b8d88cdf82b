import { queueName } from '@drover/core';
import type { Engine } from '../engine.js';
import { redisKey } from '../layout/keys.js';
import type { Shard } from '../layout/shards.js';
import { pairs, script } from '../scripts/script.js';
import { settleRest, type Delivery, type RecordOutcome } from './delivery.js';
import { beforeAnyQueue } from './places.js';
import { route } from './routing.js';
import { ShardLine, type LineTerms } from './shard-line.js';

const readEarly = script<[dequeued: string[], awaited: string[]]>('prepared/read-early');

/** One send of prepared tasks, each written once. It takes them in slices, so that Redis can work while more are read. */
export class Shipment {
  private readonly firsts = new Map<string, Delivery>();
  private readonly repeats: Delivery[] = [];
  private readonly lines = new Map<Shard, ShardLine>();
  /** By name, the queues in which a record has to wait, and every later one with it. */
  private readonly heldUp = new Map<string, RecordOutcome>();
  /** By name, whether anyone may have dequeued or awaited a task of the queue before it existed. */
  private readonly hasEarlyCalls = new Map<string, boolean>();

  constructor(
    private readonly engine: Engine,
    private readonly terms: LineTerms,
  ) {}

  /** Takes up to 500. Resolves once they are on their way, and only then may more be added. */
  async add(deliveries: Delivery[]): Promise<void> {
    const byQueue = new Map<string, Delivery[]>();
    for (const delivery of deliveries) {
      const { id, queue } = delivery.record;
      if (this.firsts.has(id)) {
        this.repeats.push(delivery);
        continue;
      }
      this.firsts.set(id, delivery);
      if (!byQueue.get(queueName(queue))?.push(delivery)) byQueue.set(queueName(queue), [delivery]);
    }
    await Promise.all(Array.from(byQueue, ([queue, ofQueue]) => this.dispatch(queue, ofQueue)));
  }

  /** Resolves once each has its outcome. */
  async finish(): Promise<void> {
    await Promise.all(Array.from(this.lines.values(), (line) => line.idle()));
    for (const repeat of this.repeats) {
      const outcome = this.firsts.get(repeat.record.id)?.outcome;
      repeat.outcome = outcome?.status === 'sent' ? { ...outcome, isNew: false } : outcome;
    }
  }

  private async dispatch(queue: string, deliveries: Delivery[]): Promise<void> {
    const held = this.heldUp.get(queue);
    if (held) return void settleRest(deliveries, held);
    try {
      const routed = await route(this.engine, deliveries);
      await this.admit(queue, deliveries);
      // Only now that the queue exists can no more of them be made.
      const awaited = await this.applyEarlyCalls(queue, deliveries);
      for (const [shard, ofShard] of routed) {
        const line = this.lines.get(shard) ?? new ShardLine(this.engine, shard, this.terms);
        this.lines.set(shard, line);
        line.add(
          ofShard.filter(({ outcome }) => !outcome),
          awaited,
        );
      }
    } catch (error) {
      this.holdUp(queue, deliveries, error);
    }
  }

  /** Holds back the first record that this client may not write, and all after it. */
  private async admit(queue: string, deliveries: Delivery[]): Promise<void> {
    const { gate } = this.engine;
    for (const delivery of deliveries) {
      const { isSealed } = delivery.record.task;
      if (delivery.outcome || gate.admitsAtOnce(isSealed)) continue;
      try {
        await gate.admit(isSealed);
      } catch (error) {
        return this.holdUp(queue, deliveries.slice(deliveries.indexOf(delivery)), error);
      }
    }
  }

  private holdUp(queue: string, deliveries: Delivery[], error: unknown): void {
    this.heldUp.set(queue, settleRest(deliveries, { status: 'later', error }));
  }

  /** Drops the records that were dequeued before their queue existed, and returns by id who has waited since then. */
  private async applyEarlyCalls(queue: string, deliveries: Delivery[]): Promise<Record<string, string> | undefined> {
    const { engine } = this;
    const fleet = beforeAnyQueue(engine);
    if (!this.hasEarlyCalls.has(queue)) {
      const keys = (['forestalled', 'barred', 'hasWaiters'] as const).map((name) => redisKey(fleet, name));
      this.hasEarlyCalls.set(queue, (await engine.connection.send((client) => client.exists(keys))) > 0);
    }
    if (!this.hasEarlyCalls.get(queue)) return undefined;
    const ids = deliveries.map(({ record }) => record.id);
    const [dequeued, waiters] = await engine.run(readEarly, fleet, { ids });
    for (const id of dequeued) {
      (this.firsts.get(id) as Delivery).outcome ??= { status: 'sent', task: id, isNew: false };
    }
    return Object.fromEntries(pairs(waiters));
  }
}
