import type { FanOutCounts } from 'drovermq';
import type { useRedis } from '../support/redis.js';

export function* numbers(count: number) {
  for (let n = 0; n < count; n++) yield n;
}

export async function collect<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const all: Item[] = [];
  for await (const item of items) all.push(item);
  return all;
}

/** Of a fan-out whose children have all ended. */
export function countsOf({ completed = 0, failed = 0, cancelled = 0, expired = 0 }): FanOutCounts {
  return { total: completed + failed + cancelled + expired, completed, failed, cancelled, expired };
}

/** Ways behind the product's back, which spare a test the wait for a lease or an hour. */
export function useInsides(redis: ReturnType<typeof useRedis>) {
  const keys = (pattern: string) => redis.client.keys(`${redis.namespace}:own:*}:${pattern}`);

  /** As if no worker had come for a long time. */
  async function makeDue(id: string) {
    for (const key of await keys('fan-outs')) await redis.client.zadd(key, 'XX', 0, id);
  }

  async function editHead(id: string, lua: string) {
    const read = "local head = cmsgpack.unpack(redis.call('HGET', KEYS[1], 'status'))";
    const write = "redis.call('HSET', KEYS[1], 'status', cmsgpack.pack(head))";
    await redis.client.eval(`${read}\n${lua}\n${write}`, 1, ...(await keys(`fan-out:${id}`)));
    await makeDue(id);
  }

  return { makeDue, editHead, keysOfFanOuts: () => keys('fan-out*') };
}
