import { clip, DroverError, type ScheduleDefinition } from '@drover/core';
import {
  declareQueue,
  RunWriter,
  ShardExchange,
  type OutboxRelay,
  type PoolDown,
  type StoredQueue,
} from '@drover/engine';
import { attachPool, type Pool, type PoolAttachment } from '@drover/pool';
import { Feed } from './shard-state.js';
import type { NodeParts } from '../running/active-runs.js';
import { buildMenus, type Menu } from './queue-handlers.js';
import type { CheckedCode } from '../options.js';

interface AttachedPool {
  attachment: PoolAttachment;
  stopListening: (() => void) | undefined;
}

/** How long a pool that a reload has replaced may take to finish its tasks. Their own timeouts come first. */
const RETIREMENT = 86_400_000;
const MAX_REASON = 300;

/** What this worker serves: its queues, handlers, pools and schedules, and their registration in Redis. */
export class Assignment {
  menus: readonly Menu[] = [];
  schedules: readonly ScheduleDefinition[] = [];
  private readonly pools = new Map<Pool, AttachedPool>();
  /** Pools that are starting, or finishing their tasks after a reload. */
  private readonly otherPools = new Set<Pool>();

  constructor(
    private readonly parts: NodeParts,
    private readonly outbox: OutboxRelay,
  ) {}

  /** Starts the pools and works out the menus. It needs no Redis, and changes nothing that is being served. */
  async prepare(code: CheckedCode): Promise<Menu[]> {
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
      attached.stopListening ??= handlers[0]?.capacity?.onAvailable(() => queueMicrotask(() => loop.onRoom()));
      return handlers;
    });
    const menus = buildMenus(code.handlers, pooled, settings);
    for (const queue of settings.weights?.keys() ?? []) {
      if (!menus.some((menu) => menu.queue === queue)) {
        engine.logger.warn({ queue }, 'this worker has no task for one of its queues, and does not serve it');
      }
    }
    return menus;
  }

  /** Writes what the code declares, and then serves `menus` in place of whatever it served. */
  async serve(menus: Menu[], schedules: readonly ScheduleDefinition[]): Promise<void> {
    const { loop, reporter } = this.parts;
    const queues = await Promise.all(menus.map(async (menu) => ({ menu, stored: await this.declare(menu) })));
    for (const feed of loop.feeds) feed.retired = true;
    for (const { menu, stored } of queues) {
      for (const task of menu.handlers.keys()) reporter.metrics?.seriesOf(menu.queue, task);
      for (const shard of stored.shards) {
        const feed = loop.feeds.find((known) => known.shard.own === shard.own) ?? this.addFeed(menu, shard);
        Object.assign(feed, { menu, retired: false });
        loop.wake(feed);
      }
    }
    [this.menus, this.schedules] = [menus, schedules];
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
      return this.menus.flatMap(({ queue, handlers }) => {
        const tasks = [...handlers].flatMap(([task, handler]) => (own.has(handler) ? task : []));
        return tasks.length > 0 ? { name, queue, tasks, reason } : [];
      });
    });
  }

  /** Writes the queues' entries back if the registry has lost them. Rejects if one has been given another place. */
  async confirmQueues(force: boolean): Promise<void> {
    const { engine, loop } = this.parts;
    for (const { ref, queue } of this.menus) {
      const { shards } = await (force ? engine.queues.register(ref) : engine.queues.resolve(ref));
      if (shards.every((shard) => loop.feeds.some((feed) => feed.shard.own === shard.own))) continue;
      throw new DroverError(
        'INCOMPATIBLE',
        `Queue "${queue}" has been given other shards or adopted since this worker started. Restart it.`,
      );
    }
  }

  /** A shard has lost its settings, and nothing is claimed from it until they are back. */
  redeclare(feed: Feed): void {
    if (feed.retired) return;
    feed.declaring ??= this.declare(feed.menu)
      .then(() => this.parts.loop.wake(feed))
      // The next sweep finds the shard still unconfigured.
      .catch(() => {})
      .finally(() => (feed.declaring = undefined));
  }

  private async declare(menu: Menu): Promise<StoredQueue> {
    const { engine } = this.parts;
    const tasks = [...menu.handlers.values()].map((handler) => handler.settings);
    const stored = await engine.queues.register(menu.ref);
    await Promise.all(tasks.flatMap(({ onFailure }) => (onFailure ? [engine.queues.resolve(onFailure.queue)] : [])));
    await declareQueue(engine, stored, menu.definition, tasks);
    return stored;
  }

  private addFeed(menu: Menu, shard: StoredQueue['shards'][number]): Feed {
    const { engine, guard, settings, loop } = this.parts;
    const writer = new RunWriter(engine, shard, () => void this.outbox.relay(shard));
    const feed = new Feed(menu, new ShardExchange(engine, shard, guard, settings.lease), writer);
    loop.feeds.push(feed);
    return feed;
  }

  private detach(pool: Pool): void {
    const attached = this.pools.get(pool);
    attached?.stopListening?.();
    attached?.attachment.detach();
    this.pools.delete(pool);
  }
}
