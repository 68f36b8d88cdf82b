import type { RedisClient } from '@drover/redis';
import { defaultRepeatStrategy, Job, JobScheduler } from 'bullmq';
import type { JobsOptions, RedisQueueBackend, RepeatOptions } from 'bullmq';
import type { Engine } from '../engine.js';
import { redisKey } from '../layout/keys.js';
import type { Shard } from '../layout/shards.js';
import { script } from '../scripts/script.js';

// The next job of one of BullMQ's job schedulers, or of the repeatable jobs that came before them.

/** `count` numbers the job, `key` is a repeatable's own name, and `cron` is an early name of `pattern`. */
type Repeat = RepeatOptions & { count?: number; key?: string; cron?: string };

export interface StockJob {
  id: string;
  opts: JobsOptions & { repeat?: Repeat };
}

export interface StockQueue {
  engine: Engine;
  shard: Shard;
  backend: RedisQueueBackend;
  client: RedisClient;
}

const keepRepeatData = script('stock/keep-repeat-data');
const MD5 = /^[\da-f]{32}$/;

/** It does nothing unless `job` is the latest of the scheduler or repeatable `repeats`. */
export async function addNextJob(queue: StockQueue, repeats: string, { id, opts }: StockJob): Promise<void> {
  const { engine, shard, backend, client } = queue;
  if (!opts.repeat) return;
  const repeat = { pattern: opts.repeat.cron, ...opts.repeat };
  // A custom strategy lives in the stock worker's code.
  const giveUp = (err?: unknown): undefined => {
    const details = { err, queue: backend.qualifiedName, schedulerId: repeats };
    engine.logger.error(details, 'a BullMQ job scheduler ends: its pattern is not cron');
  };
  if (!repeat.pattern === !repeat.every) return giveUp();
  const repeatStrategy = (after: number, options: RepeatOptions) => {
    try {
      return defaultRepeatStrategy(after, options);
    } catch (err) {
      return giveUp(err);
    }
  };
  // The backend knows the queue, so the name given here is not used.
  const scheduler = new JobScheduler('stock', { connection: {}, settings: { repeatStrategy } }, () => backend);
  if (!id.startsWith(`repeat:${repeats}:`)) {
    return addUnderChecksum(queue, scheduler, repeats, { id, opts }, repeat, repeatStrategy);
  }
  await keepRepeatData.run(client, shard, {
    id,
    repeats,
    looksRepeatable: repeat.key === repeats || MD5.test(repeats),
  });
  await scheduler.upsertJobScheduler(repeats, repeat, '', {}, opts, { override: false, producerId: id });
}

/** The oldest repeatables have no template, and ids that hold a checksum of their key. BullMQ 6 has no code for them. */
async function addUnderChecksum(
  { shard, client }: StockQueue,
  scheduler: JobScheduler,
  repeats: string,
  { id, opts }: StockJob,
  repeat: Repeat,
  nextByPattern: (after: number, repeat: RepeatOptions) => number | undefined,
): Promise<void> {
  const [, stem, due] = /^(repeat:.*:)(\d+)$/.exec(id) ?? [];
  if (due === undefined || (await client.zscore(redisKey(shard, 'repeats'), repeats)) !== due) return;
  const { every, endDate, limit = Infinity, count = 1, offset } = repeat;
  const now = Date.now();
  if (count >= limit || (endDate && now > new Date(endDate).getTime())) return;
  const after = Math.max(now, Number(due));
  const next = every ? after - (after % every) + Number(every) : nextByPattern(after, repeat);
  const job = await Job.fromId(scheduler, id);
  if (!next || !job) return;
  await Job.create(scheduler, job.name, job.data, {
    ...opts,
    jobId: `${stem}${next}`,
    delay: Math.max(0, next + (offset ?? 0) - now),
    timestamp: now,
    prevMillis: next,
    repeatJobKey: repeats,
    repeat: { ...repeat, count: count + 1 },
  } as JobsOptions);
  await client.zadd(redisKey(shard, 'repeats'), 'XX', next, repeats);
}
