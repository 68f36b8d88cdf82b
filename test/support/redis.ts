import { randomUUID } from 'node:crypto';
import { Redis } from 'ioredis';
import { afterAll, beforeAll, beforeEach } from 'vitest';
import { startRedisServer, type RedisServer } from '../../packages/testing/src/redis-server.js';

export { freePort, startRedisServer, type RedisServer } from '../../packages/testing/src/redis-server.js';

/** One real Redis for the calling file, and a new namespace for each of its tests. */
export function useRedis(args: string[] = []) {
  const redis = {
    server: undefined as unknown as RedisServer,
    /** For looking behind the product's back. */
    client: undefined as unknown as Redis,
    url: '',
    namespace: '',
    /** Spread into any `create…`. */
    get options() {
      return { redis: redis.url, namespace: redis.namespace, logger: false as const };
    },
    /** Makes the namespace one that the first release can join. An empty one would start at a newer format. */
    startAtFormat1: () => redis.client.set(`${redis.namespace}:fleet:{${redis.namespace}}:format`, 1),
    keys: async () => (await redis.client.keys(`${redis.namespace}:*`)).sort(),
  };
  beforeAll(async () => {
    redis.server = await startRedisServer({ args });
    redis.url = redis.server.url;
    redis.client = new Redis(redis.url);
  });
  beforeEach(() => {
    redis.namespace = `t${randomUUID().slice(0, 8)}`;
  });
  afterAll(async () => {
    redis.client.disconnect();
    await redis.server.stop('SIGKILL');
  });
  return redis;
}
