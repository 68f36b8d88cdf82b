import type { Redis } from 'ioredis';

/**
 * Every key of a database, as plain data. Two things are left open, because BullMQ promises neither: the order of the
 * fields in a job's `opts`, and how the events of different jobs interleave.
 */
export async function readKeyspace(redis: Redis) {
  const keys = (await redis.keys('*')).sort();
  const entries = keys.map(async (key) => {
    const [type, ttl] = await Promise.all([redis.type(key), redis.pttl(key)]);
    // The tests set whole hours, so that nothing expires while they run.
    const hours = ttl < 0 ? 'never' : Math.round(ttl / 3_600_000);
    return [key, { expires: hours, [type]: await readValue(redis, key, type) }] as const;
  });
  return Object.fromEntries(await Promise.all(entries));
}

async function readValue(redis: Redis, key: string, type: string) {
  switch (type) {
    case 'string':
      return redis.get(key);
    case 'list':
      return redis.lrange(key, 0, -1);
    case 'set':
      return (await redis.smembers(key)).sort();
    case 'zset':
      return (await redis.zrange(key, '0', '-1', 'WITHSCORES')).flat();
    case 'hash': {
      const hash = await redis.hgetall(key);
      return hash.opts ? { ...hash, opts: JSON.parse(hash.opts) } : hash;
    }
    default:
      return eventsByJob(await redis.xrange(key, '-', '+'));
  }
}

function eventsByJob(stream: [string, string[]][]) {
  const events: Record<string, string[]> = {};
  for (const [, fields] of stream) {
    const job = fields.includes('jobId') ? fields[fields.indexOf('jobId') + 1]! : 'the queue';
    (events[job] ??= []).push(fields.join(' '));
  }
  return events;
}
