import { clip, type ScheduleDefinition } from '@drover/core';
import { RunWriter, ShardExchange, type Engine, type HandOffRelay, type PoolDown, type Shard } from '@drover/engine';
import type { LeaseGuard } from '@drover/engine/leases/guard';
import { attachPool, type Pool, type PoolAttachment } from '@drover/pool';
import { inLanes } from '../in-lanes.js';
import type { CheckedCode, WorkerSettings } from '../options.js';
import type { WorkerMetrics } from '../telemetry/metrics.js';
import type { ClaimLoop } from './claim-loop.js';
import { groupByQueue, type QueueHandlers } from './queue-handlers.js';
import { ShardState } from './shard-state.js';

interface AttachedPool {
  attachment: PoolAttachment;
  stopListening?: () => void;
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
    private readonly engine: Engine,
    private readonly settings: Pick<WorkerSettings, 'client' | 'lease' | 'weights' | 'ignored'>,
    private readonly loop: ClaimLoop,
    private readonly guard: LeaseGuard,
    private readonly handOffs: HandOffRelay,
    private readonly metrics: WorkerMetrics | undefined,
  ) {}

  /** Starts the pools and sorts the handlers by queue. It needs no Redis, and changes nothing that is being served. */
  async prepare(code: CheckedCode): Promise<QueueHandlers[]> {
    const { settings, loop, engine } = this;
    for (const pool of code.pools) if (!this.pools.has(pool)) this.otherPools.add(pool);
    await Promise.all(code.pools.map((pool) => pool.start()));
    const pooled = code.pools.flatMap((pool) => {
      const attached = this.pools.get(pool) ?? { attachment: attachPool(pool, settings.client) };
      this.pools.set(pool, attached);
      const handlers = attached.attachment.handlers();
      // The microtask lets the freed process's outcome arrive first, so that one call both sends it and claims.
      attached.stopListening ??= handlers[0]?.capacity?.onAvailable(() => queueMicrotask(() => loop.onCapacity()));
      return handlers;
    });
    const queues = groupByQueue(code.handlers, pooled, settings);
    const names = new Set(queues.map(({ queue }) => queue));
    for (const queue of settings.weights?.keys() ?? []) {
      if (!names.has(queue)) {
        engine.logger.warn({ queue }, 'this worker has no task for one of its queues, and does not serve it');
      }
    }
    return queues;
  }

  /** Writes what the code declares, and then serves `queues` in place of whatever it served. */
  async serve(queues: QueueHandlers[], schedules: readonly ScheduleDefinition[]): Promise<void> {
    const { engine, loop } = this;
    const declared = await inLanes(queues, async (handlers) => [handlers, await handlers.declare(engine)] as const);
    for (const state of loop.shardStates) state.retire();
    for (const [handlers, { shards }] of declared) {
      for (const task of handlers.byName.keys()) this.metrics?.seriesOf(handlers.queue, task);
      for (const shard of shards) {
        const state = loop.shardStates.of(shard) ?? this.addShard(handlers, shard);
        state.serve(handlers);
        loop.wake(state);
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
      const outage = attachment.outage();
      if (!outage) return [];
      // Later lines are what the process printed, which is for the log alone.
      const reason = clip(outage.message.split(/\n| The end of its stderr/)[0] ?? '', MAX_REASON);
      return this.tasksOf(attachment).map((served) => ({ name, ...served, reason }));
    });
  }

  /** The same for those that can take no more work. */
  poolsFull(): Omit<PoolDown, 'reason'>[] {
    return [...this.pools].flatMap(([{ name }, { attachment }]) =>
      attachment.handlers()[0]?.capacity?.available() === 0
        ? this.tasksOf(attachment).map((served) => ({ name, ...served }))
        : [],
    );
  }

  private tasksOf(pool: PoolAttachment): { queue: string; tasks: string[] }[] {
    const own = new Set(pool.handlers());
    return this.queues.flatMap(({ queue, byName }) => {
      const tasks = [...byName].flatMap(([task, handler]) => (own.has(handler) ? task : []));
      return tasks.length > 0 ? { queue, tasks } : [];
    });
  }

  private addShard(handlers: QueueHandlers, shard: Shard): ShardState {
    const exchange = new ShardExchange(this.engine, shard, this.guard, this.settings.lease);
    const writer = new RunWriter(this.engine, shard, () => void this.handOffs.relay(shard));
    const state = new ShardState(handlers, exchange, writer);
    this.loop.shardStates.add(state);
    return state;
  }

  private detach(pool: Pool): void {
    const attached = this.pools.get(pool);
    attached?.stopListening?.();
    attached?.attachment.detach();
    this.pools.delete(pool);
  }
}
