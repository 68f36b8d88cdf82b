import { clip, DroverError, type ScheduleDefinition } from '@drover/core';
import {
  declareQueue,
  RunWriter,
  ShardExchange,
  type HandOffRelay,
  type PoolDown,
  type StoredQueue,
} from '@drover/engine';
import { attachPool, type Pool, type PoolAttachment } from '@drover/pool';
import { ShardState } from './shard-state.js';
import type { NodeParts } from '../running/active-runs.js';
import { groupByQueue, type QueueHandlers } from './queue-handlers.js';
import type { CheckedCode } from '../options.js';

interface AttachedPool {
  attachment: PoolAttachment;
  stopListening: (() => void) | undefined;
}

/** How long a pool that a reload has replaced may take to finish its tasks. Their own timeouts come first. */
const RETIREMENT = 86_400_000;
const MAX_REASON = 300;

/** What this worker serves: its queues, handlers, pools and schedules, and their registration in Redis. */
export class ServedQueues {
  queues: readonly QueueHandlers[] = [];
  schedules: readonly ScheduleDefinition[] = [];
  private readonly pools = new Map<Pool, AttachedPool>();
  /** Pools that are starting, or finishing their tasks after a reload. */
  private readonly otherPools = new Set<Pool>();

  constructor(
    private readonly parts: NodeParts,
    private readonly handOffs: HandOffRelay,
  ) {}

  /** Starts the pools and sorts the handlers by queue. It needs no Redis, and changes nothing that is being served. */
  async prepare(code: CheckedCode): Promise<QueueHandlers[]> {
    const { settings, loop, engine } = this.parts;
    for (const pool of code.pools) if (!this.pools.has(pool)) this.otherPools.add(pool);
    await Promise.all(code.pools.map((pool) => pool.start()));
    const pooled = code.pools.flatMap((pool) => {
      const attached = this.pools.get(pool) ?? {
        attachment: attachPool(pool, settings.client),
        stopListening: undefined,
      };
      this.pools.set(pool, attached);
      const handlers = attached.attachment.handlers();
      // Behind the promises that bring the freed process's outcome, so that one call both finishes and claims.
      attached.stopListening ??= handlers[0]?.capacity?.onAvailable(() => queueMicrotask(() => loop.onCapacity()));
      return handlers;
    });
    const queues = groupByQueue(code.handlers, pooled, settings);
    for (const queue of settings.weights?.keys() ?? []) {
      if (!queues.some((handlers) => handlers.queue === queue)) {
        engine.logger.warn({ queue }, 'this worker has no task for one of its queues, and does not serve it');
      }
    }
    return queues;
  }

  /** Writes what the code declares, and then serves `queues` in place of whatever it served. */
  async serve(queues: QueueHandlers[], schedules: readonly ScheduleDefinition[]): Promise<void> {
    const { loop, reporter } = this.parts;
    const declared = await Promise.all(
      queues.map(async (handlers) => ({ handlers, stored: await this.declare(handlers) })),
    );
    for (const shardState of loop.shardStates) shardState.retired = true;
    for (const { handlers, stored } of declared) {
      for (const task of handlers.byName.keys()) reporter.metrics?.seriesOf(handlers.queue, task);
      for (const shard of stored.shards) {
        const shardState =
          loop.shardStates.find((known) => known.shard.own === shard.own) ?? this.addShard(handlers, shard);
        Object.assign(shardState, { handlers, retired: false });
        loop.wake(shardState);
      }
    }
    [this.queues, this.schedules] = [queues, schedules];
  }

  /** Lets go of every pool but `kept`. Each stops once its tasks have ended. */
  retirePools(kept: readonly Pool[]): void {
    for (const pool of new Set([...this.pools.keys(), ...this.otherPools])) {
      if (kept.includes(pool)) {
        this.otherPools.delete(pool);
        continue;
      }
      this.detach(pool);
      this.otherPools.add(pool);
      const forget = () => this.otherPools.delete(pool);
      pool.stop({ timeout: RETIREMENT }).then(forget, forget);
    }
  }

  async stopPools(timeout: number): Promise<void> {
    const pools = new Set([...this.pools.keys(), ...this.otherPools]);
    for (const pool of pools) this.detach(pool);
    await Promise.allSettled([...pools].map((pool) => pool.stop({ timeout })));
  }

  describePools(): ReturnType<PoolAttachment['describe']>[] {
    return [...this.pools.values()].map(({ attachment }) => attachment.describe());
  }

  /** The pools that cannot keep a process, once for each queue that needs them. */
  poolsDown(): PoolDown[] {
    return [...this.pools].flatMap(([{ name }, { attachment }]) => {
      const outage = attachment.outage?.();
      if (!outage) return [];
      // Later lines are what the process printed, which is for the log alone.
      const reason = clip(outage.message.split(/\n| The end of its stderr/)[0] ?? '', MAX_REASON);
      const own = new Set(attachment.handlers());
      return this.queues.flatMap(({ queue, byName }) => {
        const tasks = [...byName].flatMap(([task, handler]) => (own.has(handler) ? task : []));
        return tasks.length > 0 ? { name, queue, tasks, reason } : [];
      });
    });
  }

  /** Writes the queues' entries back if the registry has lost them. Rejects if one has been given another place. */
  async confirmQueues(force: boolean): Promise<void> {
    const { engine, loop } = this.parts;
    for (const { ref, queue } of this.queues) {
      const { shards } = await (force ? engine.queues.register(ref) : engine.queues.resolve(ref));
      if (shards.every((shard) => loop.shardStates.some((shardState) => shardState.shard.own === shard.own))) continue;
      throw new DroverError(
        'INCOMPATIBLE',
        `Queue "${queue}" has been given other shards or adopted since this worker started. Restart it.`,
      );
    }
  }

  /** A shard has lost its settings, and nothing is claimed from it until they are back. */
  redeclare(shardState: ShardState): void {
    if (shardState.retired) return;
    shardState.declaring ??= this.declare(shardState.handlers)
      .then(() => this.parts.loop.wake(shardState))
      // The next sweep finds the shard still unconfigured.
      .catch(() => {})
      .finally(() => (shardState.declaring = undefined));
  }

  private async declare(handlers: QueueHandlers): Promise<StoredQueue> {
    const { engine } = this.parts;
    const tasks = [...handlers.byName.values()].map((handler) => handler.settings);
    const stored = await engine.queues.register(handlers.ref);
    await Promise.all(tasks.flatMap(({ onFailure }) => (onFailure ? [engine.queues.resolve(onFailure.queue)] : [])));
    await declareQueue(engine, stored, handlers.definition, tasks);
    return stored;
  }

  private addShard(handlers: QueueHandlers, shard: StoredQueue['shards'][number]): ShardState {
    const { engine, guard, settings, loop } = this.parts;
    const writer = new RunWriter(engine, shard, () => void this.handOffs.relay(shard));
    const shardState = new ShardState(handlers, new ShardExchange(engine, shard, guard, settings.lease), writer);
    loop.shardStates.push(shardState);
    return shardState;
  }

  private detach(pool: Pool): void {
    const attached = this.pools.get(pool);
    attached?.stopListening?.();
    attached?.attachment.detach();
    this.pools.delete(pool);
  }
}
