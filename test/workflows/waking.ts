import type { Producer } from 'drovermq';
import { expect } from 'vitest';
import type { useRedis } from '../support/redis.js';

/** For runs on the default queue that wait for the signal `go`. */
export function waking(redis: ReturnType<typeof useRedis>) {
  const jobKey = (id: string) => `${redis.namespace}:{default}:${id}`;

  async function bytesRead(): Promise<number> {
    return Number(/total_net_output_bytes:(\d+)/.exec(await redis.client.info('stats'))?.[1]);
  }

  /** Wakes a run, and returns the bytes that Redis has sent by the time that it is suspended again. */
  async function wake(producer: Producer, id: string, value?: unknown): Promise<number> {
    const [before, turns] = [await bytesRead(), await redis.client.hget(jobKey(id), 'ats')];
    await producer.signal(id, 'go', value);
    // The lease is taken in the same call that counts the turn.
    const isOver = async () =>
      (await redis.client.hget(jobKey(id), 'ats')) !== turns && !(await redis.client.exists(`${jobKey(id)}:lock`));
    await expect.poll(isOver, { interval: 10 }).toBe(true);
    return (await bytesRead()) - before;
  }

  return { jobKey, bytesRead, wake };
}
