import type { RedisClient } from '@drover/redis';
import { createRedisBackendFactory, ErrorCode, RedisQueueBackend } from 'bullmq';
import type { ConnectionOptions, RedisClient as StockClient } from 'bullmq';
import type { Engine } from '../engine.js';
import type { Shard } from '../layout/shards.js';
import { script } from '../scripts/script.js';

/** How ioredis keeps the scripts that BullMQ has defined on it. BullMQ does not export them. */
interface DefinedScripts {
  scriptsSet: Record<string, { lua: string; numberOfKeys: number } | undefined>;
}

const wrapper = script('stock/run-script');

/** Runs each of BullMQ's scripts inside stock/lua/run-script.lua, so that none strands a job while BullMQ 5 has paused. */
class StockBackend extends RedisQueueBackend {
  override execCommand(client: StockClient, command: string, args: unknown[]): unknown {
    const { scriptsSet } = client as unknown as DefinedScripts;
    const [name, stock] = [`drover:${command}`, scriptsSet[`${command}:${this.version}`]];
    if (stock && !scriptsSet[name]) {
      const lua = wrapper.source.replace('--@script', () => stock.lua);
      client.defineCommand(name, { numberOfKeys: stock.numberOfKeys, lua });
    }
    return client.runCommand(name, args);
  }
}

const createBackend = createRedisBackendFactory({ Backend: StockBackend });
const backends = new WeakMap<RedisClient, RedisQueueBackend>();

/** Runs `work` on the engine's connection and under its rules, so it may run again after a lost reply. */
export function withBackend(
  engine: Engine,
  { bullmq }: Shard,
  work: (backend: RedisQueueBackend, client: RedisClient) => Promise<void>,
): Promise<void> {
  return engine.connection.send(async (client) => {
    const options = { connection: client as ConnectionOptions, skipVersionCheck: true, skipWaitingForReady: true };
    // The connection reports its own errors.
    const shared = backends.get(client) ?? createBackend(bullmq.name, options).on('error', () => {});
    backends.set(client, shared);
    try {
      await work(shared.forQueue(bullmq.name, bullmq.prefix) as RedisQueueBackend, client);
    } catch (error) {
      // Another node finished it first, or someone removed it.
      const { JobNotExist, JobNotInState, JobLockNotExist, JobLockMismatch } = ErrorCode;
      if (!hasStockCode(error, JobNotExist, JobNotInState, JobLockNotExist, JobLockMismatch)) throw error;
    }
  });
}

export function hasStockCode(error: unknown, ...codes: ErrorCode[]): boolean {
  return codes.includes((error as { code: ErrorCode }).code);
}
